// `--limit`: a run of only the first items, whose results must not take the place of a full run's.
import { extname } from 'node:path';
import { count, formatNumber } from '../../system/text.ts';
import { type PipelinePlan, upstreamOf } from '../format/plan.ts';
import type { RunContext, StepJob } from './run-context.ts';

const cutNote = ({ run }: RunContext, step: string): string => `limited ${run.id} ${step}`;

/** The values that this run takes from a step's list. */
export async function withinLimit({ ctx, step }: StepJob, values: unknown[]): Promise<unknown[]> {
  const { limit } = ctx.plan;
  if (!limit || values.length <= limit) return values;
  await ctx.store.remember(cutNote(ctx, step.name), {});
  const message = `${step.name}: --limit takes the first ${formatNumber(limit)} of ${count(values.length, 'item')}.`;
  ctx.emit({ type: 'notice', message });
  return values.slice(0, limit);
}

const withGroups = (plan: PipelinePlan, name: string | undefined): string[] =>
  name === undefined ? [] : [name, ...withGroups(plan, plan.steps[name]?.group)];

/** Whether the job's result rests on a list that was cut short. One item's own result does not. */
export async function isPartial({ ctx, step, items }: StepJob): Promise<boolean> {
  const { plan, store } = ctx;
  if (!plan.limit) return false;
  const own = withGroups(plan, step.name);
  const earlier = [...upstreamOf(plan.steps, step.name)].flatMap((name) => withGroups(plan, name));
  for (const name of new Set([...own, ...earlier])) {
    if (!(items.length && own.includes(name)) && (await store.recall(cutNote(ctx, name)))) return true;
  }
  return false;
}

/** `result.sample.csv` for `result.csv`. */
export function samplePath(path: string): string {
  const extension = extname(path);
  return `${path.slice(0, path.length - extension.length)}.sample${extension}`;
}
