import { execFileSync } from 'node:child_process';
import { linkSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { KEY } from '../support/model.ts';
import { fence, fingerprint, project, promptOf, range, tree } from './support.ts';

const answer = (files) =>
  Object.entries(files)
    .map(([name, code]) => fence(`js path=${name}`, code))
    .join('\n');
const editing = (prompt) => [{ step: 's', roles: ['a'], prompt, input: 'src/', output: 'src/' }];
const making = (prompt) => [{ step: 's', roles: ['a'], prompt, output: 'src/' }];
const git = (home, ...args) =>
  execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
    cwd: home.cwd,
    stdio: 'pipe',
  });
const undo = async (home) => expect(await home.run(['undo', '--yes'])).toMatchObject({ status: 0 });

test('a role sees its own files, which neither make it stale nor go when it returns others', async () => {
  const replies = [answer({ 'old.js': 'edited', 'new.js': 'made' }), answer({ 'other.js': 'more' })];
  const { home, run, rewrite } = await project(editing('1'), replies, { files: { 'src/old.js': 'mine\n' } });
  await run('--yes');
  expect((await run('--yes')).roles).toBe('');
  rewrite(editing('2'));
  expect((await run('--yes')).prompts).toEqual([expect.stringMatching(/new.js">\nmade.*old.js">\nedited/s)]);
  expect(tree(home.path('src'))).toEqual({ 'old.js': 'edited\n', 'new.js': 'made\n', 'other.js': 'more\n' });
  expect((await run()).roles).toBe('');
  home.write({ 'src/new.js': 'by hand' });
  expect((await run()).prompts).toEqual([expect.stringContaining('by hand')]);
});

test('--yes applies edits only to files that the role was given, and one undo takes the run back', async () => {
  const files = { 'src/a.js': 'a\n', 'src/b.txt': 'b\n' };
  const steps = [{ step: 's', roles: ['a'], input: 'src/*.js', output: 'src/' }];
  const { home, run } = await project(steps, answer({ 'a.js': 'A', 'b.txt': 'B' }), { files });
  linkSync(home.path('src/a.js'), home.path('link'));
  expect((await run()).stderr).toMatch(/Kept src\/a.js.*--yes.*Kept src\/b.txt.*--force/s);
  expect(await run('--yes')).toMatchObject({ roles: '', stderr: expect.stringContaining('Overwrote src/a.js') });
  expect(['src/a.js', 'link', 'src/b.txt'].map(home.read)).toEqual(['A\n', 'A\n', 'b\n']);
  await undo(home);
  expect(home.read('src/a.js')).toBe('a\n');
});

test("a secret keeps its place in a role's version of a file", async () => {
  const files = { 'src/key.js': `const apiKey = '${KEY}';\n` };
  const reply = answer({ 'key.js': "// Settings\nconst apiKey = '[masked]';" });
  const { home, run } = await project(editing('1'), reply, { files });
  expect((await run('--yes')).status).toBe(0);
  expect(home.read('src/key.js')).toBe(`// Settings\nconst apiKey = '${KEY}';\n`);
});

test('a file that changes while the role works, or whose secret it would lose, is kept under --yes', async () => {
  const files = { 'src/a.js': 'a\n', 'src/key.js': `${KEY}\n` };
  const reply = () => {
    home.write({ 'src/a.js': 'meanwhile' });
    return answer({ 'a.js': 'A', 'key.js': 'key = [masked]' });
  };
  const { home, run } = await project(editing('1'), reply, { files });
  expect(await run('--yes')).toMatchObject({ status: 1, stderr: expect.stringContaining('stands for a secret') });
  expect(tree(home.path('src'))).toEqual({ 'a.js': 'meanwhile', 'key.js': `${KEY}\n` });
});

test('only a file that Tiller alone made goes as stale, which is told and can be undone', async () => {
  const first = answer({ 'before.js': '1', 'same.js': '1', 'tracked.js': '1', 'stale.js': '1', 'again.js': '1' });
  const files = { 'src/before.js': 'mine', 'src/same.js': '1\n' };
  const { home, run, rewrite } = await project(making('1'), [first, answer({ 'again.js': '2' })], { files });
  git(home, 'init');
  await run('--force');
  git(home, 'add', 'src/tracked.js');
  const before = tree(home.path('src'));
  rewrite(making('2'));
  expect((await run()).stderr.match(/Removed \S+/g)).toEqual(['Removed src/stale.js,']);
  expect(tree(home.path('src'))).toEqual({ ...before, 'stale.js': undefined, 'again.js': '2\n' });
  await undo(home);
  expect(tree(home.path('src'))).toEqual(before);
});

