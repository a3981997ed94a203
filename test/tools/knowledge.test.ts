import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import sqlite from 'node-sqlite3-wasm';
import { expect, test } from 'vitest';
import { splitPassages } from '../../src/tools/knowledge/split.ts';
import { indexTerms, phrasesOf } from '../../src/tools/knowledge/terms.ts';
import { jsonLines, makeHome, until, writeFiles } from '../support/home.ts';
import { call, withModel } from '../support/model.ts';
import { serve } from '../support/server.ts';

const files = {
  'docs/guide.md': '\ufeff# Guide\r\n\r\nWelcome.\r\n\r\n## Refunds\r\n\r\nMoney is returned within 14 days.\r\n',
  'docs/部署.md': '# 部署\n\n生产环境的数据库每天凌晨备份。\n',
  'src/retry.ts': 'export function computeBackoffDelay(attempt) {\n  return 2 ** attempt;\n}\n',
};

async function found(home, query, ...paths) {
  const { status, stdout, stderr } = await home.run(['index', ...paths, '--search', query, '--json']);
  expect(status, stderr).toBe(0);
  return jsonLines(stdout).map(({ path, first, last }) => `${path}:${first}-${last}`);
}

function indexFile(home) {
  const folder = join(home.state, 'knowledge');
  const name = existsSync(folder) && readdirSync(folder).find((name) => !name.endsWith('.lock'));
  return join(folder, name || 'none', 'index.db');
}

test('indexes this folder, says how to use it, and cites lines', async () => {
  const home = makeHome({ files });
  const { stderr } = await home.run(['index']);
  expect(stderr).toContain('.: 3 files, 3 new or changed.');
  expect(stderr).toContain('docs: { knowledge: "." }');
  expect(await found(home, 'How do I get a refund?')).toEqual(['docs/guide.md:5-7']);
  expect(await found(home, '数据库什么时候备份')).toEqual(['docs/部署.md:1-3']);
  expect(await found(home, '份')).toEqual(['docs/部署.md:1-3']);
  expect(await found(home, 'backoff')).toEqual(['src/retry.ts:1-3']);
  expect(statSync(join(home.state, 'knowledge')).mode & 0o077).toBe(0);
});

test('refreshes only what changed', async () => {
  const home = makeHome({ files });
  await home.run(['index']);
  home.write(files);
  expect((await home.run(['index'])).stderr).toContain('3 files, up to date.');
  home.write({ 'docs/guide.md': 'Vouchers only.\n' });
  rmSync(home.path('src/retry.ts'));
  expect((await home.run(['index'])).stderr).toContain('2 files, 1 new or changed, 1 removed.');
  expect(await found(home, 'refunds backoff vouchers')).toEqual(['docs/guide.md:1-1']);
});

test('says why a file was skipped, which is not that it is in UTF-16', async () => {
  const home = makeHome({
    files: { 'wide.txt': Buffer.from('\ufeffrefunds', 'utf16le'), 'data.bin': Buffer.from([0, 1, 2, 0xff]) },
  });
  expect((await home.run(['index'])).stderr).toContain(
    '1 new or changed. Skipped 1 file (not text, of an uncertain encoding, or over 2 MB).',
  );
});

test('an index that is gone is built again, though no file has changed', async () => {
  const home = makeHome({ files });
  await home.run(['index']);
  rmSync(indexFile(home));
  expect((await home.run(['index'])).stderr).toContain('3 new or changed');
});

test('in a large index, common words still decide among the passages that hold a rare one', async () => {
  const sections = (name, count, text) => [name, Array.from({ length: count }, (_, n) => `# ${n}\n${text}\n`).join('')];
  const pages = [
    sections('common.md', 6100, 'harbour'),
    sections('other.md', 7000, 'field'),
    sections('rare.md', 300, 'quokka field'),
    sections('both.md', 1, 'quokka harbour'),
  ];
  const home = makeHome({ files: Object.fromEntries(pages) });
  expect((await found(home, 'harbour quokka'))[0]).toBe('both.md:1-2');
  expect(await found(home, 'harbour nowhere')).toHaveLength(10);
});

