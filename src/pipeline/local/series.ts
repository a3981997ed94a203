// A series is a run and those that resume it. They share a budget, and the results of commands and tools.
import type { Plan } from '../format/plan.ts';
import type { Store, TaskRecord } from '../task/site.ts';
import type { RunStatus } from './journal.ts';

const unfinished = (plan: Plan): string => `unfinished ${JSON.stringify(plan.name)}`;

/** The first of the unfinished runs that a new one would resume. */
export const seriesToResume = async (store: Store, plan: Plan): Promise<string | undefined> =>
  (await store.recall<{ series?: string }>(unfinished(plan)))?.series;

export const beginSeries = (store: Store, plan: Plan, series: string): Promise<void> =>
  store.remember(unfinished(plan), { series });

/** A model's failure is worth resuming. That of a command or a check is a verdict, and the next run starts afresh. */
export async function endSeries(store: Store, plan: Plan, status: RunStatus, troubles: TaskRecord[]): Promise<void> {
  const isVerdict = status === 'failed' && troubles.some((task) => task.status === 'failed' && !task.role);
  if (status === 'done' || isVerdict) await store.remember(unfinished(plan), {});
}
