import { statSync } from 'node:fs';
import type { InstallOptions, LocatedAddon } from '../../system/addons.ts';
import { folderKey } from '../../system/folders.ts';
import { loadModel } from './load.ts';
import { chooseModel, obtain } from './store.ts';

export interface LocalEmbedder {
  id: string;
  embed(texts: string[], signal: AbortSignal): Promise<Float32Array[]>;
}

const MAX_TOKENS = 512;
/** The runtime adds a token at each end, and wants one place free. */
const RESERVED_TOKENS = 3;

function load(runtime: LocatedAddon, path: string, signal: AbortSignal): Promise<LocalEmbedder['embed']> {
  return loadModel<LocalEmbedder['embed']>(runtime, path, 'embedding', signal, async ({ model, threads }) => {
    const size = Math.min(MAX_TOKENS, model.trainContextSize);
    // Each token sees all the others, so a text must go in as one batch.
    const context = await model.createEmbeddingContext({ contextSize: size, batchSize: size, threads });
    return async (texts, signal) => {
      const vectors: Float32Array[] = [];
      for (const text of texts) {
        signal.throwIfAborted();
        const tokens = model.tokenize(text, false).slice(0, size - RESERVED_TOKENS);
        const { vector } = await context.getEmbeddingFor(tokens.length > 0 ? tokens : model.tokenize('.', false));
        vectors.push(Float32Array.from(vector));
      }
      return vectors;
    };
  });
}

/** `name` is what follows `local/`. What is missing is downloaded after one question; the model loads at first use. */
export async function openLocalEmbedder(name: string | undefined, options: InstallOptions): Promise<LocalEmbedder> {
  const { runtime, file } = await obtain(chooseModel(name, 'embedding', options.host.cwd), {
    ...options,
    purpose: 'embedding',
  });
  let loaded: Promise<LocalEmbedder['embed']> | undefined;
  return {
    id: `local/${file.name}@${folderKey(`${file.path} ${statSync(file.path).size}`).slice(-8)}`,
    async embed(texts, signal) {
      loaded ??= load(runtime, file.path, signal).catch((error) => {
        loaded = undefined;
        throw error;
      });
      return (await loaded)(texts, signal);
    },
  };
}
