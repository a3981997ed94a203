import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { packets, readText } from './transport.ts';
import { MAX_REPLY_CHARACTERS, replyTooLong } from './types.ts';

async function* whole(
  response: IncomingMessage,
  take: (data: string) => void,
  signal: AbortSignal,
): AsyncGenerator<void> {
  const text = await readText(response, MAX_REPLY_CHARACTERS, signal);
  if (text.length > MAX_REPLY_CHARACTERS) throw replyTooLong();
  yield take(text);
}

/** Like `packets`, with the data of each server-sent event. Some servers ignore `stream` and send one JSON. */
export function events(
  response: IncomingMessage,
  take: (data: string) => void,
  signal: AbortSignal,
): AsyncGenerator<void> {
  if (/json|html/.test(response.headers['content-type'] ?? '')) return whole(response, take, signal);
  let unparsed = 0;
  const parser = createParser({
    onEvent({ event, data }) {
      unparsed = 0;
      // The event's name may be the only sign that it is an error.
      take(event === 'error' && !/"error"\s*:\s*[{"]/.test(data) ? JSON.stringify({ error: data || 'error' }) : data);
    },
  });
  function feed(text: string): void {
    unparsed += text.length;
    if (unparsed > MAX_REPLY_CHARACTERS) throw replyTooLong();
    parser.feed(text);
  }
  return packets(response, feed, signal);
}
