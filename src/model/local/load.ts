import type { LocatedAddon } from '../../system/addons.ts';
import { errorMessage, TillerError } from '../../system/errors.ts';
import { debug } from '../../system/log.ts';
import type { Purpose } from './catalog.ts';
import { HAS_GPU, type Llama, type LlamaModel, type LlamaModule } from './runtime.ts';
import { threadCount } from './threads.ts';

interface LoadedFile {
  library: LlamaModule;
  llama: Llama;
  model: LlamaModel;
  threads: number;
}

/** Loads a GGUF file, and has `setUp` make it ready for its purpose. A failure of either is told in llama.cpp's words. */
export async function loadModel<T>(
  runtime: LocatedAddon,
  path: string,
  purpose: Purpose,
  signal: AbortSignal,
  setUp: (loaded: LoadedFile) => Promise<T>,
): Promise<T> {
  const library = await runtime.load<LlamaModule>('node-llama-cpp');
  const threads = await threadCount();
  debug('llama', () => `${threads} threads`);
  let complaint: string | undefined;
  try {
    const llama = await library.getLlama({
      build: 'never',
      gpu: HAS_GPU && 'auto',
      maxThreads: threads,
      progressLogs: false,
      logLevel: 'error',
      logger(_level, message) {
        complaint ??= message.trim();
        debug('llama', () => message.trim());
      },
    });
    const model = await llama.loadModel({ modelPath: path, loadSignal: signal });
    return await setUp({ library, llama, model, threads });
  } catch (error) {
    signal.throwIfAborted();
    throw new TillerError(
      `Can't load the model ${path}: ${(complaint ?? errorMessage(error)).split('\n')[0]}`,
      `It must be a whole GGUF ${purpose} model that fits in memory. A damaged file in the cache can be deleted.`,
    );
  }
}
