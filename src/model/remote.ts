import type { Endpoint } from '../system/endpoint.ts';
import { chatModel } from './chat/index.ts';
import { isUnknownModel } from './failure.ts';
import type { Attempt } from './mend.ts';
import { replayFor } from './replay.ts';
import { type Model, ModelError, type ModelEvent, type ModelRequest } from './types.ts';

type Notify = (message: string) => void;

async function connect(endpoint: Endpoint, notify: Notify): Promise<Model> {
  switch (endpoint.protocol) {
    case 'responses':
      return (await import('./vendor/openai.ts')).responsesModel(endpoint, notify);
    case 'anthropic':
      return (await import('./vendor/anthropic.ts')).anthropicModel(endpoint, notify);
    case 'gemini':
      return (await import('./vendor/gemini.ts')).geminiModel(endpoint, notify);
    case 'ollama':
      return (await import('./ollama.ts')).ollamaModel(endpoint, notify);
    default:
      return chatModel(endpoint);
  }
}

/** The endpoint with a thinking level that its model takes. The catalogue is loaded only if there is a level to fit. */
async function withLevelTaken(configured: Endpoint, notify: Notify): Promise<Endpoint> {
  if (!configured.thinking) return configured;
  const { fitThinking, traitsOf } = await import('./traits.ts');
  const { endpoint, notice } = fitThinking(configured, await traitsOf(configured));
  if (notice) notify(notice);
  return endpoint;
}

async function temperatureTaken(
  endpoint: Endpoint,
  temperature: number | undefined,
  notify: Notify,
): Promise<number | undefined> {
  if (temperature === undefined || !endpoint.dialect.catalogue) return temperature;
  const { compat } = await (await import('./traits.ts')).traitsOf(endpoint);
  if (compat?.supportsTemperature !== false) return temperature;
  notify(`${endpoint.name} takes no temperature, so none is sent.`);
  return undefined;
}

/** A model on a server, in any protocol. `notify` is told, once each, of the settings that the model does not take. */
export async function remoteModel(configured: Endpoint, notify: Notify): Promise<Model> {
  const told = new Set<string>();
  const notifyOnce: Notify = (message) => {
    if (!told.has(message)) notify(message);
    told.add(message);
  };
  let endpoint = await withLevelTaken(configured, notifyOnce);
  let model = await connect(endpoint, notifyOnce);

  async function nextAttempt(
    tried: Attempt,
    error: unknown,
    first: ModelRequest,
    signal: AbortSignal,
  ): Promise<Attempt> {
    if (!(error instanceof ModelError)) throw error;
    const next = (await import('./mend.ts')).mend(tried, error, first);
    if (next?.notice) notifyOnce(next.notice);
    if (next) return next;
    throw isUnknownModel(error) ? await (await import('./list.ts')).withNearestName(endpoint, error, signal) : error;
  }
  async function* attempt(tried: Attempt, first: ModelRequest, signal: AbortSignal): AsyncGenerator<ModelEvent> {
    const connected = tried.endpoint === endpoint ? model : await connect(tried.endpoint, notifyOnce);
    let started = false;
    try {
      for await (const event of connected.stream(tried.request, signal)) {
        // A change is kept for later requests only once it has worked.
        if (!started) [endpoint, model, started] = [tried.endpoint, connected, true];
        yield event;
      }
    } catch (error) {
      if (started && error instanceof ModelError) error.refusal = undefined;
      yield* attempt(await nextAttempt(tried, error, first, signal), first, signal);
    }
  }
  return {
    id: model.id,
    small: false,
    get contextTokens() {
      return model.contextTokens;
    },
    async *stream(given, signal) {
      const request = {
        ...given,
        // When a server enforces a schema, the model can't call tools.
        schema: given.tools?.length ? undefined : given.schema,
        temperature: await temperatureTaken(endpoint, given.temperature, notifyOnce),
        messages: replayFor(endpoint, given.messages),
      };
      yield* attempt({ endpoint, request }, request, signal);
    },
  };
}
