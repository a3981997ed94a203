import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createSecureServer } from 'node:http2';
import { connect } from 'node:net';
import { createServer } from 'node:tls';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hashOf } from '../../src/pipeline/task/run-context.ts';
import { crowded, fence, fingerprint, project, promptOf, range, sleep, systemOf, tree } from '../pipeline/support.ts';
import { jsonLines } from '../support/home.ts';
import { KEY } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';
import { freePorts, startTemporal } from './temporal-servers.mjs';
import { eventually, withServers } from './temporal-support.ts';

const servers = withServers();
const fan = (count, more) => ({
  step: 'each',
  for_each: range(count),
  roles: ['a'],
  output: 'output/{{ item }}.md',
  ...more,
});
const outputs = (home) => readdirSync(home.path('output')).filter((name) => name.endsWith('.md'));
const workflowOf = (home) => `tiller-${JSON.parse(home.read('.tiller/away.json')).run}`;
const statusOf = async (id) =>
  JSON.parse(await servers.temporal.cli('workflow', 'describe', '-w', id, '-o', 'json')).workflowExecutionInfo.status;
const succeeds = async (running) => {
  const result = await running;
  expect(result.status, result.stderr).toBe(0);
  return result;
};

const TEAM = [
  { step: 'design', roles: ['a'], input: 'notes/', prompt: '设计 PRIVATE-PROMPT', output: 'output/design.md' },
  {
    step: 'build',
    until: 'round == 2',
    steps: [
      { step: 'code', roles: ['b', 'c'], parallel: true, input: 'output/design.md', output: 'output/code/' },
      { step: 'list', run: 'cat output/code/*/main.js', output: 'output/all.txt' },
    ],
  },
  { step: 'audit', for_each: 'notes/*', roles: ['a'], input: '{{ item }}', output: 'output/audit/{{ item }}' },
  { step: 'sum', roles: ['c'], input: 'output/audit/' },
];
const NOTES = Object.fromEntries(range(12).map((n) => [`notes/PRIVATE-NAME-${n}.md`, `PRIVATE-INPUT ${n}`]));
const coded = (request) => `PRIVATE-OUTPUT\n\n${fence('js path=main.js', fingerprint(request))}`;

