import { realpathSync, statSync } from 'node:fs';
import { inWorker } from '../worker.ts';
import type { QueryLimits, Rows, SqlDriver } from './database.ts';
import { withSnapshot } from './snapshot.ts';
import type { SqliteQuery, SqliteResult } from './sqlite-worker.ts';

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
async function query(job: SqliteQuery, signal: AbortSignal): Promise<Rows> {
  const outcome = await inWorker<SqliteResult>('sqlite', job, signal);
  if ('error' in outcome) throw new Error(outcome.error);
  return outcome;
}

async function read(path: string, statement: string, { rows, signal }: QueryLimits): Promise<Rows> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`There is no database at ${path}.`);
  return withSnapshot(realpathSync(path), signal, (view) => query({ path: view, statement, rows }, signal));
}

export default { schema: SCHEMA, read } satisfies SqlDriver;
