import { expect, test } from 'vitest';
import { mockModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { ONE_A_PROTOCOL, open, reply } from './service.ts';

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
