import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openLog } from '../../src/pipeline/shared/log.ts';
import { diskShelf } from '../../src/pipeline/shared/shelf.ts';
import { scratch } from '../support/home.ts';
import { project, range } from './support.ts';

test('all who share a log see each entry once and in one order, even when replies are lost', async () => {
  const posts = fc.array(fc.record({ writer: fc.nat(2), waits: fc.boolean() }), { maxLength: 40 });
  const property = fc.asyncProperty(posts, fc.infiniteStream(fc.boolean()), async (plan, losses) => {
    const disk = diskShelf(scratch(), 'run');
    disk.prepare();
    // A write that is sent again after a lost reply finds its name taken.
    const shelf = { ...disk, create: async (name, text) => (await disk.create(name, text)) && !losses.next().value };
    const seen = range(3).map(() => []);
    const logs = seen.map((own) => openLog(shelf, { apply: (entry) => own.push(entry) - 1, async caughtUp() {} }));
    const places = [];
    for (const [index, { writer, waits }] of plan.entries()) {
      logs[writer].attach(`key ${index}`, `文 ${index}`);
      places.push(logs[writer].post(index));
      if (waits) await places.at(-1);
    }
    const answers = await Promise.all(places);
    await Promise.all(logs.map((log) => log.sync()));
    expect(seen).toEqual([seen[0], seen[0], seen[0]]);
    expect(seen[0]).toHaveLength(plan.length);
    for (const [index, place] of answers.entries()) {
      expect([seen[0][place], await logs[0].attachment(`key ${index}`)]).toEqual([index, `文 ${index}`]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('Temporal is not downloaded unasked, and its flags need its engine', async () => {
  const { home, run } = await project([{ step: 's', roles: ['a'] }]);
  const refused = { status: 3, roles: '', stderr: expect.stringContaining('--yes') };
  expect(await run('--engine', 'temporal')).toMatchObject(refused);
  expect((await home.run(['worker', '--concurrency', '0'])).status).toBe(2);
  for (const args of [['--engine', 'other'], ['--detach'], ['--cancel']]) {
    expect(await run(...args)).toMatchObject({ status: 2, roles: '' });
  }
});
