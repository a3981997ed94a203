// Copies folders with the system's `cp`, which clones where the disk can, and keeps links, modes and times.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { TillerError } from '../system/errors.ts';

const CLONE = process.platform === 'darwin' ? ['-Rpc'] : ['-a', '--reflink=auto'];
const NAMES_AT_ONCE = 500;

export interface Copying {
  signal: AbortSignal;
  /** Told how many more entries have been copied. */
  onCopied?(amount: number): void;
}

async function cp(options: string[], paths: string[], { signal, onCopied }: Copying): Promise<void> {
  signal.throwIfAborted();
  const child = spawn('cp', [...options, ...(onCopied ? ['-v'] : []), '--', ...paths], {
    env: { ...process.env, LC_ALL: 'C' },
    stdio: ['ignore', 'pipe', 'pipe'],
    signal,
  });
  child.stdout.on('data', (lines: Buffer) => onCopied?.(lines.toString('latin1').split('\n').length - 1));
  const [errors, [status]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  // The user, or a build, may delete a file while the folder is being copied.
  const cause = errors.split('\n').find((line) => line && !line.endsWith('No such file or directory'));
  if (status !== 0 && (cause || !errors))
    throw new TillerError(`The folder could not be copied for a draft: ${cause ?? 'cp was stopped.'}`);
}

export const copyFolder = (from: string, to: string, how: Copying): Promise<void> => cp(CLONE, [from, to], how);

/** Copies the named entries of one folder into another. With `link`, the files are hard links. */
export async function copyNames(from: string, names: string[], to: string, how: Copying, link = false): Promise<void> {
  mkdirSync(to, { recursive: true });
  for (let at = 0; at < names.length; at += NAMES_AT_ONCE) {
    const sources = names.slice(at, at + NAMES_AT_ONCE).map((name) => join(from, name));
    await cp(link ? ['-Rl'] : CLONE, [...sources, to], how);
  }
}

/** Copies a folder, but for the paths in `leftOut`, which are absolute. */
export async function copyExcept(from: string, to: string, leftOut: string[], how: Copying): Promise<void> {
  const names = readdirSync(from).filter((name) => !leftOut.includes(join(from, name)));
  const partial = names.filter((name) => leftOut.some((path) => path.startsWith(`${join(from, name)}/`)));
  const whole = names.filter((name) => !partial.includes(name));
  await copyNames(from, whole, to, how);
  for (const name of partial) await copyExcept(join(from, name), join(to, name), leftOut, how);
  chmodSync(to, statSync(from).mode);
}
