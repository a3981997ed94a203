// Drafts in the interactive agent, in a sub-agent and in a pipeline.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { jsonLines } from '../support/home.ts';
import { call } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';
import { HAS_SANDBOX } from '../undo/support.ts';
import { DEPENDENCIES, draftSpace, REPOSITORY } from './support.ts';

const delegating = (...tasks) => ({ calls: tasks.map((task) => ({ name: 'delegate', args: { task, draft: true } })) });
const lastResults = ({ model }) =>
  model
    .messages()
    .filter(({ role }) => role === 'tool')
    .map(({ content }) => content);

async function send(terminal, text, seen, times = 1) {
  terminal.type(`${text}\r`);
  await terminal.see(seen, times);
}

describe.skipIf(!HAS_SANDBOX)('the interactive agent', () => {
  test('nothing arrives before /apply, the conversation goes on after it, and undo takes it back', async () => {
    const space = await draftSpace({ setup: `${REPOSITORY}; ${DEPENDENCIES}` });
    space.scripts.mock = ['echo one > c.txt; git commit -qam one', 'cat mine; echo two > c.txt; git commit -qam two'];
    const before = space.tree();
    const terminal = openTerminal(space, ['--draft', 'first']);
    await terminal.see('done');
    await terminal.see('draft #1 · contained');
    expect(space.tree()).toEqual(before);
    space.write({ mine: 'my later edit' });
    await send(terminal, '/apply', 'Apply #1?');
    terminal.type('y');
    await terminal.see('draft #2 · contained');
    expect([space.read('c.txt'), space.git('log --format=%s')]).toEqual(['one\n', 'one\nfirst']);
    await send(terminal, 'second', 'done', 2);
    expect(JSON.stringify(space.model.messages())).toMatch(/first.*applied your changes.*second.*my later edit/);
    await send(terminal, '/exit', 'Apply #2?');
    terminal.type('y');
    expect(await terminal.exited).toBe(0);
    expect([space.git('log --format=%s'), space.drafts()]).toEqual(['two\none\nfirst', []]);
    expect(space.undo().status).toBe(0);
    expect(space.read('c.txt')).toBe('one\n');
  });

  test('/undo acts on the draft, a part can be applied twice, and --continue goes back to the draft', async () => {
    const space = await draftSpace();
    space.scripts.mock = ['echo 1 > c.txt; echo 1 > new', 'echo wrong > new', 'echo 2 > c.txt'];
    const terminal = openTerminal(space, ['--draft', 'first']);
    await terminal.see('done');
    await send(terminal, 'second', 'done', 2);
    await send(terminal, '/undo', 'Restored 1 file');
    await send(terminal, '/apply c.txt', 'Apply #1?');
    terminal.type('y');
    await terminal.see('Applied part of #1');
    await terminal.see('draft #1 · contained');
    await send(terminal, '/exit', 'Apply #1?', 2);
    terminal.type('n');
    await terminal.see('lists the drafts');
    expect(await terminal.exited).toBe(0);
    expect([space.read('c.txt'), space.has('new'), space.drafts()[0].task]).toEqual(['1\n', false, 'first']);

    const again = openTerminal(space, ['--draft', '--continue', 'third']);
    await again.see('draft #1 of');
    await again.see('echo 2 > c.txt');
    await again.see('done', 3);
    await send(again, '/exit', 'Apply #1?');
    again.type('y');
    await again.see('Applied #1');
    expect(await again.exited).toBe(0);
    expect([space.read('c.txt'), space.read('new')]).toEqual(['2\n', '1\n']);
  });

  test('a draft with no change is dropped, and an attempt can be continued at the prompt', async () => {
    const space = await draftSpace();
    const idle = openTerminal(space, ['--draft']);
    await idle.see('draft #1 · contained');
    idle.type('\x04');
    expect([await idle.exited, space.drafts()]).toEqual([0, []]);
    await space.draft('echo 1 > new');
    const terminal = openTerminal(space, ['drafts', 'continue']);
    await terminal.see('the task');
    await send(terminal, '!cat new c.txt | tr -d "\\n"', '1c');
    expect(space.has('new')).toBe(false);
  });

  test('outside a draft, /apply takes a stored one, and no other command ignores --draft', async () => {
    const space = await draftSpace();
    await space.draft('echo 1 > new');
    const terminal = openTerminal(space, []);
    await terminal.see('contained');
    await send(terminal, '/apply', 'Apply #1?');
    terminal.type('y');
    await terminal.see('Applied #1');
    expect(space.read('new')).toBe('1\n');
    for (const args of [
      ['--draft', 'exec', '--yes', 'touch x'],
      ['ask', '--draft', 'x'],
      ['run', '--draft'],
    ])
      expect(space.tiller(args)).toMatchObject({ status: 2, stderr: expect.stringContaining('--draft is for') });
  });
});

