import { expect, test } from 'vitest';
import { project, promptOf, range } from './support.ts';

const ROWS = `id,text\n${range(40)
  .map((index) => `${index},Ticket number ${index}`)
  .join('\n')}\n`;
const classify = (prompt = 'Sort') => ({
  ...{ step: 'sort', roles: ['a'], for_each: { rows: 'rows.csv' }, output: 'result.csv', max_tokens: 500 },
  ...{ prompt: `${prompt} {{ item.text }}`, schema: { kind: 'bug|idea' } },
});
const sum = { step: 'sum', roles: ['b'], prompt: 'Count {{ steps.sort.data | size }}', output: 'sum.md' };
/** Each call costs $0.20. */
const reply = (request) => ({
  text: /Count \d+/.exec(promptOf(request))?.[0] ?? '{"kind": "bug"}',
  usage: { prompt_tokens: 100, completion_tokens: 50 },
});
const priced = (steps) =>
  project(steps, reply, { files: { 'rows.csv': ROWS }, own: { price: { input: 1000, output: 2000 } } });
const rowsIn = (home, name) => home.read(name).trim().split('\n').length - 1;
const endOf = ({ stdout }) => JSON.parse(stdout.trim().split('\n').at(-1));

test('the full run does not pay again for the rows of a trial', async () => {
  const { home, run } = await priced([classify()]);
  expect(await run('--limit', '3')).toMatchObject({ status: 0, stderr: expect.stringContaining('first 3 of 40') });
  expect(rowsIn(home, 'result.csv')).toBe(3);
  expect([(await run('--limit', '5')).requests.length, rowsIn(home, 'result.csv')]).toEqual([2, 5]);
  expect([(await run()).requests.length, rowsIn(home, 'result.csv')]).toEqual([35, 40]);
});

test('a trial leaves full outputs as they are, also for later steps and for --from', async () => {
  const { home, run, rewrite } = await priced([classify(), sum]);
  await run();
  rewrite([classify('Label'), sum]);
  expect((await run('--limit', '2', '--force')).stderr).toContain('result.sample.csv');
  expect([rowsIn(home, 'result.csv'), rowsIn(home, 'result.sample.csv')]).toEqual([40, 2]);
  expect([home.read('sum.md'), home.read('sum.sample.md')]).toEqual(['Count 40', 'Count 2']);
  await run('--from', 'sum');
  expect(home.read('sum.md')).toBe('Count 40');
});

test('--limit is refused if it is no count, or would limit nothing', async () => {
  const { run } = await priced([{ step: 's', roles: ['a'] }]);
  for (const limit of ['0', 'few', '2'])
    expect(await run('--limit', limit)).toMatchObject({
      status: 2,
      roles: '',
      stderr: expect.stringMatching(/--limit/),
    });
});

test('a dry run estimates from a trial, and gives the ceiling apart', async () => {
  const { run } = await priced([classify()]);
  expect(endOf(await run('--dry-run', '--json')).usage.output).toBeLessThan(40 * 50);
  await run('--limit', '4');
  const { usage, ceiling } = endOf(await run('--dry-run', '--json'));
  expect((await run('--dry-run')).stdout).toMatch(/Likely total +36 .*\$7\.\d\d\nCeiling: \$\d\d\./);
  const { cost } = endOf(await run('--json')).usage;
  expect(usage.cost / cost).toBeCloseTo(1, 1);
  expect(ceiling).toBeGreaterThan(36 * 500 * 0.002);
});

test('a pause names the limit and the spend, and the resumed run its whole cost', async () => {
  const { run } = await priced([classify()]);
  const paused = await run('--budget', '3');
  const spent = (paused.requests.length * 0.2).toFixed(2);
  expect(paused).toMatchObject({ status: 3, stderr: expect.stringContaining(`$${spent} of its $3.00 spent`) });
  expect((await run('--limit', '1')).status).toBe(0);
  expect(endOf(await run('--budget', '5', '--json')).whole_usage.cost).toBeGreaterThan(3);
  expect((await run()).stderr).toContain('With the runs that it resumes: $8.00, for 6,000 tokens.');
  expect((await run()).stderr).not.toContain('resumes');
});
