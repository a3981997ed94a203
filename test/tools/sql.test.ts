import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../src/tools/sql/address.ts';
import { formatRows } from '../../src/tools/sql/format.ts';
import { until } from '../support/home.ts';
import { withDatabase } from './sql-support.ts';

/** These need SQLite's own program, as the other party. */
const withSqlite = test.runIf(spawnSync('sqlite3', ['-version']).status === 0);

const SHOP = `
  CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER REFERENCES customers(id), total REAL);
  CREATE VIRTUAL TABLE notes USING fts5(body);
  CREATE VIRTUAL TABLE places USING rtree(id, x0, x1);
  INSERT INTO customers VALUES (1, 'Ada'), (2, '李雷'), (9007199254740993, NULL);
  INSERT INTO orders VALUES (7, 2, 1.5);`;
const NUMBERS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)';

async function shop(calls, config = {}) {
  const setup = await withDatabase((home) => ({ file: home.path('shop.db'), ...config }), calls);
  setup.home.write({ 'shop.sql': SHOP });
  expect(setup.home.sh('sqlite3 shop.db < shop.sql; rm shop.sql').stderr).toBe('');
  return setup;
}

/** The real sqlite3, kept open beside Tiller. */
function writer(home) {
  const child = spawn('sqlite3', ['-cmd', '.timeout 5000', home.path('shop.db')]);
  onTestFinished(() => void child.kill('SIGKILL'));
  let errors = '';
  child.stderr.on('data', (text) => (errors += text));
  child.stdin.on('error', () => {});
  async function send(sql) {
    child.stdin.write(`${sql};\nSELECT 'ready';\n`);
    while (!String(await once(child.stdout, 'data')).includes('ready'));
  }
  return { send, errors: () => errors };
}

withSqlite('lists the schema, and gives values exactly', async () => {
  const { ask } = await shop([
    {},
    { table: 'ORD' },
    '-- all\nSELECT * FROM customers ORDER BY id DESC; -- of them',
    "SELECT c.id, o.id, x'00ff' b, 'a|b' t, 'NULL' n FROM customers c JOIN orders o ON o.customer = c.id",
    'PRAGMA table_info(orders)',
    'SELECT * FROM missing',
  ]);
  const [schema, narrowed, all, joined, pragma, missing] = await ask();
  expect(schema).toContain('customers(id INTEGER PRIMARY KEY, name TEXT)\nnotes(body)');
  expect(narrowed).toBe('orders(id INTEGER PRIMARY KEY, customer INTEGER REFERENCES customers(id), total REAL)');
  expect(all).toBe('id | name\n9007199254740993 | NULL\n2 | 李雷\n1 | Ada\n(3 rows)');
  expect(joined).toContain('\n2 | 7 | 0x00ff | "a|b" | "NULL"\n');
  expect(pragma).toContain('customer');
  expect(missing).toContain('no such table: missing');
});

withSqlite('changes and creates no file', async () => {
  const writes = [
    'DELETE FROM orders',
    'WITH x AS (SELECT 1) DELETE FROM orders',
    'SELECT 1; DELETE FROM orders',
    "VACUUM INTO 'copy.db'",
    "ATTACH 'other.db' AS other",
    'PRAGMA user_version = 5',
    'PRAGMA journal_mode = WAL',
  ];
  const { ask, home } = await shop(writes);
  const before = readFileSync(home.path('shop.db'));
  expect(await ask()).toEqual(writes.map(() => expect.stringMatching(/^Error/)));
  expect(readFileSync(home.path('shop.db')).equals(before)).toBe(true);
  expect(readdirSync(home.cwd)).toEqual(['shop.db']);
  expect(readdirSync(join(home.state, 'sql'))).toEqual([]);
});

