import { describe, expect, test } from 'vitest';
import { resolveEndpoint } from '../../src/config/endpoint.ts';
import { PROVIDERS } from '../../src/config/providers.ts';
import { jsonLines, makeHome } from '../support/home.ts';
import { KEY, mockModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { inTurn, json, open, reply, service } from './service.ts';

const layer = (global, variables = {}) => ({ origin: 'environment', global, variables });
const flags = (model) => ({ origin: 'flags', global: { model } });
const HOST = 'http://127.0.0.1:1';

test.each(Object.entries(PROVIDERS).filter(([, row]) => row.model))('the key of %s is enough', (provider, row) => {
  const variables = Object.fromEntries(row.keyVariables.map((name) => [name, KEY]));
  expect(resolveEndpoint([layer({}, variables)])).toMatchObject({ provider, name: row.model });
});

test.each([
  [{ model: 'anthropic/c', base_url: `${HOST}/gateway/` }, {}, { baseUrl: `${HOST}/gateway/v1` }],
  [{ model: 'google/g', base_url: `${HOST}/v1beta` }, {}, { baseUrl: `${HOST}/v1beta` }],
  [{ model: 'ollama/q', base_url: `${HOST}/v1` }, {}, { baseUrl: HOST }],
  [{ model: 'ollama/q' }, { OLLAMA_HOST: '0.0.0.0' }, { baseUrl: 'http://127.0.0.1:11434' }],
  [{ model: 'azure/d' }, { AZURE_OPENAI_ENDPOINT: `${HOST}/` }, { baseUrl: `${HOST}/openai/v1` }],
  [
    { model: 'Qwen/Qwen3-8B', base_url: HOST },
    { DASHSCOPE_API_KEY: KEY },
    { provider: 'custom', name: 'Qwen/Qwen3-8B', key: undefined },
  ],
  [{ model: 'custom/qwen/q', base_url: HOST }, {}, { provider: 'custom', name: 'qwen/q' }],
  [{ provider: 'groq', model: 'openai/o' }, { GROQ_API_KEY: KEY }, { provider: 'groq', name: 'openai/o' }],
])('%j %j', (global, variables, wanted) => {
  expect(resolveEndpoint([layer(global, variables)])).toMatchObject(wanted);
});

test('an address, a key, a price and a window stay with the model that they were set for', () => {
  const price = { input: 1, output: 2 };
  const own = layer(
    { model: 'mock', base_url: HOST, price, context_tokens: 999 },
    { TILLER_API_KEY: KEY, XAI_API_KEY: 'other' },
  );
  expect(resolveEndpoint([own])).toMatchObject({ key: KEY, price, contextTokens: 999 });
  expect(resolveEndpoint([own, flags('smaller')])).toMatchObject({ key: KEY, baseUrl: HOST, price: undefined });
  expect(resolveEndpoint([own, flags('grok/x'), flags('xai/x')])).toMatchObject({
    key: 'other',
    baseUrl: PROVIDERS.xai.baseUrl,
    price: undefined,
    contextTokens: undefined,
  });
  const chosen = [layer({}, { TILLER_API_KEY: KEY }), flags('openai/x')];
  expect(resolveEndpoint(chosen).key).toBe(KEY);
  expect(() => resolveEndpoint([...chosen, flags('anthropic/x')])).toThrow(/No key/);
});

test('a provider from the settings has its own protocol, key and price', async () => {
  const server = await service('anthropic/claude-sonnet-4-5', inTurn({ text: 'Hello.' }));
  const home = makeHome({ env: { WORK_KEY: KEY } });
  home.userSettings(
    `providers: { work: { base_url: '${server.url}', protocol: anthropic, api_key_env: WORK_KEY, model: big, price: { input: 2, output: 10 } } }`,
  );
  const { stdout, stderr } = await home.run(['ask', '--json', 'x']);
  expect(jsonLines(stdout).at(-1), stderr).toMatchObject({ reason: 'stop', usage: { cost: 0.003 } });
  expect(server.requests[0].body.model).toBe('big');
});

test.each([
  ['openai/gpt-5', { reasoning: { effort: 'high', summary: 'auto' }, include: ['reasoning.encrypted_content'] }],
  [
    'anthropic/claude-sonnet-4-5',
    { thinking: { type: 'enabled' }, system: [{ cache_control: { type: 'ephemeral' } }] },
  ],
  ['anthropic/claude-sonnet-5-5', { thinking: { type: 'adaptive' }, messages: [{ content: [{ cache_control: {} }] }] }],
  ['google/gemini-2.5-flash', { generationConfig: { thinkingConfig: { thinkingBudget: 24_576 } } }],
  ['google/gemini-flash-latest', { generationConfig: { thinkingConfig: { thinkingLevel: 'high' } } }],
  ['ollama/qwen3', { think: true }],
  [
    'openrouter/anthropic/claude',
    { reasoning: { effort: 'high' }, messages: [{ content: [{ cache_control: {} }] }, {}] },
  ],
  ['deepseek/d', { thinking: { type: 'enabled' } }],
  ['qwen/q', { enable_thinking: true }],
  ['xai/g', { reasoning_effort: 'high' }],
])('%s is asked to think, and to cache, in its own terms', async (name, wanted) => {
  const server = await serve((_, response) => json(response, {}, 403));
  await expect(
    reply(await open(name, server.url, { thinking: 'high' }), [{ role: 'user', content: 'x' }]),
  ).rejects.toThrow(/403/);
  expect(server.requests.at(-1).body).toMatchObject(wanted);
});

describe('tiller models', () => {
  test('lists each provider that is set up, each with its own key, and reports one that fails', async () => {
    const openai = await serve((_, response) => json(response, { data: [{ id: 'gpt-4o' }, { id: 'new\u001b[2J' }] }));
    const ollama = await serve((_, response) => json(response, { models: [{ name: 'qwen3:8b' }] }));
    const anthropic = await serve((_, response) => json(response, {}, 401));
    const home = makeHome({
      env: {
        OPENAI_BASE_URL: openai.url,
        OPENAI_API_KEY: KEY,
        OLLAMA_HOST: ollama.url,
        ANTHROPIC_BASE_URL: anthropic.url,
      },
    });
    const { status, stdout, stderr } = await home.run(['models']);
    expect(stdout).toMatch(
      /openai\/gpt-4o +128000 +\$2.5 \/ \$10\nopenai\/new.* unknown\nollama\/qwen3:8b .*\$0 \/ \$0\nlocal/,
    );
    expect(stdout).not.toContain('\u001b');
    expect([status, stderr]).toEqual([1, expect.stringMatching(/anthropic: .*ANTHROPIC_API_KEY/)]);
    expect(JSON.stringify([ollama.requests, anthropic.requests])).not.toContain(KEY);
  });

  test('needs only an address', async () => {
    const server = await mockModel((_, response) => json(response, { data: [{ id: 'm', max_model_len: 4096 }] }));
    const { stdout } = await makeHome({ env: { ...server.env, TILLER_MODEL: '' } }).run(['models', '--json']);
    expect(jsonLines(stdout)).toContainEqual({ model: 'custom/m', contextTokens: 4096, price: null });
  });
});
