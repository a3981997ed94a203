import { constants, copyFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { makePrivateFolder } from '../system/files.ts';
import { stateFolder } from '../system/folders.ts';

/** Copies a file to an unused name beside it, or, where that is not allowed, in the state folder. */
export function backUp(path: string, stem = path, number = 0): string {
  const copy = `${stem}.bak${number || ''}`;
  try {
    copyFileSync(path, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    return copy;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return backUp(path, stem, number + 1);
    if (errorCode(error) !== 'EACCES' || stem !== path || !statSync(path).isFile()) throw error;
    return backUp(path, join(makePrivateFolder(join(stateFolder(), 'backups')), basename(path)));
  }
}
