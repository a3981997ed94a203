import { type Dirent, readdirSync, statSync } from 'node:fs';
import type { FileProbe } from '../review/types.ts';
import { realPath } from '../system/links.ts';

function orUndefined<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** Empty if the folder is gone, or is not the user's to read. */
export const entriesOf = (folder: string): Dirent[] =>
  orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];

export const diskProbe: FileProbe = {
  realpath: realPath,
  list: (folder) => orUndefined(() => readdirSync(folder)),
  entries: entriesOf,
  isFolder: (path) => orUndefined(() => statSync(path, { throwIfNoEntry: false })?.isDirectory()) ?? false,
};
