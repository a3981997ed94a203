import { join } from 'node:path';
import type { ConditionalPrice, ModelInfo, ModelPrice } from '@pydantic/genai-prices';
import { devDependencies } from '../../package.json';
import type { Endpoint, Price } from '../system/endpoint.ts';
import { errorMessage } from '../system/errors.ts';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { cacheFolder, folderKey } from '../system/folders.ts';
import { debug } from '../system/log.ts';

/** What the catalogue has on one model: nothing, if it does not know it. */
export type CatalogueEntry = Partial<Pick<ModelInfo, 'prices' | 'context_window'>>;

const VERSION = `1 ${devDependencies['@pydantic/genai-prices']}`;

export async function searchCatalogue({ dialect, baseUrl, name }: Endpoint): Promise<CatalogueEntry> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const where = dialect.catalogue ? { providerId: dialect.catalogue } : { providerApiUrl: baseUrl };
  const model = calcPrice({}, name, where)?.model;
  return { prices: model?.prices, context_window: model?.context_window };
}

/** The whole catalogue takes more time and memory than the rest of a short run, so each answer is kept on disk. */
export async function cachedEntry(endpoint: Endpoint): Promise<CatalogueEntry> {
  const key = folderKey(`${endpoint.dialect.catalogue ?? endpoint.baseUrl}/${endpoint.name}`);
  const path = join(cacheFolder(), 'catalogue', `${key}.json`);
  try {
    const kept: CatalogueEntry & { version?: string } = JSON.parse(readIfPresent(path) ?? '{}');
    if (kept.version === VERSION) return kept;
  } catch (error) {
    debug('model', () => `can't read ${path}: ${errorMessage(error)}`);
  }
  const entry = await searchCatalogue(endpoint);
  try {
    writeAtomic(path, JSON.stringify({ version: VERSION, ...entry }));
  } catch (error) {
    debug('model', () => `can't write ${path}: ${errorMessage(error)}`);
  }
  return entry;
}

function inForce({ constraint }: ConditionalPrice, now: Date): boolean {
  if (!constraint) return true;
  if (constraint.type === 'start_date') return now >= new Date(constraint.start_date);
  const today = (time: string): Date => new Date(`${now.toISOString().slice(0, 10)}T${time}`);
  const [start, end] = [today(constraint.start_time), today(constraint.end_time)];
  return start <= end ? now >= start && now < end : now >= start || now < end;
}

/** Prices change with the date, the hour and the length of the prompt. */
export function priceIn({ prices = {} }: CatalogueEntry, inputTokens: number, now = new Date()): Price | undefined {
  const current: ModelPrice | undefined = Array.isArray(prices)
    ? (prices.findLast((period) => inForce(period, now)) ?? prices[0])?.prices
    : prices;
  const rate = (name: string): number | undefined => {
    const price = current?.[name];
    if (typeof price !== 'object') return price;
    return price.tiers.findLast((tier) => inputTokens > tier.start)?.price ?? price.base;
  };
  const input = rate('input_mtok');
  // A fee for each request is not a price for tokens.
  if (input === undefined || rate('requests_kcount')) return undefined;
  return {
    input,
    output: rate('output_mtok') ?? 0,
    cacheRead: rate('cache_read_mtok'),
    cacheWrite: rate('cache_write_mtok'),
  };
}
