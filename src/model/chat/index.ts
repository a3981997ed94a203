import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import type { Endpoint } from '../../system/endpoint.ts';
import { errorMessage } from '../../system/errors.ts';
import { cutOff, serverFailure } from '../failure.ts';
import { callProvider, keyHeaders, toJson, urlOf } from '../request.ts';
import { readText, textChunks } from '../transport.ts';
import { MAX_REPLY_CHARACTERS, type Model, ModelError, type ModelEvent, type ModelRequest } from '../types.ts';
import { chatBody } from './body.ts';
import { ChatReply, type Chunk } from './reply.ts';

/** The data of each server-sent event, a packet's worth at a time. Some servers ignore `stream` and send one JSON. */
async function* payloads(response: IncomingMessage, signal: AbortSignal): AsyncGenerator<string[]> {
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

function parseChunk(endpoint: Endpoint, data: string): Chunk {
  try {
    return JSON.parse(data) ?? {};
  } catch {
    const hint = 'Check the base URL, which usually ends in /v1.';
    throw new ModelError('fatal', `${endpoint.baseUrl} sent a reply that is not a chat completion.`, hint);
  }
}

async function* readReply(
  endpoint: Endpoint,
  response: IncomingMessage,
  signal: AbortSignal,
): AsyncGenerator<ModelEvent> {
  const reply = new ChatReply();
  let done = false;
  for await (const batch of payloads(response, signal)) {
    try {
      for (const data of batch) {
        done ||= data === '[DONE]';
        if (done || !data) continue;
        const chunk = parseChunk(endpoint, data);
        reply.add(chunk);
        if (chunk.error || reply.finishReason === 'error') throw serverFailure(endpoint, undefined, data);
      }
    } finally {
      yield* reply.takeDeltas();
    }
    // Reading to the end keeps the connection for the next request, but a server may never send that end.
    if (done && !response.complete) await new Promise((resolve) => setImmediate(resolve));
    if (done && !response.complete) break;
  }
  if (!done && !reply.finishReason) throw cutOff(endpoint);
  yield reply.finish();
}

/** A model behind OpenAI's chat-completions protocol. */
export function chatModel(endpoint: Endpoint): Model {
  let asksForUsage = true;
  async function post(request: ModelRequest, signal: AbortSignal): Promise<IncomingMessage> {
    const options = asksForUsage ? { stream_options: { include_usage: true } } : {};
    const body = toJson({ ...options, ...chatBody(endpoint, request) });
    const call = { url: urlOf(endpoint, '/chat/completions'), headers: keyHeaders(endpoint), body };
    try {
      return await callProvider(endpoint, call, signal);
    } catch (error) {
      if (!asksForUsage || !errorMessage(error).includes('stream_options')) throw error;
      asksForUsage = false;
      return post(request, signal);
    }
  }
  return {
    id: `${endpoint.provider}/${endpoint.name}`,
    small: false,
    contextTokens: endpoint.contextTokens,
    async *stream(request, signal) {
      yield* readReply(endpoint, await post(request, signal), signal);
    },
  };
}
