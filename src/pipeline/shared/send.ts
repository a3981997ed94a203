import { join } from 'node:path';
import { trackedByGit } from '../../gate/git.ts';
import type { Gate } from '../../gate/types.ts';
import { certainText } from '../../system/encoding.ts';
import type { LocalStore } from '../local/store.ts';
import { statOf } from '../task/files.ts';
import { type FileOwner, fileNote } from '../task/owner.ts';
import { attachFile } from './files.ts';
import { openLog } from './log.ts';
import { type LogEntry, PROJECT } from './run-state.ts';
import type { RunStore } from './run-store.ts';

const PACK_BYTES = 1_000_000;

/** A worker's copy has no `.git`, so the notes must say which outputs are not Tiller's to remove. */
async function markTracked(gate: Gate, store: LocalStore, names: string[]): Promise<void> {
  const isTracked = trackedByGit(gate);
  for (const name of names) {
    const owner = await store.recall<FileOwner>(fileNote(name));
    if (owner?.created && isTracked(join(gate.cwd, name)))
      await store.remember(fileNote(name), { ...owner, created: false });
  }
}

/**
 * Uploads the cache and the named files for workers with no shared disk. Secrets are masked here, where they are known.
 */
export async function sendProject(runStore: RunStore, gate: Gate, store: LocalStore, names: string[]): Promise<void> {
  const { cwd, secrets } = gate;
  await markTracked(gate, store, names);
  const log = openLog<LogEntry>(runStore, { apply() {} }, PROJECT);
  let bytes = 0;
  async function added(more: number): Promise<void> {
    bytes += more;
    if (bytes < PACK_BYTES) return;
    bytes = 0;
    await log.sync();
  }
  for (const stored of store.list()) {
    if ('hash' in stored) {
      const content = await store.get(stored.hash);
      log.attach(stored.hash, content);
      await added(content.length);
    } else log.enqueue({ type: 'note', ...stored });
  }
  const masked = (content: Buffer): Buffer => {
    const text = certainText(content) ?? '';
    const safe = secrets.mask(text);
    return safe === text ? content : Buffer.from(safe);
  };
  for (const name of names) {
    log.enqueue(attachFile(log, cwd, name, masked));
    await added(statOf(join(cwd, name))?.size ?? 0);
  }
  await log.sync();
}
