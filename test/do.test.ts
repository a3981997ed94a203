import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parsePlan } from '../src/translate/plan.ts';
import { isRunning, jsonLines, until } from './support/home.ts';
import { plan, withModel } from './support/model.ts';
import { openTerminal } from './support/terminal.ts';

test('a read runs unasked: the command on stderr, its output on stdout', async () => {
  const { home, model } = await withModel([plan('cat a.txt')], {
    files: { 'a.txt': 'hi\n' },
    env: { TILLER_SYSTEM_PROMPT: 'Be terse.' },
  });
  home.sh('git init -qb trunk . && git -c user.name=t -c user.email=t@example.com commit -qm x --allow-empty');
  const run = await home.run(['do', 'show a']);
  expect(run).toMatchObject({
    status: 0,
    stdout: 'hi\n',
    stderr: expect.stringMatching(/cat a.txt.*L1.*What you asked/s),
  });
  expect(model.messages()[0].content).toMatch(/Be terse.*tools.*User: .*Files: a.txt.*branch trunk.*1 untracked/s);
});

test("the command's status is passed on, and its output joins the session", async () => {
  const { home, model } = await withModel([plan('echo 4242; exit 7'), plan('true'), 'ok']);
  expect((await home.run(['do', 'first'])).status).toBe(7);
  await home.run(['do', 'now stop them']);
  expect(model.requests[1].raw).toMatch(/first.*exit 7.*4242.*Exit status 7.*now stop them/);
  expect((await home.run(['ask', 'what happened?'])).status).toBe(0);
  expect(model.results()[0]).toContain('4242');
});

test.each([
  [[], 3],
  [['--auto'], 3],
  [['--yes'], 0],
])('a change with no terminal and %j exits %i', async (flags, status) => {
  const { home } = await withModel([plan('touch made')]);
  expect((await home.run(['do', ...flags, 'make it'])).status).toBe(status);
  expect(home.exists('made')).toBe(status === 0);
});

test('a catastrophe is refused under --yes, and nothing beside it runs', async () => {
  const { home } = await withModel([plan('touch made; rm -rf ~')]);
  expect(await home.run(['do', '--yes', 'wipe'])).toMatchObject({ status: 3, stderr: expect.stringContaining('L4') });
  expect(home.exists('') && !home.exists('made')).toBe(true);
});

test("what can't be parsed does not run under --yes", async () => {
  const { home } = await withModel([plan('touch made\nif then (')]);
  expect((await home.run(['do', '--yes', 'x'])).status).toBe(3);
  expect(home.exists('made')).toBe(false);
});

test("the model's risk raises the level", async () => {
  const { home } = await withModel([plan('ls', { risk_level: 'high' })]);
  expect(await home.run(['do', 'x'])).toMatchObject({ status: 3, stderr: expect.stringContaining('L3') });
});

test('--print writes the command alone', async () => {
  const { home } = await withModel(['Sure:\n```bash\ntouch made\n```\nThat makes it.']);
  expect(await home.run(['do', '--print', 'x'])).toEqual({ status: 0, stdout: 'touch made\n', stderr: '' });
  expect(home.exists('made')).toBe(false);
});

test.each(['touch made', { text: plan('touch made'), finish: 'length' }])('%j is never run', async (reply) => {
  const { home } = await withModel([reply]);
  expect(await home.run(['do', '--yes', 'x'])).toMatchObject({ status: 1, stdout: '' });
  expect(home.exists('made')).toBe(false);
});

test('arguments are quoted, and each runs once a match', async () => {
  const replies = [
    plan('echo', { arguments: ['a b', '$(touch made)', "it's"] }),
    plan('cat "$item"', { each: 'my dir/*.txt' }),
  ];
  const { home } = await withModel(replies, { files: { 'my dir/1 a.txt': 'one\n', 'my dir/2.txt': 'two\n' } });
  expect((await home.run(['do', 'x'])).stdout).toBe("a b $(touch made) it's\n");
  expect((await home.run(['do', '--yes', 'x'])).stdout).toBe('one\ntwo\n');
});

test('piped input reaches the command, and --json reports it', async () => {
  const { home } = await withModel([plan('sort')]);
  const events = jsonLines((await home.run(['do', '--json', 'sort this'], { input: 'b\na\n' })).stdout);
  expect(events).toMatchObject([
    { type: 'tool_call', args: { command: 'sort' } },
    { type: 'tool_result', content: 'a\nb' },
    { type: 'end' },
  ]);
});

test('a watched command has no timeout', async () => {
  const { home } = await withModel([plan('sleep 0.4; echo late')], { env: { TILLER_COMMAND_TIMEOUT: '0.05' } });
  expect((await home.run(['do', '--yes', 'x'])).stdout).toBe('late\n');
});

