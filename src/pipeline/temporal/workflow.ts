// The workflows. They run in Temporal's sandbox, from a bundle of their own.
import * as temporal from '@temporalio/workflow';
import { runSteps } from '../schedule/scheduler.ts';
import type { PipelineEngine, StepOutline } from '../schedule/types.ts';
import { emptyLedger } from '../task/ledger.ts';
import { decide, type LimiterState, type LimitRequest } from './limiter.ts';
import {
  type ActivityReply,
  APPROVAL_SIGNAL,
  type Assignment,
  LIMITS_UPDATE,
  limiterIdOf,
  type NamedBatch,
  type Pass,
  type RunLocator,
  type Work,
  workflowIdOf,
} from './protocol.ts';

const { CancellationScope, condition, defineSignal, setHandler, uuid4, workflowInfo } = temporal;

const MAX_BATCH_ITEMS = 50;
/** Several batches for each lane, so that the last ones end close together. */
const BATCHES_A_LANE = 8;
const MAX_ATTEMPTS = 30;
/** Temporal allows a workflow 2,000 pending activities, and 51,200 events. */
const BATCHES_A_CHILD = 1000;
/** Past this many events, a child leaves the batches that wait for an approval to the next child. */
const MAX_CHILD_EVENTS = 25_000;
/** This keeps the limiter within Temporal's 2,000 updates. */
const MAX_LIMITER_EVENTS = 3000;
const ACTIVITY = {
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '15 s',
  cancellationType: 'WAIT_CANCELLATION_COMPLETED',
  retry: { maximumAttempts: 1 },
};

export async function tillerLimits(state: LimiterState): Promise<void> {
  const answer = (requests: LimitRequest[]): unknown => requests.map((request) => decide(state, request, Date.now()));
  setHandler(temporal.defineUpdate(LIMITS_UPDATE), answer);
  setHandler(defineSignal('lost'), (who: string) => void answer([{ type: 'lost', who }]));
  await condition(() => workflowInfo().historyLength > MAX_LIMITER_EVENTS || workflowInfo().continueAsNewSuggested);
  await temporal.continueAsNew(state);
}

type Task = Pass & Pick<Assignment, 'name' | 'args'> & Partial<Pick<Assignment, 'lanes' | 'revision'>>;

const isRefusal = (error: unknown): boolean => (error as { cause?: { type?: string } }).cause?.type === 'refusal';

/** Has a worker do something. A failed call or command is a receipt, so only a lost worker or store is tried again. */
async function assign(scope: temporal.CancellationScope, task: Task, attempt = 1): Promise<ActivityReply> {
  const [id, cancelled] = [uuid4(), scope.consideredCancelled];
  const assignment: Assignment = { ...task, id, cancelled, lanes: task.lanes ?? 1, revision: task.revision ?? id };
  // The steps around a fan-out do not queue behind its batches.
  const options = { ...ACTIVITY, summary: task.name, priority: { priorityKey: task.lanes ? 3 : 1 } };
  const schedule = (): Promise<ActivityReply> => temporal.scheduleActivity('work', [assignment], options);
  try {
    const reply = await (cancelled ? schedule() : scope.run(schedule));
    if (reply.cancelled) scope.cancel();
    return reply;
  } catch (error) {
    if (attempt === MAX_ATTEMPTS || isRefusal(error)) throw error;
    if (task.name !== 'open') await temporal.getExternalWorkflowHandle(limiterIdOf(task)).signal('lost', id);
    // A worker that was only cut off needs a moment to learn of that, and to save what it has.
    if (!temporal.isCancellation(error)) await temporal.sleep(Math.min(60, 2 ** attempt) * 1000);
    return assign(scope, { ...task, revision: undefined }, attempt + 1);
  }
}

interface ItemsResult {
  /** The first item of each batch that waits for an approval. */
  waiting: number[];
  cancelled: boolean;
}

/** Hands out the batches that begin at `starts`, as many at once as the step allows. */
export function tillerItems(pass: Pass, all: NamedBatch, starts: number[], size: number): Promise<ItemsResult> {
  const scope = new CancellationScope();
  const lanes = Math.min(all.step.width, starts.length);
  const waiting: number[] = [];
  let [revision, busy, answers] = [uuid4(), 0, 0];
  /** Whoever takes such a batch must read the answer, and what the batch has done so far. */
  function redo(batches: number[]): void {
    revision = uuid4();
    starts.unshift(...batches);
  }
  setHandler(defineSignal(APPROVAL_SIGNAL), () => {
    if (workflowInfo().historyLength > MAX_CHILD_EVENTS) return;
    answers++;
    redo(waiting.splice(0));
  });
  async function runBatch(from: number): Promise<void> {
    const seen = answers;
    const args = [{ ...all, from, to: Math.min(from + size, all.to) }];
    busy++;
    const { asks } = await assign(scope, {
      ...pass,
      name: 'items',
      args,
      lanes,
      revision: lanes > 1 ? revision : undefined,
    });
    busy--;
    if (!asks) return;
    if (answers === seen) waiting.push(from);
    else redo([from]);
  }
  async function lane(): Promise<void> {
    while (!scope.consideredCancelled && (starts.length || busy)) {
      if (starts.length) await runBatch(starts.shift() as number);
      else await condition(() => starts.length || !busy);
    }
  }
  return CancellationScope.nonCancellable(async () => {
    await Promise.all(Array.from({ length: lanes }, lane));
    return { waiting, cancelled: scope.consideredCancelled };
  });
}

