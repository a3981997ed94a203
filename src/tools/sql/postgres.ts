import pg from 'pg';
import { unlessAborted } from '../abort.ts';
import type { QueryLimits, Rows, SqlDriver } from './database.ts';
import { CANCEL_MS, refuseWords, rejectWhenTooLarge } from './database.ts';

/** Functions that act outside the transaction, change the role, or run SQL from a string; and escapes that hide a name. */
const ESCAPES =
  /\b(set_config|pg_(terminate|cancel)_backend|pg_logical_(emit|slot_get)\w+|pg_\w+_replication_slot\w*|lo_export|dblink\w*|query_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|connectby|xpath_table)\b|\bu&"/i;

const SCHEMA = `
  SELECT c.oid::regclass::text, quote_ident(a.attname), concat_ws(' ', format_type(a.atttypid, a.atttypmod), (
    SELECT string_agg(CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE format('REFERENCES %s(%s)', k.confrelid::regclass, f.attname) END, ' ')
    FROM pg_constraint k
    LEFT JOIN pg_attribute f ON f.attrelid = k.confrelid AND f.attnum = k.confkey[array_position(k.conkey, a.attnum)]
    WHERE k.conrelid = c.oid AND k.contype IN ('p', 'f') AND a.attnum = ANY (k.conkey)))
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$)'
    AND has_column_privilege(c.oid, a.attnum, 'SELECT')
  ORDER BY 1, a.attnum`;

function clientFor(address: string, connectionTimeoutMillis?: number): pg.Client {
  // Values stay as the server wrote them: a Date would shift the zone, and a number would lose digits.
  const types = { getTypeParser: () => String } as pg.CustomTypesConfig;
  const client = new pg.Client({
    connectionString: address,
    application_name: 'tiller',
    types,
    connectionTimeoutMillis,
  });
  // The query in progress gets the same error.
  return client.on('error', () => {});
}

/** Returns the id of the server's process. The transaction is never committed. */
async function begin(client: pg.Client, seconds: number): Promise<string> {
  await client.connect();
  await client.query(`BEGIN READ ONLY; SET LOCAL statement_timeout = ${Math.ceil(seconds * 1000)}`);
  const { rows } = await client.query("SELECT pg_backend_pid() AS id, current_setting('is_superuser') AS superuser");
  if (rows[0].superuser === 'on') {
    // A superuser's functions reach the server's files. Without row_security, rows that a policy hides are an error.
    await client.query('SET LOCAL ROLE pg_read_all_data; SET LOCAL row_security = off').catch(() => {
      throw new Error("Before PostgreSQL 14, a superuser can't be held to reading. Connect as another user.");
    });
  }
  return rows[0].id;
}

async function fetchRows(client: pg.Client, statement: string, most: number): Promise<Rows> {
  // The extended protocol takes one statement, so none can follow a COMMIT.
  const send = (text: string): Promise<pg.QueryArrayResult> =>
    client.query({ text, rowMode: 'array', queryMode: 'extended' } as pg.QueryArrayConfig);
  const direct = /^(explain|show)\b/i.test(statement);
  if (!direct) await send(`DECLARE answer NO SCROLL CURSOR FOR ${statement}`);
  const { fields, rows } = await send(direct ? statement : `FETCH ${most + 1} FROM answer`);
  return { columns: fields.map(({ name }) => name), rows: rows.slice(0, most + 1) };
}

async function cancel(address: string, id: string): Promise<void> {
  const client = clientFor(address, CANCEL_MS);
  try {
    await client.connect();
    await unlessAborted(client.query('SELECT pg_cancel_backend($1)', [id]), AbortSignal.timeout(CANCEL_MS));
  } finally {
    void client.end();
  }
}

async function read(address: string, statement: string, { rows, seconds, signal }: QueryLimits): Promise<Rows> {
  refuseWords(statement, ESCAPES);
  const client = clientFor(address);
  let id: string | undefined;
  try {
    id = await unlessAborted(begin(client, seconds), signal);
    const answer = Promise.race([rejectWhenTooLarge(client.connection.stream), fetchRows(client, statement, rows)]);
    return await unlessAborted(answer, signal);
  } finally {
    // A server does not notice a closed connection while it computes. Should this fail, its own timer is left.
    if (signal.aborted && id) await cancel(address, id).catch(() => {});
    void client.end();
    client.connection.stream.destroy();
  }
}

export default { schema: SCHEMA, read } satisfies SqlDriver;
