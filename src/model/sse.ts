import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { readText, textChunks } from './transport.ts';
import { MAX_REPLY_CHARACTERS } from './types.ts';

/** The data of each server-sent event, a packet's worth at a time. Some servers ignore `stream` and send one JSON. */
export async function* payloads(response: IncomingMessage, signal: AbortSignal): AsyncGenerator<string[]> {
  if (/json|html/.test(response.headers['content-type'] ?? '')) {
    yield [await readText(response, MAX_REPLY_CHARACTERS, signal)];
    return;
  }
  const data: string[] = [];
  const parser = createParser({ onEvent: (event) => data.push(event.data) });
  for await (const chunk of textChunks(response, signal)) {
    parser.feed(chunk);
    yield data.splice(0);
  }
}