describe.each(['disk', 'bucket'])('through a %s', (store) => {
  test('workers leave what a local run does, and the two share one cache', async () => {
    const [here, there] = [await project(TEAM, coded, { files: NOTES }), await project(TEAM, coded, { files: NOTES })];
    const local = await succeeds(here.run());
    const cluster = servers.clusterFor(there.home, store);
    await Promise.all([cluster.worker(['--concurrency', '2']), cluster.worker(['--concurrency', '2'])]);
    // Only the workers need a key.
    await succeeds(cluster.run(['--detach'], { TILLER_API_KEY: undefined }));
    const { run } = JSON.parse(there.home.read('.tiller/away.json'));
    const remote = await succeeds(cluster.run([], { TILLER_API_KEY: undefined }));
    expect(remote.stdout).toBe(local.stdout);
    for (const folder of ['output', '.tiller/context'])
      expect(tree(there.home.path(folder))).toEqual(tree(here.home.path(folder)));
    expect(there.model.requests.map(promptOf).sort()).toEqual(local.prompts.sort());
    const report = async ({ home }) =>
      JSON.parse((await home.run(['report', '--json'])).stdout).steps.map(({ name, status, total, tasks }) => [
        name,
        status,
        total.counts,
        tasks.map(({ output }) => output).sort(),
      ]);
    expect(await report(there)).toEqual(await report(here));
    expect(readdirSync(there.home.path('.tiller')).sort()).toEqual(readdirSync(here.home.path('.tiller')).sort());
    expect(await servers.bucket.list(`team/${run}`)).not.toContain('<Key>');

    expect(await there.run()).toMatchObject({ status: 0, roles: '' });
    there.home.write({ 'notes/new.md': 'More.' });
    await succeeds(there.run());
    const paid = there.model.requests.length;
    await succeeds(cluster.run());
    expect(there.model.requests).toHaveLength(paid);
  });

  test("the client's --yes applies edits, a tracked output stays, and the run can be undone", async () => {
    const steps = (prompt) => [{ step: 's', roles: ['a'], prompt, input: 'src/a.js', output: 'src/' }];
    const blocks = (code, ...names) => names.map((name) => fence(`js path=${name}`, code)).join('\n');
    const replies = [blocks('1', 'tracked.js', 'stale.js'), blocks('2', 'a.js', 'new.js')];
    const { home, run, rewrite } = await project(steps('1'), replies, { files: { 'src/a.js': 'mine' } });
    await succeeds(run());
    execFileSync('sh', ['-c', 'git init -q && git add src/tracked.js'], { cwd: home.cwd });
    const before = tree(home.path('src'));
    rewrite(steps('2'));
    const cluster = servers.clusterFor(home, store);
    await cluster.worker();
    expect((await succeeds(cluster.run(['--yes']))).stderr).toContain('Removed src/stale.js');
    expect(tree(home.path('src'))).toEqual({ 'a.js': '2\n', 'new.js': '2\n', 'tracked.js': '1\n' });
    await succeeds(home.run(['undo', '--yes']));
    expect(tree(home.path('src'))).toEqual(before);
  });

  test('a run outlives a worker, its client and the server, and repeats only calls in flight', async () => {
    // The run gets no further than this, however long each blow takes to deal.
    let allowed = 70;
    async function reply(request) {
      const number = model.requests.length;
      await sleep(100);
      await eventually(() => number <= allowed);
      return fingerprint(request);
    }
    const { home, model } = await project([fan(240, { max_concurrency: 8 })], reply);
    const cluster = servers.clusterFor(home, store);
    const [first] = await Promise.all([cluster.worker(['--concurrency', '4']), cluster.worker(['--concurrency', '4'])]);
    const client = cluster.start();
    await eventually(() => model.requests.length >= 30);
    first.child.kill('SIGKILL');
    await eventually(() => model.requests.length >= 70);
    client.child.kill('SIGKILL');
    allowed = 110;
    await eventually(() => model.requests.length >= 110);
    const again = cluster.start(['--json']);
    await eventually(() => again.stdout);
    await servers.temporal.kill();
    allowed = 200;
    await sleep(3000);
    await servers.temporal.start();
    allowed = Infinity;
    const { stdout } = await succeeds(again.done);
    expect(outputs(home)).toHaveLength(240);
    expect(new Set(model.requests.map(promptOf)).size).toBe(240);
    expect(model.requests.length).toBeLessThanOrEqual(240 + 4);
    expect(jsonLines(stdout).filter(({ status, type }) => type === 'task' && status === 'done')).toHaveLength(240);
  });

  test('a concurrency limit and a budget hold across workers', async () => {
    const reply = crowded(() => ({ text: 'Long.', usage: { prompt_tokens: 20, completion_tokens: 1000 } }), 4);
    const steps = ['x', 'y', 'z'].map((step) => ({ step, needs: [], for_each: range(20), roles: ['a'] }));
    const global = { budget: { usd: 3 }, max_tokens: 1000 };
    const { home, model, run } = await project(
      { global, roles: { a: { system_prompt: 'A', max_concurrency: 4 } }, pipeline: steps },
      reply,
      { own: { price: { input: 100, output: 100 } } },
    );
    const cluster = servers.clusterFor(home, store);
    await Promise.all(range(3).map(() => cluster.worker(['--concurrency', '4'])));
    expect(await cluster.run()).toMatchObject({ status: 3, stderr: expect.stringContaining('budget') });
    expect(reply.most).toBe(4);
    expect(model.requests.length * 0.102).toSatisfy((usd) => usd <= 3 && usd > 2.8);
    expect(await run()).toMatchObject({ status: 3, roles: '' });
    await succeeds(cluster.run(['--budget', '10']));
    expect(model.requests).toHaveLength(60);
  });

  test('a killed worker loses no output, and its calls in flight count against the budget', async () => {
    // The first worker's last calls never end.
    let [hangs, hung] = [false, 0];
    const reply = (request) =>
      hangs && ++hung <= 2
        ? undefined
        : { text: fingerprint(request), usage: { prompt_tokens: 20, completion_tokens: 1000 } };
    const step = fan(100, { max_concurrency: 2, max_tokens: 1000 });
    const own = { price: { input: 100, output: 100 } };
    const { home, model } = await project({ global: { budget: { usd: 5 } }, pipeline: [step] }, reply, { own });
    const cluster = servers.clusterFor(home, store);
    const first = await cluster.worker();
    const client = cluster.start();
    await eventually(() => model.requests.length >= 10);
    hangs = true;
    await eventually(() => hung === 2);
    first.child.kill('SIGKILL');
    await cluster.worker();
    expect(await client.done).toMatchObject({ status: 3, stderr: expect.stringContaining('budget') });
    expect(model.requests.length * 0.102).toSatisfy((usd) => usd <= 5 && usd > 4.7);
    expect(outputs(home)).toHaveLength(model.requests.length - 2);
    await succeeds(cluster.run(['--budget', '20']));
    expect([outputs(home).length, model.requests.length]).toEqual([100, 102]);
  });

  test('approvals take effect while other steps and items still run, with the client attached', async () => {
    let held = true;
    const reply = (request) => eventually(() => !held || !promptOf(request).includes('slow')).then(() => 'Fine.');
    const gated = (name) => [
      { step: `${name}_ok`, approve: 'Go on?' },
      {
        step: `${name}_after`,
        roles: ['b'],
        prompt: name === 'item' ? 'after {{ item | size }}' : name,
        context_window: 0,
      },
    ];
    const items = [{ step: 'first', roles: ['a'], prompt: '{{ item }}' }, ...gated('item')];
    const { home, model } = await project(
      [...gated('plain'), { step: 'each', needs: [], for_each: ['quick', 'slow'], steps: items }],
      reply,
    );
    const cluster = servers.clusterFor(home, store);
    await cluster.worker();
    const client = cluster.start(['--json']);
    const paused = () => jsonLines(client.stdout).filter(({ type, status }) => type === 'task' && status === 'paused');
    const after = () => model.requests.filter((request) => systemOf(request) === 'B').length;
    await eventually(() => paused().length === 2);
    await succeeds(cluster.tiller('approve', 'plain_ok'));
    await eventually(() => after() === 1);
    await succeeds(cluster.tiller('approve', 'item_ok'));
    await eventually(() => after() === 2);
    held = false;
    expect((await client.done).status).toBe(3);
    const { steps } = JSON.parse((await cluster.tiller('report', '--json')).stdout);
    const statuses = (name) =>
      steps
        .find((step) => step.name === name)
        .tasks.map(({ status }) => status)
        .sort();
    expect([statuses('plain_ok'), statuses('item_ok')]).toEqual([['cached'], ['cached', 'paused']]);
    await succeeds(cluster.tiller('approve', 'item_ok', '--item', 'slow'));
    await succeeds(cluster.run());
    expect(model.requests).toHaveLength(5);
  });

  test('the store holds only objects that are named by their hash, and two items cannot share an output', async () => {
    const step = { step: 's', for_each: range(2), roles: ['a'], output: 'output/{{ item | times: 0 }}.md' };
    const { home } = await project([step, { step: 'ok', needs: [], approve: 'Go on?' }], crowded(fingerprint, 2));
    const cluster = servers.clusterFor(home, store);
    await Promise.all(range(2).map(() => cluster.worker(['--concurrency', '1'])));
    expect(await cluster.run()).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('Two items write output/0.md'),
    });
    const { run } = JSON.parse(home.read('.tiller/away.json'));
    const objects =
      store === 'disk' ? tree(home.path(`.tiller/shared-${run}`)) : await servers.bucket.read(`team/${run}/`);
    expect(Object.keys(objects).length).toBeGreaterThan(5);
    expect(Object.values(objects).map(hashOf)).toEqual(Object.keys(objects));
  });

  test('an approval is a signal, and the run goes on with no client', async () => {
    const { home, model } = await project([
      { step: 'draft', roles: ['a'] },
      { step: 'ok', approve: 'Go on?' },
      { step: 'final', roles: ['b'], prompt: '{{ steps.ok.text }}', output: 'output/final.md' },
    ]);
    const cluster = servers.clusterFor(home, store);
    await cluster.worker();
    expect(await cluster.run()).toMatchObject({ status: 3, stderr: expect.stringContaining('tiller approve ok') });
    const id = workflowOf(home);
    expect(await statusOf(id)).toContain('RUNNING');
    await succeeds(cluster.tiller('approve', 'ok', '--note', 'PRIVATE-NOTE'));
    await eventually(async () => (await statusOf(id)).includes('COMPLETED'));
    expect(model.requests.map(systemOf)).toEqual(['A', 'B']);
    expect(promptOf(model.requests[1])).toContain('PRIVATE-NOTE');
    expect(JSON.parse((await cluster.tiller('report', '--json')).stdout).status).toBe('done');
    await succeeds(cluster.run());
    expect(home.exists('output/final.md')).toBe(true);
    expect(model.requests).toHaveLength(2);
  });
});

