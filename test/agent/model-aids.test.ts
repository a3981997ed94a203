import { readFileSync, statSync } from 'node:fs';
import { createTwoFilesPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../support/home.ts';
import { bash, call, KEY, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const read = (path, more) => call('read', { path, ...more });
const write = (path, content) => call('write', { path, content });
const edit = (path, old, text) => call('edit', { path, edits: [{ old, new: text }] });

async function turn(replies, options) {
  const { home, model } = await withModel([...replies, 'done'], options);
  options?.setup?.(home);
  await home.run(['ask', '--yes', 'go']);
  return { home, model, results: model.results() };
}

test("instructions: the user's, CLAUDE.md where there is no AGENTS.md, and a subfolder's once", async () => {
  const files = {
    'CLAUDE.md': 'ROOT',
    'api/AGENTS.md': 'API',
    'api/CLAUDE.md': 'UNUSED',
    'api/v1/a': '',
    'node_modules/x/AGENTS.md': 'THEIRS',
    'web/AGENTS.md': 'WEB',
  };
  const setup = (home) => writeFiles(home.home, { '.config/tiller/AGENTS.md': 'MINE' });
  const { model } = await turn([read('api/v1/a'), bash('ls api node_modules/x')], { files, setup });
  const [system, ...rest] = model.messages().map(({ content }) => content ?? '');
  expect(system).toMatch(/MINE.*ROOT/s);
  expect([system, ...rest].join().match(/API|UNUSED|THEIRS|WEB/g)).toEqual(['API']);
});

test('the mode, the date and the state of git are told, and a change rewrites nothing that was sent', async () => {
  const { home, model } = await withModel(['first', 'second'], { files: { 'draft.txt': '' } });
  home.sh('git init -q -b trunk');
  const terminal = openTerminal(home, ['--yes']);
  await terminal.see('custom/mock');
  terminal.type('one\r');
  await terminal.see('first');
  home.sh('git checkout -qb topic');
  terminal.type('two\r');
  await terminal.see('second');
  const [before, after] = [model.messages(0), model.messages(1)];
  expect(before[0].content).toMatch(/Date: \d{4}-\d\d-\d\d\. Mode yes.*branch trunk, uncommitted: \?\? draft\.txt/);
  expect(after.slice(0, before.length)).toEqual(before);
  expect(after.at(-1).content).toMatch(/^two\n.*branch topic/s);
});

test('output that was cut is kept, masked, and can be read unasked', async () => {
  const fromResult = ({ body }) =>
    read(/rest in (\S+)/.exec(body.messages.at(-1).content)[1], { offset: 100_000, limit: 2 });
  const { home, model } = await withModel([bash('seq 100000; cat k; seq 100000'), fromResult, 'done'], {
    files: { k: `${KEY}\n` },
  });
  await home.run(['ask', 'go']);
  const [first, second] = model.results();
  expect([first.length < 31_000, second]).toEqual([true, expect.stringMatching(/^100000\n\[masked\]\n/)]);
  expect(readFileSync(/rest in (\S+)/.exec(first)[1], 'utf8')).not.toContain(KEY);
});

test('one huge line leaves room for the others', async () => {
  const files = { f: `first\n${'word '.repeat(100_000)}\nmiddle\n${'word '.repeat(100_000)}\nlast\n` };
  const { results } = await turn([bash('cat f'), read('f')], { files });
  for (const result of results) expect(result).toMatch(/first.*middle.*last/s);
});

test("an edit's result shows the changed lines", async () => {
  const { results } = await turn([edit('f', 'five', 'FIVE')], { files: { f: 'one\ntwo\nthree\nfour\nfive\nsix\n' } });
  expect(results).toEqual(['Changed f.\n3  three\n4  four\n5+ FIVE\n6  six']);
});

describe('a write', () => {
  const files = { f: 'old\n' };
  const outside = (script) => {
    const holder = {};
    return { setup: (home) => Object.assign(holder, { home }), reply: (next) => () => holder.home.sh(script) && next };
  };

  test.each([
    ['unread', [], 'old\n'],
    ['read', [read('f')], 'new'],
    ['printed by a command', [bash('cat f')], 'new'],
    ["read, then changed by the model's command", [read('f'), bash('echo more >> f')], 'new'],
  ])('over a file that is %s', async (_, before, content) => {
    expect((await turn([...before, write('f', 'new')], { files })).home.read('f')).toBe(content);
  });

  test.each([
    ['touch f; chmod 600 f', 'new'],
    ['echo mine > f', 'mine\n'],
  ])('after the user ran `%s`', async (script, content) => {
    const { setup, reply } = outside(script);
    expect((await turn([read('f'), reply(write('f', 'new'))], { files, setup })).home.read('f')).toBe(content);
  });
});

describe('apply_patch', () => {
  const env = { TILLER_MODEL: 'custom/gpt-5.1' };
  const patch = (body) => call('apply_patch', { input: `*** Begin Patch\n${body}\n*** End Patch` });

  test('takes the place of edit, and adds, updates, moves and deletes as one change', async () => {
    const files = { 'a.py': 'def f():\r\n    x = 1\r\ndef g():\r\n    x = 1', 'run.sh': 'echo 1\n', gone: '1\n' };
    const body =
      '*** Add File: d/new\n+你好\n*** Update File: a.py\n@@ def g():\n-    x = 1\n+    x = 2\n*** Update File: run.sh\n*** Move to: go.sh\n@@\n-echo 1\n+echo 2\n*** Delete File: gone';
    const { home, model } = await turn([patch(body)], { files, env, setup: (own) => own.sh('chmod +x run.sh') });
    expect(model.requests[0].body.tools.map((tool) => tool.function.name)).toEqual([
      'bash',
      'read',
      'write',
      'apply_patch',
      'delegate',
    ]);
    expect(['d/new', 'a.py', 'go.sh'].map(home.read)).toEqual([
      '你好\n',
      'def f():\r\n    x = 1\r\ndef g():\r\n    x = 2',
      'echo 2\n',
    ]);
    expect([home.exists('gone'), home.exists('run.sh'), statSync(home.path('go.sh')).mode & 0o100]).toEqual([
      false,
      false,
      0o100,
    ]);
    await home.run(['undo', '--yes']);
    expect(Object.keys(files).map(home.read)).toEqual(Object.values(files));
  });

  test('changes nothing if one hunk does not fit', async () => {
    const { home, results } = await turn([patch('*** Add File: new\n+1\n*** Update File: f\n-alpha one\n+b')], {
      files: { f: 'alpha two\n' },
      env,
    });
    expect([results[0], home.exists('new')]).toEqual([expect.stringMatching(/not found.*alpha two/s), false]);
  });

  test('turns any file into any other', async () => {
    const text = fc
      .uniqueArray(fc.nat(30), { minLength: 1, maxLength: 20 })
      .map((numbers) => numbers.map((n) => `line ${n}\n`).join(''));
    const pairs = fc.sample(fc.tuple(text, text), { seed: 7, numRuns: 40 });
    const hunks = (from, to) =>
      createTwoFilesPatch('a', 'a', from, to)
        .replace(/^.*?(?=@@)/s, '')
        .replace(/^@@.*/gm, '@@')
        .trimEnd();
    const body = pairs.map(([from, to], index) => `*** Update File: f${index}\n${hunks(from, to)}`).join('\n');
    const { home } = await turn([patch(body)], {
      env,
      files: Object.fromEntries(pairs.map(([from], index) => [`f${index}`, from])),
    });
    expect(pairs.map((_, index) => home.read(`f${index}`))).toEqual(pairs.map(([, to]) => to));
  });
});
