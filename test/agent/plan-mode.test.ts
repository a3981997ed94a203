import { expect, test } from 'vitest';
import { bash, call, withModel } from '../support/model.ts';
import { testServer, withTools } from '../tools/mcp-support.ts';

test('plan mode reads, and refuses every change, also one that a rule allows', async () => {
  const changes = [
    bash('touch made'),
    bash('rm a'),
    call('write', { path: 'made', content: '' }),
    call('edit', { path: 'a', edits: [{ old: 'one', new: 'two' }] }),
  ];
  const { home, model } = await withModel([bash('cat a'), ...changes, 'The plan.'], { files: { a: 'one' } });
  home.userSettings('rules: {allow: [touch]}');
  expect(await home.run(['ask', '--plan', 'go'])).toMatchObject({ status: 0, stdout: 'The plan.\n' });
  expect(model.results()).toEqual(['one', ...changes.map(() => expect.stringContaining('in your plan'))]);
  expect([home.exists('made'), home.read('a')]).toEqual([false, 'one']);
  expect(model.messages()[0].content).toMatch(/Mode plan: .*end with a plan/);
  await home.run(['ask', '--new', '--yes', 'go']);
  expect(model.requests.at(-1).body.tools).toEqual(model.requests[0].body.tools);
});

test('an allowed MCP call is not made unasked', async () => {
  const server = testServer();
  const firstTool = ({ body }) => call(body.tools.at(-1).function.name, {});
  const { ask, model } = await withTools({ srv: server.entry }, [firstTool], { rules: { allow: ['srv'] } });
  await ask('--plan');
  expect(model.results()).toEqual([expect.stringContaining('plan mode')]);
  expect(server.sent('tools/call')).toEqual([]);
});

test('a command that has no plan mode refuses the flag', async () => {
  const { home } = await withModel(['ok']);
  for (const command of ['undo', 'run'])
    expect(await home.run([command, '--plan'])).toMatchObject({ status: 2, stderr: expect.stringMatching(/no plan/) });
});
