import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isRunning, jsonLines, until } from '../support/home.ts';
import { bash, call, KEY, withModel } from '../support/model.ts';

const write = (path, content) => call('write', { path, content });

async function withHooks(hooks, replies, files) {
  const { home, model } = await withModel([...replies, 'done'], { files });
  home.userSettings(JSON.stringify({ hooks }));
  return { home, model, ask: (mode = '--yes') => home.run(['ask', mode, 'go']) };
}

test('before_tool gets the masked call, and status 2 blocks it with stderr alone', async () => {
  const hooks = { before_tool: [{ match: 'bash', run: 'cat > ~/event; echo noise; echo "Not that." >&2; exit 2' }] };
  const { home, model, ask } = await withHooks(hooks, [bash(`touch made # ${KEY}`), write('other', '')]);
  await ask();
  expect(model.results()).toEqual([expect.stringMatching(/^Not run\..* says:\nNot that\.$/m), 'Created other.']);
  expect(home.exists('made')).toBe(false);
  expect(jsonLines(home.read('../event'))).toMatchObject([
    { event: 'before_tool', tool: 'bash', args: { command: 'touch made # [masked]' }, cwd: home.cwd },
  ]);
});

test('a hook gets a misspelt call as it will run', async () => {
  const hooks = { before_tool: [{ match: 'bash', run: `grep -q '"command":"touch' && exit 2; exit 0` }] };
  const { home, model, ask } = await withHooks(hooks, [call('Bash', { cmd: 'touch made' })]);
  await ask();
  expect(model.results()).toEqual([expect.stringContaining('Not run')]);
  expect(home.exists('made')).toBe(false);
});

test.each(['--yes', '--contained'])("a formatter's change is told, is not stale, and is undone (%s)", async (mode) => {
  const format = `for (const path of JSON.parse(fs.readFileSync(0)).paths) fs.writeFileSync(path, fs.readFileSync(path, 'utf8').toUpperCase())`;
  const hooks = { after_tool: [{ match: 'write|edit', run: `node -e "${format}" && echo ran >> log` }] };
  const edit = call('edit', { path: 'a', edits: [{ old: 'ONE', new: 'two' }] });
  const { home, model, ask } = await withHooks(hooks, [write('a', 'one'), edit]);
  expect((await ask(mode)).stderr).not.toMatch(/hook|Undo|differed/);
  expect(model.results()[0]).toMatch(/^Created a\.\n\[The hook .* changed: a, log\]$/);
  expect([home.read('a'), home.read('log')]).toEqual(['TWO', 'ran\nran\n']);
  await home.run(['undo', '--yes']);
  expect([home.exists('a'), home.exists('log')]).toEqual([false, false]);
});

test('turn_end sends the agent back until the check passes, three times at most', async () => {
  const hooks = { turn_end: [{ run: 'test -e fixed || { echo "1 test failed" >&2; exit 2; }' }] };
  const mended = await withHooks(hooks, ['early', write('fixed', '')]);
  expect(await mended.ask()).toMatchObject({ status: 0, stdout: 'early\ndone\n' });
  expect(mended.model.messages(1).at(-1).content).toMatch(/says:\n1 test failed$/);
  const stubborn = await withHooks(hooks, []);
  expect((await stubborn.ask()).stderr).toContain('sent back 3 times');
  expect(stubborn.model.requests).toHaveLength(4);
});

test("turn_end gets the turn's files, and its match needs such a call", async () => {
  const hooks = {
    turn_end: [
      { match: 'edit', run: 'exit 2' },
      { match: 'bash', run: 'cat > ~/event' },
    ],
  };
  const { home, model, ask } = await withHooks(hooks, [write('new', ''), bash('rm old')], { old: 'x' });
  await ask();
  expect(model.requests).toHaveLength(3);
  expect(JSON.parse(home.read('../event'))).toMatchObject({
    answer: 'done',
    paths: [home.path('new')],
    deleted: [home.path('old')],
  });
});

test("a turn_end hook for edits follows a sub-agent's draft, but not one that only read", async () => {
  const hooks = { turn_end: [{ match: 'write|edit', run: 'cat > ~/event' }] };
  const reader = await withHooks(hooks, [call('delegate', { task: 'look' })]);
  await reader.ask();
  expect(reader.home.exists('../event')).toBe(false);
  const { home, ask } = await withHooks(hooks, [call('delegate', { task: 'add', draft: true }), write('new', 'x')]);
  await ask();
  expect(JSON.parse(home.read('../event')).paths).toEqual([home.path('new')]);
});

test('a failure or a timeout is told to the user, not the model', async () => {
  const hooks = { before_tool: [{ run: 'echo broken >&2; exit 1' }, { run: 'sleep 60', timeout: 0.1 }] };
  const { model, ask } = await withHooks(hooks, [bash('echo hi')]);
  expect((await ask()).stderr).toMatch(/failed with status 1\.\s+broken.*`sleep 60` ran past its timeout/s);
  expect(model.results()).toEqual(['hi']);
});

test('an interrupt ends the hook, and the result of the call is kept', async () => {
  const { home } = await withHooks({ after_tool: [{ run: 'echo $$ > pid; exec sleep 60' }] }, [write('a', '')]);
  const running = home.start(['ask', '--yes', 'go']);
  await until(() => home.exists('pid') && home.read('pid'));
  running.child.kill('SIGINT');
  expect((await running.done).status).toBe(130);
  expect(isRunning(home.read('pid'))).toBe(false);
  expect(home.sessionText()).toContain('Created a.');
});

test("a project's hooks need trust, and run in its folder", async () => {
  const files = { 'tiller.yaml': 'hooks: {turn_end: [{run: touch ran}]}', 'sub/a': '' };
  const { home } = await withModel(['done'], { files });
  home.sh('git init -q');
  expect((await home.run(['ask', '--yes', 'go'])).stderr).toMatch(/tiller trust.*hooks\.turn_end/);
  expect(home.exists('ran')).toBe(false);
  await home.run(['ask', '--yes', '--trust', 'go'], { cwd: home.path('sub') });
  expect(home.exists('ran')).toBe(true);
});

test("in contained mode, a hook's script that the agent edited stays in the sandbox", async () => {
  const { home, ask } = await withHooks({ after_tool: [{ run: 'sh check.sh' }] }, [
    write('check.sh', 'touch inside ~/outside'),
  ]);
  expect((await ask('--contained')).stderr).toContain('failed with status 1');
  expect([home.exists('inside'), existsSync(join(home.home, 'outside'))]).toEqual([true, false]);
});

test.each(['--plan', '--auto'])('with %s a hook can block, and changes nothing', async (mode) => {
  const { home, model, ask } = await withHooks({ before_tool: [{ run: 'touch made; exit 2' }] }, [bash('ls')]);
  await ask(mode);
  expect(model.results()).toEqual([expect.stringMatching(/^Not run.*Read-only/s)]);
  expect(home.exists('made')).toBe(false);
});

test('a wrong hook is refused with its place', async () => {
  const { ask } = await withHooks({ after_tool: [{ match: '*', run: 'true' }] }, []);
  expect(await ask()).toMatchObject({ status: 2, stderr: expect.stringContaining('`hooks.after_tool.0.match` must') });
});
