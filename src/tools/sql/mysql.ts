import type { Duplex } from 'node:stream';
import mysql from 'mysql2';
import { unlessAborted } from '../abort.ts';
import type { Cell, QueryLimits, Rows, SqlDriver } from './database.ts';
import { CANCEL_MS, refuseWords, rejectWhenTooLarge } from './database.ts';

/** A read-only transaction may still use the server's files. Comments that run, and hints, can change its settings. */
const ESCAPES = /(?<![a-z_])(outfile|dumpfile|load_file|set_var)\b|\/\*M?!/i;

const SCHEMA = `
  SELECT IF(c.table_schema = DATABASE(), c.table_name, CONCAT(c.table_schema, '.', c.table_name)), c.column_name,
    CONCAT_WS(' ', c.column_type, IF(c.column_key = 'PRI', 'PRIMARY KEY', NULL), k.target)
  FROM information_schema.columns c
  LEFT JOIN (
    SELECT table_schema, table_name, column_name,
      GROUP_CONCAT('REFERENCES ', referenced_table_name, '(', referenced_column_name, ')' SEPARATOR ' ') AS target
    FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL GROUP BY 1, 2, 3
  ) k USING (table_schema, table_name, column_name)
  WHERE c.table_schema = COALESCE(DATABASE(), c.table_schema)
    AND c.table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
  ORDER BY 1, c.ordinal_position`;

type Connection = mysql.Connection & { stream: Duplex };

function connect(address: string): Connection {
  const connection = mysql.createConnection({
    uri: address,
    // These override the URL, which may be shared with an application that enables multiple statements.
    flags: ['-MULTI_STATEMENTS', '-LOCAL_FILES'],
    charset: 'utf8mb4_general_ci',
    rowsAsArray: true,
    dateStrings: true,
    jsonStrings: true,
    supportBigNumbers: true,
  });
  return connection.on('error', () => {}) as Connection;
}

function send(connection: Connection, statement: string): Promise<Cell[][]> {
  return new Promise((resolve, reject) => {
    connection.query(statement, (error, rows) => (error ? reject(error) : resolve(rows as Cell[][])));
  });
}

async function begin(connection: Connection, { rows, seconds }: QueryLimits): Promise<void> {
  const mariadb = /mariadb/i.test(String(await send(connection, 'SELECT VERSION()')));
  const timer = mariadb ? `max_statement_time = ${seconds}` : `max_execution_time = ${Math.ceil(seconds * 1000)}`;
  await send(connection, `SET SESSION ${timer}, sql_select_limit = ${rows + 1}`);
  // For the session, since a statement such as DROP first ends the transaction that it is in.
  await send(connection, 'SET SESSION TRANSACTION READ ONLY');
  await send(connection, 'START TRANSACTION');
}

/** Stops listening when it has enough, for a query's own LIMIT outranks the session's. */
function fetchRows(connection: Connection, statement: string, most: number): Promise<Rows> {
  return new Promise((resolve, reject) => {
    const answer: Rows = { columns: [], rows: [] };
    connection.on('error', reject);
    connection
      .query(statement)
      .on('error', reject)
      .on('fields', (fields?: mysql.FieldPacket[]) => {
        answer.columns = fields?.map(({ name }) => name) ?? [];
      })
      .on('result', (row) => {
        if (Array.isArray(row) && answer.rows.length <= most) answer.rows.push(row.map(toCell));
        if (answer.rows.length > most) resolve(answer);
      })
      .on('end', () => resolve(answer));
  });
}

/** The driver turns geometry into objects. */
function toCell(value: unknown): Cell {
  return value && typeof value === 'object' && !Buffer.isBuffer(value) ? JSON.stringify(value) : (value as Cell);
}

function close(connection: Connection): void {
  connection.destroy();
  connection.stream.destroy();
}

async function read(address: string, statement: string, bounds: QueryLimits): Promise<Rows> {
  refuseWords(statement, ESCAPES);
  const { rows, signal } = bounds;
  const connection = connect(address);
  try {
    await unlessAborted(begin(connection, bounds), signal);
    return await unlessAborted(
      Promise.race([rejectWhenTooLarge(connection.stream), fetchRows(connection, statement, rows)]),
      signal,
    );
  } finally {
    if (signal.aborted && connection.threadId) {
      const other = connect(address);
      // Should this fail, the server's own timer is left.
      const kill = send(other, `KILL QUERY ${connection.threadId}`);
      await unlessAborted(kill, AbortSignal.timeout(CANCEL_MS)).catch(() => {});
      close(other);
    }
    close(connection);
  }
}

export default { schema: SCHEMA, read } satisfies SqlDriver;