test('a fan-out that rewrites its items settles, and is one change', async () => {
  const files = Object.fromEntries(range(30).map((index) => [`docs/${index}.md`, `${index}`]));
  const steps = [{ step: 's', for_each: 'docs/*', roles: ['a'], input: '{{ item }}', output: '{{ item }}' }];
  const { home, run } = await project(steps, fingerprint, { files });
  const before = tree(home.path('docs'));
  await run('--yes');
  expect(Object.values(tree(home.path('docs')))).toEqual(range(30).map(() => expect.stringContaining('Answer')));
  expect((await run('--yes')).roles).toBe('');
  await undo(home);
  expect(tree(home.path('docs'))).toEqual(before);
  expect(home.exists('output/summary/step-001-s.md')).toBe(false);
});

test('steps that edit one folder in turn are up to date afterwards', async () => {
  const steps = [...editing('1'), { ...editing('2')[0], step: 't' }];
  const reply = (request) => answer({ 'a.js': fingerprint(request), [`${promptOf(request).length}.js`]: 'x' });
  const { home, run } = await project(steps, reply, { files: { 'src/a.js': 'a' } });
  await run('--yes');
  const after = tree(home.path('src'));
  expect((await run()).roles).toBe('');
  expect(tree(home.path('src'))).toEqual(after);
});

test("an item's later steps read what its earlier ones wrote", async () => {
  const inner = [
    { step: 'write', roles: ['a'], output: 'out/{{ item }}/a.md' },
    { step: 'named', roles: ['b'], input: 'out/{{ item }}/a.md', output: 'out/{{ item }}/b.md' },
    { step: 'listed', roles: ['c'], input: 'out/{{ item }}/', output: 'out/{{ item }}/c.md' },
    { step: 'shell', run: 'cat "out/$N/c.md"', env: { N: '{{ item }}' } },
  ];
  const { run } = await project([{ step: 'each', for_each: [1, 2], steps: inner }], 'Text.');
  const { status, prompts } = await run('--yes');
  expect(status).toBe(0);
  expect(prompts.map((prompt) => prompt.split('<file ').length - 1).sort()).toEqual([0, 0, 1, 1, 2, 2]);
});

test('an output that cannot be written fails its step', async () => {
  const steps = [
    { step: 's', for_each: [1], roles: ['a'], output: 'src/' },
    { step: 't', roles: ['b'] },
  ];
  const { run } = await project(steps, answer({ 'a.js': 'file', 'a.js/b.js': 'below a file' }));
  expect(await run()).toMatchObject({ status: 1, roles: 'A', stderr: expect.stringContaining('a.js/b.js') });
});

test('a report over an existing file can be undone', async () => {
  const { home, run } = await project([{ step: 's', roles: ['a'] }]);
  await run();
  writeFileSync(home.path('notes.md'), 'Mine.');
  await home.run(['report', '--output', 'notes.md']);
  expect(readFileSync(home.path('notes.md'), 'utf8')).toContain('Answer');
  await undo(home);
  expect(home.read('notes.md')).toBe('Mine.');
});

test('in a chain of quick steps, each role and command reads the files before it, and one undo takes all back', async () => {
  const link = (n) => ({
    step: `s${n}`,
    roles: ['a'],
    context_window: 0,
    input: `out/${n}.md`,
    output: `out/${n + 1}.md`,
  });
  const steps = [...range(30).map(link), { step: 'show', run: 'cat out/30.md' }];
  const next = (request) => String(Number(/\n(\d+)\n/.exec(request.body.messages[1].content)[1]) + 1);
  const { home, run } = await project(steps, next, { files: { 'out/0.md': '0' } });
  expect(await run()).toMatchObject({ status: 0, stdout: '30\n' });
  await undo(home);
  expect(tree(home.path('out'))).toEqual({ '0.md': '0' });
});
