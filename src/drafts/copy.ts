// Copies folders with the system's `cp`, which clones where the disk can, and keeps links, modes and times.
import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errorMessage, TillerError } from '../system/errors.ts';

const CLONE = process.platform === 'darwin' ? ['-Rpc'] : ['-a', '--reflink=auto'];
const NAMES_AT_ONCE = 500;

async function cp(options: string[], paths: string[], signal: AbortSignal): Promise<void> {
  try {
    await promisify(execFile)('cp', [...options, '--', ...paths], { signal });
  } catch (error) {
    signal.throwIfAborted();
    const [cause] = ((error as { stderr?: string }).stderr || errorMessage(error)).split('\n');
    throw new TillerError(`The folder could not be copied for a draft: ${cause}`);
  }
}

export const copyFolder = (from: string, to: string, signal: AbortSignal): Promise<void> =>
  cp(CLONE, [from, to], signal);

/** Copies the named entries of one folder into another. With `link`, the files are hard links. */
export async function copyNames(
  from: string,
  names: string[],
  to: string,
  signal: AbortSignal,
  link = false,
): Promise<void> {
  mkdirSync(to, { recursive: true });
  for (let at = 0; at < names.length; at += NAMES_AT_ONCE) {
    const sources = names.slice(at, at + NAMES_AT_ONCE).map((name) => join(from, name));
    await cp(link ? ['-Rl'] : CLONE, [...sources, to], signal);
  }
}

/** Copies a folder, but for the paths in `leftOut`, which are absolute. */
export async function copyExcept(from: string, to: string, leftOut: string[], signal: AbortSignal): Promise<void> {
  const names = readdirSync(from).filter((name) => !leftOut.includes(join(from, name)));
  const partial = names.filter((name) => leftOut.some((path) => path.startsWith(`${join(from, name)}/`)));
  await copyNames(
    from,
    names.filter((name) => !partial.includes(name)),
    to,
    signal,
  );
  for (const name of partial) await copyExcept(join(from, name), join(to, name), leftOut, signal);
  chmodSync(to, statSync(from).mode);
}
