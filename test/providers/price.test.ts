import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { calcPrice, waitForUpdate } from '@pydantic/genai-prices';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PROVIDERS } from '../../src/config/providers.ts';
import { priceIn } from '../../src/model/catalogue.ts';
import { embed } from '../../src/model/embed.ts';
import { costOf, priceOf } from '../../src/model/price.ts';
import { addUsage } from '../../src/model/types.ts';
import { mockModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { endpointOf, inTurn, json, open, reply, scratchCache, service, signal } from './service.ts';

const question = () => [{ role: 'user', content: 'x' }];

test.each([
  ['openai/gpt-5', (400 * 1.25 + 600 * 0.125 + 100 * 10) / 1e6, 400_000],
  ['anthropic/claude-sonnet-4-5', (400 * 3 + 600 * 0.3 + 100 * 15) / 1e6, 200_000],
  ['ollama/qwen3', 0, 32_768],
  ['custom/mock', Number.NaN, undefined],
])('%s: the cost of a reply, and then the window', async (name, cost, window) => {
  const model = await open(name, (await service(name, inTurn({ text: 'Hello.' }))).url);
  const { usage } = await reply(model, question());
  expect(usage).toMatchObject({ input: 1000, output: 100, cost: Number.isNaN(cost) ? cost : expect.closeTo(cost, 10) });
  expect(model.contextTokens).toBe(window);
});

test("missing usage is an unknown cost, and OpenRouter's own figure stands", async () => {
  const server = await mockModel({ text: 'a', usage: {} }, { text: 'b', usage: { prompt_tokens: 1, cost: 0.5 } });
  const model = await open('openrouter/openai/gpt-4o', server.url);
  expect((await reply(model, question())).usage.cost).toBeNaN();
  expect((await reply(model, question())).usage.cost).toBe(0.5);
});

test('an unknown cost, fresh or stored, makes the total unknown', () => {
  const sum = (...costs) => {
    const total = { input: 0, output: 0 };
    for (const cost of costs) addUsage(total, { input: 1, output: 1, cost });
    return total.cost;
  };
  expect([sum(0), sum(1, 2), sum(1, Number.NaN, 2), sum(null, 2)]).toEqual([0, 3, Number.NaN, Number.NaN]);
});

test("costs agree with the catalogue's own sums, at any length, date and hour", async () => {
  const ids = Object.values(PROVIDERS).map((row) => row.dialect?.catalogue);
  const models = (await waitForUpdate())
    .filter(({ id }) => ids.includes(id))
    .flatMap((provider) => provider.models.map(({ id }) => [provider.id, id]));
  const tokens = fc.integer({ min: 1, max: 200_000 });
  const date = fc.date({ min: new Date('2025-01-01'), max: new Date('2028-01-01'), noInvalidDate: true });
  const agrees = ([providerId, name], fresh, cacheRead, cacheWrite, output, timestamp) => {
    const input = fresh + cacheRead + cacheWrite;
    const usage = {
      input_tokens: input,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
      output_tokens: output,
    };
    const theirs = calcPrice(usage, name, { providerId, timestamp });
    const price = theirs && priceIn(theirs.model, input, timestamp);
    fc.pre(Boolean(price));
    expect(costOf({ input, output, cacheRead, cacheWrite }, price)).toBeCloseTo(theirs.total_price, 8);
  };
  fc.assert(fc.property(fc.constantFrom(...models), tokens, tokens, tokens, tokens, date, agrees), {
    seed: 1,
    numRuns: 1000,
    unbiased: true,
  });
});

test("each default model is in its provider's catalogue, and a damaged cache is made again", async () => {
  scratchCache();
  const named = Object.keys(PROVIDERS).filter((name) => PROVIDERS[name].model && PROVIDERS[name].dialect?.catalogue);
  const prices = () => Promise.all(named.map((name) => priceOf(endpointOf(name))));
  const first = await prices();
  expect(first).not.toContain(undefined);
  const folder = join(process.env.XDG_CACHE_HOME, 'tiller/catalogue');
  writeFileSync(join(folder, readdirSync(folder)[0]), '{"vers');
  expect(await prices()).toEqual(first);
});

test.each([
  [
    'custom/e',
    '/embeddings',
    ({ input }) => ({ data: input.map((text, index) => ({ index, embedding: [Number(text)] })).reverse() }),
  ],
  ['ollama/e', '/api/embed', ({ input }) => ({ embeddings: input.map((text) => [Number(text)]) })],
  [
    'google/e',
    '/v1beta/models/e:batchEmbedContents',
    ({ requests }) => ({ embeddings: requests.map(({ content }) => ({ values: [Number(content.parts[0].text)] })) }),
  ],
])('%s embeds in order, in batches, and after a passing failure', async (name, path, answer) => {
  const server = await serve(({ body }, response) => {
    if (server.requests.length === 2) return response.writeHead(429, { 'retry-after': '0' }).end();
    json(response, server.requests.length > 3 ? {} : answer(body));
  });
  const numbers = [...Array(100).keys()];
  const vectors = await embed(endpointOf(name, server.url), numbers.map(String), signal);
  expect([server.requests[0].path, vectors.map(([first]) => first)]).toEqual([path, numbers]);
  await expect(embed(endpointOf(name, server.url), ['1'], signal)).rejects.toThrow(/0 vectors for 1/);
});
