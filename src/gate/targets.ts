import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import type { Effect } from '../review/types.ts';
import { bashPath } from '../shell/environment.ts';
import { statIfPresent } from '../undo/entry.ts';
import { nameFromBytes } from '../undo/names.ts';
import { diskProbe } from './disk.ts';

const EXPAND =
  'IFS=; for glob; do for path in $glob; do [[ -e $path || -L $path ]] && printf "%s\\0" "$path"; done; done';

/** The files that the patterns match now, as bash itself sees it. */
function expandGlobs(globs: string[]): string[] {
  if (!globs.length) return [];
  const options = { env: { LANG: process.env.LANG, LC_ALL: process.env.LC_ALL }, maxBuffer: 256 << 20, timeout: 5000 };
  const { stdout } = spawnSync(bashPath(), ['--norc', '-c', EXPAND, 'bash', ...globs], options);
  const names = (stdout?.toString('latin1') ?? '').split('\0').slice(0, -1);
  return names.map((name) => nameFromBytes(Buffer.from(name, 'latin1')));
}

export const targetsOf = ({ paths, globs }: Effect): string[] => [...paths, ...expandGlobs(globs)];

/** Devices and the kernel's own files, which are not the user's data. */
export const isSpecial = (path: string): boolean => /^\/(dev(?!\/shm\/)|proc|sys)(\/|$)/.test(path);

export function peek(path: string): ReturnType<typeof statIfPresent> {
  try {
    return statIfPresent(path);
  } catch {
    return undefined;
  }
}

/** The path, or the first of its folders that would have to be created for it, perhaps in the place of a file. */
export function firstMissing(path: string): string {
  return diskProbe.isFolder(dirname(path)) || dirname(path) === path ? path : firstMissing(dirname(path));
}
