import { resolveEndpoint, withModel } from '../config/endpoint.ts';
import type { Settings } from '../config/settings.ts';
import { embed } from '../model/embed.ts';
import type { Host } from '../system/host.ts';
import type { Embedder } from '../tools/configured/source.ts';

/** The embedding model, if one is set. It is sent only the index's text, which is masked, and the model's queries. */
export async function openEmbedder(
  { global, layers }: Settings,
  host: Host,
  signal: AbortSignal,
): Promise<Embedder | undefined> {
  if (!global.embedding_model) return undefined;
  const endpoint = resolveEndpoint(withModel(layers, global.embedding_model));
  if (endpoint.protocol === 'local') {
    const { openLocalEmbedder } = await import('../model/local/embedder.ts');
    return openLocalEmbedder(endpoint.name || undefined, { host, proxy: endpoint.proxy, signal });
  }
  return {
    id: `${endpoint.provider}/${endpoint.name}`,
    embed: (texts, signal) => embed(endpoint, texts, signal),
  };
}
