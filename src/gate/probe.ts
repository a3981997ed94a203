import { readdirSync, realpathSync, statSync } from 'node:fs';
import type { FileProbe } from '../review/types.ts';

function orUndefined<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export const diskProbe: FileProbe = {
  realpath: (path) => orUndefined(() => realpathSync.native(path)),
  list: (folder) => orUndefined(() => readdirSync(folder)),
  entries: (folder) => orUndefined(() => readdirSync(folder, { withFileTypes: true })),
  isFolder: (path) => orUndefined(() => statSync(path, { throwIfNoEntry: false })?.isDirectory()) ?? false,
};
