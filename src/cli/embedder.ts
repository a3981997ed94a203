import { resolveEndpoint } from '../config/endpoint.ts';
import type { Settings } from '../config/settings.ts';
import { embed } from '../model/embed.ts';
import type { Embedder } from '../tools/configured/source.ts';

export async function openEmbedder({ global, layers }: Settings, _signal: AbortSignal): Promise<Embedder | undefined> {
  if (!global.embedding_model) return undefined;
  const endpoint = resolveEndpoint([...layers, { origin: 'flags', global: { model: global.embedding_model } }]);
  return { id: `${endpoint.provider}/${endpoint.name}`, embed: (texts, signal) => embed(endpoint, texts, signal) };
}