interface Approvals {
  /** How many answers have come. */
  answers: number;
  /** Nothing but approvals was left to wait for, so the pass ends, and an answer starts another. */
  isPaused: boolean;
  /** The fan-outs under way, which are told of each answer. */
  children: Set<temporal.Handle>;
  /** Does some work, and while it `asks`, repeats it after each answer. */
  untilAnswered<T extends { asks: boolean }>(attempt: () => Promise<T>): Promise<T>;
}

function trackApprovals(): Approvals {
  let [busy, waiting] = [0, 0];
  async function untilAnswered<T extends { asks: boolean }>(attempt: () => Promise<T>): Promise<T> {
    const seen = self.answers;
    busy++;
    const result = await attempt().finally(() => busy--);
    if (!result.asks) return result;
    if (self.answers === seen) waiting++;
    await condition(() => self.answers > seen || self.isPaused);
    return self.isPaused ? result : untilAnswered(attempt);
  }
  const self: Approvals = { answers: 0, isPaused: false, children: new Set(), untilAnswered };
  // Temporal tests this only when the scheduler has started all the work that it can.
  void CancellationScope.nonCancellable(() => condition(() => waiting && !busy)).then(() => (self.isPaused = true));
  setHandler(defineSignal(APPROVAL_SIGNAL), () => {
    self.answers++;
    waiting = 0;
    for (const child of self.children) child.signal(APPROVAL_SIGNAL).catch(() => {});
  });
  return self;
}

export function tillerPipeline(locator: RunLocator, outline: StepOutline[]): Promise<void> {
  const pass = { ...locator, pass: workflowInfo().runId };
  const [outside, scope] = [CancellationScope.current(), new CancellationScope()];
  const approvals = trackApprovals();
  const { untilAnswered, children } = approvals;
  const call =
    (_: Work, name: keyof Work) =>
    async (...args: unknown[]) =>
      (await untilAnswered(() => assign(scope, { ...pass, name, args }))).value;
  const work = new Proxy({} as Work, { get: call });

  async function runBatches(all: NamedBatch, starts: number[], size: number): Promise<ItemsResult> {
    const options = { workflowId: `${workflowIdOf(pass.run)}/${uuid4()}`, args: [pass, all, starts, size] };
    const child = await scope.run(() => temporal.startChild('tillerItems', options));
    children.add(child);
    return child.result().finally(() => children.delete(child)) as Promise<ItemsResult>;
  }
  const engine: PipelineEngine = {
    tasks: work,
    async spread(batch) {
      const all = { ...batch, name: uuid4() };
      const size = Math.min(MAX_BATCH_ITEMS, Math.ceil(batch.to / batch.step.width / BATCHES_A_LANE));
      const left = Array.from({ length: size && Math.ceil(batch.to / size) }, (_, index) => index * size);
      await untilAnswered(async () => {
        const starts = left.splice(0);
        while (starts.length && !scope.consideredCancelled) {
          const { waiting, cancelled } = await runBatches(all, starts.splice(0, BATCHES_A_CHILD), size).catch(
            (error) => (temporal.isCancellation(error) ? { waiting: [], cancelled: true } : Promise.reject(error)),
          );
          left.push(...waiting);
          if (cancelled) scope.cancel();
        }
        return { asks: left.length > 0 };
      });
      return work.join(all);
    },
    cancel: () => scope.cancel(),
    cancelled: () => scope.consideredCancelled,
  };
  return CancellationScope.nonCancellable(async () => {
    const limits: LimiterState = { before: await work.open(), ledger: emptyLedger(), grants: {}, lost: [] };
    await temporal.startChild('tillerLimits', { workflowId: limiterIdOf(pass), args: [limits] });
    const receipts = await runSteps(engine, outline);
    const seen = approvals.answers;
    const next = await work.close(
      approvals.isPaused && !engine.cancelled(),
      outside.consideredCancelled ? undefined : receipts,
    );
    if (next === 'waiting') await condition(() => approvals.answers > seen || outside.consideredCancelled);
    if (next === 'over') return;
    if (outside.consideredCancelled) await work.close(false);
    else await temporal.continueAsNew(locator, outline);
  });
}
