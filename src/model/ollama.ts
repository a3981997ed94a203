import type { IncomingMessage } from 'node:http';
import type { Endpoint } from '../system/endpoint.ts';
import { wireTools } from './chat/body.ts';
import { ChatReply, type Chunk } from './chat/reply.ts';
import { cutOff, parseEvent } from './failure.ts';
import { parseArguments } from './history.ts';
import { imagesOf, refuseImages, withImagesAfterResults } from './images.ts';
import { callForJson, callProvider, modelId } from './request.ts';
import { packets, staysOpen } from './transport.ts';
import {
  callsOf,
  MAX_REPLY_CHARACTERS,
  type Message,
  type Model,
  ModelError,
  type ModelRequest,
  newCallId,
  replyTooLong,
  textOf,
} from './types.ts';

/** Ollama sets aside memory for the whole window, and the full window of some models would not fit in a laptop. */
const DEFAULT_WINDOW = 32_768;

/** The reply of /api/show. */
interface ModelDetails {
  capabilities?: string[];
  parameters?: string;
  model_info?: Record<string, unknown>;
}

interface Line {
  message?: { content?: string; thinking?: string; tool_calls?: { id?: string; function?: object }[] };
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

async function show(endpoint: Endpoint, signal: AbortSignal): Promise<ModelDetails> {
  try {
    return await callForJson(endpoint, '/api/show', { model: endpoint.name }, signal);
  } catch (error) {
    // A gateway may forward /api/chat alone. If that fails too, its error is the more useful one.
    if (error instanceof ModelError && error.kind === 'fatal') return {};
    throw error;
  }
}

function windowOf(endpoint: Endpoint, { model_info: facts = {}, parameters = '' }: ModelDetails): number {
  const trained = Number(facts[`${facts['general.architecture']}.context_length`]) || Number.POSITIVE_INFINITY;
  const inModelfile = Number(/^num_ctx\s+(\d+)/m.exec(parameters)?.[1]);
  return Math.min(trained, endpoint.contextTokens ?? (inModelfile || DEFAULT_WINDOW));
}

function wireMessage(message: Message): object {
  if (message.role === 'tool')
    return { role: 'tool', content: message.content, tool_name: message.name, tool_call_id: message.id };
  if (message.role === 'user') {
    const images = imagesOf(message).map((image) => image.data);
    return { role: 'user', content: message.content, images: images.length ? images : undefined };
  }
  const calls = callsOf(message.parts).map((call) => ({
    id: call.id,
    function: { name: call.name, arguments: parseArguments(call) ?? {} },
  }));
  return {
    role: 'assistant',
    content: textOf(message.parts),
    thinking: message.parts.find((part) => part.type === 'reasoning')?.text,
    tool_calls: calls.length ? calls : undefined,
  };
}

function body(endpoint: Endpoint, request: ModelRequest, shown: ModelDetails): object {
  const { name, thinking } = endpoint;
  const lacks = (capability: string): boolean => shown.capabilities?.includes(capability) === false;
  const messages = lacks('vision') ? refuseImages(modelId(endpoint), request.messages) : request.messages;
  // gpt-oss takes a level; the others take only on or off.
  const think = /gpt-oss/.test(name) ? thinking : thinking && thinking !== 'off';
  return {
    model: name,
    stream: true,
    // Left to itself, Ollama silently drops what does not fit in a window of 4,096 tokens.
    truncate: false,
    shift: false,
    options: { num_ctx: windowOf(endpoint, shown), temperature: request.temperature, num_predict: request.maxTokens },
    think: lacks('thinking') ? undefined : think,
    format: request.schema,
    tools: wireTools(request),
    messages: [{ role: 'system', content: request.system }, ...withImagesAfterResults(messages).map(wireMessage)],
  };
}

/** Like `packets`, with each line. A last one with no newline counts only if it is whole. */
async function* lines(
  response: IncomingMessage,
  take: (line: string) => void,
  signal: AbortSignal,
): AsyncGenerator<void> {
  let rest = '';
  function split(text: string): void {
    const batch = text.split('\n');
    batch[0] = rest + batch[0];
    rest = batch.pop() ?? '';
    if (rest.length > MAX_REPLY_CHARACTERS) throw replyTooLong();
    for (const line of batch) if (line.trim()) take(line);
  }
  yield* packets(response, split, signal);
  if (/"done":\s*true.*\}$|^\{"error".*\}$/.test(rest)) yield take(rest);
}

function asChunk({ message = {}, done, done_reason, prompt_eval_count, eval_count }: Line): Chunk {
  // Each call comes whole, and often with no id.
  const tool_calls = message.tool_calls?.map((call) => ({ id: call.id || newCallId(), function: call.function }));
  const delta = { content: message.content, reasoning: message.thinking, tool_calls };
  return {
    choices: [{ delta, finish_reason: done ? done_reason || 'stop' : undefined }],
    usage: done ? { prompt_tokens: prompt_eval_count, completion_tokens: eval_count } : undefined,
  };
}

/** A model behind Ollama's own API, which alone can set the size of the window. */
export function ollamaModel(endpoint: Endpoint, notify: (message: string) => void): Model {
  let shown: ModelDetails | undefined;
  return {
    id: modelId(endpoint),
    small: false,
    get contextTokens() {
      return shown ? windowOf(endpoint, shown) : endpoint.contextTokens;
    },
    async *stream(request, signal) {
      shown ??= await show(endpoint, signal);
      if (endpoint.effort && shown.capabilities?.includes('thinking') === false) {
        notify(`${endpoint.name} can't reason, so no thinking level is sent.`);
      }
      const call = { path: '/api/chat', body: body(endpoint, request, shown) };
      const reply = new ChatReply(endpoint);
      const response = await callProvider(endpoint, call, signal);
      const take = (text: string): void => reply.add(asChunk(parseEvent<Line>(endpoint, text)));
      for await (const _ of lines(response, take, signal)) {
        yield* reply.takeDeltas();
        if (reply.finishReason && (await staysOpen(response))) break;
      }
      if (!reply.finishReason) throw cutOff(endpoint);
      yield reply.finish();
    },
  };
}
