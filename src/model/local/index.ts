import type { InstallOptions } from '../../system/addons.ts';
import type { Model } from '../types.ts';
import { chat } from './chat.ts';
import { obtain } from './obtain.ts';
import { warmEngine } from './warm.ts';

const DEFAULT_CONTEXT_TOKENS = 4096;

export interface LocalOptions extends InstallOptions {
  contextTokens?: number;
}

/** `name` is what follows `local/`. Whatever is missing is downloaded first, after one question. */
export async function openLocalModel(name: string | undefined, options: LocalOptions): Promise<Model> {
  const { runtime, file } = await obtain(name, { ...options, purpose: 'chat' });
  const window = options.contextTokens ?? DEFAULT_CONTEXT_TOKENS;
  const engine =
    warmEngine(file.path, window) ??
    (await (await import('./engine.ts')).loadEngine(runtime, file.path, window, options.signal));
  return {
    id: `local/${file.name}`,
    small: true,
    contextTokens: engine.contextTokens,
    stream: (request, signal) => chat(engine, request, signal),
  };
}
