import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

function xdgFolder(variable: string, fallback: string): string {
  const base = process.env[variable];
  return join(base && isAbsolute(base) ? base : join(homedir(), fallback), 'tiller');
}

export const configFolder = (): string => xdgFolder('XDG_CONFIG_HOME', '.config');
export const stateFolder = (): string => xdgFolder('XDG_STATE_HOME', '.local/state');
export const cacheFolder = (): string => xdgFolder('XDG_CACHE_HOME', '.cache');
export const dataFolder = (): string => xdgFolder('XDG_DATA_HOME', '.local/share');
/** Not in the state folder, which is secret as a whole: an agent may have to work in here. */
export const draftsFolder = (): string => join(dataFolder(), 'drafts');

/** A file name that stands for a folder: its last name for people, and a hash of its whole path (64-bit FNV-1a). */
export function folderKey(path: string): string {
  // node:crypto would cost more to load than all the rest of a session's start.
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(path)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  const name = (path.split(/[\\/]/).at(-1) ?? '').replace(/[^\w-]+/g, '_').slice(0, 32);
  return `${name}-${hash.toString(16).padStart(16, '0')}`;
}
