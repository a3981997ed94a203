// PostgreSQL and MariaDB as Debian packs them, each on a scratch folder and a free port.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { until } from '../support/home.ts';
import { withDatabase } from '../tools/sql-support.ts';

const PASSWORD = 'p@ss/w0rd-of-the-shop';
const SHOP = [
  'CREATE TABLE customers (id BIGINT PRIMARY KEY, name VARCHAR(20), born DATE)',
  'CREATE TABLE orders (id INT PRIMARY KEY, customer BIGINT, FOREIGN KEY (customer) REFERENCES customers(id))',
  "INSERT INTO customers VALUES (1, '李雷', '2001-02-03'), (9007199254740993, NULL, NULL)",
  'INSERT INTO orders VALUES (7, 1)',
];

const folder = mkdtempSync(join(tmpdir(), 'tiller-databases-'));
const leak = join(folder, 'leak');
chmodSync(folder, 0o777);
afterAll(() => rmSync(folder, { recursive: true, force: true }));
// Neither server runs as root.
const account = { cwd: folder, stdio: 'ignore', ...(process.getuid() === 0 && { uid: 65534, gid: 65534 }) };

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

const postgres = {
  scheme: 'postgresql',
  start(port) {
    const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
    writeFileSync(join(folder, 'password'), PASSWORD);
    const flags = '-D pg -U owner --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync';
    execFileSync(join(bin, 'initdb'), flags.split(' '), account);
    return spawn(join(bin, 'postgres'), ['-D', 'pg', '-h', '127.0.0.1', '-p', port, '-k', ''], account);
  },
  database: 'postgres',
  async connect(url) {
    const client = new pg.Client(url);
    await client.connect();
    return { rows: async (sql) => (await client.query(sql)).rows, end: () => client.end() };
  },
  setup: [
    'CREATE SEQUENCE tickets',
    "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM orders; SELECT 1'",
  ],
  writes: [
    'WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone',
    'EXPLAIN ANALYZE DELETE FROM orders',
    'EXPLAIN SELECT 1; COMMIT; DELETE FROM orders',
    "SELECT nextval('tickets')",
    'SELECT * INTO copied FROM orders',
    `COPY orders TO '${leak}'`,
    `/* /* */ EXPLAIN */ COPY orders TO '${leak}'`,
    `SELECT lo_export(1, '${leak}')`,
    "SELECT pg_read_file('PG_VERSION')",
    'SELECT pg_reload_conf()',
    "SELECT set_config('role', 'none', true)",
  ],
  many: 'SELECT generate_series(1, 1000000000)',
  huge: "SELECT repeat('x', 9000000) FROM customers",
  slow: 'SELECT pg_sleep(500)',
  running: "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
};

const mariadb = {
  scheme: 'mysql',
  start(port) {
    const data = ['--no-defaults', `--datadir=${folder}/maria`, '--innodb-log-file-size=8M'];
    execFileSync('mariadb-install-db', [...data, '--skip-test-db'], account);
    const init = `CREATE DATABASE shop CHARACTER SET utf8mb4;\nGRANT ALL ON *.* TO owner@'127.0.0.1' IDENTIFIED BY '${PASSWORD}';\n`;
    writeFileSync(join(folder, 'init.sql'), init);
    const flags = [
      `--port=${port}`,
      '--bind-address=127.0.0.1',
      `--socket=${folder}/socket`,
      `--init-file=${folder}/init.sql`,
    ];
    return spawn('/usr/sbin/mariadbd', [...data, ...flags, '--skip-name-resolve'], account);
  },
  // An application's own address may ask for this.
  database: 'shop?multipleStatements=true',
  async connect(url) {
    const connection = await mysql.createConnection(url);
    return { rows: async (sql) => (await connection.query(sql))[0], end: () => connection.end() };
  },
  setup: ['CREATE SEQUENCE tickets', 'CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM orders; RETURN 1; END'],
  writes: [
    'SELECT 1; SET SESSION TRANSACTION READ WRITE; COMMIT; DROP TABLE orders',
    'SELECT NEXTVAL(tickets)',
    `SELECT * FROM orders INTO OUTFILE '${leak}'`,
    `SELECT 1 /*!50000INTO DUMPFILE '${leak}' */`,
    `SELECT LOAD_FILE('${folder}/init.sql')`,
    'SET GLOBAL max_connections = 11',
    'SET STATEMENT tx_read_only = 0 FOR DROP TABLE orders',
  ],
  many: 'SELECT seq FROM seq_1_to_1000000000 LIMIT 999999999',
  huge: "SELECT REPEAT('x', 9000000) FROM customers",
  slow: 'SELECT SLEEP(500)',
  running: "SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep'",
};

