import type { Endpoint } from '../system/endpoint.ts';
import { chatModel } from './chat/index.ts';
import { isUnknownModel } from './failure.ts';
import { asksAboutImage, imagesOf, withoutImages } from './images.ts';
import { replayFor, unsigned } from './replay.ts';
import { type Message, type Model, ModelError, type ModelEvent, type ModelRequest } from './types.ts';

async function connect(endpoint: Endpoint): Promise<Model> {
  switch (endpoint.protocol) {
    case 'responses':
      return (await import('./vendor/openai.ts')).responsesModel(endpoint);
    case 'anthropic':
      return (await import('./vendor/anthropic.ts')).anthropicModel(endpoint);
    case 'gemini':
      return (await import('./vendor/gemini.ts')).geminiModel(endpoint);
    case 'ollama':
      return (await import('./ollama.ts')).ollamaModel(endpoint);
    default:
      return chatModel(endpoint);
  }
}

const isSigned = (message: Message): boolean =>
  message.role === 'assistant' && message.parts.some((part) => part.opaque);

/**
 * The request without the old images, signatures or schema that the server refused, or undefined if there is nothing to
 * drop. Otherwise one old image or stale signature would fail every later turn.
 */
function withoutRefused(request: ModelRequest, { httpStatus: status, message }: ModelError): ModelRequest | undefined {
  const { messages, schema } = request;
  if (
    /image|vision|multimodal/i.test(message) &&
    messages.some((one) => imagesOf(one).length) &&
    !asksAboutImage(messages)
  ) {
    return { ...request, messages: withoutImages(messages) };
  }
  if (status !== 400 && status !== 422) return undefined;
  if (/signature|encrypted|thinking/i.test(message) && messages.some(isSigned)) {
    return { ...request, messages: messages.map((one) => (one.role === 'assistant' ? unsigned(one) : one)) };
  }
  return schema && { ...request, schema: undefined };
}

/** Many servers that people reach as `openai`, through OPENAI_BASE_URL, have chat completions alone. */
function lacksResponses({ protocol, baseUrl }: Endpoint, { httpStatus = 0 }: ModelError): boolean {
  return protocol === 'responses' && [404, 405, 501].includes(httpStatus) && new URL(baseUrl).host !== 'api.openai.com';
}

/** A model on a server, in any protocol. */
export async function remoteModel(configured: Endpoint): Promise<Model> {
  let endpoint = configured;
  let model = await connect(endpoint);
  async function* attempt(request: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent> {
    const tried = endpoint;
    try {
      yield* model.stream(request, signal);
    } catch (error) {
      if (!(error instanceof ModelError) || !error.httpStatus || error.kind === 'overflow') throw error;
      if (lacksResponses(tried, error)) {
        endpoint = { ...tried, protocol: 'chat' };
        model = chatModel(endpoint);
        return yield* attempt(request, signal);
      }
      if (isUnknownModel(error)) throw await (await import('./list.ts')).withNearestName(endpoint, error, signal);
      const next = withoutRefused(request, error);
      if (!next) throw error;
      yield* attempt(next, signal);
    }
  }
  return {
    id: model.id,
    small: false,
    get contextTokens() {
      return model.contextTokens;
    },
    stream(request, signal) {
      // When a server enforces a schema, the model can't call tools.
      const schema = request.tools?.length ? undefined : request.schema;
      return attempt({ ...request, schema, messages: replayFor(endpoint, request.messages) }, signal);
    },
  };
}
