import { once } from 'node:events';
import { expect, test } from 'vitest';
import { editor } from './support/editor.ts';
import { isRunning, until } from './support/home.ts';
import { bash, call, withModel } from './support/model.ts';

test('streams a turn, asks with a diff or a preview, and is undoable', async () => {
  const edit = call('edit', { path: 'a.txt', edits: [{ old: 'old', new: 'new' }] });
  const { home, model } = await withModel([{ reasoning: 'Hm.', ...edit }, bash('rm a.txt'), { text: ['Do', 'ne.'] }], {
    files: { 'a.txt': 'old' },
  });
  const { prompt, questions, updates, said } = await editor(home, (count) =>
    count === 1 ? 'allow_once' : 'reject_once',
  );
  const selection = { type: 'resource', resource: { uri: 'file:///x/b.txt', text: 'selected lines' } };
  expect(await prompt('change it', undefined, selection)).toEqual({ stopReason: 'end_turn' });

  expect(model.messages()[1].content).toMatch(/change it.*\/x\/b.txt.*selected lines/s);
  expect([said('agent_thought_chunk'), said('agent_message_chunk'), home.read('a.txt')]).toEqual([
    'Hm.',
    'Done.',
    'new',
  ]);
  expect(questions[0].toolCall.content[0]).toEqual({
    type: 'diff',
    path: home.path('a.txt'),
    oldText: 'old',
    newText: 'new',
  });
  expect(JSON.stringify(questions[1].toolCall)).toMatch(/call_2.*rm a.txt.*L3.*1 file deleted/);
  expect(updates.flatMap(({ status }) => status ?? [])).toEqual(['in_progress', 'completed', 'in_progress', 'failed']);
  await home.run(['undo', '--yes']);
  expect(home.read('a.txt')).toBe('old');
});

test('cancelling ends a stream, a command and an unanswered question', async () => {
  const { home } = await withModel([
    { text: 'Once', end: 'hang' },
    bash('sleep 200 & echo $! > pid; wait'),
    bash('touch made'),
    'Fine.',
  ]);
  const { agent, sessionId, prompt, said, questions } = await editor(home, (count) =>
    count === 1 ? 'allow_once' : new Promise(() => {}),
  );
  for (const ready of [
    () => said('agent_message_chunk'),
    () => home.exists('pid') && home.read('pid'),
    () => questions.length === 2,
  ]) {
    const turn = prompt('go');
    await until(ready);
    await agent.notify('session/cancel', { sessionId });
    expect(await turn).toEqual({ stopReason: 'cancelled' });
  }
  expect([isRunning(home.read('pid')), home.exists('made')]).toEqual([false, false]);
  expect(await prompt('ok?')).toEqual({ stopReason: 'end_turn' });
});

test('a later process loads the session, and modes and errors come through', async () => {
  const { home, model } = await withModel([bash('echo hi'), 'First.', bash('touch made'), 'Second.', { status: 401 }]);
  const first = await editor(home);
  await first.prompt('one');
  first.child.stdin.end();
  expect(await once(first.child, 'exit')).toEqual([0, null]);

  const { agent, place, prompt, said, questions } = await editor(home);
  const { sessionId } = first;
  await agent.request('session/load', { ...place, sessionId });
  expect([said('user_message_chunk'), said('agent_message_chunk')]).toEqual(['one', 'First.']);
  await agent.request('session/set_mode', { sessionId, modeId: 'yes' });
  await prompt('two', sessionId);
  expect([model.messages()[1].content, questions, home.exists('made')]).toEqual(['one', [], true]);
  await expect(prompt('three', sessionId)).rejects.toThrow('TILLER_API_KEY');
  await expect(agent.request('session/load', { ...place, sessionId: 'none' })).rejects.toThrow('no session');
});

test("the key that an editor gives one of its servers is masked like Tiller's own", async () => {
  const { home, model } = await withModel(['ok']);
  const { agent, place, prompt } = await editor(home);
  const server = { name: 'tracker', command: 'true', args: [], env: [{ name: 'API_TOKEN', value: 'tok-0123456789' }] };
  const { sessionId } = await agent.request('session/new', { ...place, mcpServers: [server] });
  await prompt('is tok-0123456789 valid?', sessionId);
  expect(model.messages().at(-1).content).toBe('is [masked] valid?');
});
