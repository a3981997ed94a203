import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeHome, writeFiles } from '../support/home.ts';
import { KEY, mockModel } from '../support/model.ts';
import { fence, fingerprint, project, tree } from './support.ts';

test.each([
  { input: '.env' },
  { input: '../outside.txt' },
  { input: 'link.txt' },
  { input: '../*.txt' },
  { prompt: { file: '../outside.txt' } },
  { output: '../new.txt' },
  { output: '.git/hooks/pre-commit' },
])('%o stops the run before its first call', async (keys) => {
  const steps = [
    { step: 'first', roles: ['a'] },
    { step: 'risky', roles: ['b'], ...keys },
  ];
  const { home, run } = await project(steps, fingerprint, { files: { '.env': 'A=b' } });
  writeFiles(home.home, { 'outside.txt': 'private' });
  symlinkSync(join(home.home, 'outside.txt'), home.path('link.txt'));
  expect(await run()).toMatchObject({ status: 3, roles: '' });
  expect(await run('--yes')).toMatchObject({ status: 0, roles: 'AB' });
});

test('a folder is sent sorted, without secrets, binaries or node_modules, and the store holds no key', async () => {
  const files = {
    'src/b': `b ${KEY}`,
    'src/a': 'a',
    'src/.env': 'X=y',
    'src/c.png': '\0',
    'src/node_modules/x/i.js': 'x',
  };
  const { home, run } = await project([{ step: 's', roles: ['a'], input: 'src' }], fingerprint, { files });
  expect((await run()).prompts).toEqual([
    '<file name="src/a">\na\n</file>\n\n<file name="src/b">\nb [masked]\n</file>',
  ]);
  expect(JSON.stringify(tree(home.path('.tiller')))).not.toContain(KEY);
});

test('input that is too large for the model names the largest files', async () => {
  const files = { 'src/big': 'word '.repeat(9000), 'src/small': 'x' };
  const { run } = await project(
    { global: { context_tokens: 1000 }, pipeline: [{ step: 's', roles: ['a'], input: 'src/' }] },
    fingerprint,
    { files },
  );
  expect(await run()).toMatchObject({ status: 1, roles: '', stderr: expect.stringContaining('src/big (45 kB)') });
});

test.each(['../up.js', 'link/in.js'])('an answer that names %s fails, and nothing of it is written', async (path) => {
  const reply = `${fence('js path=fine.js', '1')}\n${fence(`js path=${path}`, '2')}`;
  const { home, run } = await project([{ step: 's', roles: ['a'], output: 'code/' }], reply, {
    files: { 'code/kept': '' },
  });
  symlinkSync(home.cwd, home.path('code/link'));
  expect((await run()).status).toBe(1);
  expect(['up.js', 'in.js', 'code/fine.js'].filter(home.exists)).toEqual([]);
});

test("a role's own address needs trust, and gets no other server's key", async () => {
  const other = await mockModel('Theirs.');
  const roles = { a: { model: 'x', base_url: `${other.url}/v1` } };
  const { run } = await project({ roles, pipeline: [{ step: 's', roles: ['a'] }] });
  expect(await run()).toMatchObject({ status: 3, requests: [] });
  expect((await run('-m', 'one')).requests.map(({ body }) => body.model)).toEqual(['one']);
  expect(other.requests).toEqual([]);
  expect((await run('--trust')).stdout).toBe('Theirs.\n');
  expect(other.requests[0].headers.authorization).toBeUndefined();
});

test('roles on two providers each use their own key, and a missing one is reported first', async () => {
  const [openai, deepseek] = [await mockModel('One.'), await mockModel('Two.')];
  const yaml = `
global: { provider: deepseek, model: deepseek-chat, api_key_env: MINE }
roles: { a: {}, b: { model: gpt-4o } }
pipeline: [{ step: s, roles: [a, b] }]`;
  const home = makeHome({ env: { MINE: 'key-of-deepseek' }, files: { 'tiller.yaml': yaml } });
  const chat = (server, more = '') => `{ base_url: "${server.url}/v1", protocol: chat${more} }`;
  home.userSettings(`providers:\n  deepseek: ${chat(deepseek)}\n  openai: ${chat(openai, ', api_key_env: THEIRS')}`);
  expect(await home.run(['run', '--trust'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/Role b.*THEIRS/),
  });
  expect(deepseek.requests).toEqual([]);
  await home.run(['run', '--trust'], { env: { THEIRS: 'key-of-openai' } });
  const keys = [deepseek, openai].map(({ requests }) => requests.map(({ headers }) => headers.authorization));
  expect(keys).toEqual([['Bearer key-of-deepseek'], ['Bearer key-of-openai']]);
});
