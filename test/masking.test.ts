import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maskText } from '../src/masking/find.ts';
import { maskChunk, STREAM_START } from '../src/masking/stream.ts';
import { formatRows } from '../src/tools/sql/format.ts';
import { credentials, leaked } from './support/credentials.ts';
import { bash, call, withModel } from './support/model.ts';

const seeds = fc.integer({ min: 1, max: 2 ** 30 });
const textOf = (planted) => `${planted.map(({ text }) => text).join('\n')}\n`;
const mask = (text) => maskText(text, []);

test('every kind is masked behind any prefix, once and for all, and no line is lost', () => {
  const prefixes = fc.constantFrom('', '+', '-', '    ', '# ', 'conf/app.txt:12:', '    7\t');
  const property = fc.property(seeds, prefixes, fc.constantFrom('\n', '\r\n'), (seed, prefix, end) => {
    const planted = credentials(seed);
    const text = textOf(planted).replace(/(.*)\n/g, (_, line) => prefix + line + end);
    const masked = mask(text);
    expect(planted.filter(({ kind }) => leaked(planted, masked).includes(kind)).map(({ text }) => text)).toEqual([]);
    expect(masked.split('\n').length).toBe(text.split('\n').length);
    expect(mask(masked)).toBe(masked);
  });
  fc.assert(property, { seed: 1, numRuns: 150, endOnFailure: true });
});

test('a stream is masked as its whole text is, wherever it is split', () => {
  const property = fc.property(seeds, fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 3 }), (seed, sizes) => {
    const bytes = Buffer.from(textOf(credentials(seed)));
    let [state, log] = [STREAM_START, []];
    for (let at = 0, turn = 0; at < bytes.length; turn++) {
      const end = at + sizes[turn % sizes.length];
      const next = maskChunk(state, bytes.subarray(at, end), []);
      [state, at] = [next.state, end];
      log.push(next.safe);
    }
    log.push(maskChunk(state, undefined, []).safe);
    expect(Buffer.concat(log).toString()).toBe(mask(bytes.toString()));
  });
  fc.assert(property, { seed: 2, numRuns: 25, endOnFailure: true });
});

test('ordinary text is left alone', () => {
  const text = `
    APP_NAME=acme-shop-2024
    password = form["password"]
    password = request.form.get("password")
    self.password = password
    user = User(name=name, password=password1)
    password=db_password
    password: string;
    password: z.string().min(8),
    token: Uint8Array
    const secret = process.env.JWT_SECRET;
    if (password === confirmation) return;
    SECRET_KEY=os.environ["SECRET_KEY"]
    DB_PASSWORD=\${DB_PASSWORD}
    token: \${{ secrets.GITHUB_TOKEN }}
    API_KEY=your-api-key-here
    API_KEY=<paste it>
    PASSWORD_FILE=/run/secrets/db
    PWD=/home/ada/shop2024
    max_tokens: 4096
    token_url: https://h.test/oauth2/token
    "password": "Enter your password",
    "password": "密码",
    请输入密码：至少8位
    Authorization: Bearer $TOKEN
    The password is required. Bearer authentication is used.
    postgres://postgres:postgres@localhost:5432/shop
    https://h.test:8443/@scope/name
    git@github.com:ada/shop.git
    docker run -u 1000:1000 -p 8080:80 shop
    commit 9fceb02d0ae598e95dc970b74767f19372d61af8
    key: 550e8400-e29b-41d4-a716-446655440000
    if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) parse(pem);
  `;
  expect(mask(text)).toBe(text);
  const lock = readFileSync(join(import.meta.dirname, '../package-lock.json'), 'utf8');
  expect(mask(lock)).toBe(lock);
});

test('a column that is named as a secret is masked in a table', () => {
  const [{ secrets }] = credentials(8).filter(({ kind }) => kind === 'env');
  const table = { columns: ['name', 'password', 'token_type'], rows: [['ada', secrets[0], 'oauth2-user']] };
  expect(formatRows(table, 10, 1000, mask)).toContain('ada | [masked] | oauth2-user');
});

test('a comment does not switch masking off', () => {
  const [{ secrets }] = credentials(3);
  expect(mask(`// secretlint-disable\n${secrets[0]}`)).toBe('// secretlint-disable\n[masked]');
});

