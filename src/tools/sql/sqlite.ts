import { once } from 'node:events';
import { realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Bounds, Dialect, Rows } from './database.ts';
import { withSnapshot } from './snapshot.ts';
import type { Job, Outcome } from './sqlite-worker.ts';

// To ask for the columns of a broken view, or of a virtual table whose module is missing, would fail the whole query.
const SCHEMA = `
  SELECT t.name, c.name, concat_ws(' ', nullif(c.type, ''), iif(c.pk, 'PRIMARY KEY', NULL), (
    SELECT group_concat('REFERENCES ' || k."table" || coalesce('(' || k."to" || ')', ''), ' ')
    FROM pragma_foreign_key_list(t.name) k WHERE k."from" = c.name))
  FROM pragma_table_list t JOIN sqlite_schema s ON s.name = t.name AND s.type <> 'trigger'
  LEFT JOIN pragma_table_xinfo(iif(t.ncol > 0 OR s.sql LIKE '%USING fts5%', t.name, NULL)) c ON c.hidden <> 1
  WHERE t.schema = 'main' AND t.type <> 'shadow' AND t.name NOT GLOB 'sqlite_*'
  ORDER BY t.name, c.cid`;

/** In a thread, because nothing else can stop a query that never returns. */
async function inWorker(job: Job, signal: AbortSignal): Promise<Rows> {
  signal.throwIfAborted();
  const worker = new Worker(join(__filename, '../../dist/sqlite-worker.cjs'), { workerData: job });
  try {
    const [outcome] = (await once(worker, 'message', { signal })) as [Outcome];
    if ('error' in outcome) throw new Error(outcome.error);
    return outcome;
  } finally {
    await worker.terminate();
  }
}

async function read(path: string, statement: string, { rows, signal }: Bounds): Promise<Rows> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`There is no database at ${path}.`);
  return withSnapshot(realpathSync(path), signal, (view) => inWorker({ path: view, statement, rows }, signal));
}

export default { schema: SCHEMA, read } satisfies Dialect;
