import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { runTurn } from '../../src/agent/turn.ts';
import { createSecrets } from '../../src/gate/secrets.ts';
import { jsonLines, makeHome } from '../support/home.ts';
import { KEY, mockModel, sse } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { inTurn, json, ONE_A_PROTOCOL, open, reply, service } from './service.ts';

const question = () => [{ role: 'user', content: 'x' }];
const failureOf = async (name, url) => reply(await open(name, url), question()).catch((error) => error);

describe.each(ONE_A_PROTOCOL)('%s', (name) => {
  test('a reply that breaks off is a passing failure, and one that is whole is not', async () => {
    const faults = ['error', 'cut', 'reset', 'stall', 529];
    const calls = [{ name: 'bash', args: { command: 'ls' } }];
    const server = await service(
      name,
      inTurn(...[...faults, 'linger'].map((fault) => ({ text: 'Some text', calls, fault }))),
    );
    const model = await open(name, server.url);
    const impatient = await open(name, server.url, { idle_timeout: 1 });
    for (const fault of faults) {
      const error = await reply(fault === 'stall' ? impatient : model, question()).catch((thrown) => thrown);
      expect([fault, error.kind]).toEqual([fault, 'transient']);
      if (fault === 'error') expect(error.message).toContain('Overloaded');
    }
    expect((await reply(model, question())).reason).toBe('stop');
  });

  test('the CLI tries again until text has gone to a pipe, and then fails', async () => {
    const calls = [{ name: 'bash', args: { command: 'echo ran >> log' } }];
    const server = await service(
      name,
      inTurn({ fault: 429 }, { calls, fault: 'cut' }, { calls }, { text: 'Half an answer', fault: 'error' }),
    );
    const home = makeHome({ env: server.env });
    const { status, stdout } = await home.run(['ask', '--yes', '--json', 'x']);
    const events = jsonLines(stdout);
    expect([status, home.read('log'), events.map(({ text }) => text ?? '').join('')]).toEqual([
      1,
      'ran\n',
      'Half an answer',
    ]);
    expect(events.at(-1)).toMatchObject({ reason: 'error', usage: { input: 1000, output: 100 } });
  });

  test('a key never follows a redirect, and a refused one is named but not shown', async () => {
    const other = await serve((_, response) => response.end());
    const moved = await serve((_, response) => response.writeHead(307, { location: other.url }).end());
    expect((await failureOf(name, moved.url)).message).toMatch(/redirects to/);
    expect(other.requests).toEqual([]);
    const refusing = await serve((_, response) => json(response, { error: { message: `Bad key ${KEY}` } }, 401));
    const { message, hint } = await failureOf(name, refusing.url);
    expect(message + hint).toContain('TILLER_API_KEY');
    expect(message + hint).not.toContain(KEY);
  });

  test('an unknown model gets the nearest name', async () => {
    const meant = `${name.split('/')[1]}x`;
    const server = await serve(({ method }, response) => {
      if (method === 'POST') return json(response, { error: { message: 'The model was not found' } }, 404);
      json(response, { models: [{ name: 'whisper-1' }, { name: `models/${meant}` }] });
    });
    expect((await failureOf(name, server.url)).hint).toContain(`nearest name is ${name}x;`);
  });
});

test.each([
  [
    429,
    { code: 'insufficient_quota', message: 'm' },
    { kind: 'fatal', message: expect.stringMatching(/balance or quota/) },
  ],
  [
    400,
    { message: 'Your credit balance is too low' },
    { kind: 'fatal', message: expect.stringMatching(/balance or quota/) },
  ],
  [429, { message: 'quota', details: [{ retryDelay: '4.5s' }] }, { kind: 'transient', retryAfterMs: 4500 }],
  [500, { type: 'exceed_context_size_error', n_ctx: 2048 }, { kind: 'overflow', contextTokens: 2048 }],
  [
    400,
    { message: 'prompt is too long: 210000 tokens > 200000 maximum' },
    { kind: 'overflow', contextTokens: 200_000 },
  ],
])('%i %j', async (status, error, wanted) => {
  const server = await serve((_, response) => json(response, { error }, status));
  expect(await failureOf('anthropic/claude-sonnet-4-5', server.url)).toMatchObject(wanted);
});

