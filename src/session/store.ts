import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UsageError } from '../system/errors.ts';
import { namesIn, readEdge } from '../system/files.ts';
import { folderKey } from '../system/folders.ts';
import { followingMoves } from '../system/moved.ts';

export const DEFAULT_SESSION = 'default';
export const EXTENSION = '.jsonl';

/** Where one working folder's sessions are kept. */
export interface SessionStore {
  /** The working folder. */
  cwd: string;
  folder: string;
}

export function sessionStore(sessionsDir: string, cwd: string): SessionStore {
  return { cwd, folder: followingMoves('sessions', cwd, (folder) => join(sessionsDir, folderKey(folder))) };
}

export function sessionPath(store: SessionStore, name: string): string {
  if (!/^(?![.-])[^\0-\x1f\x7f/\\:*?"<>|]+$/.test(name) || Buffer.byteLength(name) > 200) {
    throw new UsageError(`"${name}" can't be the name of a session.`, 'Use letters, digits, spaces, - and _.');
  }
  return join(store.folder, name + EXTENSION);
}

/** An unused name that tells when the session began. */
export function freshName(store: SessionStore, prefix: string): string {
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  const name = `${prefix
    .replace(/-\d{8}-\d{6}-\w+$/, '')
    .slice(0, 40)
    .toWellFormed()}-${stamp}-${Math.random().toString(36).slice(2, 6)}`;
  return existsSync(sessionPath(store, name)) ? freshName(store, prefix) : name;
}

/** A session of that name whose folder is gone, as after a move to another disk. */
export function sessionOfMissingFolder(
  store: SessionStore,
  name: string,
): { folder: string; path: string } | undefined {
  const parent = dirname(store.folder);
  for (const key of namesIn(parent)) {
    const path = sessionPath({ ...store, folder: join(parent, key) }, name);
    const stored =
      existsSync(path) && /"folder":("(?:[^"\\]|\\.)*")/.exec(readEdge(path, 'start', 8192).toString())?.[1];
    if (stored && !existsSync(JSON.parse(stored))) return { folder: JSON.parse(stored), path };
  }
  return undefined;
}
