import { rmSync } from 'node:fs';
import sqlite, { type Database } from 'node-sqlite3-wasm';

const TABLES = `
  CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, stamp TEXT, hash TEXT);
  CREATE TABLE passages (id INTEGER PRIMARY KEY, first INTEGER, last INTEGER, heading TEXT, text TEXT);
  CREATE TABLE vectors (id INTEGER PRIMARY KEY, data BLOB);
  CREATE TABLE signs (file INTEGER PRIMARY KEY, model TEXT, size INTEGER, data BLOB);
  CREATE VIRTUAL TABLE terms USING fts5(title, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61');`;

/** Runs `use` as one transaction, unless the file is of another version. No other process may have the file open. */
export function transact<T>(path: string, version: number, use: (database: Database) => T): { result: T } | undefined {
  // The library's own lock outlives a process that is killed.
  rmSync(`${path}.lock`, { recursive: true, force: true });
  const database = new sqlite.Database(path);
  try {
    // With the library's lock SQLite would never roll a journal back, but it does recover from a write-ahead log.
    // Each page read is a call out of WebAssembly, so pages are large.
    database.exec(`PRAGMA page_size = 32768; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
      PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA cache_size = -32000; BEGIN`);
    const found = database.get('PRAGMA user_version')?.user_version;
    if (found === 0) database.exec(`${TABLES} PRAGMA user_version = ${version}`);
    else if (found !== version) return undefined;
    const result = use(database);
    database.exec('COMMIT');
    return { result };
  } finally {
    database.close();
  }
}
