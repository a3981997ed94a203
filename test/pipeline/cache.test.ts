import { appendFileSync, rmSync, utimesSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { until } from '../support/home.ts';
import { openTerminal } from '../support/terminal.ts';
import { fence, fingerprint, project, range, sleep, systemOf, tree } from './support.ts';

const chain = (second = 'two') => [
  { step: 'one', roles: ['a'], input: 'brief.md', output: 'output/one.md' },
  { step: 'two', roles: ['b'], input: 'output/one.md', prompt: second, output: 'output/two.md' },
  { step: 'three', roles: ['c'], input: 'output/two.md', output: 'output/three.md' },
];
const files = { 'brief.md': 'Go.' };

test('a change reruns that step and what its new output changes, and says why', async () => {
  let steady = false;
  const { home, run, rewrite } = await project(
    chain(),
    (request) => (steady && systemOf(request) === 'B' ? steady : fingerprint(request)),
    { files },
  );
  expect((await run()).roles).toBe('ABC');
  utimesSync(home.path('brief.md'), 1, 1);
  rmSync(home.path('output/two.md'));
  expect((await run()).roles).toBe('');
  rewrite(chain('other'));
  const planned = await run('--dry-run');
  expect(planned.stdout).toMatch(
    /one +up to date.*two +would run +prompt changed.*three +would run +if its input changes/s,
  );
  expect(planned.roles).toBe('');
  expect(await run()).toMatchObject({ roles: 'BC', stderr: expect.stringContaining('prompt changed') });
  steady = home.read('output/two.md');
  rewrite(chain('a third'));
  expect((await run()).roles).toBe('B');
  rewrite(chain());
  expect((await run('--output-dir', 'moved')).roles).toBe('');
  expect(home.exists('moved/three.md')).toBe(true);
});

test('a dry run writes nothing, needs no key, and gives the likely cost', async () => {
  const { home, run } = await project(
    { global: { price: { input: 1000, output: 1000 }, api_key_env: 'ABSENT' }, pipeline: chain() },
    fingerprint,
    { files },
  );
  const before = tree(home.cwd);
  const { status, stdout } = await run('--dry-run', '--trust');
  expect(status).toBe(0);
  expect(stdout).toMatch(/Likely total +3 .*\$4\.\d\d/);
  expect(tree(home.cwd)).toEqual(before);
});

test('an edited output is kept and fed downstream, and --force can be undone', async () => {
  const { home, run, rewrite } = await project(chain(), fingerprint, { files });
  await run();
  home.write({ 'output/two.md': 'Mine.' });
  rewrite(chain('other'));
  expect(await run('--yes')).toMatchObject({ status: 0, roles: 'C', prompts: [expect.stringContaining('Mine.')] });
  expect((await run('--force')).roles).toBe('ABC');
  expect(home.read('output/two.md')).not.toBe('Mine.');
  await home.run(['undo', '--yes']);
  expect(home.read('output/two.md')).toBe('Mine.');
});

test('on a terminal a file that is not ours is asked about once', async () => {
  const { home } = await project(chain(), 'New.', { files: { ...files, 'output/one.md': 'Mine.' } });
  const terminal = openTerminal(home, ['run']);
  await terminal.see('Overwrite it?');
  terminal.type('y');
  expect(await terminal.exited).toBe(0);
  expect(home.read('output/one.md')).toBe('New.');
});

test('stale code files go only if no one has edited them', async () => {
  const blocks = (...names) => names.map((name) => fence(`js path=${name}`, name)).join('\n');
  const steps = (prompt) => [{ step: 's', roles: ['a'], prompt, output: 'code/' }];
  const { home, run, rewrite } = await project(steps('1'), [blocks('a.js', 'b.js', 'c.js'), blocks('d.js')]);
  await run();
  home.write({ 'code/b.js': 'edited', 'code/own.js': 'own' });
  rewrite(steps('2'));
  await run();
  expect(tree(home.path('code'))).toEqual({ 'b.js': 'edited', 'own.js': 'own', 'd.js': 'd.js\n' });
});

test('adding a file to a fan-out costs one task, and its own outputs are not among its items', async () => {
  const steps = [{ step: 's', for_each: '**/*.md', roles: ['a'], input: '{{ item }}', output: 'output/{{ item }}' }];
  const { home, run } = await project(steps, fingerprint, { files: { 'b.md': 'b', 'docs/[id].md': 'c' } });
  expect((await run()).roles).toBe('AA');
  home.write({ 'a.md': 'a' });
  expect((await run()).roles).toBe('A');
});

test('--from uses earlier outputs as they are, and --to stops', async () => {
  const { home, run } = await project(chain(), fingerprint, { files });
  expect(await run('--from', 'two')).toMatchObject({
    status: 1,
    roles: '',
    stderr: expect.stringContaining('output/one.md'),
  });
  home.write({ 'output/one.md': 'Given.' });
  expect(await run('--from', 'two', '--to', 'two')).toMatchObject({
    status: 0,
    roles: 'B',
    prompts: [expect.stringContaining('Given.')],
  });
});

test('an output in the same folder as the items is not taken for one', async () => {
  const steps = [{ step: 's', for_each: 'docs/*', roles: ['a'], output: '{{ item }}.notes' }];
  const { run } = await project(steps, fingerprint, { files: { 'docs/a': 'a' } });
  expect([(await run()).roles, (await run()).roles]).toEqual(['A', '']);
});

test('a command runs again in a new run, unless it is cached', async () => {
  const steps = (cache) => [{ step: 's', run: 'date +%s%N; echo $$', cache }];
  const { run, rewrite } = await project(steps());
  const [first, second] = [await run(), await run()];
  expect(second.stdout).not.toBe(first.stdout);
  rewrite(steps(true));
  expect((await run()).stdout).toBe(second.stdout);
});

test('a second run in the folder is turned away', async () => {
  const { home, model, run } = await project(chain(), { text: 'so', end: 'hang' }, { files });
  const first = home.start(['run']);
  await until(() => model.requests.length);
  expect(await run()).toMatchObject({ status: 3, roles: '' });
  first.child.kill('SIGINT');
  expect((await first.done).status).toBe(130);
});

test('after SIGKILL at any moment the outputs are those of an unbroken run, and only calls in flight repeat', async () => {
  const width = 4;
  const steps = [
    { step: 'first', roles: ['a', 'b'], output: 'output/first.md' },
    { step: 'each', for_each: range(40), roles: ['b'], max_concurrency: width, output: 'output/{{ item }}/' },
    { step: 'last', roles: ['c'], input: 'output/', output: 'output/last.md' },
  ];
  const reply = (request) => ['x.js', 'y.js'].map((name) => fence(name, fingerprint(request))).join('\n');
  const whole = await project(steps, reply);
  const calls = (await whole.run()).requests.length;

  const { home, model, run } = await project(steps, reply);
  const moments = fc.sample(fc.tuple(fc.integer({ min: 1, max: 5 }), fc.nat(6)), { seed: 9, numRuns: 9 });
  for (const [more, ms] of moments) {
    const target = model.requests.length + more;
    const running = home.start(['run']);
    await until(() => model.requests.length >= target || running.child.exitCode !== null);
    await sleep(ms);
    running.child.kill('SIGKILL');
    await running.done;
  }
  appendFileSync(home.path('.tiller/index'), 'a line that was cut sh');
  expect((await run()).status).toBe(0);
  expect(tree(home.path('output'))).toEqual(tree(whole.home.path('output')));
  expect(model.requests.length).toBeLessThanOrEqual(calls + moments.length * width);
  expect((await run()).roles).toBe('');
});
