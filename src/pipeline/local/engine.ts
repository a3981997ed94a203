import { joinItems, runItems, runSteps } from '../schedule/scheduler.ts';
import type { PipelineEngine, Receipts } from '../schedule/types.ts';
import { outboxOf } from '../task/outbox.ts';
import type { RunContext } from '../task/run-context.ts';
import { createTasks } from '../task/tasks.ts';

/** Cached tasks never wait for I/O, so yield to the event loop now and then, for Ctrl+C and the progress line. */
const TASKS_PER_YIELD = 500;

/** Does all its work in this process. */
export function localEngine(ctx: RunContext): PipelineEngine {
  const tasks = createTasks(ctx);
  let performed = 0;
  let yielding: Promise<void> | undefined;
  const engine: PipelineEngine = {
    tasks: {
      ...tasks,
      async perform(step, scope) {
        if (++performed % TASKS_PER_YIELD === 0) yielding = new Promise((resolve) => setImmediate(resolve));
        await yielding;
        return tasks.perform(step, scope);
      },
    },
    spread: async (batch) => joinItems(engine, batch, await runItems(engine, batch)),
    cancel: ctx.cancel,
    cancelled: () => ctx.signal.aborted,
  };
  return engine;
}

export const runLocally = (ctx: RunContext): Promise<Receipts> =>
  runSteps(localEngine(ctx), ctx.plan.outline).finally(outboxOf(ctx).flush);