describe('on a terminal', () => {
  test.each([
    ['y', 0],
    ['n', 3],
    ['\r', 3],
    ['\x03', 130],
  ])('the key %j exits %i', async (key, status) => {
    const { home } = await withModel([plan('touch made')]);
    const terminal = openTerminal(home, ['do', 'make it']);
    await terminal.see('[y]es');
    terminal.type(key);
    expect(await terminal.exited).toBe(status);
    expect(home.exists('made')).toBe(status === 0);
  });

  test('keys typed before the question do not count', async () => {
    const { home } = await withModel([plan('touch made')]);
    const terminal = openTerminal(home, ['do', 'make it']);
    terminal.type('y\ry');
    await terminal.see('[y]es');
    terminal.type('n');
    expect(await terminal.exited).toBe(3);
  });

  test('a revision goes to the model', async () => {
    const { home, model } = await withModel([plan('touch one'), plan('touch two')]);
    const terminal = openTerminal(home, ['do', 'make it']);
    await terminal.see('[y]es');
    terminal.type('r');
    await terminal.see('change?');
    terminal.type('叫 two\r');
    await terminal.see('[y]es', 2);
    terminal.type('y');
    await terminal.exited;
    expect(model.messages().at(-1).content).toContain('叫 two');
    expect([home.exists('one'), home.exists('two')]).toEqual([false, true]);
  });

  test('an approved command can read the keyboard, and ends with Tiller', async () => {
    const { home } = await withModel([plan('echo "name?"; read name; sleep 200 & echo $! > "$name"; wait')]);
    const terminal = openTerminal(home, ['do', '--yes', 'x']);
    await terminal.see(/^name\?/m);
    terminal.type('pid\r');
    await until(() => home.exists('pid') && home.read('pid'));
    terminal.pty.kill('SIGTERM');
    await until(() => !isRunning(home.read('pid')));
  });

  test('controls in a command are shown, and those in its output do nothing', async () => {
    const files = { evil: '\x1b]52;c;aGk=\x07\x1b[2Jtext' };
    const { home } = await withModel([plan('cat evil; touch "a\x1b[2K\rb\u202ec"')], { files });
    const terminal = openTerminal(home, ['do', '--yes', 'x']);
    await terminal.exited;
    expect(terminal.text()).toContain('a␛[2K␍b<U+202E>c');
    expect(terminal.raw).not.toMatch(/\x1b(\]52|\[2J)/);
  });
});

describe('finding the plan', () => {
  test('any command survives any wrapping', () => {
    const command = fc.string({ unit: 'grapheme', minLength: 1 }).filter((text) => text.trim() === text);
    const wrappers = fc.constantFrom(
      ['', ''],
      ['```json\n', '\n```'],
      ['Use {this}: ', ' and "that" }'],
      ['```\r\n', '\r\n```\r\n'],
    );
    fc.assert(
      fc.property(
        command,
        wrappers,
        (text, [before, after]) => parsePlan(before + plan(text) + after).command === text,
      ),
      { seed: 1 },
    );
  });

  test.each([
    ['```sh\n$ ls -l\ntotal 0\n```', 'ls -l'],
    ['```bash\necho \'{"command": "rm x"}\' > a.json\n```', 'echo \'{"command": "rm x"}\' > a.json'],
    ['```python\nprint(1)\n```', undefined],
    ['```bash\nls\n```\nor\n```bash\nrm x\n```', undefined],
    ['```bash\nrm -r build/ca', undefined],
  ])('%j', (reply, command) => expect(parsePlan(reply)?.command).toBe(command));
});

describe('a request that only asks', () => {
  const files = { 'a.log': '' };

  test.each(['which logs are empty', '哪些日志是空的'])('%j never yields a change', async (request) => {
    const { home } = await withModel([plan('find . -empty -delete')], { files });
    const run = await home.run(['do', '--yes', request]);
    expect(run).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('only asks') });
    expect(await home.run(['do', '--print', request])).toMatchObject({ status: 1, stdout: '' });
    expect(home.exists('a.log')).toBe(true);
  });

  test('gets the plan that the model mends', async () => {
    const { home, model } = await withModel([plan('ls *.log > list'), plan('ls *.log')], { files });
    expect((await home.run(['do', '--yes', 'which logs are here'])).stdout).toBe('a.log\n');
    expect(model.messages().at(-1).content).toContain('only asks');
    expect(home.exists('list')).toBe(false);
  });

  test('keeps a faulty read, and not a repair that is a change', async () => {
    const { home } = await withModel([plan('cat b.log'), plan('touch b.log')], { files });
    expect((await home.run(['do', '--print', 'what is in b.log'])).stdout).toBe('cat b.log\n');
  });
});
