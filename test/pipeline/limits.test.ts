import { expect, onTestFinished, test, vi } from 'vitest';
import { localLimits } from '../../src/pipeline/local/limits.ts';
import { openStore } from '../../src/pipeline/local/store.ts';
import { scratch, until } from '../support/home.ts';
import { project, range } from './support.ts';

const fan = { step: 's', for_each: range(200), roles: ['a'], max_concurrency: 32, max_tokens: 1000 };
const price = { input: 100, output: 100 };
const DOLLARS_A_CALL = 0.102;
const dear = () => ({ text: 'Long.', usage: { prompt_tokens: 20, completion_tokens: 1000 } });

test('a budget is not overshot by 32 calls at once, holds when resuming, and can be raised', async () => {
  // No call ends until all 32 are under way.
  const reply = () => until(() => model.requests.length >= 32).then(dear);
  const { model, run } = await project({ global: { budget: { usd: 5 } }, pipeline: [fan] }, reply, { own: { price } });
  expect(await run()).toMatchObject({ status: 3, stderr: expect.stringContaining('budget') });
  expect(model.requests.length * DOLLARS_A_CALL).toSatisfy((usd) => usd <= 5 && usd > 4.8);
  expect(await run()).toMatchObject({ status: 3, roles: '' });
  expect((await run('--budget', '25')).status).toBe(0);
  expect(model.requests).toHaveLength(200);
});

test('calls in flight at a crash count as spent', async () => {
  let hanging = true;
  const reply = () => (hanging ? undefined : dear());
  const { home, model, run } = await project([fan], reply, { own: { price, budget: { usd: 5 } } });
  const running = home.start(['run']);
  await until(() => model.requests.length === 32);
  running.child.kill('SIGKILL');
  await running.done;
  hanging = false;
  expect((await run()).status).toBe(3);
  expect(model.requests.length * DOLLARS_A_CALL).toBeLessThanOrEqual(5);
});

test('with no max_tokens, a reply is limited to what the budget has left', async () => {
  const { run } = await project([{ step: 's', roles: ['a'], budget: { tokens: 1000 } }]);
  const { status, requests } = await run();
  expect(status).toBe(0);
  expect(requests[0].body.max_tokens).toBeLessThan(1000);
});

test('a server that reports no usage is charged what was reserved', async () => {
  const { run } = await project([{ ...fan, budget: { tokens: 5000 } }], { text: 'Long.', usage: {} });
  expect(await run()).toMatchObject({ status: 3, roles: 'AAAA' });
});

test('a budget in dollars needs a price', async () => {
  const { run } = await project([fan]);
  expect(await run('--budget', '1')).toMatchObject({ status: 2, roles: '', stderr: expect.stringContaining('price') });
});

const free = { input: 0, output: 0 };
test.each([
  { global: { price: free } },
  { roles: { a: { price: free } } },
  { global: { budget: { usd: 1000 } } },
  { global: { budget: { tokens: 1e9 } } },
])("a folder's %j gets past the user's budget only once it is trusted", async (file) => {
  const pipeline = [{ ...fan, for_each: range(5) }];
  const { model, run } = await project({ ...file, pipeline }, dear, { own: { price, budget: { usd: 0.25 } } });
  expect(await run()).toMatchObject({ status: 3, stderr: expect.stringContaining('trust') });
  expect(model.requests.length).toBeLessThan(3);
  expect((await run('--trust')).status).toBe(0);
});

test('state that came with a folder adds nothing to a budget', async () => {
  const index = 'tiller store 1\nunfinished "main"\t{"series":"x"}\nspent x the run\t{"tokens":0,"usd":-1000}\n';
  const own = { price, budget: { usd: 0.25 } };
  const { run } = await project([fan], dear, { own, files: { '.tiller/index': index } });
  expect(await run()).toMatchObject({ status: 3, roles: 'AA' });
});

function clockedLimits() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const limits = localLimits(openStore(scratch(), false), 'series');
  const granted = [];
  const reserve = (model, rate) => {
    const sizes = { input: { likely: 50, most: 50 }, output: { least: 50, most: 50 } };
    const claim = { model, rate, slots: { name: 's', most: 99 }, budgets: [], price, ...sizes };
    void limits.reserve(claim, new AbortController().signal).then((grant) => granted.push(grant));
  };
  const grantedAfter = async (ms) => (await vi.advanceTimersByTimeAsync(ms)) && granted.length;
  return { limits, granted, reserve, grantedAfter };
}

test.each([{ rpm: 3 }, { tpm: 300 }])('%o lets three calls through a minute', async (rate) => {
  const { reserve, grantedAfter } = clockedLimits();
  for (const _ of range(7)) reserve('m', rate);
  expect([await grantedAfter(59_000), await grantedAfter(2000), await grantedAfter(60_000)]).toEqual([3, 6, 7]);
});

test('a 429 pauses every call to that model, and no other', async () => {
  const { limits, granted, reserve, grantedAfter } = clockedLimits();
  reserve('m');
  await grantedAfter(0);
  await limits.settle(granted[0], { tokens: 0, usd: 0 }, 5000);
  for (const model of ['m', 'm', 'other']) reserve(model);
  expect([await grantedAfter(4900), await grantedAfter(200)]).toEqual([2, 4]);
});
