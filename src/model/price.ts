import type { Endpoint, Price } from '../system/endpoint.ts';
import { isLoopback } from './transport.ts';
import type { Usage } from './types.ts';

/** What is known of a model apart from its replies. */
export interface ModelFacts {
  contextTokens?: number;
  price(inputTokens: number): Price | undefined;
}

const FREE: Price = { input: 0, output: 0 };

/** The settings' price comes first, then the catalogue's, which is loaded only if it may know the model. */
export async function factsOf(endpoint: Endpoint): Promise<ModelFacts> {
  const { protocol, dialect, name, price } = endpoint;
  if (protocol === 'local') return { price: () => FREE };
  const here = isLoopback(new URL(endpoint.baseUrl));
  if (dialect.selfHosted || (here && !dialect.catalogue && !dialect.safeWindow)) {
    // Ollama on this machine also passes requests on to its paid service.
    const free = here && dialect.selfHosted && !/[:-]cloud$/.test(name);
    return { price: () => price ?? (free ? FREE : undefined) };
  }
  const { cachedEntry, priceIn } = await import('./catalogue.ts');
  const entry = await cachedEntry(endpoint);
  const contextTokens =
    entry.context_window ??
    (await (await import('./traits.ts')).traitsOf(endpoint)).contextWindow ??
    dialect.safeWindow;
  return { contextTokens, price: (inputTokens) => price ?? priceIn(entry, inputTokens) };
}

/** US dollars for a million tokens, in a prompt of `inputTokens`. Undefined if the price is unknown. */
export async function priceOf(endpoint: Endpoint, inputTokens = 0): Promise<Price | undefined> {
  return (await factsOf(endpoint)).price(inputTokens);
}

/** US dollars, or NaN if the price or the usage is unknown. */
export function costOf(usage: Usage | undefined, price: Price | undefined): number {
  if (price === FREE) return 0;
  if (!usage || !price || !(usage.input || usage.output)) return Number.NaN;
  const { input, output, cacheRead = 0, cacheWrite = 0 } = usage;
  const cached = cacheRead * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (Math.max(0, input - cacheRead - cacheWrite) * price.input + cached + output * price.output) / 1e6;
}
