import { describe, expect, test } from 'vitest';
import { jsonLines, until } from '../support/home.ts';
import { bash } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';
import { crowded, fence, fingerprint, project, promptOf, range, systemOf, tree } from './support.ts';

const refusal = { status: 400, body: { error: { message: 'no such thing' } } };

describe('roles', () => {
  test('a chain passes on its input and a summary, and leaves its context', async () => {
    const design = `# Plan\n\nThe gist.\n\n- one\n- two\n\n${fence('js', 'hidden()')}`;
    const { home, run } = await project(
      [
        { step: '设计', roles: ['a'], input: { text: '{{ literal }}' }, output: 'output/design.md' },
        { step: 'gist', roles: ['b'] },
        { step: 'named', roles: ['c'], prompt: 'Check design.md.' },
      ],
      [design, 'Second.', 'Third.'],
    );
    const { status, prompts, stdout, stderr } = await run();
    expect(status, stderr).toBe(0);
    expect(prompts[0]).toBe('{{ literal }}');
    expect(prompts[1]).toContain('The gist.');
    expect(prompts[1]).not.toContain('hidden()');
    expect(prompts[2]).toContain('hidden()');
    expect(stdout).toBe('Third.\n');
    expect(stderr).toMatch(/Total +3 +0 +30 +15/);
    expect(home.read('output/design.md')).toBe(design);
    expect(home.read('output/summary/step-001-设计.md')).toContain('The gist.');
    expect(JSON.parse(home.read('.tiller/context/step-001-a/structured.json'))).toMatchObject({
      title: 'Plan',
      bullets: ['one', 'two'],
    });
    expect(home.sh('git init -q .; git status --short').stdout).not.toContain('.tiller');
  });

  test('parallel roles get a section or a folder each, and a relay ends in its last answer', async () => {
    const reply = crowded((request) => fence('js path=main.js', `by ${systemOf(request)}`), 2);
    const { home, run } = await project(
      [
        { step: 'file', roles: ['a', 'b'], parallel: true, output: 'both.md' },
        { step: 'folder', roles: ['a', 'b'], parallel: true, output: 'code/' },
        { step: 'relay', roles: ['a', 'c'], output: 'one.js' },
      ],
      reply,
    );
    const { prompts } = await run();
    expect(reply.most).toBe(2);
    expect(home.read('both.md')).toMatch(/^## a\n.*by A.*## b\n.*by B/s);
    expect(tree(home.path('code'))).toEqual({ 'a/main.js': 'by A\n', 'b/main.js': 'by B\n' });
    expect(prompts.at(-1)).toMatch(/<previous_role name="a">.*by A/s);
    expect(home.read('one.js')).toBe('by C\n');
  });

  test('a failure leaves the other roles working, skips its dependants and is all that is repeated', async () => {
    let broken = true;
    const { home, run } = await project(
      [
        { step: 'mixed', roles: ['a', 'b'], parallel: true, output: 'mixed.md' },
        { step: 'alone', roles: ['b'], needs: [] },
        { step: 'after', roles: ['c'] },
      ],
      (request) => (broken && systemOf(request) === 'B' ? refusal : 'Fine.'),
    );
    const first = await run();
    expect([first.status, [...first.roles].sort().join('')]).toEqual([1, 'ABB']);
    expect(first.stderr).toContain('no such thing');
    expect(home.read('mixed.md')).toBe('## a\n\nFine.\n');
    broken = false;
    expect(await run()).toMatchObject({ status: 0, roles: 'BBC' });
  });

  test('fail_fast cancels a call that hangs, and timeout ends one', async () => {
    const reply = (request) => (systemOf(request) === 'A' ? { text: 'so', end: 'hang' } : refusal);
    const { run, rewrite } = await project([{ step: 's', roles: ['a', 'b'], parallel: true, fail_fast: true }], reply);
    expect((await run()).status).toBe(1);
    rewrite([{ step: 's', roles: ['a'], timeout: '200ms' }]);
    expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining('timeout of 0.2 s') });
  });

  test('a schema fault goes back to the model at most twice', async () => {
    const steps = [{ step: 's', roles: ['a'], schema: { n: 'number' }, output: 'n.json' }];
    const { home, run } = await project(steps, ['no', '{"n":"x"}', 'no', '{"n":"x"}', 'Here: {"n":1}']);
    expect(await run()).toMatchObject({ status: 1, roles: 'AAA' });
    expect(await run()).toMatchObject({ status: 0, roles: 'AA' });
    expect(JSON.parse(home.read('n.json'))).toEqual({ n: 1 });
  });

  test('a role with tools passes the gate, and works again in a new run', async () => {
    const { home, model, run } = await project(
      { roles: { a: { tools: ['bash'] } }, pipeline: [{ step: 's', roles: ['a'] }] },
      [bash('cat note'), bash('rm note'), 'Done.'],
      { files: { note: 'remember' } },
    );
    expect((await run()).status).toBe(3);
    expect(model.results()).toEqual(['remember', expect.stringContaining('Not run')]);
    expect(home.exists('note')).toBe(true);
    expect(await run()).toMatchObject({ status: 0, requests: { length: 1 } });
    expect((await run()).requests).toHaveLength(1);
  });

  test('--json gives an event a line, and ends with the totals', async () => {
    const { run } = await project([{ step: 's', roles: ['a'] }]);
    const events = jsonLines((await run('--json')).stdout);
    expect(events.map(({ type }) => type)).toEqual(['step_start', 'task', 'step_end', 'end']);
    expect(events.at(-1)).toMatchObject({ reason: 'done', usage: { input: 10, output: 5 } });
  });
});

