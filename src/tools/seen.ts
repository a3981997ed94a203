import { realpathSync, type Stats, statSync } from 'node:fs';

/** The state of each file when the model last read or wrote it, by its real path. */
export type SeenFiles = Map<string, string>;

/** Changes whenever the file does. */
export const stampOf = ({ size, mtimeMs, ctimeMs }: Stats): string => `${size} ${mtimeMs} ${ctimeMs}`;

function stateOf(path: string): [real: string, stamp: string] | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats && [realpathSync.native(path), stampOf(stats)];
}

export function markSeen(seen: SeenFiles, path: string): void {
  const found = stateOf(path);
  if (found) seen.set(...found);
}

export function requireUnchanged(seen: SeenFiles, path: string): void {
  const [real = '', stamp] = stateOf(path) ?? [];
  if (seen.has(real) && seen.get(real) !== stamp)
    throw new Error(`${path} has changed since you read it. Read it again first.`);
}
