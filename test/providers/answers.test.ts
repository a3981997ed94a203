import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ReasoningSplitter } from '../../src/model/reasoning.ts';
import { chunk, sse, withModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { inTurn, ONE_A_PROTOCOL, open, reply, service } from './service.ts';

const question = () => [{ role: 'user', content: 'x' }];

test.each([
  ['possible', '<think>Hm <b>.</think>\n\nFix a typo', 'Hm <b>.', 'Fix a typo'],
  ['never', '\n[THINK]a[/THINK]<thought>b</thought>\n  indented', 'ab', '  indented'],
  ['possible', '<think>never closed', 'never closed', ''],
  ['possible', '</think>\nAnswer', '', 'Answer'],
  ['expected', 'Let me see.\n</think>\n\nAnswer', 'Let me see.\n', 'Answer'],
  ...[' <thin ice', 'Use <think>a</think> tags', 'Strip `</think>` or </think>', '```\n</think>\n```', 'a </thi'].map(
    (text) => ['expected', text, '', text],
  ),
])('%s: %j is sorted alike wherever it is cut', (unopened, content, reasoning, text) => {
  const sortsAlike = (cuts) => {
    const splitter = new ReasoningSplitter(unopened);
    const pieces = [0, ...cuts.sort((a, b) => a - b)].map((start, index) => content.slice(start, cuts[index]));
    const found = { reasoning: '', text: '' };
    for (const delta of [...pieces.flatMap((piece) => splitter.push(piece)), ...splitter.end(false)]) {
      found[delta.type] += delta.text;
    }
    expect(found).toEqual({ reasoning, text });
  };
  fc.assert(fc.property(fc.array(fc.nat(content.length), { maxLength: 30 }), sortsAlike), { seed: 1 });
});

test.each([
  ['mock', ['<th', 'ink>Hm.</thi', 'nk>Fix a typo']],
  ['deepseek-r1-distill', ['Hm.', '</thi', 'nk>\n\nFix a typo']],
])('the reasoning of %s is not in piped output, or in the next request', async (TILLER_MODEL, text) => {
  const { home, model } = await withModel([{ text }], { env: { TILLER_MODEL } });
  expect((await home.run(['ask', '-s', 'a', 'x'])).stdout).toBe('Fix a typo\n');
  await home.run(['ask', '-s', 'a', 'y']);
  expect(model.messages()[2].content).toBe('Fix a typo');
});

describe.each(ONE_A_PROTOCOL)('%s', (name) => {
  test('reasoning in the text is split off, and a reply with no answer is a failure', async () => {
    const texts = ['<think>Hm.</think>Yes', '', ' \n', '<think>Hm.</think>'];
    const model = await open(name, (await service(name, inTurn(...texts.map((text) => ({ text }))))).url);
    const { parts } = await reply(model, question());
    expect(parts.filter(({ type }) => type === 'text')).toMatchObject([{ text: 'Yes' }]);
    for (const _ of texts.slice(1)) await expect(reply(model, question())).rejects.toMatchObject({ kind: 'transient' });
  });
});

test('an empty reply is tried again, and then is an error', async () => {
  const { home, model } = await withModel(['', { reasoning: 'Hm.' }, 'Yes', ''], { env: { TILLER_RETRIES: '2' } });
  expect(await home.run(['ask', 'x'])).toMatchObject({ status: 0, stdout: 'Yes\n' });
  expect(await home.run(['ask', 'x'])).toMatchObject({ status: 1, stderr: expect.stringContaining('an empty reply') });
  expect(model.requests).toHaveLength(6);
});

test.each(['insufficient_system_resource', 'network_error', 'never_seen'])(
  '%s fails, and runs no call',
  async (finish) => {
    const calls = [{ name: 'bash', args: { command: 'touch ran' } }];
    const { home } = await withModel([{ text: 'Half', calls, finish }], { env: { TILLER_RETRIES: '0' } });
    expect(await home.run(['ask', '--yes', 'x'])).toMatchObject({ status: 1, stderr: expect.stringContaining(finish) });
    expect(() => home.read('ran')).toThrow();
  },
);

const half = chunk({ content: 'Half' });
const item = { type: 'function_call', call_id: 'c', name: 'bash', arguments: '{}' };
const called = ['added', 'done'].map((when) => sse({ type: `response.output_item.${when}`, item })).join('');
test.each([
  ['mock', `${half}${sse({ object: 'error', message: 'boom' })}data: [DONE]\n\n`],
  ['mock', `${half}${sse({ code: 1234, msg: 'boom' })}data: [DONE]\n\n`],
  ['mock', `${half}${sse({ choices: [{ error: { message: 'boom' }, finish_reason: 'stop' }] })}`],
  ['mock', `${half}${sse({ choices: [], base_resp: { status_code: 1013, status_msg: 'boom' } })}data: [DONE]\n\n`],
  ['mock', `${half}event: error\ndata: boom\n\ndata: [DONE]\n\n`],
  ['mock', half + chunk({}, 'boom') + chunk({}, 'stop')],
  ['openai/gpt-5', called + sse({ type: 'response.incomplete', response: { incomplete_details: { reason: 'boom' } } })],
  ['openai/gpt-5', called + sse({ type: 'response.completed', response: { error: { message: 'boom' } } })],
  ['openai/gpt-5', called + sse({ type: 'response.incomplete', response: {} })],
  ['google/gemini-2.5-flash', sse({ candidates: [{ content: { parts: [{ text: 'Half' }] }, finishReason: 'boom' }] })],
  ['ollama/q', `${JSON.stringify({ message: { content: 'Half' }, done: true, done_reason: 'boom' })}\n`],
  [
    'anthropic/c',
    sse({ type: 'message_delta', delta: { stop_reason: 'boom' }, usage: { output_tokens: 1 } }) +
      sse({ type: 'message_stop' }),
  ],
])('a failure inside a 200 from %s: %j', async (name, body) => {
  const server = await serve(({ path }, response) => response.end(path === '/api/show' ? '{}' : body));
  await expect(reply(await open(name, server.url), question())).rejects.toThrow(/boom|\(incomplete\)/);
});
