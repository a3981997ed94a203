import { stepsToRun } from '../format/plan.ts';
import { localEngine } from '../local/engine.ts';
import { newRunId, runStatusOf } from '../local/journal.ts';
import { joinItems, runItems } from '../schedule/scheduler.ts';
import type { Receipts } from '../schedule/types.ts';
import type { RunMember } from '../shared/member.ts';
import { isOver } from '../shared/run-state.ts';
import { pathsOf } from '../task/paths.ts';
import type { RunContext } from '../task/run-context.ts';
import type { ActivityReply, NamedBatch, Work } from './protocol.ts';

export const ACTIVITIES: (keyof Work)[] = [
  'perform',
  'adopt',
  'test',
  'list',
  'gather',
  'exhaust',
  'begin',
  'finish',
  'open',
  'items',
  'join',
  'cancel',
  'close',
];

export interface JoinedRun {
  member: RunMember;
  ctx: RunContext;
}

/** Does a piece of work unless an earlier attempt, on any worker, has finished it. */
async function once<T>({ log, state, left }: RunMember, key: string, action: () => Promise<T>): Promise<T> {
  if (state.firsts.has(key)) return state.firsts.get(key) as T;
  const value = await action();
  left.throwIfAborted();
  return log.post<T>({ type: 'first', key, value });
}

/** `attemptSignal` is aborted when Temporal cancels this attempt. */
function createWork({ member, ctx }: JoinedRun, attemptSignal: AbortSignal): Work {
  const { log, state } = member;
  const engine = localEngine(ctx);

  async function receiptsOf(batch: NamedBatch): Promise<Receipts[]> {
    const receipts: Receipts[] = [];
    for (let from = batch.from; from < batch.to; from++) {
      attemptSignal.throwIfAborted();
      const key = `${batch.name} ${from}`;
      const run = (): Promise<Receipts[]> => runItems(engine, { ...batch, from, to: from + 1 });
      receipts.push(...(await (ctx.signal.aborted && !state.firsts.has(key) ? run() : once(member, key, run))));
    }
    return receipts;
  }

  return {
    ...engine.tasks,
    open: () => log.post({ type: 'start', run: newRunId(), time: Date.now() }),
    items: async (batch) => void (await receiptsOf(batch)),
    join: async (batch) => joinItems(engine, batch, await receiptsOf(batch)),
    cancel: async () => ctx.cancel(),
    async close(receipts) {
      const asks = state.problems.some(({ status, approval }) => status === 'paused' && approval);
      const waits = asks && receipts !== undefined && !ctx.signal.aborted;
      const status = receipts ? runStatusOf(ctx.plan, state.problems) : 'interrupted';
      const answer = receipts?.[stepsToRun(ctx.plan).at(-1)?.name ?? '']?.result;
      await log.post({ type: 'end', status, waits, answer, time: Date.now() });
      return !isOver(state);
    },
  };
}

/** Carries out one activity. An attempt that Temporal gave up on may still be alive, so a later one waits for it. */
export async function runActivity(
  joined: JoinedRun,
  key: string,
  name: keyof Work,
  args: never[],
  attemptSignal: AbortSignal,
): Promise<ActivityReply> {
  const { member, ctx } = joined;
  const free = await member.hold(key);
  try {
    // A command on another worker may have changed a link.
    pathsOf(ctx).forget();
    const action: (...args: never[]) => Promise<unknown> = createWork(joined, attemptSignal)[name];
    return { value: await once(member, key, () => action(...args)), cancelled: ctx.signal.aborted };
  } finally {
    free();
  }
}
