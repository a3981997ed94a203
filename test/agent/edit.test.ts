import { chmodSync, linkSync, lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEdits } from '../../src/tools/replace.ts';
import { until } from '../support/home.ts';
import { bash, call, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const edit = (path, old, text) => call('edit', { path, edits: [{ old, new: text }] });
const applied = (text, ...edits) => applyEdits({ text, placeholders: [] }, edits).text;

test.each([
  ['CRLF', 'a\r\nb\r\nc\r\n', 'a\nb', 'x\ny', 'x\r\ny\r\nc\r\n'],
  ['mixed endings', 'p\nq\r\na\r\nb\nc\r\n', 'a\nb', 'x\ny', 'p\nq\r\nx\r\ny\nc\r\n'],
  ['a line added to CRLF', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['a match that starts at a line end', 'a\r\nb\r\n', '\nb', '\nc', 'a\r\nc\r\n'],
  ['trailing space', 'a  \nb\t\nc\n', 'a\nb ', 'x', 'x\t\nc\n'],
  ['dollars', 'a', 'a', '$& $$ $1', '$& $$ $1'],
  ['a Latin-1 byte and a BOM', '\xef\xbb\xbfcaf\xe9 a\n', ' a', ' b', '\xef\xbb\xbfcaf\xe9 b\n'],
])('%s', async (_, before, old, text, after) => {
  const { home } = await withModel([edit('f', old, text), 'ok'], { files: { f: Buffer.from(before, 'latin1') } });
  await home.run(['ask', '--yes', 'x']);
  expect(readFileSync(home.path('f'), 'latin1')).toBe(after);
});

test('no byte outside the match changes', () => {
  const bytes = fc.uint8Array().map((array) => Buffer.from(array).toString('latin1'));
  const keeps = (head, tail) =>
    applied(`${head}<<one  \r\ntwo>>${tail}`, { old: '<<one\ntwo>>', new: 'x' }) === `${head}x${tail}`;
  fc.assert(fc.property(bytes, bytes, keeps), { seed: 3 });
});

test('a match must be unique, unless all is set; a miss shows the nearest text', () => {
  expect(() => applied('x\ny\nx', { old: 'x', new: 'z' })).toThrow('lines 1, 3');
  expect(() => applied('aaa', { old: 'aa', new: 'z' })).toThrow('not unique');
  expect(applied('x\ny\nx', { old: 'x', new: 'z', all: true })).toBe('z\ny\nz');
  expect(() => applied('a\nb\nc\nconst total = sum(rows);\nd', { old: 'const total = sum(row)', new: '' })).toThrow(
    /line 3:\nc\nconst total = sum\(rows\)/,
  );
});

test('several edits apply all or none', async () => {
  const edits = [
    { old: 'a', new: '1' },
    { old: 'missing', new: '2' },
  ];
  const { home, model } = await withModel([call('edit', { path: 'f', edits }), 'ok'], { files: { f: 'a b' } });
  await home.run(['ask', '--yes', 'x']);
  expect([home.read('f'), model.results()[0]]).toEqual(['a b', expect.stringContaining('Edit 2')]);
});

test('links and the mode stay, and undo takes the turn back', async () => {
  const { home } = await withModel([edit('link', 'a', 'b'), call('write', { path: 'd/e/new', content: '新' }), 'ok'], {
    files: { f: 'a' },
  });
  chmodSync(home.path('f'), 0o751);
  symlinkSync('f', home.path('link'));
  linkSync(home.path('f'), home.path('twin'));
  await home.run(['ask', '--yes', 'x']);
  expect([lstatSync(home.path('link')).isSymbolicLink(), statSync(home.path('f')).mode & 0o777]).toEqual([true, 0o751]);
  expect([home.read('twin'), home.read('d/e/new')]).toEqual(['b', '新']);
  await home.run(['undo', '--yes']);
  expect([home.read('f'), home.read('twin'), home.exists('d')]).toEqual(['a', 'a', false]);
});

test('a file that changed since it was read is not overwritten', async () => {
  const { home, model } = await withModel(
    [
      call('read', { path: 'f' }),
      () => home.write({ f: 'theirs' }) ?? call('write', { path: 'f', content: 'mine' }),
      'ok',
    ],
    { files: { f: 'a' } },
  );
  await home.run(['ask', '--yes', 'x']);
  expect([home.read('f'), model.results()[1]]).toEqual(['theirs', expect.stringContaining('changed since')]);
});

test('nor is one that changed during the question', async () => {
  const { home } = await withModel([edit('f', 'old', 'new'), 'ok'], { files: { f: 'old\n' } });
  const terminal = openTerminal(home, ['ask', 'x']);
  await terminal.see('Write it?');
  expect(terminal.text()).toMatch(/-old\n\s+\+new/);
  home.write({ f: 'old and mine\n' });
  terminal.type('y');
  await terminal.exited;
  expect(home.read('f')).toBe('old and mine\n');
});

test('writes need approval; --contained covers only ordinary files of the workspace', async () => {
  const paths = ['inside', '../outside', '.git/hooks/pre-commit', '.env'];
  const { home } = await withModel([
    ({ body }) =>
      body.messages.at(-1).role === 'tool'
        ? 'ok'
        : { calls: paths.map((path) => ({ name: 'write', args: { path, content: 'x' } })) },
  ]);
  await home.run(['ask', 'x']);
  expect(paths.map(home.exists)).toEqual([false, false, false, false]);
  await home.run(['ask', '--contained', 'x']);
  expect(paths.map(home.exists)).toEqual([true, false, false, false]);
});

test('a masked value is never written over the real one', async () => {
  const files = { '.env': 'TOKEN=hunter2-hunter2', 'app.js': 'login("hunter2-hunter2")' };
  const { home } = await withModel([call('write', { path: 'app.js', content: 'signIn("[masked]")' }), 'ok'], { files });
  await home.run(['ask', '--yes', 'x']);
  expect(home.read('app.js')).toBe(files['app.js']);
});

test('reads of one step run together, and changes in order', async () => {
  const calls = (...commands) => ({ calls: commands.flatMap((command) => bash(command).calls) });
  const waits = 'until [ -e go ]; do sleep 0.02; done';
  const second = `${waits}; echo second-${process.pid}`;
  const { home, model } = await withModel([
    calls(waits, second, 'sleep 0.2; echo 1 > f', 'echo 2 >> f', 'cat f'),
    'ok',
  ]);
  const run = home.start(['ask', '--yes', 'x']);
  // The second starts while the first still waits.
  await until(() => home.sh('ps -Aww -o args=').stdout.includes(second));
  home.write({ go: '' });
  await run.done;
  expect(model.results()[4]).toBe('1\n2');
});

test('an image is passed on, and a binary file is named', async () => {
  const png = Buffer.from('\x89PNG\r\n\x1a\n\0\0', 'latin1');
  const { home, model } = await withModel([call('read', { path: 'a.png' }), call('read', { path: 'a.bin' }), 'ok'], {
    files: { 'a.png': png, 'a.bin': png },
  });
  await home.run(['ask', 'x']);
  expect(model.requests[1].raw).toContain(png.toString('base64'));
  expect(model.results()[1]).toContain('binary');
});
