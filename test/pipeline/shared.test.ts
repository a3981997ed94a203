import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openLog } from '../../src/pipeline/shared/log.ts';
import { joinRun } from '../../src/pipeline/shared/member.ts';
import { diskRunStore } from '../../src/pipeline/shared/run-store.ts';
import { scratch } from '../support/home.ts';
import { project, range } from './support.ts';

test('all who share a log see each entry once and in one order, even when replies are lost', async () => {
  const posts = fc.array(fc.record({ writer: fc.nat(2), waits: fc.boolean() }), { maxLength: 40 });
  const property = fc.asyncProperty(posts, fc.infiniteStream(fc.boolean()), async (plan, losses) => {
    const disk = diskRunStore(scratch(), 'run');
    disk.prepare();
    // A write that is sent again after a lost reply finds its name taken.
    const runStore = { ...disk, create: async (name, text) => (await disk.create(name, text)) && !losses.next().value };
    const seen = range(3).map(() => []);
    const logs = seen.map((own) => openLog(runStore, { apply: (entry) => own.push(entry) - 1, async caughtUp() {} }));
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

test('a worker leaves nothing in the store after a result, or after the end that lets the client clear it', async () => {
  const folder = scratch();
  const runStore = diskRunStore(folder, 'run');
  runStore.prepare();
  const stored = () => readdirSync(join(folder, '.tiller/shared-run'));
  const [closer, other] = await Promise.all(range(2).map(() => joinRun(runStore, { spent: {} }, 'pass', folder)));
  const free = await other.hold('task');
  await other.log.post({ type: 'first', key: 'task', value: 1 });
  const reported = stored();
  free();
  await other.log.sync();
  expect([stored(), other.state.holds.size]).toEqual([reported, 0]);

  await closer.log.post({ type: 'end', status: 'done', time: 0 });
  const ended = stored();
  expect(await closer.log.post({ type: 'first', key: 'close', value: 2 })).toBe(2);
  await other.log.post({ type: 'alive' });
  expect(stored()).toEqual(ended);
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