describe.skipIf(!HAS_SANDBOX)('a sub-agent', () => {
  test('two write side by side, their work is merged, and one undo takes it back', async () => {
    const space = await draftSpace();
    space.scripts.mock = [
      delegating('top', 'bottom'),
      'sed -i s/^2$/two/ lib/a.txt',
      'sed -i s/^19$/nineteen/ lib/a.txt',
    ];
    const before = space.files();
    const { stdout } = await space.run('ask', '--contained', '--json', 'go');
    expect(space.read('lib/a.txt')).toMatch(/^1\ntwo\n.*\nnineteen\n20\n$/s);
    expect(lastResults(space).join()).toMatch(/applied: lib\/a.txt.*applied: lib\/a.txt/s);
    expect(jsonLines(stdout).filter(({ type }) => type === 'subagent_call')).toHaveLength(2);
    expect(space.drafts()).toEqual([]);
    space.undo();
    expect(space.files()).toEqual(before);
  });

  test('a conflict touches nothing, and the agent gets the diff', async () => {
    const space = await draftSpace();
    function editBoth() {
      space.write({ 'c.txt': 'mine\n' });
      return 'echo theirs > c.txt; touch new';
    }
    space.scripts.mock = [delegating('edit'), editBoth];
    const { stderr } = await space.run('ask', '--yes', 'go');
    expect([space.read('c.txt'), space.has('new'), space.drafts().length]).toEqual(['mine\n', false, 1]);
    expect(lastResults(space)[0]).toMatch(/NOT applied.*conflict.*-c\n\+theirs/s);
    expect(stderr).toContain('tiller drafts diff 1');
  });

  test('its work is asked about as one change, and needs a yes', async () => {
    const space = await draftSpace();
    for (const flags of [[], ['--auto'], ['--plan']]) {
      space.scripts.mock = [delegating('edit'), 'echo theirs > c.txt'];
      await space.run('ask', '--new', ...flags, 'go');
      expect([space.read('c.txt'), space.drafts().length]).toEqual(['c\n', 1]);
    }
    space.scripts.mock = [delegating('edit'), 'echo theirs > c.txt; git commit -qam theirs'];
    const terminal = openTerminal(space, ['ask', '--new', 'go']);
    await terminal.see('Apply it?');
    expect(terminal.text()).toContain('with 1 commit');
    terminal.type('d');
    await terminal.see('+theirs');
    await terminal.see('Apply it?', 2);
    terminal.type('y');
    expect([await terminal.exited, space.git('log --format=%s')]).toEqual([0, 'theirs\nfirst']);
  });

  test("the user's hooks and rules bind it, and it can't delegate further", async () => {
    const space = await draftSpace();
    space.userSettings(stringify({ hooks: { before_tool: [{ match: 'write', run: 'echo no >&2; exit 2' }] } }));
    space.scripts.mock = [delegating('edit'), call('write', { path: 'c.txt', content: 'x' })];
    await space.run('ask', '--yes', 'go');
    const offered = space.model.requests[1].body.tools.map((tool) => tool.function.name);
    expect([offered.includes('delegate'), space.read('c.txt'), space.drafts()]).toEqual([false, 'c\n', []]);
    expect(lastResults(space)[0]).toContain('It changed nothing');
  });
});

