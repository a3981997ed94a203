// Files as people really save them, and calls as models really write them.
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { decodeText } from '../../src/system/encoding.ts';
import { bash, call, withModel } from '../support/model.ts';

const CHINESE = '这个文件记录了我们在第一季度的工作，其中有一些问题还没有解决，请大家在会上说明。';
const TRADITIONAL = '這個文件記錄了我們在第一季度的工作，其中有一些問題還沒有解決，請大家在會上說明。';
const JAPANESE = 'このファイルには、わたしたちが飼っている猫のことが書いてあります。よろしくお願いします。';
const ENCODED = [
  ['gbk', CHINESE],
  ['big5', TRADITIONAL],
  ['shift_jis', JAPANESE],
  ['utf-16le', `\ufeff${CHINESE}`],
  ['utf-16be', `\ufeff${CHINESE}`],
];
const bytesOf = (home, name) => readFileSync(home.path(name));
const yes = ['ask', '--yes', 'go'];

test('a stray byte hides no output', async () => {
  const { home, model } = await withModel([bash("printf 'error in caf\\351 at step 7\\n'"), 'ok']);
  await home.run(yes);
  expect(model.results()[0]).toContain('error in caf\ufffd at step 7');
});

test.each(ENCODED)('%s is read, attached, piped and printed as its text', async (encoding, text) => {
  const bytes = iconv.encode(text, encoding);
  const calls = [call('read', { path: 'a.txt' }), bash('cat a.txt'), 'ok'];
  const { home, model } = await withModel(calls, { files: { 'a.txt': bytes } });
  expect((await home.run([...yes, '--file', 'a.txt'], { input: bytes })).status).toBe(0);
  const plain = text.replace('\ufeff', '');
  expect(model.messages(0)[1].content.split(plain)).toHaveLength(3);
  expect(model.results()).toEqual([expect.stringContaining(plain), expect.stringContaining(plain)]);
});

test('a word or two is ambiguous until its encoding is stated', async () => {
  const calls = [call('read', { path: 'a.txt' }), call('read', { path: 'a.txt', encoding: 'gbk' }), 'ok'];
  const { home, model } = await withModel(calls, { files: { 'a.txt': iconv.encode('你好', 'gbk') } });
  expect(await home.run([...yes, '--file', 'a.txt'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/ambiguous.*--encoding/s),
  });
  await home.run([...yes, '--file', 'a.txt', '--encoding', 'gbk']);
  expect(model.messages(0)[1].content).toContain('你好');
  expect(model.results()).toEqual([expect.stringContaining('encoding'), expect.stringContaining('你好')]);
});

test("an edit is written in the file's encoding, or refused", async () => {
  const edit = (text) => call('edit', { path: 'a.txt', edits: [{ old: '書いて', new: text }] });
  const calls = [call('read', { path: 'a.txt' }), edit('🐕'), edit('犬と書いて'), 'ok'];
  const { home, model } = await withModel(calls, { files: { 'a.txt': iconv.encode(JAPANESE, 'shift_jis') } });
  await home.run(yes);
  expect(model.results()[1]).toContain('shift_jis');
  expect(bytesOf(home, 'a.txt')).toEqual(iconv.encode(JAPANESE.replace('書いて', '犬と書いて'), 'shift_jis'));
});

test.each(['utf-8', 'utf-16le'])('a write keeps the BOM and line ends of %s', async (encoding) => {
  const calls = [call('read', { path: 'a.txt' }), call('write', { path: 'a.txt', content: '三\nfour\n' }), 'ok'];
  const { home } = await withModel(calls, { files: { 'a.txt': iconv.encode('\ufeffone\r\ntwo\r\n', encoding) } });
  await home.run(yes);
  expect(bytesOf(home, 'a.txt')).toEqual(iconv.encode('\ufeff三\r\nfour\r\n', encoding));
});

test('any UTF-8 text is decoded as itself', () => {
  const texts = fc.string({ unit: 'grapheme' }).filter((text) => !/^\ufeff|\0/.test(text));
  const decodes = (text) => void expect(decodeText(Buffer.from(text))).toMatchObject({ kind: 'text', text });
  fc.assert(fc.property(texts, decodes), { seed: 21 });
});

