import { setImmediate } from 'node:timers/promises';

/**
 * Runs `action` once at a time. The calls that come before a run begins all share that run. After a failure every later
 * call fails too, so a caller need not wait for its own.
 */
export function coalesced<T>(action: () => Promise<T>): () => Promise<T> {
  let latest: Promise<T> | undefined;
  let isWaiting = false;
  async function next(previous: unknown): Promise<T> {
    await previous;
    await setImmediate();
    isWaiting = false;
    return action();
  }
  return () => {
    if (latest && isWaiting) return latest;
    isWaiting = true;
    latest = next(latest);
    latest.catch(() => {});
    return latest;
  };
}
