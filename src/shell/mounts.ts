// On Linux, shows one folder in the place of another, to one process and its children.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { TillerError } from '../system/errors.ts';
import { isRoot } from './bubblewrap.ts';

export interface Mounts {
  folder: string;
  /** Where `folder` appears. */
  at: string;
  /** Each shows `lower` at `target`, in `folder`. Writes go to `upper` in `scratch`, which also holds `work`. */
  overlays: { lower: string; target: string; scratch: string }[];
}

/**
 * Paths go by descriptor or by `cd`, since a comma or a colon would break the options. Without `volatile`, unmounting
 * would wait for every dirty page of the disk. That option leaves a mark in `work`, which must go before the next mount.
 */
const SCRIPT = `set -e
folder=$1 at=$2 cwd=$3; shift 3
while [ "$1" != -- ]; do
  cd "$3"; rm -rf work/work; exec 7<"$1"
  mount -t overlay -o userxattr,volatile,index=off,lowerdir=/proc/$$/fd/7,upperdir=upper,workdir=work overlay "$2"
  shift 3
done
shift; mount --rbind "$folder" "$at"; cd "$cwd"; exec "$@" 7<&-`;

/** What to put before a command. It is no sandbox: the command can do all that the user can, but for `sudo`. */
export function withMounts({ folder, at, overlays }: Mounts, cwd: string): string[] {
  const operands = overlays.flatMap(({ lower, target, scratch }) => [lower, target, scratch]);
  const mount = ['unshare', isRoot() ? '-m' : '-Urm', 'sh', '-c', SCRIPT, 'sh', folder, at, cwd, ...operands, '--'];
  // Mounting takes the id of root, and a second namespace gives the user's own back.
  const asUser = ['unshare', '-U', `--map-user=${process.getuid?.()}`, `--map-group=${process.getgid?.()}`];
  return isRoot() ? mount : [...mount, ...asUser];
}

/** Gives `use` a path through which this process sees the folder with its overlays. */
export async function whileMounted<T>(mounts: Mounts, use: (root: string) => T | Promise<T>): Promise<T> {
  const [program = '', ...args] = [...withMounts(mounts, '/'), 'sh', '-c', 'echo; read -r line'];
  // In a group of its own, so that Ctrl+C does not take the files away from under `use`.
  const holder = spawn(program, args, { detached: true });
  const errors = text(holder.stderr);
  const ended = once(holder, 'close').then(() => errors, String);
  const failure = await Promise.race([once(holder.stdout, 'data').then(() => undefined), ended]);
  if (failure !== undefined) throw new TillerError(`Can't mount ${mounts.folder}: ${failure.trim()}`);
  try {
    return await use(`/proc/${holder.pid}/root${mounts.at}`);
  } finally {
    holder.stdin.end();
    await ended;
  }
}
