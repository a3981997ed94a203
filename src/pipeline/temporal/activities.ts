// What a worker does for each call of the workflow.
import { type Step, stepsToRun } from '../format/plan.ts';
import { localEngine } from '../local/engine.ts';
import { newRunId, runStatusOf } from '../local/journal.ts';
import { emptyReceipt, joinItems, runItems } from '../schedule/scheduler.ts';
import type { Hash, Receipt, Receipts, Tasks } from '../schedule/types.ts';
import { outboxOf } from '../task/outbox.ts';
import { pathsOf, STATE_FOLDER } from '../task/paths.ts';
import type { Result } from '../task/results.ts';
import type { Store } from '../task/run-context.ts';
import type { WorkerContext } from './member.ts';
import type { Assignment, NamedBatch, Work } from './protocol.ts';
import { isIdle, isOver, waitingTasks } from './run-state.ts';

/** The files of an item's result, with those of any fan-out within it. */
async function filesOf(store: Store, hash: Hash | null | undefined): Promise<string[]> {
  const result: Result | undefined = hash ? JSON.parse(await store.get(hash)) : undefined;
  const inner = result && 'list' in result ? await Promise.all(result.items.map((item) => filesOf(store, item))) : [];
  return [...Object.keys(result?.files ?? {}), ...inner.flat()];
}

/** Items on different workers can't see each other's outputs, so a name that two have written shows only at the end. */
async function sharedOutput(
  { plan, store }: WorkerContext,
  step: string,
  parts: Receipt[],
): Promise<string | undefined> {
  const { output, kind } = plan.steps[step] as Step;
  // A command's result lists all the files of its output folder, whoever wrote them.
  if (!output || (kind === 'run' && output.endsWith('/'))) return undefined;
  const names = new Set<string>();
  for (const { result } of parts) {
    for (const name of await filesOf(store, result)) {
      if (names.has(name)) return name;
      names.add(name);
    }
  }
}

function workOf(ctx: WorkerContext): Work {
  const { state, copy, add, save } = ctx.store;
  const engine = localEngine(ctx);
  const gather: Tasks['gather'] = async (step, scope, list, parts) => {
    // Another worker may have failed to write one of the step's outputs.
    if ([...state.problems.values()].some((task) => task.fatal && task.step === step)) return emptyReceipt('failed');
    const name = await sharedOutput(ctx, step, parts);
    if (!name) return engine.tasks.gather(step, scope, list, parts);
    const message = `Two items write ${name}. Give each its own output.`;
    ctx.emit({ type: 'task', step, status: 'failed', fatal: true, message, start: Date.now(), ms: 0 });
    return emptyReceipt('failed');
  };

  /** Each item is saved before the next begins, and is not done again unless it had paused and `redo` is set. */
  async function receiptsOf(batch: NamedBatch, redo: boolean): Promise<Receipts[]> {
    const all: Receipts[] = [];
    for (let from = batch.from; from < batch.to; from++) {
      const note = `item ${batch.name} ${from}`;
      let receipts = await ctx.store.recall<Receipts>(note);
      if (!receipts || (redo && receipts[batch.step.name]?.status === 'paused')) {
        const isWanted = !ctx.signal.aborted;
        [receipts = {}] = await runItems(engine, { ...batch, from, to: from + 1 });
        await outboxOf(ctx).flush();
        if (isWanted) await ctx.store.remember(note, receipts).then(save);
      }
      all.push(receipts);
    }
    return all;
  }

  return {
    ...engine.tasks,
    async finish(...args) {
      await engine.tasks.finish(...args);
      copy?.mayHaveChanged(`${STATE_FOLDER}/context`, args[0]);
    },
    async open() {
      add({ type: 'start', run: newRunId(), time: Date.now() });
      return state.spent;
    },
    items: async (batch) => void (await receiptsOf(batch, true)),
    join: async (batch) =>
      joinItems({ ...engine, tasks: { ...engine.tasks, gather } }, batch, await receiptsOf(batch, false)),
    async close(mayWait, receipts) {
      const waits = mayWait && waitingTasks(state).length > 0;
      const status = receipts ? runStatusOf(ctx.plan, [...state.problems.values()]) : 'interrupted';
      const answer = receipts?.[stepsToRun(ctx.plan).at(-1)?.name ?? '']?.result;
      add({ type: 'end', status, waits, answer, time: Date.now() });
      return isOver(state) ? 'over' : isIdle(state) ? 'waiting' : 'answered';
    },
  };
}

/** All that it did is in the store when it returns. */
export async function carryOut(ctx: WorkerContext, { name, args, cancelled }: Assignment): Promise<unknown> {
  if (cancelled) ctx.cancel();
  // A command on another worker may have changed a link.
  pathsOf(ctx).forget();
  const value = await Reflect.apply(workOf(ctx)[name], undefined, args);
  await outboxOf(ctx).flush();
  await Promise.all([ctx.store.save(), ctx.limits.flush()]);
  return value;
}