test('holds no ignored, secret or linked file', async () => {
  const hidden = [
    '.env',
    'id_rsa',
    'secrets/a.md',
    'a.log',
    'out/a.md',
    'sub/draft.md',
    'mine.md',
    'global.md',
    'node_modules/a/a.md',
  ];
  const home = makeHome({
    files: {
      ...Object.fromEntries(hidden.map((name) => [`docs/${name}`, 'zanzibar'])),
      '.gitignore': '*.log\r\nout/\r\n!kept.log\r\n',
      'docs/sub/.gitignore': '/draft.md\n',
      'docs/kept.log': 'quokka',
      'docs/later.md': 'xylophonist',
      'docs/photo.png': Buffer.from('zanzibar\0'),
      'docs/setup.md': `-----BEGIN PRIVATE KEY-----\n${'zanzibar\n'.repeat(300)}-----END PRIVATE KEY-----\n`,
    },
  });
  writeFiles(home.home, { 'outside/a.md': 'zanzibar', '.config/git/ignore': 'global.md' });
  home.sh('git init -q; mkdir -p .git/info; echo mine.md >> .git/info/exclude; mkfifo docs/pipe');
  symlinkSync('.env', home.path('docs/link.md'));
  symlinkSync(join(home.home, 'outside'), home.path('docs/outside'));
  expect(await found(home, 'zanzibar quokka', 'docs')).toEqual(['docs/kept.log:1-1']);
  expect(readFileSync(indexFile(home), 'latin1')).toContain('xylophonist');
  home.write({ 'docs/.ignore': 'later.md' });
  await home.run(['index', 'docs']);
  expect(readFileSync(indexFile(home), 'latin1')).not.toMatch(/zanzibar|xylophonist/);
  for (const path of ['docs/.env', 'docs/link.md', 'missing']) expect((await home.run(['index', path])).status).toBe(2);
});

test('indexes an ignored folder that is named, but not what is ignored inside it', async () => {
  const home = makeHome({
    files: { '.gitignore': 'out/\n*.log', 'out/api/a.md': 'quokka', 'out/api/a.log': 'quokka two' },
  });
  home.sh('git init -q');
  expect(await found(home, 'quokka', 'out/api')).toEqual(['out/api/a.md:1-1']);
});

test('survives a kill, two at once, damage and another version', async () => {
  const page = (n) => [`p${n}.md`, `# Page\n\nword${n}\n\n${'## More\n\nSome other text.\n\n'.repeat(40)}`];
  const home = makeHome({ files: Object.fromEntries(Array.from({ length: 200 }, (_, n) => page(n))) });
  const first = home.start(['index']);
  await until(() => existsSync(`${indexFile(home)}.lock`) || first.child.exitCode !== null);
  first.child.kill('SIGKILL');
  await first.done;
  expect(await Promise.all([found(home, 'word7'), found(home, 'word199')])).toEqual([['p7.md:1-3'], ['p199.md:1-3']]);
  const database = new sqlite.Database(indexFile(home));
  database.exec('PRAGMA locking_mode = EXCLUSIVE');
  expect(database.get('SELECT count(*) n FROM passages').n).toBe(200 * 41);
  database.exec('PRAGMA user_version = 99');
  database.close();
  expect((await home.run(['index'])).stderr).toContain('200 new or changed');
  writeFileSync(indexFile(home), 'not an index'.repeat(100));
  expect(await found(home, 'word7')).toEqual(['p7.md:1-3']);
});

test("the agent's tool indexes on first use, and sees later changes", async () => {
  const change = () => {
    home.write({ 'docs/guide.md': '\n\nRefunds take a month.\n' });
    return call('docs', { query: 'refunds' });
  };
  const { home, model } = await withModel([call('docs', { query: 'refund' }), change, 'Done.'], { files });
  home.write({ 'tiller.yaml': 'tools:\n  docs: { knowledge: ./docs/ }\n' });
  await home.run(['ask', '--trust', 'Refunds?']);
  expect(model.results()).toEqual([
    'docs/guide.md:5-7 (Guide > Refunds)\n## Refunds\n\nMoney is returned within 14 days.',
    'docs/guide.md:3\nRefunds take a month.',
  ]);
  expect((await home.run(['index', '--trust'])).stderr).toBe('docs: 2 files, up to date.\n');
});

