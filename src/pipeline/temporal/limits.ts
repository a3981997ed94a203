// How a worker's calls keep to the run's limits.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { coalesced } from '../../system/coalesced.ts';
import { unlessAborted } from '../../tools/abort.ts';
import type { PipelinePlan } from '../format/plan.ts';
import { localLimits } from '../local/limits.ts';
import type { LimitDecision } from '../task/ledger.ts';
import { createNotifier } from '../task/notifier.ts';
import type { CallClaim, Grant, Limits, Store } from '../task/run-context.ts';
import type { LimitRequest } from './limiter.ts';
import type { Assignment } from './protocol.ts';

const POLL_MS = 250;

export interface LimitsLink {
  plan: PipelinePlan;
  store: Store;
  /** The assignment that is making the call. */
  current(): Assignment;
  update(requests: LimitRequest[]): Promise<LimitDecision[]>;
  /** Aborted when this worker leaves the run. */
  left: AbortSignal;
}

/** `flush` ends when the limiter has heard of every call that has ended. */
export function workerLimits({
  plan,
  store,
  current,
  update,
  left,
}: LimitsLink): Limits & { flush(): Promise<unknown> } {
  const own = localLimits(store, '');
  const notifier = createNotifier();
  const ids = new WeakMap<Grant, string>();
  const queue: LimitRequest[] = [];
  const flush = coalesced(async () => {
    const requests = queue.splice(0);
    for (; requests.length; await sleep(POLL_MS, undefined, { signal: left })) {
      const decisions = await unlessAborted(update(requests), left).catch(() => undefined);
      if (decisions) return new Map(requests.map((request, index) => [request, decisions[index]]));
    }
  });

  /** A limit on one step's concurrency alone is divided among the step's lanes, so its calls need no server. */
  function ownShare(claim: CallClaim): CallClaim | undefined {
    const { id, lanes } = current();
    const { name, most } = claim.slots;
    const steps = Object.values(plan.steps).filter(({ seats }) => seats.some(({ slots }) => slots.name === name));
    if (claim.budgets.length || claim.rate || most < lanes || steps.length > 1) return undefined;
    return { ...claim, slots: { name: `${id} ${name}`, most: Math.floor(most / lanes) } };
  }

  const reserve: Limits['reserve'] = async (claim, signal) => {
    const share = ownShare(claim);
    if (share) return own.reserve(share, signal);
    const request = { type: 'reserve', id: randomUUID(), by: current().id, claim } as const;
    for (;;) {
      signal.throwIfAborted();
      queue.push(request);
      const decision = (await flush())?.get(request) as LimitDecision;
      if ('reserved' in decision) ids.set(decision, request.id);
      if (!('waitMs' in decision)) return decision;
      await notifier.wait(signal, Math.max(decision.waitMs, POLL_MS));
    }
  };
  const settle: Limits['settle'] = async (grant, used, pauseMs) => {
    const id = ids.get(grant);
    if (!id) return own.settle(grant, used, pauseMs);
    // It is not waited for, so that an answer is saved even while the server is down.
    queue.push({ type: 'settle', id, used, pauseMs });
    void flush();
    notifier.notifyAll();
  };
  return { reserve, settle, flush };
}
