import { once } from 'node:events';
import { join } from 'node:path';
import { type ResourceLimits, Worker } from 'node:worker_threads';

/** Starts one of the threads that `scripts/build.mjs` bundles, and ends it at its first message or at the signal. */
export async function inWorker<Answer>(
  name: 'page' | 'sqlite',
  workerData: unknown,
  signal: AbortSignal,
  resourceLimits?: ResourceLimits,
): Promise<Answer> {
  signal.throwIfAborted();
  const worker = new Worker(join(__filename, `../../dist/${name}-worker.cjs`), { workerData, resourceLimits });
  // It may still fail while it is being ended, and an unhandled error event would crash Tiller.
  worker.on('error', () => {});
  try {
    const [answer] = await once(worker, 'message', { signal });
    return answer;
  } finally {
    await worker.terminate();
  }
}
