// Copies folders with the system's `cp`, which clones where the disk can, and keeps links, modes and times.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { TillerError } from '../system/errors.ts';
import { listFolder, native } from '../undo/names.ts';

const CLONE = process.platform === 'darwin' ? ['-Rpc'] : ['-a', '--reflink=auto'];
const NAMES_AT_ONCE = 500;
const LINK = ['-Rl'];

export interface Copying {
  signal: AbortSignal;
  /** Told how many more entries have been copied. */
  onCopied?(amount: number): void;
}

/** Node passes arguments as UTF-8, so if a name is in another encoding, all are spelt in octal for bash to decode. */
function cpCommand(options: string[], sources: string[], to: string): string[] {
  if (sources.every((source) => source.isWellFormed())) return ['cp', ...options, '--', ...sources, to];
  const quoted = (word: string): string =>
    `$'${[...Buffer.from(native(word))].map((byte) => `\\${byte.toString(8)}`).join('')}'`;
  return ['bash', '--norc', '-c', 'eval "exec cp $*"', 'bash', ...[...options, '--', ...sources, to].map(quoted)];
}

async function cp(options: string[], sources: string[], to: string, { signal, onCopied }: Copying): Promise<void> {
  signal.throwIfAborted();
  const [program = '', ...args] = cpCommand([...options, ...(onCopied ? ['-v'] : [])], sources, to);
  const child = spawn(program, args, {
    env: { ...process.env, LC_ALL: 'C' },
    stdio: ['ignore', 'pipe', 'pipe'],
    signal,
  });
  child.stdout.on('data', (lines: Buffer) => onCopied?.(lines.toString('latin1').split('\n').length - 1));
  const [errors, [status]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  // A file may be deleted meanwhile, or be another user's, as a container's data is. A link that is denied is an error.
  const isHarmless = (line: string): boolean =>
    line.endsWith('No such file or directory') || (options === CLONE && line.endsWith('Permission denied'));
  const cause = errors.split('\n').find((line) => line && !isHarmless(line));
  if (status !== 0 && (cause || !errors))
    throw new TillerError(`The folder could not be copied for a draft: ${cause ?? 'cp was stopped.'}`);
}

export const copyFolder = (from: string, to: string, how: Copying): Promise<void> => cp(CLONE, [from], to, how);

/** Copies the named entries of one folder into another. With `link`, the files are hard links. */
export async function copyNames(from: string, names: string[], to: string, how: Copying, link = false): Promise<void> {
  mkdirSync(to, { recursive: true });
  for (let at = 0; at < names.length; at += NAMES_AT_ONCE) {
    const sources = names.slice(at, at + NAMES_AT_ONCE).map((name) => join(from, name));
    await cp(link ? LINK : CLONE, sources, to, how);
  }
}

/** Copies a folder, but for the paths in `leftOut`, which are absolute. */
export async function copyExcept(from: string, to: string, leftOut: string[], how: Copying): Promise<void> {
  const names = listFolder(from).filter((name) => !leftOut.includes(join(from, name)));
  const partial = names.filter((name) => leftOut.some((path) => path.startsWith(`${join(from, name)}/`)));
  const whole = names.filter((name) => !partial.includes(name));
  await copyNames(from, whole, to, how);
  for (const name of partial) await copyExcept(join(from, name), join(to, name), leftOut, how);
  chmodSync(to, statSync(from).mode);
}