describe('control', () => {
  test('until repeats a group with the last round at hand, and fails when the rounds run out', async () => {
    const loop = (max_rounds) => [
      {
        step: 'build',
        until: 'steps.test.ok',
        max_rounds,
        steps: [
          {
            step: 'code',
            roles: ['a'],
            prompt: '{{ round }}{% if last %} after {{ last.test.text }}{% endif %}',
            output: 'n.txt',
          },
          { step: 'test', run: 'cat n.txt; grep -q 3 n.txt', allow_failure: true },
        ],
      },
      { step: 'next', roles: ['b'], prompt: '{{ steps.code.text }}', context_window: 0 },
    ];
    const { run, rewrite } = await project(loop(2), (request) => promptOf(request)[0]);
    expect(await run()).toMatchObject({
      status: 1,
      prompts: ['1', '2 after 1'],
      stderr: expect.stringContaining('2 rounds'),
    });
    rewrite(loop(3));
    expect(await run()).toMatchObject({ status: 0, prompts: ['3 after 2', '3'] });
  });

  test('a skipped step blocks nothing', async () => {
    const { run } = await project({
      vars: { deep: true },
      pipeline: [
        { step: 'maybe', if: 'vars.deep', roles: ['a'], output: 'deep.md' },
        { step: 'then', roles: ['b'], input: 'deep.md', prompt: '{{ steps.maybe.ok }}' },
      ],
    });
    expect(await run('--var', 'deep=false')).toMatchObject({ status: 0, prompts: ['false'] });
  });

  test('for_each keeps the order of its input, within max_concurrency', async () => {
    const reply = crowded((request) => `r${promptOf(request)}`, 4);
    const { home, run } = await project(
      {
        global: { context_window: 0 },
        pipeline: [
          { step: 'plan', roles: ['a'], schema: { ids: ['integer'] } },
          {
            step: 'each',
            for_each: 'steps.plan.data.ids',
            if: 'item != 7',
            roles: ['b'],
            prompt: '{{ item }}',
            max_concurrency: 4,
            output: 'all.json',
          },
        ],
      },
      [JSON.stringify({ ids: range(9) }), reply],
    );
    expect((await run()).status).toBe(0);
    expect(reply.most).toBe(4);
    expect(JSON.parse(home.read('all.json'))).toEqual(range(9).map((id) => (id === 7 ? null : `r${id}`)));
  });

  test('a group runs for each row, and inserted text is not rendered again', async () => {
    const steps = [
      { step: 'first', roles: ['a'], prompt: '{{ item.名字 }}' },
      {
        step: 'second',
        roles: ['b'],
        prompt: '{{ steps.first.text }}!{{ item.id }}',
        context_window: 0,
        output: 'out/{{ item.id }}.md',
      },
    ];
    const files = { 'rows.csv': '\ufeffid;名字\r\n1;"a;b"\r\n\r\n2;{{ vars.x }}\r\n' };
    const { home, run } = await project([{ step: 'rows', for_each: { rows: 'rows.csv' }, steps }], promptOf, { files });
    expect((await run()).status).toBe(0);
    expect(tree(home.path('out'))).toEqual({ '1.md': 'a;b!1', '2.md': '{{ vars.x }}!2' });
  });

  test('only `item` itself gives each item an output of its own', async () => {
    const steps = [{ step: 's', roles: ['a'], for_each: ['x', 'y'], output: 'item-{{ vars.item }}.md' }];
    const { home, run } = await project({ vars: { item: 'list' }, pipeline: steps }, 'Said.');
    expect((await run()).status).toBe(0);
    expect(home.read('item-list.md')).toMatch(/## x.*## y/s);
  });

  test('a command gets values through env and stdin, and is never a template', async () => {
    const { home, run } = await project(
      [
        { step: 'say', roles: ['a'] },
        {
          step: 'use',
          run: 'echo "$SAID"; cat',
          env: { SAID: '{{ steps.say.text }}' },
          input: { text: 'in' },
          output: 'out.txt',
        },
      ],
      '$(touch made)',
    );
    expect((await run()).status).toBe(0);
    expect(home.read('out.txt')).toBe('$(touch made)\nin');
    expect(home.exists('made')).toBe(false);
  });

  test('a command that changes files waits for approval, as does one with a variable that steers it', async () => {
    const { home, run, rewrite } = await project([{ step: 's', run: 'rm note' }], fingerprint, { files: { note: '' } });
    expect([(await run()).status, home.exists('note')]).toEqual([3, true]);
    expect([(await run('--yes')).status, home.exists('note')]).toEqual([0, false]);
    rewrite([{ step: 's', run: 'ls', env: { PATH: './bin' } }]);
    expect((await run()).status).toBe(3);
  });
});

describe('approval', () => {
  const steps = [
    { step: 'once', run: 'date +%N' },
    { step: 'design', roles: ['a'], output: 'design.md' },
    { step: 'sign', approve: 'Build it?', input: 'design.md' },
    { step: 'build', roles: ['b'] },
  ];

  test('pauses until it is answered, and holds only for the content shown', async () => {
    const { home, run } = await project(steps);
    expect(await run('--yes')).toMatchObject({ status: 3, roles: 'A' });
    await home.run(['approve', 'sign', '--reject']);
    expect(await run()).toMatchObject({ status: 3, roles: '' });
    await home.run(['approve', 'sign']);
    home.write({ 'design.md': 'Something else.' });
    expect(await run()).toMatchObject({ status: 3, roles: '' });
    expect((await home.run(['approve', 'sign', '--note', 'Keep it small.'])).stderr).toContain('Something else.');
    expect(await run()).toMatchObject({
      status: 0,
      prompts: [expect.stringMatching(/Something else.*Keep it small/s)],
    });
  });

  test('on a terminal, what undo will not cover is said once', async () => {
    const terminal = openTerminal((await project([{ step: 's', run: 'npm test' }])).home, ['run']);
    await terminal.see('Run it?');
    expect(terminal.text().match(/Undo won't cover/g)).toHaveLength(1);
  });

  test('on a terminal, questions from steps side by side come one at a time', async () => {
    const { home } = await project(
      [
        { step: 'one', approve: 'First?', needs: [] },
        { step: 'two', approve: 'Second?', needs: [] },
        { step: 'work', roles: ['a'], needs: ['one', 'two'] },
      ],
      () => until(() => /[⠀-⣿] work/.test(terminal.raw)).then(() => 'Done.'),
    );
    const terminal = openTerminal(home, ['run']);
    await terminal.see('First? [y/N]');
    expect(terminal.text()).not.toContain('Second?');
    terminal.type('y');
    await terminal.see('Second? [y/N]');
    terminal.type('y');
    expect(await terminal.exited).toBe(0);
    expect(terminal.text()).toMatch(/✓ work +done/);
  });
});
