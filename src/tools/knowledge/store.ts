// One SQLite file for each indexed path. It holds nothing that can't be made again from the files.
import { realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Database } from 'node-sqlite3-wasm';
import { leadsToSecret } from '../../gate/read.ts';
import { errorMessage, TillerError, UsageError } from '../../system/errors.ts';
import { makePrivateFolder, readIfPresent } from '../../system/files.ts';
import { folderKey, stateFolder } from '../../system/folders.ts';
import { lock } from '../../system/lock.ts';
import { stampOf } from '../seen.ts';

/** Raise it when the tables, the passages or the terms would come out differently. */
const VERSION = 1;
const DAMAGED = /malformed|not a database|corrupt/i;

/** A passage's id is its file's id times this, plus its place in the file. */
export const IDS_PER_FILE = 2 ** 20;

export const idsOf = (file: number): [number, number] => [file * IDS_PER_FILE, (file + 1) * IDS_PER_FILE - 1];

/** The real path of a file or folder that may be indexed. */
export function findRoot(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })) throw new UsageError(`There is nothing to index at ${path}.`);
  const root = realpathSync(path);
  if (leadsToSecret(path)) throw new UsageError(`${path} holds secrets, and is never indexed.`);
  return root;
}

const folderOf = (root: string): string => join(stateFolder(), 'knowledge', folderKey(root));

/** Identifies the index's current state. Any write, or a log left by a crash, changes it and so invalidates the note. */
function indexStamp(folder: string): string {
  const stats = ['index.db', 'index.db-wal'].map((name) => statSync(join(folder, name), { throwIfNoEntry: false }));
  return `${VERSION} ${stats.map((found) => found && stampOf(found))}\n`;
}

/** The note that the last transaction left, if the index is still as it was then. It is read without loading SQLite. */
export function readNote(root: string): string | undefined {
  const folder = folderOf(root);
  const [note, stamp] = [readIfPresent(join(folder, 'note')), indexStamp(folder)];
  return note?.startsWith(stamp) && note.endsWith('\n') ? note.slice(stamp.length, -1) : undefined;
}

/**
 * Runs `use` as one transaction, while no other Tiller has the index. `noteOf` may give a note to leave beside it. An
 * index that can't be read is deleted.
 */
export async function withIndex<T>(
  root: string,
  signal: AbortSignal,
  use: (database: Database) => T,
  noteOf?: (result: T) => string | undefined,
): Promise<T> {
  const { transact } = await import('./database.ts');
  const folder = folderOf(root);
  const release = await lock(`${folder}.lock`, signal);
  const discard = (): never => {
    rmSync(folder, { recursive: true, force: true });
    throw new IndexDiscarded('The index was damaged, and has been deleted.', 'Try again, and it is built afresh.');
  };
  try {
    const { result } = transact(join(makePrivateFolder(folder), 'index.db'), VERSION, use) ?? discard();
    const note = noteOf?.(result);
    if (note) writeFileSync(join(folder, 'note'), `${indexStamp(folder)}${note}\n`);
    return result;
  } catch (error) {
    if (DAMAGED.test(errorMessage(error))) discard();
    throw error;
  } finally {
    release();
  }
}

class IndexDiscarded extends TillerError {}

/** Runs `work`, which begins with a refresh, and once more if the index had to be discarded. */
export function retryIfDiscarded<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((error) => (error instanceof IndexDiscarded ? work() : Promise.reject(error)));
}
