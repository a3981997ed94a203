// Runs in Temporal's sandbox, from a bundle of its own.
import {
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  executeChild,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { runSteps } from '../schedule/scheduler.ts';
import type { PipelineEngine } from '../schedule/types.ts';
import {
  type Activities,
  APPROVAL_SIGNAL,
  type NamedBatch,
  type Pass,
  type RunArguments,
  type Work,
} from './protocol.ts';

const MAX_BATCH_ITEMS = 50;
/** Several batches for each lane, so that the last ones end close together. */
const BATCHES_A_LANE = 8;
/** This keeps a child within Temporal's 2,000 pending activities, and far below its 51,200 events. */
const BATCHES_A_CHILD = 1000;

// A failed model call or command is returned as a receipt, so Temporal retries only a lost worker or store.
const activities = proxyActivities<Activities>({
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '15 s',
  retry: { maximumInterval: '1 minute', maximumAttempts: 30 },
});

/** The activities as plain calls. `state` learns from their replies that the run has been cancelled. */
function workOf(pass: Pass, state: { cancelled: boolean }): Work {
  const call =
    (_: Work, name: keyof Work) =>
    async (...args: never[]): Promise<unknown> => {
      const { value, cancelled } = await activities[name](pass, ...args);
      state.cancelled ||= cancelled;
      return value;
    };
  return new Proxy({} as Work, { get: call });
}

/** Hands out a part of a fan-out in batches, as many at once as the step allows. True if the run was cancelled. */
export async function tillerItems(pass: Pass, share: NamedBatch, size: number): Promise<boolean> {
  const state = { cancelled: false };
  const work = workOf(pass, state);
  let next = share.from;
  async function lane(): Promise<void> {
    while (next < share.to && !state.cancelled) {
      const from = next;
      next += size;
      await work.items({ ...share, from, to: Math.min(next, share.to) });
    }
  }
  await Promise.all(Array.from({ length: Math.min(share.step.width, BATCHES_A_CHILD) }, lane));
  return state.cancelled;
}

export async function tillerRun({ ticket, outline }: RunArguments): Promise<void> {
  const { workflowId, runId } = workflowInfo();
  const pass = { ...ticket, pass: runId };
  const state = { cancelled: false, answered: false, fanOuts: 0 };
  const work = workOf(pass, state);
  setHandler(defineSignal(APPROVAL_SIGNAL), () => {
    state.answered = true;
  });
  const engine: PipelineEngine = {
    tasks: work,
    async spread(batch) {
      const share = { ...batch, name: `${runId}/${++state.fanOuts}` };
      const size = Math.min(MAX_BATCH_ITEMS, Math.ceil(batch.to / batch.step.width / BATCHES_A_LANE));
      for (let from = 0; from < batch.to && !state.cancelled; from += size * BATCHES_A_CHILD) {
        const args = [pass, { ...share, from, to: Math.min(from + size * BATCHES_A_CHILD, batch.to) }, size];
        const child = { workflowId: `${workflowId}/${share.name}/${from}`, args };
        if (await executeChild<boolean>('tillerItems', child)) state.cancelled = true;
      }
      return work.join(share);
    },
    cancel() {
      if (!state.cancelled) work.cancel().catch(() => {});
      state.cancelled = true;
    },
    cancelled: () => state.cancelled,
  };
  try {
    await work.open();
    if (!(await work.close(await runSteps(engine, outline)))) return;
    await condition(() => state.answered);
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => work.close());
    throw error;
  }
  await continueAsNew({ ticket, outline });
}
