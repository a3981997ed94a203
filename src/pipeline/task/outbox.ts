// A snapshot for each file of a fan-out, or of a chain of quick steps, would be slow, so writes wait here briefly and pass the gate together.
import { accessSync, constants } from 'node:fs';
import { dirname } from 'node:path';
import type { FileWrite, WriteOutcome } from '../../gate/files.ts';
import { isWithin } from '../../gate/paths.ts';
import { perRun, type RunContext, type StepJob } from './run-context.ts';

const LEAST_WAIT_MS = 1000;
/** The next batch waits this many times as long as the last one took. */
const REST_AFTER_BATCH = 10;
const MOST_BYTES = 16_000_000;

export interface Queued extends FileWrite {
  step: string;
  /** Called with the outcome. It must not throw. */
  done(outcome: WriteOutcome): Promise<void>;
}

export interface Outbox {
  add(write: Queued): Promise<void>;
  /** The write that is waiting for a path, whose links must be resolved. */
  waiting(path: string): Queued | undefined;
  /** The writes that are waiting for paths in a folder. */
  below(folder: string): Queued[];
  flush(): Promise<void>;
  /** Whether a batch was written a moment ago, and nothing that waits now looks likely to fail. */
  canWait(): boolean;
  /** Writes the queued files that a job might read, anywhere or in one folder. Its own step's can wait. */
  flushFor(job: StepJob, folder?: string): Promise<void>;
}

function isWritableFolder(path: string): boolean {
  try {
    accessSync(`${path}/`, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function openOutbox(ctx: RunContext): Outbox {
  const queue = new Map<string, Queued>();
  let bytes = 0;
  let waitMs = LEAST_WAIT_MS;
  let restUntil = 0;
  let timer: NodeJS.Timeout | undefined;
  let latest = Promise.resolve();

  async function writeQueue(): Promise<void> {
    const batch = [...queue.values()];
    const start = Date.now();
    clearTimeout(timer);
    [timer, bytes] = [undefined, 0];
    if (!batch.length) return;
    const outcomes = await ctx
      .writeOutputs(batch)
      .catch((error) => batch.map((): WriteOutcome => ({ status: 'failed', error })));
    for (const [index, write] of batch.entries()) {
      await write.done(outcomes[index] as WriteOutcome);
      if (queue.get(write.path) === write) queue.delete(write.path);
    }
    const restMs = REST_AFTER_BATCH * (Date.now() - start);
    [waitMs, restUntil] = [Math.max(LEAST_WAIT_MS, restMs), Date.now() + restMs];
  }
  const flush = (): Promise<void> => (latest = latest.then(writeQueue));

  return {
    flush,
    canWait: () => Date.now() < restUntil && [...new Set([...queue.keys()].map(dirname))].every(isWritableFolder),
    waiting: (path) => queue.get(path),
    below: (folder) => [...queue.values()].filter(({ path }) => isWithin(folder, path)),
    async add(write) {
      while (queue.has(write.path)) await flush();
      queue.set(write.path, write);
      bytes += (write.before?.length ?? 0) + (write.after?.length ?? 0);
      if (bytes > MOST_BYTES) await flush();
      else timer ??= setTimeout(flush, waitMs).unref();
    },
    async flushFor({ step, scope }, folder) {
      for (const write of queue.values()) {
        const isEarlier = write.step !== step.name || scope.rounds.length > 0;
        if (isEarlier && (!folder || isWithin(folder, write.path))) return flush();
      }
    },
  };
}

export const outboxOf = perRun(openOutbox);
