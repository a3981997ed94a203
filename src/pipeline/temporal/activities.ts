// What a worker does for each call of the workflow.
import { stepsToRun } from '../format/plan.ts';
import { localEngine } from '../local/engine.ts';
import { newRunId, runStatusOf } from '../local/journal.ts';
import { emptyReceipt, joinItems, runItems } from '../schedule/scheduler.ts';
import type { Hash, Receipts, Tasks } from '../schedule/types.ts';
import { outboxOf } from '../task/outbox.ts';
import { pathsOf, STATE_FOLDER } from '../task/paths.ts';
import type { Result } from '../task/results.ts';
import type { Member } from './member.ts';
import type { Assignment, NamedBatch, Work } from './protocol.ts';
import { isIdle, isOver, waitingTasks } from './run-state.ts';

/** Items on different workers can't see each other's outputs, so a name that two have written shows only at the end. */
async function sharedOutput({ ctx }: Member, step: string, results: (Hash | undefined)[]): Promise<string | undefined> {
  const { output, kind } = ctx.plan.steps[step] ?? {};
  const names = new Set<string>();
  for (const result of output && (kind === 'roles' || !output.endsWith('/')) ? results : []) {
    const { files } = JSON.parse(result ? await ctx.store.get(result) : '{"files":{}}') as Result;
    for (const name of Object.keys(files)) if (names.size === names.add(name).size) return name;
  }
}

function workOf(member: Member): Work {
  const { ctx, state, copy, add, save } = member;
  const engine = localEngine(ctx);
  const gather: Tasks['gather'] = async (step, scope, list, parts) => {
    const name = await sharedOutput(
      member,
      step,
      parts.map(({ result }) => result),
    );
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
        [receipts = {}] = await runItems(engine, { ...batch, from, to: from + 1 });
        await outboxOf(ctx).flush();
        if (!ctx.signal.aborted) await ctx.store.remember(note, receipts).then(save);
      }
      all.push(receipts);
    }
    return all;
  }

  return {
    ...engine.tasks,
    async finish(...args) {
      await engine.tasks.finish(...args);
      await copy?.scan(`${STATE_FOLDER}/context`);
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
export async function carryOut(member: Member, { name, args, cancelled }: Assignment): Promise<unknown> {
  const { ctx } = member;
  if (cancelled) ctx.cancel();
  // A command on another worker may have changed a link.
  pathsOf(ctx).forget();
  const value = await Reflect.apply(workOf(member)[name], undefined, args);
  await outboxOf(ctx).flush();
  await Promise.all([member.save(), member.settled()]);
  return value;
}
