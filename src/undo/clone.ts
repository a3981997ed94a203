import { spawnSync } from 'node:child_process';
import { constants, copyFileSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { native } from './names.ts';

const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE } = constants;

/** Node can't clone on macOS. `cp -c` can, but it quietly copies from one disk to another. */
function cloneOnMac(from: string, to: string): boolean {
  if (statSync(native(from)).dev !== statSync(native(dirname(to))).dev) return false;
  if (statSync(native(to), { throwIfNoEntry: false })) return false;
  if (spawnSync('/bin/cp', ['-c', '--', from, to], { stdio: 'ignore' }).status === 0) return true;
  rmSync(native(to), { force: true });
  return false;
}

/** Creates `to` as a reflink, a copy that shares its blocks with `from`. False, with no file left, if the disk can't. */
export function cloneFile(from: string, to: string): boolean {
  try {
    if (process.platform === 'darwin') return cloneOnMac(from, to);
    copyFileSync(native(from), native(to), COPYFILE_EXCL | COPYFILE_FICLONE_FORCE);
    return true;
  } catch (error) {
    if (!errorCode(error)) throw error;
    return false;
  }
}