test('the history holds no key, prompt, input or output, even of a failure or an approval', async () => {
  const refusal = { status: 400, body: { error: { message: 'PRIVATE-ERROR' } } };
  const more = [
    { step: 'bad', roles: ['a'], prompt: 'PRIVATE-FAIL', allow_failure: true },
    { step: 'ok', approve: 'PRIVATE-QUESTION' },
  ];
  const reply = (request) => (promptOf(request).includes('PRIVATE-FAIL') ? refusal : coded(request));
  const { home } = await project({ global: { budget: { tokens: 1e6 } }, pipeline: [...TEAM, ...more] }, reply, {
    files: NOTES,
  });
  const cluster = servers.clusterFor(home);
  await cluster.worker();
  expect((await cluster.run()).status).toBe(3);
  const id = workflowOf(home);
  await succeeds(cluster.tiller('approve', 'ok', '--note', 'PRIVATE-NOTE'));
  await succeeds(cluster.run());
  const list = async () =>
    JSON.parse(await servers.temporal.cli('workflow', 'list', '-o', 'json')).filter(({ execution }) =>
      execution.workflowId.startsWith(id),
    );
  // Two passes, each with its limiter and its fan-out.
  await eventually(async () => (await list()).length === 6);
  let history = '';
  for (const { execution } of await list()) {
    const json = await servers.temporal.cli(
      'workflow',
      'show',
      '-w',
      execution.workflowId,
      '-r',
      execution.runId,
      '-o',
      'json',
    );
    history += json.replace(/"data":\s*"([^"]*)"/g, (_, data) => Buffer.from(data, 'base64').toString());
  }
  for (const present of ['"name":"audit"', '"status":"done"', 'SIGNALED', 'tillerItems', '"type":"reserve"'])
    expect(history).toContain(present);
  for (const absent of ['PRIVATE', KEY, 'Answer ', 'cat output', home.env.TILLER_BASE_URL])
    expect(history).not.toContain(absent);
});

