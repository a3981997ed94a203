import type { Endpoint } from '../system/endpoint.ts';
import type { Host } from '../system/host.ts';
import { answersOf } from './answer.ts';
import { isUnexplained } from './failure.ts';
import { refuseImages } from './images.ts';
import { costOf, factsOf, type ModelFacts } from './price.ts';
import { remoteModel } from './remote.ts';
import { type Model, ModelError, type Usage } from './types.ts';

async function localModel(endpoint: Endpoint, host: Host, signal: AbortSignal, lazy: boolean): Promise<Model> {
  const { name, proxy, contextTokens, thinking } = endpoint;
  const { openLocalModel } = await import('./local/index.ts');
  return openLocalModel(name || undefined, { host, proxy, contextTokens, thinking, lazy, signal });
}

/**
 * Every reply of this model has `usage.cost`. Its price and window are looked up once, after its first request.
 * With `lazy`, the embedded model is not downloaded before that request.
 */
export async function openModel(endpoint: Endpoint, host: Host, signal: AbortSignal, lazy = false): Promise<Model> {
  const model = await (endpoint.protocol === 'local'
    ? localModel(endpoint, host, signal, lazy)
    : remoteModel(endpoint, (message) => host.notice(message)));
  const answers = answersOf(model, endpoint);
  let facts: Promise<ModelFacts> | undefined;
  let window: number | undefined;

  async function learn(turn: AbortSignal): Promise<ModelFacts> {
    const known = await factsOf(endpoint);
    window ??= known.contextTokens;
    if (endpoint.dialect.selfHosted && !model.contextTokens) {
      // The reply is already complete, so an interrupt here must not lose it.
      window ??= await (await import('./list.ts')).servedWindow(endpoint, turn).catch(() => undefined);
    }
    return known;
  }
  async function priced(usage: Usage | undefined, turn: AbortSignal): Promise<Usage> {
    facts ??= learn(turn);
    const price = (await facts).price(usage?.input ?? 0);
    const billed = endpoint.price ? undefined : usage?.cost;
    return { input: 0, output: 0, ...usage, cost: billed ?? costOf(usage, price) };
  }
  return {
    ...model,
    get contextTokens() {
      return model.contextTokens ?? window;
    },
    async *stream(request, turn) {
      const textOnly = endpoint.dialect.textOnly?.test(endpoint.name);
      const messages = textOnly ? refuseImages(model.id, request.messages) : request.messages;
      try {
        for await (const event of answers({ ...request, messages }, turn)) {
          yield event.type === 'finish' ? { ...event, usage: await priced(event.usage, turn) } : event;
        }
      } catch (error) {
        if (error instanceof ModelError && (error.kind === 'overflow' || isUnexplained(error))) {
          window = error.contextTokens ?? window ?? (await factsOf(endpoint)).contextTokens;
        }
        throw error;
      }
    },
  };
}
