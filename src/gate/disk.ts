import { type Dirent, readdirSync, statSync } from 'node:fs';
import type { FileProbe } from '../review/types.ts';
import { readEdge } from '../system/files.ts';
import { realPath } from '../system/links.ts';

function orUndefined<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** Empty if the folder is gone, or is not the user's to read. */
export const folderEntries = (folder: string): Dirent[] =>
  orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];

export const diskProbe: FileProbe = {
  realpath: realPath,
  list: (folder) => orUndefined(() => readdirSync(folder)),
  entries: folderEntries,
  isFolder: (path) => orUndefined(() => statSync(path, { throwIfNoEntry: false })?.isDirectory()) ?? false,
};

/** How much of one file is searched for secrets. */
const MAX_FILE_BYTES = 4_000_000;

/** The files below the folders, nearest first. Links are listed, and not entered. */
export function* filesBelow(roots: string[], skipped?: RegExp): Generator<string> {
  const folders = new Set(roots);
  for (const folder of folders) {
    for (const entry of folderEntries(folder)) {
      if (!entry.isDirectory()) yield `${folder}/${entry.name}`;
      else if (!skipped?.test(entry.name)) folders.add(`${folder}/${entry.name}`);
    }
  }
}

/** Empty if it is no regular file, or can't be read. */
export function startOfFile(path: string): Buffer {
  try {
    return statSync(path).isFile() ? readEdge(path, 'start', MAX_FILE_BYTES) : Buffer.alloc(0);
  } catch {
    return Buffer.alloc(0);
  }
}
