import { execSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseRecords } from '../../src/session/records.ts';
import { rewindPoints } from '../../src/session/rewind.ts';
import { until } from '../support/home.ts';
import { bash, call, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const DOWN = '\x1b[B';
const GIT = 'git -c user.name=T -c user.email=t@example.com';

async function open(home, args = ['--yes'], env = {}) {
  const terminal = openTerminal(home, args, { env });
  await terminal.see('custom/mock');
  const press = async (keys, wanted) => {
    const times = terminal.text().split(wanted).length;
    terminal.type(keys);
    await terminal.see(wanted, times);
  };
  const send = async (text, wanted) => {
    await press(`${text}\r`, wanted);
    await until(() => /custom\/.*$/.test(terminal.text()) && !terminal.text().includes('Esc interrupts'));
  };
  /** `back` counts messages from the latest, and `scope` is the row: both, conversation, files. */
  const rewind = async (back, scope, wanted, keys = '/rewind\r') => {
    await press(keys, 'Go back to before');
    await press(`${DOWN.repeat(back)}\r`, 'Take back');
    await press(`${DOWN.repeat(scope)}\r`, wanted);
  };
  return { terminal, press, send, rewind };
}

async function threeTurns() {
  const replies = [bash('echo 1 > a'), 'One.', bash('echo 2 > a; mv b c'), 'Two.', bash('echo 3 > a; rm c'), 'Three.'];
  const after = [call('write', { path: 'a', content: 'blind' }), 'Next.'];
  const { home, model } = await withModel([...replies, ...after], { files: { b: 'b\n' } });
  const chat = await open(home);
  await chat.send('first', 'One.');
  await chat.send('move @b away', 'Two.');
  await chat.send('third', 'Three.');
  return { home, model, ...chat, sent: () => JSON.stringify(model.messages()) };
}

test('both go back after a resume, the typed message returns, and /redo puts the turns back in order', async () => {
  const { home, terminal, sent } = await threeTurns();
  terminal.type('\x04');
  await terminal.exited;
  const chat = await open(home, ['--ask', '-c']);
  await chat.rewind(1, 0, 'Go ahead?', '\x1b\x1b');
  expect(home.read('a')).toBe('3\n');
  await chat.press('y', '› move @b away');
  expect([home.read('a'), home.read('b'), home.exists('c')]).toEqual(['1\n', 'b\n', false]);
  await chat.send('\x15instead', 'Next.');
  expect(sent()).toMatch(/first.*One\..*instead/);
  expect(sent()).not.toMatch(/Two\.|third|removed a later/);
  const listed = (await home.run(['changes'])).stdout;
  expect([listed.match(/undone/g).length, listed.includes('#0')]).toEqual([2, false]);
  expect((await home.run(['sessions', 'search', 'Three.'])).stdout).toContain('Three.');
  await home.run(['redo', '--yes']);
  expect([home.read('a'), home.read('c')]).toEqual(['2\n', 'b\n']);
  await home.run(['redo', '--yes']);
  expect([home.read('a'), home.exists('c')]).toEqual(['3\n', false]);
});

test.each([
  ['conversation', 1, '3\n', /One\..*removed a later part.*still so: a, b\./],
  ['files', 2, '1\n', /Three\..*took the files back.*move @b away.*~ a/],
])('with the %s alone, the model is told of the files and must read them again', async (_, scope, a, told) => {
  const { home, rewind, send, sent } = await threeTurns();
  await rewind(1, scope, '› move @b away');
  await send('\x15go on', 'Next.');
  expect(sent()).toMatch(told);
  expect(home.read('a')).toBe(a);
});

test("a conflict in the oldest change touches nothing, and another conversation's change stays", async () => {
  const { home, terminal, rewind } = await threeTurns();
  await home.run(['exec', '--yes', '--', 'echo mine > b; echo x > other']);
  await rewind(2, 0, 'Nothing was touched');
  expect([home.read('a'), home.read('b')]).toEqual(['3\n', 'mine\n']);
  await rewind(2, 0, 'conversation is back', '/rewind --keep-edits\r');
  expect([home.exists('a'), home.read('b'), home.read('other')]).toEqual([false, 'mine\n', 'x\n']);
  expect(terminal.text()).toContain("not recorded as this conversation's: #4");
});

test.each([false, true])('commits go back, unless the user made one in between (%s)', async (between) => {
  const commit = (name) => `echo 1 > ${name} && git add ${name} && ${GIT} commit -qm ${name}`;
  const { home } = await withModel([bash(commit('a')), 'One.', bash(commit('b')), 'Two.']);
  const sh = (command) => execSync(command, { cwd: home.cwd, encoding: 'utf8' });
  sh(`git init -q && ${commit('base')}`);
  const { send, rewind } = await open(home);
  await send('first', 'One.');
  if (between) sh(commit('mine'));
  await send('second', 'Two.');
  await rewind(1, 0, between ? 'Nothing was touched' : 'conversation is back');
  expect(sh('git log --format=%s; git status --short')).toBe(between ? 'b\nmine\na\nbase\n' : 'base\n');
});

test("it goes past a compaction, takes back a !command, and lists neither Tiller's notes nor rewound messages", async () => {
  const long = (word) => `${'lorem ipsum '.repeat(900)}\n\n${word}`;
  const { home, model } = await withModel([long('One.'), long('Two.'), long('Three.'), 'Gist.', 'Gist.', 'Gist.']);
  const { terminal, press, send, rewind } = await open(home);
  await send('first', 'One.');
  await send('second', 'Two.');
  await send('!touch made; echo $((6 * 7))', '42');
  await send('third', 'Three.');
  await send('/compact', 'Compacted from');
  await rewind(1, 0, 'conversation is back');
  expect(home.exists('made')).toBe(false);
  await send(' again', 'Gist.');
  expect(
    model
      .messages()
      .map(({ content }) => content.slice(-12))
      .slice(1),
  ).toEqual(['first', 'ipsum \n\nOne.', 'second again']);
  terminal.type('\x1b');
  await new Promise((resolve) => setTimeout(resolve, 150));
  await press('\x1b', 'Go back to before');
  expect(terminal.text().split('Go back to before').at(-1)).toMatch(/^:\s+→ second again.*\n {2}first.*\n {2}custom/);
});

test('a message typed during a turn takes back only the steps after it', async () => {
  const { home } = await withModel([
    bash('touch a; until [ -e ../go ]; do sleep 0.02; done'),
    bash('touch b'),
    'Done.',
  ]);
  const { terminal, press, rewind } = await open(home);
  terminal.type('first\r');
  await until(() => home.exists('a'));
  await press('also b\r', 'queued');
  writeFileSync(join(home.cwd, '../go'), '');
  await terminal.see('takes it back');
  await rewind(0, 0, 'conversation is back');
  expect([home.exists('a'), home.exists('b')]).toEqual([true, false]);
});

test.each([
  ['git status', 'conversation is back', '?? mine\n'],
  ['git add mine', 'Nothing was touched', 'A  a\nA  b\nA  mine\n'],
])('after %s between two turns that staged files: %s', async (between, said, status) => {
  const stage = (name) => bash(`touch ${name}; git add ${name}`);
  const { home } = await withModel([stage('a'), 'One.', stage('b'), 'Two.'], { files: { mine: 'm' } });
  const sh = (command) => execSync(command, { cwd: home.cwd, encoding: 'utf8' });
  sh('git init -q');
  const { send, rewind } = await open(home);
  await send('first', 'One.');
  sh(`touch -d 2020-01-01 a; ${between}`);
  await send('second', 'Two.');
  await rewind(1, 0, said);
  expect(sh('git status --short')).toBe(status);
});

test.each([
  ['renameSync', '/project/a'],
  ['rmSync', '/changes/0.json'],
])('killed at %s of %s, the next start finishes it and the records are right', async (name, end) => {
  const { home, terminal } = await threeTurns();
  terminal.type('\x04');
  await terminal.exited;
  const killer = join(home.cwd, '../kill.cjs');
  writeFileSync(
    killer,
    `const fs = require('node:fs'), real = fs.${name};
    fs.${name} = (...args) => args.some((arg) => String(arg).endsWith('${end}')) ? process.kill(process.pid, 9) : real(...args);`,
  );
  const chat = await open(home, ['--yes', '-c'], { NODE_OPTIONS: `--require ${killer}` });
  await chat.rewind(1, 0, 'Undo #3, #2');
  await chat.terminal.exited;
  const listed = (await home.run(['changes'])).stdout;
  expect([listed.match(/undone/g).length, listed.includes('#0')]).toEqual([2, false]);
  expect([home.read('a'), home.read('b')]).toEqual(['1\n', 'b\n']);
});

test("a session of the first format lists the user's messages", () => {
  const folder = join(import.meta.dirname, '../fixtures/formats/1/state/sessions');
  const files = readdirSync(folder, { recursive: true }).filter((file) => file.endsWith('.jsonl'));
  expect(files.length).toBeGreaterThan(0);
  for (const file of files) {
    const records = parseRecords(file, readFileSync(join(folder, file)));
    expect(rewindPoints(records).at(-1).index).toBe(records.findIndex(({ role }) => role === 'user'));
  }
});
