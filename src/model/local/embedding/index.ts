import { statSync } from 'node:fs';
import { type InstallOptions, type LocatedAddon, locateAddon } from '../../../system/addons.ts';
import { errorMessage, TillerError } from '../../../system/errors.ts';
import { folderKey } from '../../../system/folders.ts';
import { debug } from '../../../system/log.ts';
import { obtain } from '../obtain.ts';
import { HAS_GPU, type LlamaModel, type LlamaModule, RUNTIME } from '../runtime.ts';
import { threadCount } from '../threads.ts';
import { findEmbeddingFile } from './store.ts';

export interface LocalEmbedder {
  id: string;
  embed(texts: string[], signal: AbortSignal): Promise<Float32Array[]>;
}

interface EmbeddingModel extends LlamaModel {
  createEmbeddingContext(options: { contextSize: number; batchSize: number; threads: number }): Promise<{
    getEmbeddingFor(tokens: number[]): Promise<{ vector: number[] }>;
  }>;
}

const MAX_TOKENS = 512;
/** The runtime adds a token at each end, and wants one place free. */
const RESERVED_TOKENS = 3;

async function load(runtime: LocatedAddon, path: string, signal: AbortSignal): Promise<LocalEmbedder['embed']> {
  const [{ getLlama }, threads] = await Promise.all([runtime.load<LlamaModule>('node-llama-cpp'), threadCount()]);
  const llama = await getLlama({
    build: 'never',
    gpu: HAS_GPU && 'auto',
    maxThreads: threads,
    progressLogs: false,
    logLevel: 'error',
    logger: (_, message) => debug('local', () => message),
  });
  const model = (await llama.loadModel({ modelPath: path, loadSignal: signal })) as EmbeddingModel;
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
}

/** `name` is what follows `local/`. What is missing is downloaded after one question; the model loads at first use. */
export async function openLocalEmbedder(name: string | undefined, options: InstallOptions): Promise<LocalEmbedder> {
  const runtime = await locateAddon(RUNTIME);
  const file = await findEmbeddingFile(name, options);
  await obtain(runtime, file, options, [
    'The embedding model needs a download, which was not approved.',
    'Run `tiller index --yes` to allow it.',
  ]);
  let loaded: Promise<LocalEmbedder['embed']> | undefined;
  return {
    id: `local/${file.name}@${folderKey(`${file.path} ${statSync(file.path).size}`).slice(-8)}`,
    async embed(texts, signal) {
      loaded ??= load(runtime, file.path, signal).catch((error) => {
        loaded = undefined;
        signal.throwIfAborted();
        throw new TillerError(`Can't load the embedding model ${file.path}: ${errorMessage(error).split('\n')[0]}`);
      });
      return (await loaded)(texts, signal);
    },
  };
}
