import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { assistantText, toolResult } from '../../src/model/history.ts';
import { callsOf, textOf } from '../../src/model/types.ts';
import { inTurn, MODELS, open, reply, service } from './service.ts';

const tools = [
  {
    name: 'bash',
    description: 'Runs it.',
    parameters: { type: 'object', properties: { command: { type: 'string' } }, additionalProperties: false },
  },
];
const CALLS = {
  reasoning: 'I should look.',
  text: '\n\n',
  calls: ['ls', 'pwd'].map((command) => ({ name: 'bash', args: { command } })),
};
const ANSWER = { reasoning: 'Now I know.', text: 'All done.' };
const IMAGE = { mediaType: 'image/png', data: 'iVBORw0KGgoAAAANSUhEUg==' };
const user = (content, images) => ({ role: 'user', content, images });

async function connect(name) {
  const server = await service(name, ({ raw }) =>
    raw.lastIndexOf('ASK') > raw.lastIndexOf('RESULT') ? CALLS : ANSWER,
  );
  return { server, model: await open(name, server.url, { thinking: 'low' }) };
}

async function step(model, messages) {
  const { parts } = await reply(model, messages, { tools });
  for (const call of callsOf(parts)) messages.push(toolResult(call, `RESULT ${'😀'[0]}`));
  return parts;
}

async function turn(model, messages) {
  messages.push(user('ASK'));
  expect(callsOf(await step(model, messages)).map(({ args }) => JSON.parse(args).command)).toEqual(['ls', 'pwd']);
  expect(textOf(await step(model, messages))).toBe('All done.');
}

describe.each(MODELS)('%s accepts', (name) => {
  test('a tool loop with parallel calls, and gets its own reasoning back', async () => {
    const { server, model } = await connect(name);
    const messages = [];
    await turn(model, messages);
    await turn(model, JSON.parse(JSON.stringify(messages)));
    expect(server.refused).toEqual([]);
    const { raw } = server.requests.at(-1);
    expect(raw.includes('Now I know.')).toBe(!/^(google|mistral|custom)/.test(name));
    expect(raw.match(/ signature \d/g)?.length ?? 0).toBe(/^(openai|anthropic|google)/.test(name) ? 3 : 0);
    expect(new Set(server.requests.map(({ port }) => port)).size).toBe(1);
  });

  test('an interrupted turn, a command from `do`, and a compacted history', async () => {
    const { server, model } = await connect(name);
    const messages = [user('ASK')];
    await reply(model, messages, { tools });
    await turn(model, messages);
    const call = { type: 'tool_call', id: 'do:1', name: 'bash', args: '{"command":' };
    messages.push(
      user('Go on'),
      assistantText('Half an', model.id),
      user('List'),
      { role: 'assistant', model: '', parts: [call] },
      toolResult(call, ''),
    );
    await turn(model, messages);
    await turn(model, messages);
    await turn(model, [user('A summary'), assistantText('Noted.'), ...messages.slice(-5)]);
    await step(model, [user('A summary'), ...messages.slice(-4, -1)]);
    expect(server.refused).toEqual([]);
  });

  test('a switch from every other provider, between turns or within one', async () => {
    const { server, model } = await connect(name);
    for (const other of MODELS.filter((each) => each !== name)) {
      const before = await connect(other);
      const messages = [];
      await turn(before.model, messages);
      await step(model, messages.slice(0, -1));
      await turn(model, messages);
      await turn(before.model, messages);
      expect([other, server.refused, before.server.refused]).toEqual([other, [], []]);
      expect(server.requests.at(-1).raw).not.toContain(`${other} signature`);
    }
  });

  test("images, the user's and a tool's", async () => {
    const { server, model } = await connect(name);
    const messages = [user('ASK', [IMAGE])];
    await step(model, messages);
    messages.at(-2).images = [IMAGE];
    await step(model, messages);
    expect(server.refused).toEqual([]);
    expect(server.requests.at(-1).raw.split(IMAGE.data)).toHaveLength(3);
  });

  test("any other model's calls, whatever their ids", async () => {
    const { server, model } = await connect(name);
    const id = fc.oneof(fc.string({ maxLength: 80, size: 'max' }), fc.constantFrom('same', 'call00001', 'call00002'));
    const check = async (steps) => {
      const history = steps.flatMap((ids) => {
        const parts = ids.map((each) => ({ type: 'tool_call', id: each, name: 'bash', args: '{}' }));
        return [{ role: 'assistant', model: 'other/model', parts }, ...parts.map((call) => toolResult(call, 'RESULT'))];
      });
      await step(model, [user('ASK'), ...history]);
    };
    await fc.assert(fc.asyncProperty(fc.array(fc.array(id, { minLength: 1, maxLength: 3 }), { maxLength: 4 }), check), {
      seed: 1,
      numRuns: 20,
    });
    expect(server.refused).toEqual([]);
  });
});

test('signatures that the service no longer honours are dropped, and the turn goes on', async () => {
  const messages = [];
  await turn((await connect('openai/gpt-5')).model, messages);
  const elsewhere = await service('openai/gpt-5', inTurn(ANSWER));
  const { parts } = await reply(await open('openai/gpt-5', elsewhere.url), [...messages, user('More')]);
  expect([textOf(parts), elsewhere.refused.length]).toEqual(['All done.', 1]);
});

test("a model that takes no images refuses the user's new one, and is told of an earlier one", async () => {
  const server = await service('deepseek/deepseek-v4-pro', inTurn(ANSWER));
  const model = await open('deepseek/deepseek-chat', server.url);
  await expect(reply(model, [user('Look', [IMAGE])])).rejects.toThrow(/does not take images/);
  await reply(model, [user('Look', [IMAGE]), user('Never mind')]);
  expect(server.requests.map(({ body }) => body.messages[1].content)).toEqual([
    expect.stringMatching(/image was left out/),
  ]);
});