test('`openai` at an address with no Responses falls back to chat completions, once', async () => {
  const server = await mockModel(({ path }) => (path.endsWith('/responses') ? { status: 404 } : 'ok'));
  const model = await open('openai/qwen-plus', server.url);
  await reply(model, question());
  await reply(model, question());
  expect(server.requests.map(({ path }) => path)).toEqual(['/responses', '/chat/completions', '/chat/completions']);
});

test('a Responses server that sends only the fields that matter is understood', async () => {
  const events = [
    { type: 'response.created', response: {} },
    { type: 'response.output_text.delta', delta: 'Looking.' },
    { type: 'response.output_item.added', item: { type: 'function_call', call_id: 'c', name: 'bash' } },
    { type: 'response.function_call_arguments.delta', delta: '{"a":1}' },
    {
      type: 'response.output_item.done',
      item: { type: 'function_call', call_id: 'c', name: 'bash', arguments: '{"a":1}' },
    },
    { type: 'response.completed', response: {} },
  ];
  const server = await serve((_, response) => response.end(events.map(sse).join('')));
  expect(await reply(await open('openai/gpt-5', server.url), question())).toMatchObject({
    parts: [{ text: 'Looking.' }, { id: 'c', args: '{"a":1}' }],
    usage: { cost: Number.NaN },
  });
});

test('200 turns among faults: each answer is whole or reported as failed, and no tool runs twice', async () => {
  const faults = fc.sample(
    fc.constantFrom('reset', 'stall', 'cut', 'error', 429, 500, 503, ...Array(11).fill(undefined)),
    { seed: 7, numRuns: 2000, unbiased: true },
  );
  const { cwd } = makeHome();
  const outcomes = [];
  const served = {};
  const work = async (name, first) => {
    const server = await service(name, ({ raw }) => {
      const turn = Number(/TURN (\d+)/.exec(raw)[1]);
      served[turn] = (served[turn] ?? -1) + 1;
      const fault = faults[turn * 10 + served[turn]];
      return raw.includes('COUNTED')
        ? { text: `Answer ${turn}.`, fault }
        : { calls: [{ name: 'count', args: {} }], fault };
    });
    const model = await open(name, server.url, { idle_timeout: 1.5 });
    const turns = Array.from({ length: 40 }, async (_, index) => {
      const outcome = { turn: first + index, runs: 0, text: '' };
      const messages = [];
      const agent = {
        model,
        system: 'Count.',
        tools: [
          {
            name: 'count',
            description: 'Counts.',
            parameters: { type: 'object' },
            run: async () => ({ content: `COUNTED ${++outcome.runs}` }),
          },
        ],
        instructions: { files: [], subfolders: [] },
        gate: { cwd, mode: 'ask', secrets: createSecrets(cwd, [], () => false) },
        conversation: { messages, add: (message) => messages.push(message) },
        retry: { retries: 2, canDiscard: index % 2 === 0 },
        maxSteps: 5,
        hooks: [],
      };
      for await (const event of runTurn(agent, { content: `TURN ${outcome.turn}` }, new AbortController().signal)) {
        if (event.type === 'text') outcome.text += event.text;
        if (event.type === 'retry' && agent.retry.canDiscard) outcome.text = '';
        if (event.type === 'end') outcomes.push({ ...outcome, reason: event.reason, kind: event.error?.kind });
      }
    });
    await Promise.all(turns);
    expect(server.refused).toEqual([]);
  };
  await Promise.all(ONE_A_PROTOCOL.map((name, index) => work(name, index * 40)));

  expect(outcomes).toHaveLength(200);
  for (const { turn, runs, text, reason, kind } of outcomes) {
    if (reason === 'stop') expect({ runs, text }).toEqual({ runs: 1, text: `Answer ${turn}.` });
    else
      expect({ reason, kind, twice: runs > 1, repeated: !`Answer ${turn}.`.startsWith(text) }).toEqual({
        reason: 'error',
        kind: 'transient',
        twice: false,
        repeated: false,
      });
  }
  const whole = outcomes.filter(({ reason }) => reason === 'stop').length;
  expect(whole).toBeGreaterThan(100);
  expect(whole).toBeLessThan(200);
});
