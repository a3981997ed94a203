import { statSync } from 'node:fs';
import { readEdge } from '../system/files.ts';
import { entriesOf } from './probe.ts';

/** How much of one file is searched for secrets. */
const MAX_FILE_BYTES = 4_000_000;

/** The files below the folders, nearest first. Links are listed, and not entered. */
export function* filesBelow(roots: string[], skipped?: RegExp): Generator<string> {
  const folders = new Set(roots);
  for (const folder of folders) {
    for (const entry of entriesOf(folder)) {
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
