// The thread that runs one SQLite statement. It is bundled as a file of its own.
import { parentPort, workerData } from 'node:worker_threads';
import sqlite from 'node-sqlite3-wasm';
import { errorMessage } from '../../system/errors.ts';
import { type Cell, MAX_RESULT_BYTES, type Rows, TOO_LARGE } from './database.ts';

export interface SqliteQuery {
  path: string;
  statement: string;
  rows: number;
}

export type SqliteResult = Rows | { error: string };

const MAX_HEAP_BYTES = 512_000_000;

type Memory = { buffer: ArrayBuffer; grow(pages: number): number };

/** This build of SQLite ignores its own heap limit. When its memory can't grow, the query fails with "out of memory". */
function limitMemory(): void {
  const memory: Memory = Reflect.get(globalThis, 'WebAssembly').Memory.prototype;
  const { grow } = memory;
  memory.grow = function (pages) {
    if (this.buffer.byteLength + pages * 65_536 > MAX_HEAP_BYTES) throw new RangeError('out of memory');
    return grow.call(this, pages);
  };
}

const sizeOf = (cell: Cell): number => (typeof cell === 'string' || cell instanceof Uint8Array ? cell.length : 8);

function run({ path, statement, rows: most }: SqliteQuery): Rows {
  const database = new sqlite.Database(path, { readOnly: true });
  // With no shared memory, a write-ahead log can be read only in exclusive mode. The lock is on the private view.
  database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA query_only = ON; BEGIN');
  // As a subquery it can only be one SELECT, and columns of the same name are told apart.
  const query = database.prepare(/^(explain|pragma)\b/i.test(statement) ? statement : `SELECT * FROM (${statement}\n)`);
  const answer: Rows = { columns: [], rows: [] };
  let bytes = 0;
  for (const row of query.iterate()) {
    const cells = Object.values(row) as Cell[];
    for (const cell of cells) bytes += sizeOf(cell);
    if (bytes > MAX_RESULT_BYTES) throw new Error(TOO_LARGE);
    answer.columns = Object.keys(row);
    if (answer.rows.push(cells) > most) break;
  }
  return answer;
}

limitMemory();
try {
  parentPort?.postMessage(run(workerData));
} catch (error) {
  parentPort?.postMessage({ error: errorMessage(error) });
}