test('on a terminal the client asks for the approval itself', async () => {
  const { home } = await project(
    [
      { step: 'ok', approve: 'Go on?' },
      { step: 'final', roles: ['b'] },
    ],
    'The end.',
  );
  const cluster = servers.clusterFor(home);
  await cluster.worker();
  Object.assign(home.env, cluster.env);
  const terminal = openTerminal(home, ['run', '--engine', 'temporal']);
  await terminal.see('Approve ok?');
  terminal.type('y');
  await terminal.see('The end.');
});

test("the worker's operator decides which commands run and which addresses get a key", async () => {
  const { home, model, rewrite } = await project([{ step: 's', run: 'env > made.txt' }]);
  const cluster = servers.clusterFor(home);
  const strict = await cluster.worker();
  expect(await cluster.run(['--yes'])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('pass --yes or --contained to `tiller worker`'),
  });
  expect(home.exists('made.txt')).toBe(false);
  expect((await cluster.tiller('report')).stdout).toContain('Start the workers with --yes');

  rewrite({ roles: { a: { base_url: `${model.url}/other`, model: 'm' } }, pipeline: [{ step: 's', roles: ['a'] }] });
  expect(await cluster.run(['--trust'])).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('must be trusted'),
  });
  expect(model.requests).toHaveLength(0);

  // A plan is held to the file that the worker reads.
  await (strict.child.kill() && strict.done);
  await succeeds(cluster.run(['--trust', '--detach']));
  rewrite([{ step: 's', roles: ['a'] }]);
  const lenient = await cluster.worker(['--yes'], servers.bucket.env);
  await eventually(() => lenient.stderr.includes('not the one in its file'));
  expect(model.requests).toHaveLength(0);

  rewrite([{ step: 's', run: 'env > made.txt' }]);
  expect((await cluster.run(['--auto'])).status).toBe(3);
  await succeeds(cluster.run());
  expect(home.read('made.txt')).not.toMatch(/AWS_SECRET|TILLER_API_KEY/);
});

