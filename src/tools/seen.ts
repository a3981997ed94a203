// What the model knows of each file, so that it never overwrites content that it has not seen.
import { readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { realPath } from '../system/links.ts';
import type { FileChange } from '../undo/summary.ts';

interface Version {
  stamp: string;
  hash: string;
  /** As the model stated it. */
  encoding?: string;
}

/** Each file as the model last read it or left it, by its real path. */
export type SeenFiles = Map<string, Version>;

/** Larger files can't be written by a tool. */
const MAX_HASHED_BYTES = 50_000_000;
/** A command that makes more files than this, such as an install, has not written them for the model to edit. */
const MAX_CREATED = 50;

/** Changes whenever the file does. */
export const stampOf = ({ size, mtimeMs, ctimeMs }: Stats): string => `${size} ${mtimeMs} ${ctimeMs}`;

function versionOf(seen: SeenFiles, path: string): [real: string, version: Version] | undefined {
  try {
    const [stats, real] = [statSync(path), realpathSync.native(path)];
    const [stamp, known] = [stampOf(stats), seen.get(real)];
    if (known?.stamp === stamp) return [real, known];
    const isHashed = stats.isFile() && stats.size <= MAX_HASHED_BYTES;
    return [
      real,
      { stamp, hash: isHashed ? process.getBuiltinModule('node:crypto').hash('sha1', readFileSync(real)) : stamp },
    ];
  } catch {
    // The tool that uses the file reports why it can't be read.
    return undefined;
  }
}

export const statedEncoding = (seen: SeenFiles, path: string): string | undefined =>
  seen.get(realPath(path) ?? path)?.encoding;

export function markSeen(seen: SeenFiles, path: string, encoding = statedEncoding(seen, path)): void {
  const [real, version] = versionOf(seen, path) ?? [];
  if (real && version) seen.set(real, { ...version, encoding });
}

export function knowledgeOf(seen: SeenFiles, path: string): 'current' | 'stale' | 'unseen' {
  const [real = '', version] = versionOf(seen, path) ?? [];
  if (!seen.has(real)) return 'unseen';
  return seen.get(real)?.hash === version?.hash ? 'current' : 'stale';
}

/** Call this before a command of the model's, and the result after it: what the command did is then no news to the model. */
export function followOwnChanges(seen: SeenFiles): (changes: FileChange[]) => void {
  const current = new Set([...seen.keys()].filter((path) => knowledgeOf(seen, path) === 'current'));
  return (changes) => {
    const created = changes.filter(({ kind, folder }) => kind === 'created' && !folder);
    const known = changes.filter(({ path, from }) => current.has(from ?? path));
    for (const { path } of [...known, ...(created.length > MAX_CREATED ? [] : created)]) markSeen(seen, path);
  };
}
