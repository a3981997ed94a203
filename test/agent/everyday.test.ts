import { execFileSync } from 'node:child_process';
import { chmodSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { imagePaths } from '../../src/cli/interactive/images.ts';
import { shellQuote } from '../../src/system/text.ts';
import { scratch, until } from '../support/home.ts';
import { bash, call, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';
import { testServer } from '../tools/mcp-support.ts';

const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');

async function open(home, args = [], env = {}) {
  const terminal = openTerminal(home, ['--yes', ...args], { env });
  await terminal.see('custom/mock');
  const send = async (text, wanted, times) => {
    terminal.type(`${text}\r`);
    await terminal.see(wanted, times);
    await until(() => /custom\/.*$/.test(terminal.text()) && !terminal.text().includes('Esc interrupts'));
  };
  return { terminal, send };
}

test('a first message is sent, and a misspelt command is not', async () => {
  const { home, model } = await withModel(['Hi.']);
  for (const args of [['chek'], ['udno', '3'], ['sesions'], ['Help']])
    expect((await home.run(args)).stderr).toContain('Unknown command');
  for (const args of [['fix the test'], ['hello'], ['change', 'the', 'title'], ['--', 'chek'], ['你好']]) {
    await (await open(home, args)).terminal.see('Hi.');
    expect(model.messages().at(-1).content).toBe(args.join(' ').replace('-- ', ''));
  }
});

test("a resumed conversation shows its last turns as they were typed, and none of Tiller's notes", async () => {
  const { home } = await withModel(['A1', 'A2', bash('echo ran-it'), 'A3', 'A4'], { files: { 'a.txt': 'INSIDE' } });
  const first = await open(home);
  for (const [index, text] of ['one', 'two', 'three', 'four @a.txt'].entries()) await first.send(text, `A${index + 1}`);
  await first.send('!echo own-$((1+1))', 'own-2');
  first.terminal.type('\x04');
  await first.terminal.exited;
  const { terminal } = await open(home, ['-c']);
  await terminal.see('A4');
  expect(terminal.text()).toMatch(/› two\s+A2\s+› three\s+● \$ echo ran-it.*A3\s+› four @a.txt\s+A4/s);
  expect(terminal.text()).not.toMatch(/A1|INSIDE|Noted|user ran/);
});

test('Ctrl+O shows all of the latest output, even what the model was spared, and then the one before', async () => {
  const { home } = await withModel([bash('seq -f first%g 9'), bash('seq -f row%g. 6000'), 'Done.']);
  const { terminal, send } = await open(home);
  await send('go', 'Done.');
  expect(terminal.text()).toContain('lines (Ctrl+O)');
  expect(terminal.text()).not.toMatch(/row3000\.|first1/);
  terminal.type('\x0f');
  await terminal.see('row3000.');
  terminal.type('\x0f');
  await terminal.see('first1');
});

test('a path names an image however a terminal quotes it', () => {
  const folder = scratch();
  for (const name of ['a.png', 'Shot at 9.41\u202fAM.png', `it's "a" (1) $x.png`, '截图 1.png']) {
    const path = join(folder, name);
    writeFileSync(path, PNG);
    const escaped = path.replace(/[ '"()$]/g, '\\$&');
    for (const text of [
      path,
      `${escaped} `,
      shellQuote(path),
      `"${path.replace(/["$]/g, '\\$&')}"`,
      pathToFileURL(path).href,
    ])
      expect(imagePaths('/', text)).toEqual([path]);
    expect(imagePaths(folder, `${escaped} a.png`)).toEqual([path, join(folder, 'a.png')]);
  }
  writeFileSync(join(folder, 'text.png'), 'words');
  for (const text of ['text.png', 'gone.png', 'see a.png', '']) expect(imagePaths(folder, text)).toEqual([]);
});

test.each([
  ['osascript', `case "$2" in *PNGf*) echo '«data PNGf${PNG.toString('hex')}»';; *) exit 1;; esac`],
  ['wl-paste', 'cat "my shot.png"'],
  ['xclip', 'cat "my shot.png"'],
])('an image is pasted through %s, or dragged in', async (program, script) => {
  const { home, model } = await withModel(['Seen.'], { files: { 'my shot.png': PNG } });
  const bin = scratch();
  for (const name of ['osascript', 'wl-paste', 'xclip']) {
    writeFileSync(join(bin, name), `#!/bin/sh\n${name === program ? script : 'exit 1'}\n`);
    chmodSync(join(bin, name), 0o755);
  }
  const { terminal, send } = await open(home, [], { PATH: `${bin}:${home.env.PATH}` });
  terminal.type(`\x16and \x1b[200~${home.cwd}/my\\ shot.png \x1b[201~differ?`);
  await terminal.see('[Image #1] and [Image #2] differ?');
  await send('', 'Seen.');
  expect(model.requests.at(-1).raw.split(PNG.toString('base64'))).toHaveLength(3);
  expect(model.requests.at(-1).raw).toContain('my shot.png');
  writeFileSync(join(bin, program), '#!/bin/sh\nexit 1\n');
  terminal.type('\x16');
  await terminal.see('no image on the clipboard');
});

test("an image's path that is pasted after /apply stays a path", async () => {
  const { home } = await withModel(['Seen.'], { files: { 'logo.png': PNG } });
  const { terminal } = await open(home);
  terminal.type('/apply \x1b[200~logo.png\x1b[201~');
  await terminal.see('/apply logo.png');
});

test('/model and /thinking offer lists, and each keeps what the other chose', async () => {
  const { home, model } = await withModel([
    ({ body }) => (body?.messages ? 'Fine.' : { status: 200, body: { data: [{ id: 'mock' }, { id: 'wiser' }] } }),
  ]);
  const { terminal, send } = await open(home);
  await send('/thinking much', 'The levels are');
  await send('/thinking', 'Thinking:');
  await send('hig', 'Thinking is high');
  await send('/model', 'custom/mock (in use)');
  await send('wiser', 'The model is custom/wiser');
  await send('go', 'Fine.');
  const { body, headers } = model.requests.findLast((request) => request.body?.messages);
  expect(body).toMatchObject({ model: 'wiser', reasoning_effort: 'high' });
  expect(headers.authorization).toContain(model.env.TILLER_API_KEY);
  terminal.type('/thinking\r');
  await terminal.see('→ high (in use)');
}, 60_000);

test('/jobs lists a job, shows its output and stops it', async () => {
  const { home } = await withModel([
    call('bash', { command: 'echo up-$((2+2)); sleep 60', background: true }),
    'Started.',
  ]);
  const { terminal, send } = await open(home);
  await send('/jobs', 'has no jobs');
  await send('serve', 'Started.');
  await send('/jobs', '1  running');
  const before = terminal.text().split('up-4').length;
  await send('/jobs logs', 'up-4', before);
  await send('/jobs stop 9', 'no job 9');
  await send('/jobs stop 1', 'Stopped job 1');
  await until(() => !/1 job$/.test(terminal.text()));
});

test('/mcp shows each server with its state and tools', async () => {
  const { home } = await withModel([call('good_die', {}), 'Done.']);
  home.userSettings(
    JSON.stringify({ tools: { good: testServer().entry, bad: { mcp: { command: ['false'] } }, web: 'fetch' } }),
  );
  const { terminal, send } = await open(home);
  await send('/mcp', 'good: connected');
  expect(terminal.text()).toMatch(/good_die.*bad: failed: /s);
  expect(terminal.text()).not.toContain('web:');
  await send('go', 'Done.');
  await send('/mcp good', 'good: ended');
});

test('/review changes nothing even with --yes, and /init then may', async () => {
  const write = call('write', { path: 'AGENTS.md', content: 'Rules\n' });
  const replies = [bash('git diff HEAD'), bash('rm a.txt'), write, 'Verdict.', 'Second.', write, 'Written.'];
  const { home, model } = await withModel(replies, { files: { 'a.txt': 'old\n' } });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', ...args], { cwd: home.cwd, encoding: 'utf8' });
  git('init', '-qb', 'main');
  git('add', '.');
  git('commit', '-qm', 'first');
  const { send } = await open(home);
  await send('/review', 'no uncommitted changes');
  await send('/review mian', 'no branch or commit "mian"');
  writeFileSync(join(home.cwd, 'a.txt'), 'new\n');
  await send('/review', 'Verdict.');
  expect(model.results()).toEqual(['+new', 'Not run', 'Not run'].map((text) => expect.stringContaining(text)));
  expect([home.read('a.txt'), home.exists('AGENTS.md')]).toEqual(['new\n', false]);
  expect(model.messages()[0].content).toContain('This turn is a review');
  git('checkout', '-qb', 'topic');
  git('commit', '-qam', 'second');
  await send('/review main mind the locks', 'Second.');
  expect(model.messages().at(-1).content).toMatch(
    new RegExp(`git diff ${git('rev-parse', 'main').slice(0, 12)}.*mind the locks`, 's'),
  );
  await send('/init', 'Written.');
  expect(home.read('AGENTS.md')).toBe('Rules\n');
});

test('in plan mode, a review is not offered as a plan', async () => {
  const { home } = await withModel(['Verdict.'], { files: { 'a.txt': 'new' } });
  execFileSync('git', ['init', '-q'], { cwd: home.cwd });
  const { terminal, send } = await open(home, ['/mode plan']);
  await terminal.see('The mode is plan');
  await send('/review', 'Verdict.');
  await send('/cost', 'Session:');
  expect(terminal.text()).not.toContain('[y]es');
});

test('/compact passes its words on, with the output that they may be about', async () => {
  const { home, model } = await withModel([bash('seq -f row%g. 400'), 'One.', 'Two.', 'GIST'], {
    env: { TILLER_CONTEXT_TOKENS: '50000' },
  });
  const { send } = await open(home);
  await send('first', 'One.');
  await send('second', 'Two.');
  await send('/compact keep the rows', 'Compacted from');
  expect(model.messages().map(({ content }) => content)).toEqual([
    expect.stringContaining('keep the rows'),
    expect.stringContaining('row300.'),
  ]);
});
