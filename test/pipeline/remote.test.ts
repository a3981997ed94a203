import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openStore } from '../../src/pipeline/local/store.ts';
import { emptyLedger } from '../../src/pipeline/task/ledger.ts';
import { decide } from '../../src/pipeline/temporal/limiter.ts';
import { diskPlace, onDisk } from '../../src/pipeline/temporal/objects.ts';
import { openRecords } from '../../src/pipeline/temporal/records.ts';
import { scratch } from '../support/home.ts';
import { withModel } from '../support/model.ts';
import { project, promptOf, range } from './support.ts';

test('a reader gets each entry once, and after all that its writer had seen, however the store lists them', async () => {
  const steps = fc.array(fc.record({ writer: fc.nat(2), reads: fc.boolean() }), { maxLength: 30 });
  const property = fc.asyncProperty(steps, fc.infiniteStream(fc.boolean()), async (plan, omissions) => {
    const folder = scratch();
    mkdirSync(diskPlace(folder, 'run'), { recursive: true });
    const disk = onDisk(folder, 'run');
    const open = (objects) => {
      const seen = [];
      return { seen, ...openRecords(objects, openStore(folder, false), [], (entry) => seen.push(entry.number)) };
    };
    const writers = range(3).map(() =>
      open({ ...disk, list: async () => (await disk.list()).filter(() => omissions.next().value) }),
    );
    const earlier = [];
    for (const [number, { writer, reads }] of plan.entries()) {
      const { read, save, seen, unsaved } = writers[writer];
      if (reads) await read();
      earlier.push([...seen]);
      seen.push(number);
      unsaved.entries.push({ number });
      await save();
    }
    const { read, seen } = open(disk);
    await Promise.all([read(), read()]);
    expect(seen.toSorted((a, b) => a - b)).toEqual(range(plan.length));
    for (const [place, number] of seen.entries())
      expect(seen.slice(0, place)).toEqual(expect.arrayContaining(earlier[number]));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('the limiter keeps to its limits through repeated requests, lost workers and being saved as JSON', () => {
  const sizes = { input: { likely: 10, most: 10 }, output: { least: 90, most: 90 }, price: { input: 0, output: 0 } };
  const claim = { model: 'm', slots: { name: 's', most: 3 }, budgets: [{ owner: 'run', tokens: 1000 }], ...sizes };
  const step = fc.record({
    type: fc.constantFrom('reserve', 'reserve', 'settle', 'lost'),
    pick: fc.nat(2),
    twice: fc.boolean(),
  });
  const property = fc.property(fc.array(step, { maxLength: 80, size: 'max' }), (steps) => {
    let state = { before: { run: { tokens: 100, usd: 0 } }, ledger: emptyLedger(), grants: {}, lost: [] };
    const running = new Map();
    const lost = new Set();
    let spent = 100;
    for (const [number, { type, pick, twice }] of steps.entries()) {
      const id = type === 'reserve' ? `call ${number}` : [...running.keys()][pick];
      const name = `assignment ${pick + Math.floor(number / 8)}`;
      const request = { type, id, claim, by: name, who: name, used: { tokens: 40, usd: 0 }, pauseMs: 0 };
      if (twice) decide(state, request, number);
      if (decide(state, request, number)?.reserved) running.set(id, request.by);
      if (type === 'settle' && running.delete(id)) spent += 40;
      for (const [each, by] of type === 'lost' ? running : [])
        if (by === request.who && running.delete(each)) spent += 100;
      if (type === 'lost') lost.add(request.who);
      expect([...running.values()].filter((by) => lost.has(by))).toEqual([]);
      state = JSON.parse(JSON.stringify(state));
      expect(running.size).toBeLessThanOrEqual(3);
      expect(state.ledger.accounts.run?.committed.tokens ?? 100).toBe(spent + 100 * running.size);
      expect(spent + 100 * running.size).toBeLessThanOrEqual(1000);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('a run of version 1 resumes from its finished calls, with what it had spent', async () => {
  // The sample's model had this address, which is part of a cache key. The mock stands in for it as a proxy.
  const { home, model } = await withModel([{ text: 'New.', usage: { prompt_tokens: 10, completion_tokens: 990 } }]);
  Object.assign(home.env, { TILLER_BASE_URL: 'http://model.test/v1', TILLER_PROXY: model.url });
  cpSync(join(import.meta.dirname, '../fixtures/remote-runs/1'), home.cwd, { recursive: true });
  const order = home.path(`.tiller/shared-${JSON.parse(home.read('.tiller/away.json')).run}/order`);
  writeFileSync(order, readFileSync(order, 'utf8').replaceAll('/sample/project', home.cwd));
  expect(JSON.parse((await home.run(['report', '--json'])).stdout).steps[0].total.counts).toEqual({ done: 3 });
  // Of 6,500 tokens, three calls and one that was lost have taken 4,000.
  expect((await home.run(['run'])).status).toBe(3);
  expect(model.requests.map(promptOf)).toEqual(['item 3', 'item 4']);
  expect(range(5).map((item) => home.read(`output/${item}.md`))).toEqual(['Old.', 'Old.', 'Old.', 'New.', 'New.']);
  expect(readdirSync(home.path('.tiller')).filter((name) => /away|shared/.test(name))).toEqual([]);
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