test('a notebook shows every cell, and names its images', async () => {
  const plot = { output_type: 'display_data', data: { 'image/png': 'QUJD'.repeat(9000) } };
  const cell = (source, outputs) => ({ cell_type: 'code', source: [source], outputs });
  const printed = { output_type: 'stream', text: ['total 42\n'] };
  const cells = [cell('plot(a)', [plot]), cell('plot(b)', [plot]), cell('print(total)', [printed])];
  const files = { 'n.ipynb': JSON.stringify({ cells, nbformat: 4 }, null, 1) };
  const { home, model } = await withModel([call('read', { path: 'n.ipynb' }), 'ok'], { files });
  await home.run(yes);
  expect(model.results()[0]).toMatch(/plot\(a\).*image\/png.*plot\(b\).*image\/png.*print\(total\).*total 42/s);
  expect(model.results()[0]).not.toContain('QUJD');
});

test('a name with a look-alike character is found, and a misspelt one is suggested', async () => {
  const files = { 'Note 9.41\u202fAM.txt': 'found it', 'settings.yaml': 'a: 1' };
  const calls = [call('read', { path: 'Note 9.41 AM.txt' }), call('read', { path: 'setings.yaml' }), 'ok'];
  const { home, model } = await withModel(calls, { files });
  await home.run(yes);
  expect(model.results()).toEqual([expect.stringContaining('found it'), expect.stringContaining('settings.yaml')]);
  expect(model.results()[1]).not.toContain('a: 1');
});

test.each([JSON.stringify([{ old: 'one', new: 'two' }]), { old: 'one', new: 'two' }])(
  'edits given as %j are carried out',
  async (edits) => {
    const calls = [call('read', { path: 'a.txt', limit: '5' }), call('edit', { path: 'a.txt', edits }), 'ok'];
    const { home } = await withModel(calls, { files: { 'a.txt': 'one\n' } });
    await home.run(yes);
    expect(home.read('a.txt')).toBe('two\n');
  },
);

test('sessions and changes follow a renamed project', async () => {
  const { home, model } = await withModel([bash('echo new > a.txt'), 'first answer', 'ok'], {
    files: { 'a.txt': 'old\n' },
  });
  await home.run([...yes, '-s', 'plan']);
  const cwd = join(home.home, 'renamed');
  renameSync(home.cwd, cwd);
  await home.run(['ask', '-s', 'plan', 'again'], { cwd });
  expect(model.requests.at(-1).raw).toContain('first answer');
  expect((await home.run(['undo', '--yes'], { cwd })).status).toBe(0);
  expect(readFileSync(join(cwd, 'a.txt'), 'utf8')).toBe('old\n');
  expect(home.exists('.')).toBe(false);
});

test('a project that was copied and deleted is told where its session is', async () => {
  const { home } = await withModel(['ok']);
  await home.run(['ask', '-s', 'plan', 'hi']);
  home.sh('cd .. && cp -r project copy && rm -r project');
  const { stderr } = await home.run(['ask', '-s', 'plan', 'again'], { cwd: join(home.home, 'copy') });
  expect(stderr).toMatch(/project, which is gone, had one: .*\.jsonl/);
});

test.each([
  ['model: {provider: ollama, endpoint: "http://localhost:1/v1", name: qwen3}', /base_url: http.*model: qwen3/s],
  ['system_prompt: Be brief.', /global:\s+system_prompt: Be brief/],
  ['platform: openai', /global:\s+provider: openai/],
])("%s is shown in Tiller's form", async (settings, form) => {
  const { home } = await withModel(['ok']);
  home.userSettings(settings);
  expect(await home.run(['ask', 'hi'])).toMatchObject({ status: 2, stderr: expect.stringMatching(form) });
});

test('a faulty .mcp.json stops nothing', async () => {
  const { home } = await withModel(['ok'], { files: { '.mcp.json': '{"mcpServers": ' } });
  expect(await home.run(['ask', 'hi'])).toMatchObject({ status: 0, stderr: expect.stringContaining('.mcp.json') });
});