async function withEmbeddings(home, handle) {
  const server = await serve(handle);
  const providers = { vectors: { base_url: `${server.url}/v1` } };
  const tools = { docs: { knowledge: home.path('docs') } };
  home.userSettings(JSON.stringify({ global: { embedding_model: 'vectors/small' }, providers, tools }));
  return () => server.requests.flatMap(({ body }) => body.input);
}

test("finds by meaning with a provider's model, which gets each passage once and no secret", async () => {
  const secret = 'tok-9f8e7d6c5b4a39281706';
  const home = makeHome({
    files: { ...files, '.env': `API_TOKEN=${secret}`, 'docs/note.md': `Use ${secret}.`, 'docs/empty.md': '' },
  });
  const sent = await withEmbeddings(home, ({ body }, response) => {
    const data = body.input.map((text, index) => ({
      index,
      embedding: /Money|reimburse/.test(text) ? [1, 0] : [0.1, 1],
    }));
    response.end(JSON.stringify({ data }));
  });
  expect((await home.run(['index'])).stderr).toContain('4 embedded');
  expect((await found(home, 'reimburse'))[0]).toBe('docs/guide.md:5-7');
  expect(sent()).toHaveLength(5);
  expect(sent().join()).not.toContain(secret);
});

test('the tool falls back on words when embedding fails', async () => {
  const { home, model } = await withModel([call('docs', { query: 'refund' }), 'Done.'], { files });
  await withEmbeddings(home, (_, response) => response.writeHead(400).end('{}'));
  expect((await home.run(['ask', 'Refunds?'])).stderr).toContain('docs is searched by words alone.');
  expect(model.results()[0]).toContain('14 days');
});

test('cuts code before a declaration and its comment, and prose at headings outside fences', () => {
  const declaration = (name) => `/** Does ${name}. */\nfunction ${name}() {\n${'  step();\n\n'.repeat(60)}}\n`;
  const code = splitPassages('a.ts', ['a', 'b', 'c'].map(declaration).join('\n'));
  expect(code.map(({ text }) => text.slice(0, 11))).toEqual(['/** Does a.', '/** Does b.', '/** Does c.']);
  const prose = splitPassages('a.md', '# A\n\n```sh\n# comment\n```\n\nB\n---\ntext');
  expect(prose.map(({ heading, first }) => [heading, first])).toEqual([
    ['A', 1],
    ['A > B', 7],
  ]);
});

test('passages are small, lose nothing, and lie on the lines that they cite', () => {
  const line = fc.oneof(
    fc.string({ unit: 'grapheme' }),
    fc.constantFrom('', '# h', '```', '}', '长句。'.repeat(500), 'x'.repeat(3000)),
  );
  const property = fc.property(fc.array(line, { maxLength: 40 }), fc.constantFrom('a.md', 'a.c'), (lines, name) => {
    const passages = splitPassages(name, lines.join('\n'));
    const bare = (texts) => texts.join('').replace(/\s/g, '');
    expect(bare(passages.map(({ text }) => text))).toBe(bare(lines));
    for (const { first, last, text } of passages) {
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(1200);
      expect(lines.slice(first - 1, last).join('\n')).toContain(text);
    }
  });
  fc.assert(property, { seed: 1 });
});

test('any query is valid, and any part of a Chinese text finds it', () => {
  const database = new sqlite.Database();
  const text = '生产环境的数据库每天凌晨备份';
  database.exec("CREATE VIRTUAL TABLE t USING fts5(body, tokenize = 'porter unicode61')");
  database.run('INSERT INTO t VALUES (?)', indexTerms(`MySQL${text}v2`));
  const noise = fc.oneof(fc.string({ unit: 'binary' }), fc.string(), fc.constantFrom('NEAR(', 'a OR', '"', 'body:*'));
  const property = fc.property(noise, fc.nat(text.length - 1), fc.nat(5), (other, start, more) => {
    const match = phrasesOf(`${other} ${text.slice(start, start + more + 1)}`).join(' OR ');
    expect(database.all('SELECT 1 FROM t WHERE t MATCH ?', match)).toHaveLength(1);
  });
  fc.assert(property, { seed: 1 });
  database.close();
});
