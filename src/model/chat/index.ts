import type { IncomingMessage } from 'node:http';
import type { Endpoint } from '../../system/endpoint.ts';
import { cutOff, parseEvent } from '../failure.ts';
import { callProvider, modelId } from '../request.ts';
import { events } from '../sse.ts';
import { staysOpen } from '../transport.ts';
import type { Model, ModelEvent } from '../types.ts';
import { chatBody } from './body.ts';
import { ChatReply, type Chunk } from './reply.ts';

async function* readReply(
  endpoint: Endpoint,
  response: IncomingMessage,
  signal: AbortSignal,
): AsyncGenerator<ModelEvent> {
  const reply = new ChatReply(endpoint);
  let done = false;
  function take(data: string): void {
    done ||= data === '[DONE]';
    if (done || !data) return;
    reply.add(parseEvent<Chunk>(endpoint, data));
  }
  for await (const _ of events(response, take, signal)) {
    for (const delta of reply.takeDeltas()) yield delta;
    if (done && (await staysOpen(response))) break;
  }
  if (!done && !reply.finishReason) throw cutOff(endpoint);
  yield reply.finish();
}

/** A model behind OpenAI's chat-completions protocol. */
export function chatModel(endpoint: Endpoint): Model {
  return {
    id: modelId(endpoint),
    small: false,
    contextTokens: endpoint.contextTokens,
    async *stream(request, signal) {
      const call = { path: '/chat/completions', body: chatBody(endpoint, request) };
      yield* readReply(endpoint, await callProvider(endpoint, call, signal), signal);
    },
  };
}
