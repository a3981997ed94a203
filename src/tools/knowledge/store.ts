// One SQLite file for each indexed path. It holds nothing that can't be made again from the files.
import { realpathSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import sqlite, { type Database } from 'node-sqlite3-wasm';
import { isSecretPath } from '../../review/secrets.ts';
import { errorMessage, TillerError, UsageError } from '../../system/errors.ts';
import { makePrivateFolder } from '../../system/files.ts';
import { folderKey, stateFolder } from '../../system/folders.ts';
import { lock } from '../../system/lock.ts';

/** Raise it when the tables, the passages or the terms would come out differently. */
const VERSION = 1;
const DAMAGED = /malformed|not a database|corrupt/i;

/** A passage's id is its file's id times this, plus its place in the file. */
export const PASSAGES_A_FILE = 2 ** 20;

const TABLES = `
  CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, stamp TEXT, hash TEXT);
  CREATE TABLE passages (id INTEGER PRIMARY KEY, first INTEGER, last INTEGER, heading TEXT, text TEXT);
  CREATE TABLE vectors (id INTEGER PRIMARY KEY, data BLOB);
  CREATE TABLE signs (file INTEGER PRIMARY KEY, model TEXT, size INTEGER, data BLOB);
  CREATE VIRTUAL TABLE terms USING fts5(title, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
  PRAGMA user_version = ${VERSION};`;

export const idsOf = (file: number): [number, number] => [file * PASSAGES_A_FILE, (file + 1) * PASSAGES_A_FILE - 1];

/** The real path of a file or folder that may be indexed. */
export function findRoot(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })) throw new UsageError(`There is nothing to index at ${path}.`);
  const root = realpathSync(path);
  if (isSecretPath(path) || isSecretPath(root)) throw new UsageError(`${path} holds secrets, and is never indexed.`);
  return root;
}

class OtherVersion extends Error {}

function transact<T>(folder: string, use: (database: Database) => T): T {
  const path = join(makePrivateFolder(folder), 'index.db');
  // The library's own lock outlives a process that is killed. Ours, which does not, is held by now.
  rmSync(`${path}.lock`, { recursive: true, force: true });
  const database = new sqlite.Database(path);
  try {
    // With the library's lock SQLite would never roll a journal back, but it does recover from a write-ahead log.
    database.exec(`PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
      PRAGMA secure_delete = ON; PRAGMA cache_size = -32000; BEGIN`);
    const version = database.get('PRAGMA user_version')?.user_version;
    if (version === 0) database.exec(TABLES);
    else if (version !== VERSION) throw new OtherVersion();
    const result = use(database);
    database.exec('COMMIT');
    return result;
  } finally {
    database.close();
  }
}

/** Runs `use` as one transaction, while no other Tiller has the index. One that can't be read is started afresh. */
export async function withIndex<T>(root: string, signal: AbortSignal, use: (database: Database) => T): Promise<T> {
  const folder = join(stateFolder(), 'knowledge', folderKey(root));
  const release = await lock(`${folder}.lock`, signal);
  try {
    return transact(folder, use);
  } catch (error) {
    if (!(error instanceof OtherVersion) && !DAMAGED.test(errorMessage(error))) throw error;
    rmSync(folder, { recursive: true, force: true });
    throw new IndexDiscarded('The index was damaged, and has been deleted.', 'Try again, and it is built afresh.');
  } finally {
    release();
  }
}

class IndexDiscarded extends TillerError {}

/** Runs `work`, which begins with a refresh, and once more if the index had to be discarded. */
export function orAfresh<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((error) => (error instanceof IndexDiscarded ? work() : Promise.reject(error)));
}