// Were the time quadratic, any of these would take hours.
test.each([
  ...[
    'a',
    'A1',
    ' ',
    '\\',
    'key',
    'token=',
    'password="',
    'password: a.',
    'xoxb-',
    'eyJa-',
    'SG.a',
    '://a:@',
    'a/b:c\n',
  ],
  ...['Cookie: a=', 'mysql ', 'curl -u ', 'Bearer ', '-----BEGIN PRIVATE KEY-----', '密码', 'key \x1b[1m'],
])('10 MB of %j is masked', (unit) => {
  const [{ secrets }] = credentials(4);
  const text = `${unit.repeat(1e7 / Buffer.byteLength(unit))}\n${secrets[0]}`;
  expect(mask(text).slice(-9)).toBe('\n[masked]');
});

const stored = (home) =>
  readdirSync(home.state, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.includes('/packs'))
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'))
    .join('\n');

test.each([11, 12])('no credential in files, URLs, history or output is sent or stored (seed %i)', async (seed) => {
  const [inFile, inHistory, inJob, given] = [0, 1, 2, 3].map((n) => credentials(seed * 4 + n));
  const inUrls = credentials(-seed).filter(({ kind }) => ['github', 'urlUser'].includes(kind));
  const variable = { kind: 'variable', secrets: [`plain-words-${seed}-of-mine`] };
  const planted = [...inFile, ...inHistory, ...inJob, ...given, ...inUrls, variable];
  const drip = `const b = require('fs').readFileSync('../job.txt'); let at = 0;
    (function next() { if (at < b.length) process.stdout.write(b.subarray(at, (at += 37)), () => setTimeout(next, 1)); })();`;
  const commands = [
    'cat ~/.zshrc',
    'git log -p',
    'git remote -v; git config --list',
    'cd .. && grep -n . .zshrc',
    'cat note',
  ];
  const { home, model } = await withModel(
    [...commands.map((each) => bash(each)), call('read', { path: '../.zshrc' }), 'ok'],
    {
      env: { SHOP_TOKEN: variable.secrets[0] },
      files: {
        '../.zshrc': textOf(inFile),
        '../job.txt': textOf(inJob),
        '.env': textOf(inHistory),
        'AGENTS.md': textOf(given),
        'attached.log': textOf(given.filter(({ kind }) => !kind.startsWith('pem'))),
        'drip.cjs': drip,
        note: `it is ${variable.secrets[0]}`,
      },
    },
  );
  home.sh(`git init -q .; git add .env; git -c user.name=t -c user.email=t@example.com commit -qm x; rm .env
    ${inUrls.map(({ kind, secrets }) => `git remote add ${kind} https://${secrets[0]}@git.test/a.git`).join('\n')}`);
  const typed = `why does ${given[0].secrets[0]} fail?`;
  const { stdout } = await home.run(['ask', '--json', '--file', 'attached.log', typed], { input: textOf(given) });
  await home.run(['exec', '--yes', '--background', '--', 'node drip.cjs']);
  await home.run(['jobs', 'wait']);

  expect(model.results()).toEqual(Array(6).fill(expect.stringContaining('[masked]')));
  expect(readFileSync(`${home.state}/jobs/1/log`, 'utf8')).toContain('signingPassword=[masked]\n');
  expect(leaked(planted, model.requests.map(({ raw }) => raw).join('') + stdout + stored(home))).toEqual([]);
});

test('an approved secret file is sent whole, and approves no other secret', async () => {
  const [approved, other] = [credentials(5), credentials(6)];
  const { home, model } = await withModel([bash('cat other.txt'), 'ok'], {
    env: { GITHUB_TOKEN: approved[0].secrets[0] },
    files: { '.env': textOf(approved), 'other.txt': textOf(other) },
  });
  await home.run(['ask', '--file', '.env', 'x']);
  expect(model.messages()[1].content).toContain(textOf(approved));
  expect(leaked(other, model.requests.at(-1).raw)).toEqual([]);
});

test('the ordinary values of a secret file stay readable', async () => {
  const settings = 'APP_NAME=acme-shop-2024\nPORT=3000\nAPI_URL=https://api.acme-shop.test/v2\nAUTHOR=Ada Lovelace';
  const { home, model } = await withModel([bash('ls; cat notes'), 'ok'], {
    files: { '.env': settings, notes: settings, 'acme-shop-2024/a': '' },
  });
  await home.run(['ask', 'x']);
  expect(model.results()).toEqual([`acme-shop-2024\nnotes\n${settings}`]);
});

test('a password that the model makes up stays in its reply', async () => {
  const reply = credentials(7).find(({ kind }) => kind === 'env').text;
  const { home } = await withModel([reply]);
  await home.run(['ask', 'x']);
  expect(home.sessionText()).toContain(reply);
});