test.each(['Ctrl+C', '--cancel', 'Temporal'])('%s stops the calls in flight, and a local run resumes', async (how) => {
  let served = 0;
  const { home, model, run } = await project([fan(10)], (request) =>
    ++served > 4 && served < 8 ? undefined : fingerprint(request),
  );
  const cluster = servers.clusterFor(home);
  await cluster.worker();
  const client = cluster.start(how === '--cancel' ? ['--detach'] : []);
  await eventually(() => model.requests.length === 7);
  if (how === 'Ctrl+C') client.child.kill('SIGINT');
  else if (how === 'Temporal') await servers.temporal.cli('workflow', 'cancel', '-w', workflowOf(home));
  else {
    expect(await run()).toMatchObject({ status: 3, stderr: expect.stringContaining('under way on Temporal') });
    await succeeds(cluster.tiller('run', '--cancel'));
  }
  expect((await client.done).status).toBe(how === '--cancel' ? 0 : 130);
  await eventually(() => model.requests.every(({ closed }) => closed));
  expect(await run()).toMatchObject({ status: 0, roles: 'AAAAAA' });
});

test('batches that have begun go on through a long outage of the server, and none of their calls is repeated', async () => {
  let isDown = false;
  const reply = (request) => eventually(() => isDown).then(() => fingerprint(request));
  const { home, model } = await project([fan(64, { max_concurrency: 2 })], reply);
  const cluster = servers.clusterFor(home);
  await Promise.all(range(2).map(() => cluster.worker(['--concurrency', '1'])));
  const client = cluster.start();
  await eventually(() => model.requests.length === 2);
  await servers.temporal.kill();
  isDown = true;
  await eventually(() => home.exists('output') && outputs(home).length === 8);
  // Longer than a worker may be silent.
  await sleep(16_000);
  await servers.temporal.start();
  await succeeds(client.done);
  expect([outputs(home).length, model.requests.length]).toEqual([64, 64]);
});

