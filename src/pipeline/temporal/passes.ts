// The passes that a worker takes part in. Each is joined once, and left when it ends, breaks or lies idle.
import { AsyncLocalStorage } from 'node:async_hooks';
import { isAbsolute } from 'node:path';
import { errorMessage } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import { carryOut } from './activities.ts';
import type { WorkerOptions } from './index.ts';
import type { WorkflowLink } from './limits.ts';
import { joinRun, type WorkerContext } from './member.ts';
import { type ObjectStore, onDisk, openBucket } from './objects.ts';
import { type ActivityReply, type Assignment, LIMITS_UPDATE, limiterIdOf, type Pass } from './protocol.ts';
import type { ActivityContext } from './sdk.ts';

const REFRESH_MS = 5000;
const FORGET_AFTER_MS = 600_000;

interface Joined {
  ctx: Promise<WorkerContext>;
  /** To abort it stops the pass's tasks here, and leaves them to others. */
  leaving: AbortController;
  revisions: Map<string, Promise<void>>;
  /** How many assignments are using it. */
  busy: number;
  timer?: NodeJS.Timeout;
  refreshAt: number;
}

/** A cancelled run winds down. Otherwise Temporal has given this attempt up, or the run has been stopped. */
function followCancellation(context: ActivityContext, ctx: WorkerContext, { leaving }: Joined): void {
  function cancel(): void {
    if (context.cancellationDetails?.cancelRequested) ctx.cancel();
    else leaving.abort();
  }
  if (context.cancellationSignal.aborted) cancel();
  context.cancellationSignal.addEventListener('abort', cancel);
}

/** Now and then, a long fan-out takes in what other workers have done, and learns if the client has stopped the run. */
async function refresh({ store }: WorkerContext, joined: Joined): Promise<void> {
  const started = Date.now();
  if (started < joined.refreshAt) return;
  joined.refreshAt = Number.POSITIVE_INFINITY;
  await store.read().catch(() => joined.leaving.abort());
  joined.refreshAt = Date.now() + Math.max(REFRESH_MS, 20 * (Date.now() - started));
}

export function createActivity(
  options: WorkerOptions,
  address: string | undefined,
): (context: ActivityContext, assignment: Assignment) => Promise<ActivityReply> {
  const bucket = address ? openBucket(address, options.flags.proxy) : undefined;
  const passes = new Map<string, Joined>();
  const running = new AsyncLocalStorage<ReturnType<WorkflowLink['current']>>();
  options.signal.addEventListener('abort', () => passes.forEach(({ leaving }) => void leaving.abort()));

  function objectsOf({ run, folder }: Pass): ObjectStore | undefined {
    if (!/^[\w-]+$/.test(run)) return undefined;
    return folder && isAbsolute(folder) ? onDisk(folder, run) : bucket?.(run);
  }
  function enter({ client }: ActivityContext, first: Assignment): Joined {
    const leaving = new AbortController();
    const limiter = client.workflow.getHandle(limiterIdOf(first));
    const ctx = joinRun(first, objectsOf(first), options, {
      left: leaving.signal,
      current: () => running.getStore() as Assignment,
      update: (requests) => limiter.executeUpdate(LIMITS_UPDATE, { args: [requests] }),
    });
    const joined = {
      ctx,
      leaving,
      revisions: new Map([[first.revision, Promise.resolve()]]),
      busy: 0,
      refreshAt: Date.now() + REFRESH_MS,
    };
    leaving.signal.addEventListener('abort', () => {
      passes.delete(first.pass);
      release(joined);
    });
    return joined;
  }
  function release(joined: Joined): void {
    clearTimeout(joined.timer);
    if (joined.busy) return;
    if (joined.leaving.signal.aborted) joined.ctx.then(({ store }) => store.close()).catch(() => {});
    else joined.timer = setTimeout(() => joined.leaving.abort(), FORGET_AFTER_MS).unref();
  }

  return async (context, assignment) => {
    options.signal.throwIfAborted();
    const joined = memoized(passes, assignment.pass, () => enter(context, assignment));
    const own = { ...assignment, asks: false };
    joined.busy++;
    clearTimeout(joined.timer);
    try {
      const ctx = await joined.ctx;
      followCancellation(context, ctx, joined);
      await memoized(joined.revisions, assignment.revision, ctx.store.read);
      void refresh(ctx, joined);
      const value = await running.run(own, () => carryOut(ctx, assignment));
      joined.leaving.signal.throwIfAborted();
      const reply = { value, asks: own.asks, cancelled: ctx.signal.aborted };
      if (assignment.name === 'close') joined.leaving.abort();
      return reply;
    } catch (error) {
      if (!joined.leaving.signal.aborted) options.host.notice(`Run ${assignment.run}: ${errorMessage(error)}`);
      joined.leaving.abort();
      throw error;
    } finally {
      joined.busy--;
      release(joined);
    }
  };
}
