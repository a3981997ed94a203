// Starts llama.cpp with a GGUF file, on as many threads as the machine has room for.
import { availableParallelism, cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LocatedAddon } from '../../system/addons.ts';
import { errorMessage, TillerError } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { debug } from '../../system/log.ts';
import type { Purpose } from './catalog.ts';
import { HAS_GPU, type Llama, type LlamaModel, type LlamaModule } from './runtime.ts';

interface LoadedFile {
  library: LlamaModule;
  llama: Llama;
  model: LlamaModel;
  /** The most that a context may use. */
  threads: number;
}

const SAMPLES = 4;
const SAMPLE_GAP_MS = 15;

function allowedCores(): number {
  const [quota, period] = (readIfPresent('/sys/fs/cgroup/cpu.max') ?? '').split(' ').map(Number);
  const share = quota && period ? Math.max(1, Math.floor(quota / period)) : Number.POSITIVE_INFINITY;
  return Math.min(availableParallelism(), share);
}

/** How many other tasks keep running, where Linux tells. The load average would count Tiller's own last run. */
async function busyCores(): Promise<number> {
  let busy = Number.POSITIVE_INFINITY;
  for (let sample = 0; sample < SAMPLES && busy > 0; sample++) {
    if (sample > 0) await sleep(SAMPLE_GAP_MS);
    const running = /(\d+)\//.exec(readIfPresent('/proc/loadavg') ?? '')?.[1];
    busy = Math.min(busy, Math.max(0, Number(running ?? 0) - 1));
  }
  return busy;
}

/**
 * The cores that this process may use, or as few as half of them on a busy machine. llama.cpp's threads spin while
 * they wait for each other, so one more than the machine can run slows it many times over.
 */
async function threadCount(): Promise<number> {
  const allowed = allowedCores();
  const idle = cpus().length - (await busyCores());
  return Math.max(Math.ceil(allowed / 2), Math.min(allowed, idle));
}

/** Sets the number of threads by how busy the machine is now. */
export async function fitThreads(llama: Llama): Promise<void> {
  llama.maxThreads = await threadCount();
  debug('llama', () => `${llama.maxThreads} threads`);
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
  let complaint: string | undefined;
  try {
    const llama = await library.getLlama({
      build: 'never',
      gpu: HAS_GPU && 'auto',
      progressLogs: false,
      logLevel: 'error',
      logger(_level, message) {
        complaint ??= message.trim();
        debug('llama', () => message.trim());
      },
    });
    await fitThreads(llama);
    const model = await llama.loadModel({ modelPath: path, loadSignal: signal });
    return await setUp({ library, llama, model, threads: allowedCores() });
  } catch (error) {
    signal.throwIfAborted();
    throw new TillerError(
      `Can't load the model ${path}: ${(complaint ?? errorMessage(error)).split('\n')[0]}`,
      `It must be a whole GGUF ${purpose} model that fits in memory. A damaged file in the cache can be deleted.`,
    );
  }
}