test("through a bucket, commands in turn see each other's changes, and a secret keeps its place", async () => {
  const run =
    'echo "$N" >> log.txt; rm -rf odd; if [ $((N % 2)) = 0 ]; then touch odd; else mkdir odd; touch odd/f; fi; [ $N != 7 ] || rm -r odd';
  const step = { step: 's', for_each: range(8), max_concurrency: 1, run, env: { N: '{{ item }}' } };
  const files = { '.env': 'TOKEN=abcdefgh12345678', 'log.txt': 'key abcdefgh12345678\n' };
  const { home } = await project([step], fingerprint, { files });
  const cluster = servers.clusterFor(home, 'bucket');
  const workers = await Promise.all(range(2).map(() => cluster.worker(['--yes', '--concurrency', '1'])));
  expect((await succeeds(cluster.run())).stderr).not.toContain('Several workers');
  expect(home.read('log.txt')).toBe(`key abcdefgh12345678\n${range(8).join('\n')}\n`);
  for (const { stderr } of workers) expect(stderr).toMatch(/^Serving.*\n$/);
});

test('through a bucket, a file and a folder can swap names, a script becomes executable, and both can be undone', async () => {
  const files = { 'a/deep/f': 'inner', b: 'outer', script: 'echo ran' };
  const { home } = await project([{ step: 's', run: 'mv a c; mv b a; mv c b; chmod +x script' }], fingerprint, {
    files,
  });
  const cluster = servers.clusterFor(home, 'bucket');
  await cluster.worker(['--yes']);
  await succeeds(cluster.run());
  expect(tree(home.cwd)).toMatchObject({ 'b/deep/f': 'inner', a: 'outer' });
  expect(home.sh('./script').stdout).toBe('ran\n');
  await succeeds(cluster.tiller('undo', '--yes'));
  expect(tree(home.cwd)).toMatchObject(files);
  expect(home.sh('./script').status).toBe(126);
});

test('through a bucket, both versions of a file that two workers change are kept, and one that is too large fails its step once', async () => {
  const both = { step: 'both', for_each: range(2), run: 'echo "$N" >> log.txt; sleep 2', env: { N: '{{ item }}' } };
  const { home } = await project([both, { step: 'large', run: 'truncate -s 101M large' }]);
  const cluster = servers.clusterFor(home, 'bucket');
  await Promise.all(range(2).map(() => cluster.worker(['--yes', '--concurrency', '1'])));
  const { status, stderr } = await cluster.run();
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/large is over 100 MB.*Several workers changed log.txt/s),
  ]);
  const others = readdirSync(home.path('.tiller')).filter((name) => /^conflict-.*-log.txt$/.test(name));
  const versions = ['log.txt', ...others.map((name) => `.tiller/${name}`)].map(home.read);
  expect(versions.sort()).toEqual(range(2).map((item) => `${item}\n`));
});

test("through a bucket, a command that only touches a file does not take back another worker's change", async () => {
  const steps = [
    { step: 'edit', run: 'sleep 1; echo new > notes.txt' },
    { step: 'touch', needs: [], run: 'touch notes.txt; sleep 3' },
  ];
  const { home } = await project(steps, fingerprint, { files: { 'notes.txt': 'old\n' } });
  const cluster = servers.clusterFor(home, 'bucket');
  await Promise.all(range(2).map(() => cluster.worker(['--yes', '--concurrency', '1'])));
  expect((await succeeds(cluster.run())).stderr).not.toContain('Several workers');
  expect(home.read('notes.txt')).toBe('new\n');
});

test('a server that refuses updates is named by a run that needs them', async () => {
  const temporal = await startTemporal('--dynamic-config-value', 'frontend.enableUpdateWorkflowExecution=false');
  onTestFinished(temporal.close);
  const { home, model } = await project([{ step: 's', roles: ['a'], budget: { tokens: 100_000 } }]);
  const [cluster, address] = [servers.clusterFor(home), ['--address', temporal.address]];
  await cluster.worker(address);
  expect(await cluster.run(address)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('Temporal refuses a workflow update'),
  });
  expect(model.requests).toHaveLength(0);
});

