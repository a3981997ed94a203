import { joinItems, runItems, runSteps } from '../schedule/scheduler.ts';
import type { Engine, Receipts } from '../schedule/types.ts';
import { outboxOf } from '../task/outbox.ts';
import type { Site } from '../task/site.ts';
import { tasksAt } from '../task/tasks.ts';

/** Tasks that are up to date never wait, so the event loop is let turn now and then, for Ctrl+C and the progress line. */
const TASKS_BETWEEN_BREATHS = 500;

/** Does all its work in this process. */
export function localEngine(site: Site): Engine {
  const tasks = tasksAt(site);
  let performed = 0;
  let breath: Promise<void> | undefined;
  const engine: Engine = {
    tasks: {
      ...tasks,
      async perform(step, scope) {
        if (++performed % TASKS_BETWEEN_BREATHS === 0) breath = new Promise((resolve) => setImmediate(resolve));
        await breath;
        return tasks.perform(step, scope);
      },
    },
    spread: async (batch) => joinItems(engine, batch, await runItems(engine, batch)),
    cancel: site.cancel,
    cancelled: () => site.signal.aborted,
  };
  return engine;
}

export const runLocally = (site: Site): Promise<Receipts> =>
  runSteps(localEngine(site), site.plan.outline).finally(outboxOf(site).flush);
