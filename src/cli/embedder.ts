import { resolveEndpoint } from '../config/endpoint.ts';
import type { Settings } from '../config/settings.ts';
import { createSecrets } from '../gate/secrets.ts';
import { embed } from '../model/embed.ts';
import { stateFolder } from '../system/folders.ts';
import { isInside } from '../system/paths.ts';
import { terminalHost } from '../terminal/host.ts';
import type { Embedder } from '../tools/configured/source.ts';

/** `yes` approves the embedded model's download. */
export async function openEmbedder(
  { global, layers, keys }: Settings,
  signal: AbortSignal,
  yes = false,
): Promise<Embedder | undefined> {
  if (!global.embedding_model) return undefined;
  const endpoint = resolveEndpoint([...layers, { origin: 'flags', global: { model: global.embedding_model } }]);
  if (endpoint.protocol === 'local') {
    const { openLocalEmbedder } = await import('../model/local/embedding/index.ts');
    return openLocalEmbedder(endpoint.name || undefined, {
      host: terminalHost(yes, signal),
      proxy: endpoint.proxy,
      signal,
    });
  }
  const secrets = createSecrets(process.cwd(), keys.values, (path) => isInside(stateFolder(), path));
  return {
    id: `${endpoint.provider}/${endpoint.name}`,
    embed: (texts, signal) => embed(endpoint, texts.map(secrets.mask), signal),
  };
}
