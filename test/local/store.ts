import { onTestFinished, vi } from 'vitest';
import { chooseModel } from '../../src/model/local/store.ts';
import { scratch } from '../support/home.ts';

/** An empty cache, and the model store on top of it. The runtime is never installed. */
export function makeStore(env = {}) {
  const cache = scratch();
  const settings = { XDG_CACHE_HOME: cache, HF_TOKEN: '', no_proxy: '*', ...env };
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const host = { confirm: async () => true, notice() {}, progress() {} };
  const find = async (name) =>
    chooseModel(name, 'chat').findFile({ host, purpose: 'chat', signal: new AbortController().signal });
  async function get(name) {
    const file = await find(name);
    await file.prepare?.();
    return file.path;
  }
  return { cache, find, get };
}