withSqlite('bounds rows, bytes and memory', async () => {
  const calls = [
    `${NUMBERS} SELECT i FROM n`,
    'SELECT zeroblob(20000000)',
    'SELECT length(randomblob(900000000))',
    'SELECT hex(zeroblob(500000))',
  ];
  const [rows, bytes, memory, long] = await (await shop(calls, { max_rows: 3 })).ask();
  expect(rows).toMatch(/^i\n1\n2\n3\n\(3 rows shown, and there are more/);
  expect(bytes).toContain('over 16 MB');
  expect(memory).toContain('out of memory');
  expect(long).toContain('… (1,000,000 characters)\n(1 row)');
});

withSqlite('stops a query that never ends', async () => {
  const { ask } = await shop([`${NUMBERS} SELECT count(*) FROM n`], { timeout: 1 });
  expect(await ask()).toEqual(['Error: The query was stopped after 1 second.']);
});

withSqlite('Ctrl+C stops one too, and a writer is not held up meanwhile', async () => {
  const { home } = await shop([`${NUMBERS} SELECT count(*) FROM n, orders`], { timeout: 600 });
  const running = home.start(['ask', 'Count.']);
  const views = join(home.state, 'sql');
  await until(() => existsSync(views) && readdirSync(views).some((name) => existsSync(join(views, name, 'view.lock'))));
  expect(home.sh('sqlite3 shop.db "DELETE FROM customers"').status).toBe(0);
  running.child.kill('SIGINT');
  expect((await running.done).status).toBe(130);
  expect(readdirSync(home.cwd)).toEqual(['shop.db']);
});

withSqlite('sees what a live writer has committed to its log, and no more', async () => {
  const { ask, home } = await shop(['SELECT count(*) n FROM orders']);
  const other = writer(home);
  await other.send('PRAGMA journal_mode = WAL; INSERT INTO orders VALUES (8, 1, 2); PRAGMA cache_size = 1; BEGIN');
  await other.send(`INSERT INTO orders ${NUMBERS} SELECT i + 10, 1, 1 FROM n LIMIT 50000`);
  const files = () => ['', '-wal'].map((end) => readFileSync(home.path(`shop.db${end}`)).toString('base64'));
  const before = files();
  expect(await ask()).toEqual(['n\n2\n(1 row)']);
  expect(files()).toEqual(before);
  await other.send('COMMIT');
  expect(other.errors()).toBe('');
});

withSqlite('reads a database in WAL mode that no one has open', async () => {
  const { ask, home } = await shop(['SELECT count(*) n FROM orders']);
  home.sh('sqlite3 shop.db "PRAGMA journal_mode = WAL"');
  expect(await ask()).toEqual(['n\n1\n(1 row)']);
  expect(readdirSync(home.cwd)).toEqual(['shop.db']);
});

withSqlite.each(['WAL', 'DELETE'])('never sees half a commit while a writer keeps on (%s)', async (mode) => {
  const calls = Array.from({ length: 5 }, (_, n) => `SELECT count(DISTINCT total) kinds, count(*) n${n} FROM orders`);
  const { ask, home } = await shop(calls);
  const other = writer(home);
  await other.send(`PRAGMA journal_mode = ${mode}; PRAGMA wal_autocheckpoint = 400; DELETE FROM orders`);
  await other.send(`INSERT INTO orders ${NUMBERS} SELECT i, 1, 0 FROM n LIMIT 30000`);
  let asking = true;
  const writing = (async () => {
    // The pauses grow, so that a reader gets its turn however slow the machine is.
    for (let pause = 60; asking; pause += 10) {
      await other.send('UPDATE orders SET total = total + 1');
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  })();
  const results = await ask().finally(() => (asking = false));
  await writing;
  expect(results).toEqual(calls.map(() => expect.stringContaining('\n1 | 30000\n')));
  expect(other.errors()).toBe('');
});

test('takes a file from a URL, and does not create one that is missing', async () => {
  const { ask, home } = await withDatabase(() => ({ url_env: 'SHOP' }), [{}], { env: { SHOP: 'sqlite:none.db' } });
  expect(await ask()).toEqual([expect.stringMatching(/There is no database at .*none.db/)]);
  expect(readdirSync(join(home.home, '.config/tiller'))).toEqual(['config.yaml']);
});

test('a path in a URL is absolute unless it begins with a dot', () => {
  const paths = ['sqlite:///srv/a.db', 'sqlite:///./a.db'].map((url) => parseAddress(url, 'SHOP', '/app').address);
  expect(paths).toEqual(['/srv/a.db', '/app/a.db']);
});

test.each([
  [{ file: 'a.db', max_rows: 10_001 }, '`tools.db.max_rows` must be'],
  [{ file: 'a.db', rows: 1 }, 'has no option `rows`'],
  [{ url_env: 'postgres://ada:hunter2@db' }, "a variable's name"],
  [{}, 'needs either'],
])('says what is wrong with %j', async (config, fault) => {
  const { status, stderr } = await (await withDatabase(() => config, [])).home.run(['ask', 'Look.']);
  expect([status, stderr.includes('hunter2')]).toEqual([2, false]);
  expect(stderr).toContain(fault);
});

test.each([
  'postgres://ada:12/hunter2@db/shop',
  'mysql://ada:12#hunter2@db',
  'mysql://ada:1?hunter2@db',
  'hunter2',
  'oracle://a:hunter2@db',
])('refuses the address %s without repeating it', (address) =>
  expect(() => parseAddress(address, 'SHOP', '/')).toThrow(/^SHOP (?!.*hunter2)/),
);

test('a row is always one line, and the whole stays near the limit', () => {
  const cell = fc.oneof(fc.string({ unit: 'binary', maxLength: 400, size: 'max' }), fc.constantFrom(null, 'a\nb'));
  const property = fc.property(fc.array(fc.tuple(cell, cell), { minLength: 1, maxLength: 30 }), (rows) => {
    const text = formatRows({ columns: ['a', 'b'], rows }, 20, 2000, String);
    expect(text.length).toBeLessThan(2100);
    expect(text.split('\n')).toHaveLength(Number(/\((\d+) rows?[^\n]*$/.exec(text)[1]) + 2);
  });
  fc.assert(property, { seed: 1 });
});