describe.skipIf(!HAS_SANDBOX)('a pipeline', () => {
  async function pipeline(steps, global) {
    const space = await draftSpace();
    const roles = Object.fromEntries(['a', 'b'].map((name) => [name, { model: name, tools: ['bash'] }]));
    space.write({ 'tiller.yaml': stringify({ global, vars: { test: 'grep -q ok c.txt' }, roles, pipeline: steps }) });
    return space;
  }
  const solve = { step: 'solve', roles: ['a', 'b'], draft: true, check: '{{ vars.test }}', prompt: 'go' };

  test('parallel roles each get a draft, which later steps can read and the user can apply', async () => {
    const facts = '{% for d in steps.solve.drafts %}{{ d.role }} {{ d.id }} {{ d.passed }} {{ d.diff }}{% endfor %}';
    const space = await pipeline([
      { ...solve, parallel: true },
      { step: 'show', run: 'echo "$FACTS"', env: { FACTS: facts } },
    ]);
    Object.assign(space.scripts, { a: ['echo no > c.txt'], b: ['echo no > c.txt', 'echo ok > c.txt'] });
    const { status, stdout, stderr } = await space.run('run');
    expect([status, space.read('c.txt')]).toEqual([0, 'c\n']);
    expect(stdout).toMatch(/^a 1 false --- a\/c.txt.*\+no\nb 2 true .*-c\n\+ok/s);
    expect(stderr).toMatch(/solve · b: 1 file, \+1 −1, check passed.*`tiller drafts apply 2`/);
    expect(space.apply().stderr).toContain('#1 will be dropped');
    expect(space.read('c.txt')).toBe('ok\n');
  });

  test('roles in turn, and later rounds, share one draft', async () => {
    const space = await pipeline([{ ...solve, allow_failure: true, until: 'steps.solve.ok' }]);
    Object.assign(space.scripts, { a: ['echo 1 >> log', 'echo 3 >> log'], b: ['echo 2 >> log', 'true', 'true'] });
    space.scripts.b.push('cat log > c.txt; echo ok >> c.txt');
    expect((await space.run('run')).status).toBe(0);
    expect(space.drafts()).toHaveLength(1);
    space.apply();
    expect(space.read('c.txt')).toBe('1\n2\n3\nok\n');
  });

  test('the step fails if no draft passes, and a budget pauses it until it resumes in the same draft', async () => {
    const space = await pipeline([{ ...solve, roles: ['a'] }]);
    const failed = await space.run('run');
    expect([failed.status, failed.stderr]).toEqual([1, expect.stringContaining('No draft passed the check')]);

    const costly = {
      ...call('bash', { command: 'echo o > half' }),
      usage: { prompt_tokens: 99_900, completion_tokens: 5 },
    };
    const limited = await pipeline([{ ...solve, roles: ['a'] }], { budget: { tokens: 100_000 } });
    limited.scripts.a = [costly, 'echo $(cat half)k > c.txt'];
    expect((await limited.run('run')).status).toBe(3);
    limited.sh('sed -i s/100000/900000/ tiller.yaml');
    expect([(await limited.run('run')).status, limited.drafts().length]).toEqual([0, 1]);
  });

  test.each([
    [{ ...solve, draft: false }, [], '`check` needs `draft: true`'],
    [{ ...solve, for_each: ['x'], check: 'test {{ item }}' }, [], '`check` can use only `vars`'],
    [{ ...solve, roles: ['idle'] }, [], 'a role needs `tools`'],
    [{ ...solve, for_each: Array.from({ length: 101 }, (_, index) => index) }, [], 'at most 100'],
    [solve, ['--engine', 'temporal'], 'Use the local engine'],
  ])('what cannot work is refused before a call: %#', async (step, flags, message) => {
    const space = await pipeline([step]);
    expect((await space.run('run', ...flags)).stderr).toContain(message);
    expect([space.model.requests, space.drafts()]).toEqual([[], []]);
  });

  test('the rivals template names the draft that wins', async () => {
    const space = await draftSpace();
    space.tiller(['init', '--template', 'rivals']);
    space.scripts.mock = [...Array(3).fill('echo ok > c.txt'), { text: '{"winner": "careful", "reason": "tests"}' }];
    const { status, stdout } = await space.run('run', '--var', 'test=grep -q ok c.txt');
    expect([status, stdout]).toEqual([0, 'careful wins: tests\nTo take it: tiller drafts apply 3\n']);
    expect(space.model.messages().at(-1).content).toMatch(/by simple\n--- a\/c.txt.*by fast.*by careful/s);
    expect([space.read('c.txt'), readdirSync(space.path('output'))]).toEqual(['c\n', ['summary', 'verdict.json']]);
  });
});

test('with no sandbox and no mounts, the interactive agent works in a copy', async () => {
  const space = await draftSpace({ sandbox: false });
  rmSync(join(space.env.PATH, 'unshare'), { force: true });
  space.scripts.mock = ['echo x > c.txt; echo x > new'];
  const terminal = openTerminal(space, ['--draft', 'edit']);
  await terminal.see('Run it?');
  terminal.type('y');
  await terminal.see('Change #1');
  await send(terminal, '/apply c.txt', 'Apply #1?');
  expect(space.read('c.txt')).toBe('c\n');
  terminal.type('y');
  await terminal.see('Applied part of #1');
  expect([space.read('c.txt'), space.has('new')]).toEqual(['x\n', false]);
});