describe.each([postgres, mariadb])('$scheme', (kind) => {
  let url = '';
  let owner: Awaited<ReturnType<typeof kind.connect>>;
  let server: ChildProcess;
  beforeAll(async () => {
    const port = String(await freePort());
    url = `${kind.scheme}://owner:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}/${kind.database}`;
    server = kind.start(port);
    owner = await vi.waitFor(() => kind.connect(url), { timeout: 60_000, interval: 200 });
    for (const statement of [...SHOP, ...kind.setup]) await owner.rows(statement);
  }, 120_000);
  afterAll(async () => {
    await owner?.end();
    if (server?.kill('SIGQUIT')) await once(server, 'exit');
  }, 60_000);

  const open = (calls, config = {}, address = url) =>
    withDatabase(() => ({ url_env: 'SHOP', ...config }), calls, { env: { SHOP: address, TZ: 'Asia/Shanghai' } });
  const running = async () => (await owner.rows(kind.running)).length > 0;

  test('lists the schema, and gives values exactly', async () => {
    const joined = 'SELECT c.id, o.id FROM customers c JOIN orders o ON o.customer = c.id';
    const [schema, all, both, plan] = await (
      await open([{}, 'SELECT * FROM customers ORDER BY id;', joined, `EXPLAIN ${joined}`])
    ).ask();
    expect(schema).toMatch(/^orders\(id int\S* PRIMARY KEY, customer bigint\S* REFERENCES customers\(id\)\)$/m);
    expect(all).toBe('id | name | born\n1 | 李雷 | 2001-02-03\n9007199254740993 | NULL | NULL\n(2 rows)');
    expect(both).toBe('id | id\n1 | 7\n(1 row)');
    expect(plan).toMatch(/rows\)$/);
  });

  test('lets even a superuser change nothing', async () => {
    const writes = [
      'SELECT wipe()',
      'DROP TABLE orders',
      'COMMIT; DELETE FROM orders',
      'SELECT 1; COMMIT; DELETE FROM orders',
      ...kind.writes,
    ];
    const results = await (await open(writes)).ask();
    expect(results).toEqual(writes.map(() => expect.stringMatching(/^Error/)));
    expect(results[0]).toMatch(/read.only transaction/i);
    expect(await owner.rows('SELECT id FROM orders')).toEqual([{ id: 7 }]);
    expect(existsSync(leak)).toBe(false);
  });

  test('bounds rows and bytes', async () => {
    const [many, huge] = await (await open([kind.many, kind.huge], { max_rows: 2 })).ask();
    expect(many).toMatch(/\n1\n2\n\(2 rows shown, and there are more/);
    expect(huge).toContain('over 16 MB');
  });

  test('bounds time', async () => {
    expect(await (await open([kind.slow], { timeout: 1 })).ask()).toEqual([
      'Error: The query was stopped after 1 second.',
    ]);
    await until(async () => !(await running()));
  });

  test('Ctrl+C stops the query on the server', async () => {
    const asking = (await open([kind.slow], { timeout: 600 })).home.start(['ask', 'Wait.']);
    await until(running);
    asking.child.kill('SIGINT');
    expect((await asking.done).status).toBe(130);
    await until(async () => !(await running()));
  });

  test('keeps the password from the model and the session', async () => {
    const { ask, model, home } = await open([{}], {}, url.replace('w0rd', 'wr0ng'));
    expect(await ask()).toEqual([expect.stringMatching(/authentication failed|Access denied/)]);
    expect(JSON.stringify(model.requests) + home.sessionText()).not.toContain('wr0ng');
  });
});
