import { expect, test } from 'vitest';
import { fingerprint, project, range, systemOf } from './support.ts';

const nested = (depth) => (depth ? { step: `g${depth}`, steps: [nested(depth - 1)] } : { step: 's', roles: ['a'] });
const validate = async (steps) => (await project(steps)).home.run(['validate']);

test('groups nest 8 deep, and no deeper', async () => {
  expect((await validate([nested(8)])).status).toBe(0);
  expect(await validate([nested(9)])).toMatchObject({ status: 2, stderr: expect.stringContaining('8 deep') });
});

test('the longest chain, written backwards and onto one file, is checked and drawn', async () => {
  const chain = (length) =>
    range(length).map((n) => ({ step: `s${n}`, roles: ['a'], needs: n < length - 1 ? `s${n + 1}` : [], output: 'o' }));
  const { home, run } = await project(chain(2000), { status: 400, body: { error: 'No.' } });
  expect(await run()).toMatchObject({ status: 1, roles: 'A' });
  expect(await home.run(['report'])).toMatchObject({ status: 0, stdout: expect.stringContaining('<svg') });
  expect(await validate(chain(2001))).toMatchObject({ status: 2, stderr: expect.stringContaining('2,000 steps') });
});

test("a fan-out's answers need not fit in memory together", async () => {
  const steps = [
    { step: 'each', for_each: range(200), roles: ['a'], output: 'out/{{ item }}.md' },
    { step: 'after', roles: ['b'] },
  ];
  const reply = (request) => `${fingerprint(request)} ${systemOf(request) === 'A' ? 'word '.repeat(100_000) : ''}`;
  const { home, run } = await project(steps, reply, { env: { NODE_OPTIONS: '--max-old-space-size=100' } });
  expect((await run()).status).toBe(0);
  expect(home.read('.tiller/context/step-001-a/raw-output.md')).toContain('later items are left out');
});

test('a command that prints without end is stopped', async () => {
  const { run } = await project([{ step: 's', run: 'yes' }]);
  expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining('more than 32 MB') });
});

test("the limit on input is for all of a step's files together", async () => {
  const files = { a: 'word '.repeat(2_000_000) };
  const { run } = await project([{ step: 's', roles: ['a'], input: ['a', 'a', 'a', 'a'] }], fingerprint, { files });
  expect(await run()).toMatchObject({ status: 1, roles: '', stderr: expect.stringContaining('32 MB in all') });
});
