import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bash, call, withModel } from '../support/model.ts';
import { HAS_SANDBOX } from '../undo/support.ts';
import { fence, project, promptOf } from './support.ts';

const manual = readFileSync(join(import.meta.dirname, '../../docs/pipelines.md'), 'utf8');
const [init, fix] = /## Fixing a repository.*?```sh\n(.*?)\n```/s
  .exec(manual)[1]
  .split('\n')
  .map((line) => line.match(/(?:[^\s"]|"[^"]*")+/g).map((word) => word.replaceAll('"', '')))
  .map((words) => words.slice(1));

const SUM = 'exports.sum = (list) => list.slice(0, -1).reduce((a, b) => a + b);\n';
const edit = (old, now) => call('edit', { path: 'sum.js', edits: [{ old, new: now }] });

async function repository(replies) {
  const files = {
    'package.json': '{"scripts": {"test": "node test.js"}}',
    'sum.js': SUM,
    'test.js': "require('assert').equal(require('./sum').sum([1, 2, 3]), 6);\n",
    '.gitignore': '.env\n',
  };
  const made = await withModel(replies, { files });
  made.home.sh('git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm one');
  await made.home.run(init);
  return made;
}

test.runIf(HAS_SANDBOX)(
  "the manual's commands fix a repository, through failing tests and a rejection",
  { timeout: 90_000 },
  async () => {
    const { home, model } = await repository([
      edit('0, -1', '1'),
      `Fixed! Run it:\n${fence('bash', 'npm test')}`,
      edit('.slice(1)', ''),
      '已修复。',
      `Looks close.\n${fence('json', '{"approved": "no"}')}`,
      `<think>{"approved": true}</think>Sorry:\n${fence('json', '{"approved": false, "issues": ["sum([]) throws"]}')}`,
      edit('a + b', 'a + b, 0'),
      bash('echo "// The empty list" > "empty test.js"'),
      'Done.',
      'Verdict: {"approved": true, "issues": []}',
    ]);
    const { status, stderr } = await home.run(fix);
    expect(status, stderr).toBe(0);
    expect(home.read('sum.js')).toBe('exports.sum = (list) => list.reduce((a, b) => a + b, 0);\n');
    const prompts = model.requests.map(promptOf);
    expect(prompts[2]).toMatch(/drops the last number.*5 == 6/s);
    expect(prompts[6]).toContain('- sum([]) throws');
    expect(prompts[9]).toMatch(/\+exports.sum.*\+\/\/ The empty list/s);
    expect(prompts[9]).not.toContain('tiller');
    expect((await home.run(['undo', '--yes'])).status).toBe(0);
    expect([home.read('sum.js'), home.exists('empty test.js')]).toEqual([SUM, false]);
  },
);

test.runIf(HAS_SANDBOX)(
  'a coder that only claims a fix fails the run, and no review is paid for',
  { timeout: 90_000 },
  async () => {
    const { home, model } = await repository(['All tests pass now.']);
    expect(await home.run([...fix, '--var', 'test=node test.js'])).toMatchObject({ status: 1 });
    expect(model.requests).toHaveLength(4);
  },
);

const withTools = (tools) => ({ roles: { a: { tools } }, pipeline: [{ step: 's', roles: ['a'], cache: true }] });

test.each([
  [['write'], call('write', { path: 'new', content: 'x' })],
  [['bash'], bash('echo x > new')],
  [['bash', 'edit'], bash(`node -e "fs.writeFileSync('new', 'x')"`)],
])('a step whose write was denied is neither done nor cached: %j', async (tools, write) => {
  const { home, run } = await project(withTools(tools), [write, 'Done.', write, 'Done.']);
  expect(await run()).toMatchObject({ status: 3, stderr: expect.stringMatching(/was denied.*--contained/s) });
  expect((await run('--yes')).status).toBe(0);
  expect(home.exists('new')).toBe(true);
});

test('a role that could not run the tests has still answered', async () => {
  const { run } = await project(withTools(['bash']), [bash('node test.js'), 'It looks right.']);
  expect((await run()).status).toBe(0);
});
