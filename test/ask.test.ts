import { expect, test } from 'vitest';
import { jsonLines, until } from './support/home.ts';
import { bash, call, chunk, KEY, withModel } from './support/model.ts';
import { trickle } from './support/server.ts';

test('streams the answer to stdout and nothing to stderr', async () => {
  const { home, model } = await withModel([{ text: ['Hello', ', 世界'] }]);
  expect(await home.run(['ask', 'say', 'hello'])).toEqual({ status: 0, stdout: 'Hello, 世界\n', stderr: '' });
  expect(model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
  expect(model.messages()[0].content).toContain(home.cwd);
  expect(model.messages()[1]).toEqual({ role: 'user', content: 'say hello' });
});

test('characters that span packets stay whole', async () => {
  const bytes = Buffer.from(chunk({ content: '你好🙂' }, 'stop'));
  const { home } = await withModel([
    async (_, response) => {
      await trickle(
        response,
        [...bytes].map((byte) => Buffer.of(byte)),
      );
      response.end();
    },
  ]);
  expect((await home.run(['ask', 'hi'])).stdout).toBe('你好🙂\n');
});

test('a cut-off stream fails, is not repeated, and its text reaches the next request', async () => {
  const { home, model } = await withModel([{ text: 'The answer is', end: 'cut' }, 'ok']);
  const first = await home.run(['ask', 'one']);
  expect(first).toMatchObject({ status: 1, stdout: 'The answer is\n', stderr: expect.stringContaining('cut off') });
  await home.run(['ask', 'two']);
  expect(
    model
      .messages()
      .slice(1)
      .map((m) => m.content),
  ).toEqual(['one', 'The answer is', 'two']);
});

test('Ctrl+C keeps the partial answer', async () => {
  const { home, model } = await withModel([{ text: 'Once upon', end: 'hang' }, 'ok']);
  const run = home.start(['ask', 'a story']);
  await until(() => run.stdout.includes('upon'));
  run.child.kill('SIGINT');
  expect(await run.done).toMatchObject({ status: 130, stdout: 'Once upon\n' });
  await home.run(['ask', 'go on']);
  expect(model.messages()[2].content).toBe('Once upon');
});

test('--json gives the events, and the totals last', async () => {
  const { home } = await withModel([{ reasoning: 'Look first.', ...bash('cat a.txt') }, 'It says hi.'], {
    files: { 'a.txt': 'hi' },
  });
  expect(jsonLines((await home.run(['ask', '--json', 'what is in a.txt?'])).stdout)).toEqual([
    { type: 'reasoning', text: 'Look first.' },
    { type: 'tool_call', id: 'call_1', name: 'bash', args: { command: 'cat a.txt' } },
    { type: 'tool_result', id: 'call_1', content: 'hi' },
    { type: 'text', text: 'It says hi.' },
    expect.objectContaining({ type: 'end', reason: 'stop', usage: { input: 20, output: 10, cost: null } }),
  ]);
});

test('piped input and files are attached, and a pipe starts a fresh session', async () => {
  const { home, model } = await withModel(['ok'], { files: { 'notes.md': '\ufeffmy notes' } });
  await home.run(['ask', 'earlier']);
  await home.run(['ask', '--file', 'notes.md', '--no-tools', 'compare'], { input: 'piped words' });
  expect(model.messages()).toHaveLength(2);
  expect(model.messages()[1].content).toMatch(/\nmy notes\n.*piped words.*compare$/s);
  expect(model.requests[1].body.tools).toBeUndefined();
});

test('an open stdin that nobody writes to is explained', async () => {
  const { home } = await withModel(['ok']);
  const waiting = home.start(['ask', 'hi'], { input: null });
  await until(() => waiting.stderr.includes('--no-stdin'));
  expect((await home.run(['ask', '--no-stdin', 'hi'], { input: null })).stdout).toBe('ok\n');
});

test('a reader that leaves ends the request quietly', async () => {
  const { home, model } = await withModel([{ text: Array(2000).fill('line\n'), end: 'hang' }]);
  const run = home.start(['ask', 'count']);
  await until(() => run.stdout);
  run.child.stdout.destroy();
  expect(await run.done).toMatchObject({ status: 0, stderr: '' });
  await until(() => model.requests[0].closed);
});

test('bad and unknown calls go back to the model', async () => {
  const { home, model } = await withModel([
    call('fly', {}),
    call('bash', '{"comm'),
    call('bash', { command: 7 }),
    call('read', { path: 'none' }),
    'Sorry.',
  ]);
  expect((await home.run(['ask', 'x'])).status).toBe(0);
  expect(model.results()).toEqual(
    [/Unknown tool/, /not a valid JSON/, /command.*string/, /no file/].map((text) => expect.stringMatching(text)),
  );
});

test('a call that the output limit cut is not run', async () => {
  const { home } = await withModel([{ ...bash('touch made'), finish: 'length' }, 'ok']);
  expect(await home.run(['ask', '--yes', 'x'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('was not run'),
  });
  expect(home.exists('made')).toBe(false);
  expect((await home.run(['ask', 'again'])).status).toBe(0);
});

test('a turn stops on a repeating call, and at its step limit', async () => {
  const same = await withModel([bash('echo same')]);
  expect(await same.home.run(['ask', 'x'])).toMatchObject({ status: 1, stderr: expect.stringContaining('repeating') });
  expect(same.model.requests).toHaveLength(3);
  const endless = await withModel([({ body }) => bash(`echo ${body.messages.length}`)], {
    env: { TILLER_MAX_STEPS: '5' },
  });
  expect(await endless.home.run(['ask', 'x'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('max_steps'),
  });
  expect(endless.model.requests).toHaveLength(5);
});

test('read pages through a long file', async () => {
  const lines = Array.from({ length: 5000 }, (_, index) => `line ${index + 1}\n`).join('');
  const reads = [{}, { offset: 4999 }, { offset: 7, limit: 1 }, { offset: 6000 }].map((range) =>
    call('read', { path: 'long', ...range }),
  );
  const { home, model } = await withModel([...reads, 'ok'], { files: { long: lines } });
  await home.run(['ask', 'x']);
  expect(model.results()).toEqual(
    [/line 2000\n.*offset=2001/, /^line 4999\nline 5000\n$/, /^line 7\n\[/, /ends before/].map((text) =>
      expect.stringMatching(text),
    ),
  );
});

test('the debug log has requests and calls, without the key', async () => {
  const { home } = await withModel([bash('echo hi'), 'ok'], { env: { DEBUG: 'tiller:*' } });
  const { stderr } = await home.run(['ask', `my key is ${KEY}`]);
  expect(stderr).toMatch(/tiller:model request.*tokens.*tiller:tool bash/s);
  expect(stderr).not.toContain(KEY);
});
