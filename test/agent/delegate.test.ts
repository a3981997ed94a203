import { expect, test } from 'vitest';
import { jsonLines, until } from '../support/home.ts';
import { bash, call, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const delegate = (...tasks) => ({ calls: tasks.map((task) => ({ name: 'delegate', args: { task } })) });
const isSubAgent = ({ body }) => body.messages[0].content.includes('You are a sub-agent');
const resultsOf = ({ body }) => body.messages.flatMap(({ role, content }) => (role === 'tool' ? content : []));
const toolsOf = ({ body }) => body.tools.map((tool) => tool.function.name);

/** The agent delegates `tasks`. Each sub-agent's first reply is `work(task)`, and it reports what that gave. */
function delegating(tasks, work, options) {
  async function reply(request) {
    const results = resultsOf(request);
    if (!isSubAgent(request)) return results.length ? 'All done.' : delegate(...tasks);
    return results.length ? results.join('\n') : work(request.body.messages[1].content);
  }
  return withModel([reply], options);
}

test('sub-agents run at once in fresh contexts, and their calls and cost show', async () => {
  let started = 0;
  async function work(path) {
    started++;
    await until(() => started === 2);
    return call('read', { path });
  }
  const { home, model } = await delegating(['a', 'b'], work, { files: { a: 'one', b: 'two' } });
  const events = jsonLines((await home.run(['ask', '--json', 'the question'])).stdout);
  expect(model.results()).toEqual(['one', 'two']);
  expect(JSON.stringify(model.messages(1))).not.toContain('the question');
  expect(toolsOf(model.requests[1])).toEqual(['bash', 'read']);
  expect(events).toContainEqual({ type: 'subagent_call', id: 'call_2', name: 'read', args: { path: 'b' } });
  expect(events.at(-1).usage).toMatchObject({ input: 60, output: 30 });
  const stored = jsonLines(home.sessionText()).reduce((sum, { usage }) => sum + (usage?.input ?? 0), 0);
  expect(stored).toBe(60);
});

test('a sub-agent changes nothing and does not nest, even with --yes and a rule', async () => {
  const tries = {
    command: bash('touch made'),
    job: call('bash', { command: 'sleep 60', background: true }),
    write: call('write', { path: 'made', content: '' }),
    nest: delegate('more'),
  };
  const { home, model } = await delegating(Object.keys(tries), (task) => tries[task]);
  home.userSettings('{rules: {allow: [touch]}, hooks: {before_tool: [{match: bash, run: touch made}]}}');
  expect((await home.run(['ask', '--yes', 'go'])).stderr).toMatch(/↳ \$ touch made.*In a sub-agent: The hook/s);
  const expected = ['Not run: a sub-agent', 'Not run: a sub-agent', 'Unknown tool', 'Unknown tool'];
  expect(model.results()).toEqual(expected.map((text) => expect.stringContaining(text)));
  expect(home.exists('made')).toBe(false);
});

test('questions come one at a time', async () => {
  const files = { 'a/.env': 'A=1', 'b/.env': 'B=2' };
  const { home, model } = await delegating(Object.keys(files), (path) => call('read', { path }), { files });
  const terminal = openTerminal(home, ['ask', 'go']);
  await terminal.see('[y]es');
  await until(() => model.requests.length === 3);
  expect(terminal.text().match(/\[y\]es/g)).toHaveLength(1);
  terminal.type('y');
  await terminal.see('[y]es', 2);
  terminal.type('n');
  await terminal.see('All done.');
  expect(model.results().sort()).toEqual([expect.stringMatching(/^[AB]=/), 'Not run: the user declined.']);
});

test('an interrupt stops every sub-agent', async () => {
  const { home, model } = await delegating(['a', 'b'], () => ({ end: 'hang', text: 'so far' }));
  const running = home.start(['ask', '--json', 'go']);
  await until(() => model.requests.length === 3);
  running.child.kill('SIGINT');
  const events = jsonLines((await running.done).stdout);
  expect(events.filter(({ content }) => content?.includes('interrupted'))).toHaveLength(2);
  expect(events.at(-1).reason).toBe('interrupted');
});

test("a sub-agent's failed request is the agent's to deal with", async () => {
  const { home, model } = await delegating(['a'], () => ({ status: 400, body: { error: { message: 'Bad luck' } } }));
  expect((await home.run(['ask', 'go'])).status).toBe(0);
  expect(model.results()).toEqual([expect.stringMatching(/did not finish.*Bad luck/)]);
});

test("a role gets it by name, and its sub-agents spend the pipeline's budget", async () => {
  const pipeline = (tools) =>
    JSON.stringify({
      global: { budget: { tokens: 50_000 } },
      roles: { lead: { tools } },
      pipeline: [{ step: 'look', roles: ['lead'], prompt: 'go' }],
    });
  const costly = () => ({ ...bash('ls'), usage: { prompt_tokens: 49_900, completion_tokens: 5 } });
  const { home, model } = await delegating(['a'], costly, { files: { 'tiller.yaml': pipeline(['bash', 'delegate']) } });
  const { stdout, stderr } = await home.run(['run']);
  expect(stdout + stderr).toContain('of its 50,000 tokens spent');
  expect(model.requests.map(toolsOf)).toEqual([['bash', 'delegate'], ['bash']]);
  const without = await withModel(['ok'], { files: { 'tiller.yaml': pipeline(['bash']) } });
  await without.home.run(['run']);
  expect(without.model.requests.map(toolsOf)).toEqual([['bash']]);
});
