import { expect, test } from 'vitest';
import { parametersOf } from '../../src/tools/mcp/convert.ts';
import { mockModel, withModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { inTurn, json, open, reply, service } from './service.ts';

const question = () => [{ role: 'user', content: 'x' }];
const refusal = (message, status = 400, more = {}) => ({ status, body: { error: { message, ...more } } });

async function firstRequest(name, settings, more) {
  const notices = [];
  const server = await serve((_, response) => json(response, {}, 403));
  const model = await open(name, server.url, settings, (message) => notices.push(message));
  await expect(reply(model, question(), more)).rejects.toThrow(/403/);
  return { ...server.requests.at(-1), notices };
}

const ON = { type: 'enabled' };
test.each([
  ['zhipu/glm-5.3', 'off', { thinking: ON, reasoning_effort: 'low' }, true],
  ['zhipu/glm-5.3', 'high', { thinking: ON, reasoning_effort: 'high' }, false],
  ['zhipu/glm-4.6', 'low', { thinking: ON }, true],
  ['groq/openai/gpt-oss-120b', 'off', { reasoning_effort: 'low' }, true],
  ['xai/grok-4.7', 'off', { reasoning_effort: 'low' }, true],
  ['moonshot/kimi-k3', 'medium', { reasoning_effort: 'high' }, true],
  ['moonshot/kimi-k2.6', 'off', { thinking: { type: 'disabled' } }, false],
  ['mistral/mistral-medium-latest', 'low', { reasoning_effort: 'high' }, true],
  ['mistral/codestral-latest', 'low', {}, true],
  ['deepseek/deepseek-flash', 'low', { thinking: ON, reasoning_effort: 'low' }, false],
  ['openai/gpt-6.1-sol', 'off', { reasoning: { effort: 'low', summary: 'auto' } }, true],
  ['openai/gpt-5', 'off', { reasoning: { effort: 'minimal', summary: 'auto' } }, true],
  ['azure/mine', 'high', { reasoning: { effort: 'high', summary: 'auto' } }, false],
])('%s at %s is sent %j', async (name, thinking, wanted, told) => {
  const { body, notices } = await firstRequest(name, { thinking });
  expect({ thinking: body.thinking, reasoning: body.reasoning, reasoning_effort: body.reasoning_effort }).toEqual(
    wanted,
  );
  expect(notices).toHaveLength(Number(told));
});

test.each(['moonshot/kimi-k3', 'anthropic/claude-sonnet-5-5'])('%s gets no temperature', async (name) => {
  const { body, notices } = await firstRequest(name, {}, { temperature: 0.2 });
  expect([body.temperature, notices]).toEqual([undefined, [expect.stringContaining('temperature')]]);
});

test("a temperature that OpenAI's library leaves out is told of, once", async () => {
  const notices = [];
  const server = await service('openai/gpt-5', inTurn({ text: 'ok' }));
  const model = await open('openai/gpt-5', server.url, {}, (message) => notices.push(message));
  for (const _ of [1, 2]) await reply(model, question(), { temperature: 0.2 });
  expect(notices).toEqual([expect.stringContaining('temperature')]);
});

test('Azure is asked over Responses, and over chat for a model that has none', async () => {
  const server = await mockModel(refusal('The requested operation is unsupported.'), 'ok');
  await reply(await open('azure/gpt-5.6-sol', server.url), question());
  expect(server.requests.map(({ path }) => path)).toEqual(['/openai/v1/responses', '/openai/v1/chat/completions']);
});

test.each([
  ['temperature', refusal('invalid temperature: only 1 is allowed')],
  ['reasoning_effort', refusal('Unsupported value', 400, { param: 'reasoning_effort' })],
  ['stream_options', refusal('stream_options: Extra inputs are not permitted', 422)],
  ['max_tokens', refusal("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")],
])('a refused %s is left out from then on', async (field, refused) => {
  const notices = [];
  const server = await mockModel(({ body }) => (field in body ? refused : 'ok'));
  const model = await open('mock', server.url, { thinking: 'low' }, (message) => notices.push(message));
  for (const _ of [1, 2]) await reply(model, question(), { temperature: 0, maxTokens: 50 });
  expect(server.requests.map(({ body }) => field in body)).toEqual([true, false, false]);
  if (field === 'max_tokens') expect(server.requests[2].body.max_completion_tokens).toBe(50);
  else expect(notices).toEqual([expect.stringContaining(field)]);
});

test('a field is dropped once, and the user is told', async () => {
  const { home, model } = await withModel([refusal('bad reasoning_effort')]);
  const { status, stderr } = await home.run(['ask', '--thinking', 'low', 'x']);
  expect([status, model.requests.length, stderr]).toEqual([1, 2, expect.stringContaining('refused the field')]);
});

test("OpenRouter's 402 is tried once more, with the limit that it offers", async () => {
  const poor = (tokens) => refusal(`You requested up to 64000 tokens, but can only afford ${tokens}.`, 402);
  const server = await mockModel(poor(3000), 'ok', poor(2000), poor(1000));
  const model = await open('openrouter/a/b', server.url);
  await reply(model, question());
  await expect(reply(model, question())).rejects.toThrow(/balance/);
  expect(server.requests.map(({ body }) => body.max_tokens)).toEqual([undefined, 3000, undefined, 2000]);
});

test("DashScope's 429 passes, and qwen-plus has a window", async () => {
  const server = await mockModel(refusal('You exceeded your current quota', 429, { code: 'insufficient_quota' }), 'ok');
  const model = await open('qwen/qwen-plus', server.url);
  await expect(reply(model, question())).rejects.toMatchObject({ kind: 'transient' });
  await reply(model, question());
  expect(model.contextTokens).toBe(128_000);
});

/** A session with about 9,000 tokens of history, whose next request gets `replies`. */
async function afterLongSession(replies, env) {
  const { home, model } = await withModel(['word '.repeat(6000), 'Second.', ...replies], { env });
  for (const text of ['one', 'two']) await home.run(['ask', '-s', 'a', text]);
  return { home, model, ...(await home.run(['ask', '-s', 'a', 'three'])) };
}

test.each([
  ['Range of input length should be [1, 30720]', { TILLER_CONTEXT_TOKENS: '900000' }],
  ['请求内容过多', { TILLER_CONTEXT_TOKENS: '14000' }],
  ['请求内容过多', {}],
])('%s leads to compaction, with %j', async (message, env) => {
  const { stdout, stderr, model } = await afterLongSession([refusal(message), 'Short.'], env);
  expect([stdout, stderr]).toEqual(['Short.\n', expect.stringContaining('compacted')]);
  expect(JSON.stringify(model.messages())).not.toContain('word word');
});

test('a refusal of a request that is small for its window is only reported', async () => {
  const { status, model } = await afterLongSession([refusal('no')], { TILLER_CONTEXT_TOKENS: '900000' });
  expect([status, model.requests.length]).toEqual([1, 3]);
});

test('a compaction that did not help is taken back', async () => {
  const { home, model, status } = await afterLongSession([refusal('no'), 'Summary.', refusal('no'), 'ok']);
  await home.run(['ask', '-s', 'a', 'four']);
  expect([status, JSON.stringify(model.messages())]).toEqual([1, expect.stringContaining('word word')]);
});

test("a tool's schema is repaired at every depth, and its data and names are left alone", () => {
  const [list, repairedList] = [{ type: 'array' }, { type: 'array', items: {} }];
  const properties = {
    items: { anyOf: [{ type: 'array', items: list }, { type: ['array', 'null'] }], default: list },
    type: { type: 'dict', additionalProperties: list, required: true, description: null },
    kept: { $ref: '#/$defs/list' },
    lost: { $ref: '#/$defs/gone', enum: [] },
  };
  expect(parametersOf({ $ref: '#/$defs/all', $defs: { list, all: { properties } } })).toMatchObject({
    required: ['type'],
    $defs: { list: repairedList },
  });
  expect(parametersOf({ properties, $defs: { list } }).properties).toEqual({
    items: {
      anyOf: [
        { type: 'array', items: repairedList },
        { type: ['array', 'null'], items: {} },
      ],
      default: list,
    },
    type: { type: 'object', properties: {}, additionalProperties: repairedList },
    kept: { $ref: '#/$defs/list' },
    lost: {},
  });
  const huge = { properties: { a: { type: 'array', items: { enum: ['x'.repeat(20_000)] } } } };
  expect(parametersOf(huge).properties.a).toEqual(repairedList);
});
