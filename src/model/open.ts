import type { Endpoint } from '../system/endpoint.ts';
import type { Host } from '../system/host.ts';
import { chatModel } from './chat/index.ts';
import type { Model } from './types.ts';

export async function openModel(endpoint: Endpoint, host: Host, signal: AbortSignal): Promise<Model> {
  if (endpoint.protocol === 'chat') return chatModel(endpoint);
  const { openLocalModel } = await import('./local/index.ts');
  const { name, proxy, contextTokens } = endpoint;
  return openLocalModel(name || undefined, { host, proxy, contextTokens, signal });
}
