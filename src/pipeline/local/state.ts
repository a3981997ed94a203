import { constants, existsSync, lstatSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TillerError } from '../../system/errors.ts';
import { STATE_FOLDER } from '../task/paths.ts';

/** A path in a project's `.tiller/`. The project may be untrusted, so a link on the way is refused. */
export function projectStatePath(folder: string, name: string): string {
  const paths = [join(folder, STATE_FOLDER), join(folder, STATE_FOLDER, name)];
  const link = paths.find((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink());
  if (link) throw new TillerError(`${link} is a link, and Tiller keeps no state behind one.`, 'Remove it.');
  return paths[1] as string;
}

export function makeState(folder: string): void {
  const ignore = projectStatePath(folder, '.gitignore');
  if (existsSync(ignore)) return;
  mkdirSync(join(folder, STATE_FOLDER), { recursive: true, mode: 0o700 });
  writeFileSync(ignore, '/*\n!/tools/\n');
}

export function openToAppend(path: string): number {
  return openSync(path, constants.O_RDWR | constants.O_CREAT | constants.O_APPEND | constants.O_NOFOLLOW, 0o600);
}

/** Names the folder's run on workers, until all its results have been fetched. */
export const remoteRunFile = (folder: string): string => projectStatePath(folder, 'away.json');
