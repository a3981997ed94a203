import { resolveEndpoint } from '../config/endpoint.ts';
import type { Settings } from '../config/settings.ts';
import { embed } from '../model/embed.ts';
import { terminalHost } from '../terminal/host.ts';
import type { Embedder } from '../tools/configured/source.ts';

/** It is given only what the index holds, which is masked, and the model's own queries. `yes` approves a download. */
export async function openEmbedder(
  { global, layers }: Settings,
  signal: AbortSignal,
  yes = false,
): Promise<Embedder | undefined> {
  if (!global.embedding_model) return undefined;
  const endpoint = resolveEndpoint([...layers, { origin: 'flags', global: { model: global.embedding_model } }]);
  if (endpoint.protocol === 'local') {
    const { openLocalEmbedder } = await import('../model/local/embedder.ts');
    return openLocalEmbedder(endpoint.name || undefined, {
      host: terminalHost(yes, signal),
      proxy: endpoint.proxy,
      signal,
    });
  }
  return {
    id: `${endpoint.provider}/${endpoint.name}`,
    embed: (texts, signal) => embed(endpoint, texts, signal),
  };
}