test("a stop holds even if the client can't reach the server", async () => {
  const { home, model } = await project([fan(4000, { max_concurrency: 2 })], (request) =>
    sleep(20).then(() => fingerprint(request)),
  );
  const cluster = servers.clusterFor(home);
  await cluster.worker();
  await succeeds(cluster.run(['--detach']));
  const id = workflowOf(home);
  await eventually(() => model.requests.length > 0);
  const [closed] = await freePorts(1);
  expect((await cluster.tiller('run', '--cancel', '--address', `127.0.0.1:${closed}`)).stderr).toContain('left open');
  await eventually(async () => !(await statusOf(id)).includes('RUNNING'));
  expect(model.requests.length).toBeLessThan(4000);
});

test('a rate limit holds across workers', async () => {
  const { home, model } = await project([fan(12, { max_concurrency: 4 })], fingerprint, {
    own: { rate_limits: { mock: { rpm: 5 } } },
  });
  const cluster = servers.clusterFor(home);
  await Promise.all(range(2).map(() => cluster.worker(['--concurrency', '2'])));
  const client = cluster.start();
  await eventually(() => model.requests.length === 5);
  await sleep(2000);
  client.child.kill('SIGINT');
  expect([(await client.done).status, model.requests.length]).toEqual([130, 5]);
});

test("a budget is exact after more calls than the limiter's history holds", async () => {
  const reply = { text: 'Fine.', usage: { prompt_tokens: 20, completion_tokens: 980 } };
  const step = { step: 's', for_each: range(700), roles: ['a'], max_concurrency: 1, max_tokens: 980 };
  const { home, model } = await project([{ ...step, budget: { tokens: 650_500 } }], reply);
  const cluster = servers.clusterFor(home);
  await cluster.worker();
  expect([(await cluster.run()).status, model.requests.length]).toEqual([3, 650]);
  const query = `TaskQueue='${cluster.env.TEMPORAL_TASK_QUEUE}' AND ExecutionStatus='ContinuedAsNew'`;
  expect(await servers.temporal.cli('workflow', 'list', '-q', query)).toContain('tillerLimits');
});

test('a worker that is stopped hands its tasks on', async () => {
  let served = 0;
  const { home, model } = await project([fan(6)], (request) => (++served <= 3 ? undefined : fingerprint(request)));
  const cluster = servers.clusterFor(home);
  const worker = await cluster.worker();
  const client = cluster.start(['--json']);
  await eventually(() => model.requests.length === 3);
  await (worker.child.kill() && worker.done);
  await cluster.worker();
  expect((await succeeds(client.done)).stdout).not.toContain('cancelled');
  expect(outputs(home)).toHaveLength(6);
});

test('a failing model is tried as often as on one machine, and not again by Temporal', async () => {
  const { home, model } = await project(
    { global: { retries: 1 }, pipeline: [{ step: 's', roles: ['a'] }] },
    { status: 503 },
  );
  const cluster = servers.clusterFor(home);
  await cluster.worker();
  expect((await cluster.run()).status).toBe(1);
  expect(model.requests).toHaveLength(2);
});

test('secrets stay out of a bucket, and a file edited during the run is kept', async () => {
  const steps = [
    { step: 'files', run: 'ls -A', output: 'output/files.txt' },
    { step: 's', roles: ['a'], input: 'a.txt', output: 'output/s.md' },
  ];
  const { home, model } = await project(steps, fingerprint, {
    files: { '.env': 'TOKEN=abcdefgh12345678', 'a.txt': 'It is abcdefgh12345678.' },
  });
  const cluster = servers.clusterFor(home, 'bucket');
  await succeeds(cluster.run(['--detach']));
  expect((await cluster.tiller('report')).stderr).toContain('No worker has taken it yet');
  home.write({ 'output/s.md': 'Mine.' });
  await cluster.worker();
  expect((await succeeds(cluster.run())).stderr).toContain('Kept output/s.md');
  expect(home.read('output/files.txt')).toBe('a.txt\ntiller.yaml\n');
  expect(home.read('output/s.md')).toBe('Mine.');
  expect(promptOf(model.requests[0])).toMatch(/It is (?!abcdefgh)/);
});

