import { realpathSync, statSync } from 'node:fs';

/** The state of each file when the model last read or wrote it, by its real path. */
export type SeenFiles = Map<string, string>;

function stampOf(path: string): [real: string, stamp: string] | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && [realpathSync.native(path), `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`];
}

export function markSeen(seen: SeenFiles, path: string): void {
  const found = stampOf(path);
  if (found) seen.set(...found);
}

export function requireUnchanged(seen: SeenFiles, path: string): void {
  const [real = '', stamp] = stampOf(path) ?? [];
  if (seen.has(real) && seen.get(real) !== stamp)
    throw new Error(`${path} has changed since you read it. Read it again first.`);
}
