import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Frames } from '../../src/model/chat/frame.ts';
import { ChatReply } from '../../src/model/chat/reply.ts';
import { mockModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { ONE_A_PROTOCOL, open, reply } from './service.ts';

test('a reply is the same whether its chunks are parsed or cut out of their frame', () => {
  const letters = fc.constantFrom('a', 'content', '"', '\\', '\n', '中', '","reasoning":"', '\u0001', '}');
  const text = fc.string({ unit: letters, maxLength: 3 });
  const delta = fc.oneof(
    { weight: 6, arbitrary: fc.record({ content: text }) },
    fc.record({ reasoning_content: text }),
    fc.record({ content: text, reasoning: text }),
    fc.record({ content: text, tool_calls: fc.constant([{ index: 0, id: 'c', function: { arguments: 'x' } }]) }),
  );
  const chunk = fc.record({ content: fc.constantFrom('a', 'a', 'a', '"'), choices: fc.tuple(fc.record({ delta })) });
  let spared = 0;
  function read(chunks, cutting) {
    const gathered = new ChatReply({});
    const frames = new Frames(gathered);
    for (const data of chunks.map((each) => JSON.stringify(each))) {
      if (cutting && frames.read(data) && ++spared) continue;
      gathered.add(JSON.parse(data));
      frames.learn(data, JSON.parse(data));
    }
    return [gathered.takeDeltas(), gathered.finish()];
  }
  const same = (chunks) => void expect(read(chunks, true)).toEqual(read(chunks, false));
  fc.assert(fc.property(fc.array(chunk, { maxLength: 30, size: 'max' }), same), { seed: 1, numRuns: 500 });
  expect(spared).toBeGreaterThan(100);
});

test.each(ONE_A_PROTOCOL)('%s: an event that never ends is stopped', async (name) => {
  const server = await serve(async ({ path }, response) => {
    if (path === '/api/show') return response.end('{}');
    const filler = 'x'.repeat(1_000_000);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: ');
    while (!response.destroyed) await new Promise((resolve) => response.write(filler, resolve));
  });
  const failure = await reply(await open(name, server.url), [{ role: 'user', content: 'x' }]).catch((error) => error);
  expect(failure).toMatchObject({ kind: 'fatal', message: expect.stringContaining('64 MB') });
});

test('requests side by side all go again without the stream_options that a server refuses', async () => {
  const refusal = { status: 400, body: { error: { message: 'Unknown field stream_options' } } };
  const server = await mockModel(({ body }) => (body.stream_options ? refusal : 'Fine.'));
  const model = await open('mock', server.url);
  const replies = await Promise.all([1, 2, 3].map(() => reply(model, [{ role: 'user', content: 'x' }])));
  expect(replies.map(({ reason }) => reason)).toEqual(['stop', 'stop', 'stop']);
});
