import type { IncomingMessage } from 'node:http';
import type { Endpoint } from '../../system/endpoint.ts';
import { errorMessage } from '../../system/errors.ts';
import { cutOff, parseReply, serverFailure } from '../failure.ts';
import { callProvider, modelId } from '../request.ts';
import { events } from '../sse.ts';
import { staysOpen } from '../transport.ts';
import type { Model, ModelEvent, ModelRequest } from '../types.ts';
import { chatBody } from './body.ts';
import { ChatReply, type Chunk } from './reply.ts';

async function* readReply(
  endpoint: Endpoint,
  response: IncomingMessage,
  signal: AbortSignal,
): AsyncGenerator<ModelEvent> {
  const reply = new ChatReply(endpoint.dialect);
  let done = false;
  function take(data: string): void {
    done ||= data === '[DONE]';
    if (done || !data) return;
    const chunk = parseReply<Chunk>(endpoint, data);
    reply.add(chunk);
    if (chunk.error || reply.finishReason === 'error') throw serverFailure(endpoint, undefined, data);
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
  let asksForUsage = true;
  async function post(request: ModelRequest, signal: AbortSignal): Promise<IncomingMessage> {
    // A concurrent request may turn `asksForUsage` off while this one is in flight.
    const asked = asksForUsage;
    const options = asked ? { stream_options: { include_usage: true } } : {};
    const body = { ...options, ...chatBody(endpoint, request) };
    try {
      return await callProvider(endpoint, { path: '/chat/completions', body }, signal);
    } catch (error) {
      if (!asked || !errorMessage(error).includes('stream_options')) throw error;
      asksForUsage = false;
      return post(request, signal);
    }
  }
  return {
    id: modelId(endpoint),
    small: false,
    contextTokens: endpoint.contextTokens,
    async *stream(request, signal) {
      yield* readReply(endpoint, await post(request, signal), signal);
    },
  };
}