test('a wrong address, namespace, bucket or key is named, and leaves nothing in the way', async () => {
  const { home, run } = await project([{ step: 's', roles: ['a'] }]);
  const cluster = servers.clusterFor(home, 'bucket');
  const [closed] = await freePorts(1);
  const fails = async (args, env, text) =>
    expect(await cluster.run(args, env)).toMatchObject({
      status: expect.toBeOneOf([1, 2]),
      stderr: expect.stringContaining(text),
    });
  await fails(['--address', `127.0.0.1:${closed}`], {}, "Can't reach Temporal");
  await fails(['--namespace', 'nowhere'], {}, 'nowhere');
  await fails(['--store', 'runs'], {}, 's3://BUCKET');
  await fails([], { AWS_SECRET_ACCESS_KEY: 'wrong' }, 'SignatureDoesNotMatch');
  await fails([], { AWS_SECRET_ACCESS_KEY: undefined }, 'AWS_SECRET_ACCESS_KEY');
  await succeeds(run());
});

test('the client and the workers use TLS with a certificate, and send the API key', async () => {
  const { home } = await project([{ step: 's', roles: ['a'] }], 'Fine.');
  const subject = (name) => `-newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`;
  const leaf = '-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:temporal.test';
  home.sh(`openssl req -x509 ${subject('ca')}; openssl req -x509 ${subject('leaf')} -CA ca.pem -CAkey ca.key ${leaf}`);
  const tls = { key: home.read('leaf.key'), cert: home.read('leaf.pem'), ca: home.read('ca.pem'), requestCert: true };
  async function listen(server) {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    return {
      TEMPORAL_ADDRESS: `127.0.0.1:${server.address().port}`,
      TEMPORAL_API_KEY: 'temporal-key',
      TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: home.path('ca.pem'),
      TEMPORAL_TLS_CLIENT_CERT_PATH: home.path('leaf.pem'),
      TEMPORAL_TLS_CLIENT_KEY_DATA: tls.key,
    };
  }
  const front = await listen(
    createServer({ ...tls, ALPNProtocols: ['h2'] }, (socket) => {
      const behind = connect(Number(servers.temporal.address.split(':')[1]), '127.0.0.1');
      socket
        .on('error', () => {})
        .pipe(behind.on('error', () => {}))
        .pipe(socket);
    }),
  );
  const cluster = servers.clusterFor(home);
  await cluster.worker([], front);
  expect((await succeeds(cluster.run([], front))).stdout).toBe('Fine.\n');

  const sent = [];
  const refusing = await listen(
    createSecureServer(tls, ({ headers }, response) => {
      sent.push(headers.authorization);
      response.writeHead(200, { 'content-type': 'application/grpc', 'grpc-status': '16' }).end();
    }),
  );
  expect((await cluster.run([], refusing)).status).toBe(1);
  await expect(cluster.worker([], refusing)).rejects.toThrow("Can't reach Temporal");
  expect(sent.length).toBeGreaterThan(1);
  expect(new Set(sent)).toEqual(new Set(['Bearer temporal-key']));
});

test('10,000 items finish, in more than one child workflow', async () => {
  const rows = { 'items.jsonl': range(10_000).join('\n') };
  const step = {
    step: 's',
    for_each: { rows: 'items.jsonl' },
    roles: ['a'],
    max_concurrency: 200,
    output: 'output/all.jsonl',
  };
  const { home, model } = await project([step], promptOf, { files: rows });
  const cluster = servers.clusterFor(home);
  await Promise.all([cluster.worker(), cluster.worker()]);
  await succeeds(cluster.run());
  const children = `WorkflowType='tillerItems' AND TaskQueue='${cluster.env.TEMPORAL_TASK_QUEUE}'`;
  expect(await servers.temporal.cli('workflow', 'count', '-q', children)).toContain('Total: 2');
  expect(model.requests).toHaveLength(10_000);
  expect(jsonLines(home.read('output/all.jsonl'))).toEqual(
    range(10_000).map((item) => ({ item, answer: `<item>\n${item}\n</item>`, error: null })),
  );
});
