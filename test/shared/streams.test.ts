import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { jsonLines, makeHome } from '../support/home.ts';
import { KEY } from '../support/model.ts';
import { serve, trickle } from '../support/server.ts';

const STREAMS = join(import.meta.dirname, '../../../shared/data/streams');
const plain = (line) => `data: ${line}\n\n`;
const named = (line) => `event: ${JSON.parse(line).type}\n${plain(line)}`;
const PROTOCOLS = {
  'openai-chat': { model: 'mock', frame: plain, end: 'data: [DONE]\n\n' },
  'openai-responses': { model: 'openai/gpt-5', frame: named },
  anthropic: { model: 'anthropic/claude-sonnet-4-5', frame: named },
  gemini: { model: 'google/gemini-3-flash-preview', frame: plain },
};

function packets(bytes, seed) {
  const cuts = fc.sample(fc.nat(bytes.length), { seed, numRuns: 60, unbiased: true }).sort((a, b) => a - b);
  return [0, ...cuts].map((start, index) => bytes.subarray(start, cuts[index]));
}

describe.each(Object.entries(PROTOCOLS))('%s', (folder, { model, frame, end = '' }) => {
  const names = readdirSync(join(STREAMS, folder)).flatMap((file) => /^(.*)\.jsonl$/.exec(file)?.[1] ?? []);

  test.each(names)('%s, cut at random places', async (name) => {
    const read = (ending) => readFileSync(join(STREAMS, folder, name + ending), 'utf8');
    const expected = JSON.parse(read('.expect.json'));
    const bytes = Buffer.from(read('.jsonl').trim().split('\n').map(frame).join('') + end);
    const server = await serve(async (_, response) => {
      await trickle(response.setHeader('content-type', 'text/event-stream'), packets(bytes, bytes.length));
      response.end();
    });
    const env = {
      TILLER_MODEL: model,
      TILLER_BASE_URL: server.url,
      TILLER_API_KEY: KEY,
      TILLER_MAX_STEPS: '1',
      TILLER_RETRIES: '0',
    };
    const events = jsonLines((await makeHome({ env }).run(['ask', '--json', 'x'])).stdout);
    const of = (type) => events.filter((event) => event.type === type);

    expect(
      of('text')
        .map((event) => event.text)
        .join(''),
    ).toBe(expected.text);
    expect(
      of('reasoning')
        .map((event) => event.text)
        .join(''),
    ).toBe(expected.reasoning);
    expect(of('tool_call').map(({ name, args }) => ({ name, args }))).toEqual(expected.toolCalls);
    if (expected.error)
      expect(events.at(-1)).toMatchObject({
        reason: 'error',
        error: expect.stringContaining(expected.error.slice(0, 100)),
      });
    else
      expect(events.at(-1)).toMatchObject({
        reason: expected.toolCalls.length ? 'step_limit' : /length/.test(expected.finish) ? 'length' : 'stop',
        usage: expected.usage ?? {},
      });
  });
});
