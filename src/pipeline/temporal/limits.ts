// How a worker's calls keep to the run's limits.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { coalesced } from '../../system/coalesced.ts';
import { errorMessage, UsageError } from '../../system/errors.ts';
import { unlessAborted } from '../../tools/abort.ts';
import type { PipelinePlan } from '../format/plan.ts';
import { localLimits } from '../local/limits.ts';
import type { LimitDecision } from '../task/ledger.ts';
import { createNotifier } from '../task/notifier.ts';
import type { CallClaim, Grant, Limits, Spending } from '../task/run-context.ts';
import type { LimitRequest } from './limiter.ts';
import type { Assignment } from './protocol.ts';
import type { WorkerStore } from './worker-store.ts';

const POLL_MS = 250;
const MAX_TRIES_IF_MISSING = 40;
/** gRPC's codes for permission denied and unimplemented. */
const REFUSALS = [7, 12];

/** What ties a worker's tasks to the workflows of one pass. */
export interface WorkflowLink {
  /** The assignment that the calling task belongs to. `asks` goes into its reply. */
  current(): Assignment & { asks?: boolean };
  update(requests: LimitRequest[]): Promise<LimitDecision[]>;
  /** Aborted when this worker leaves the pass. */
  left: AbortSignal;
}

export interface WorkerLimits extends Limits {
  /** Ends when the limiter has heard of every call that has ended. */
  flush(): Promise<unknown>;
}

/**
 * A limit on one step's concurrency alone is divided among the step's lanes, so that its calls need no server. Undefined
 * if the limiter must be asked.
 */
function ownShare({ steps }: PipelinePlan, claim: CallClaim, { id, lanes }: Assignment): CallClaim | undefined {
  const { name, most } = claim.slots;
  const sharing = Object.values(steps).filter(({ seats }) => seats.some(({ slots }) => slots.name === name));
  if (claim.budgets.length || claim.rate || most < lanes || sharing.length > 1) return undefined;
  return { ...claim, slots: { name: `${id} ${name}`, most: Math.floor(most / lanes) } };
}

/** A server that is down, busy or starting the limiter afresh is tried again, but not one that refuses updates. */
function waitToRetry(
  error: Error & { cause?: { code?: number } },
  tries: number,
  signal: AbortSignal,
): Promise<undefined> {
  if (error.name === 'WorkflowNotFoundError' && tries > MAX_TRIES_IF_MISSING) throw error;
  if (!REFUSALS.includes(error.cause?.code ?? 0)) return sleep(POLL_MS, undefined, { signal });
  throw new UsageError(
    `Temporal refuses a workflow update, which budgets and shared limits need: ${errorMessage(error.cause)}`,
  );
}

export function workerLimits(
  plan: PipelinePlan,
  store: WorkerStore,
  { current, update, left }: WorkflowLink,
): WorkerLimits {
  const own = localLimits(store, '');
  const notifier = createNotifier();
  const ids = new WeakMap<Grant, string>();
  const queue: LimitRequest[] = [];
  /** One update carries all the requests that are waiting. It is repeated until the server answers. */
  const flush = coalesced(async () => {
    const requests = queue.splice(0);
    for (let tries = 1; requests.length; tries++) {
      const decisions = await unlessAborted(update(requests), left).catch((error) => waitToRetry(error, tries, left));
      if (decisions) return new Map(requests.map((request, index) => [request, decisions[index]]));
    }
  });
  /** These add up to what a later pass, or a run that resumes this one, starts from. */
  function recordSpending({ claim }: Grant, more: Spending, less: Spending = { tokens: 0, usd: 0 }): void {
    const owners = claim.budgets.map(({ owner }) => owner);
    if (owners.length)
      store.add({ type: 'spent', owners, tokens: more.tokens - less.tokens, usd: more.usd - less.usd });
  }

  return {
    flush,
    async reserve(claim, signal) {
      const share = ownShare(plan, claim, current());
      if (share) return own.reserve(share, signal);
      const request = { type: 'reserve', id: randomUUID(), by: current().id, claim } as const;
      for (;;) {
        signal.throwIfAborted();
        queue.push(request);
        const decision = (await flush())?.get(request) as LimitDecision;
        if ('reserved' in decision) {
          ids.set(decision, request.id);
          recordSpending(decision, decision.reserved);
          await store.save();
        }
        if (!('waitMs' in decision)) return decision;
        await notifier.wait(signal, Math.max(decision.waitMs, POLL_MS));
      }
    },
    async settle(grant, used, pauseMs) {
      const id = ids.get(grant);
      if (!id) return own.settle(grant, used, pauseMs);
      recordSpending(grant, used, grant.reserved);
      // The update is not waited for, so that an answer is saved even while the server is down.
      queue.push({ type: 'settle', id, used, pauseMs });
      void flush();
      notifier.notifyAll();
    },
  };
}
