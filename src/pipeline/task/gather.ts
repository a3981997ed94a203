// Joins the results of a fan-out's items into one, and writes the output that they share.
import { TillerError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { renderTemplate } from '../format/template.ts';
import { emptyReceipt } from '../schedule/scheduler.ts';
import type { Hash, Receipt } from '../schedule/types.ts';
import { contentFor, isSharedFile } from './deliver.ts';
import { outputsWritten, publish } from './outputs.ts';
import { nameOf, resolvePlanPath } from './paths.ts';
import { type FanOutResult, load, putJson } from './results.ts';
import type { StepJob } from './run-context.ts';

const TABLE_FILE = /\.(csv|tsv|xlsx|jsonl)$/i;

/** `allow_failure` forgives some items, but a step in which all failed has no result to put in place of its last. */
function refuseIfAllFailed({ ctx, step, items }: StepJob, parts: Receipt[]): void {
  // Within an outer fan-out, these are only one item's share of the step.
  if (items.length) return;
  // A command's exit status is an answer if a step reads it, as a loop reads its tests.
  const exitMatters =
    step.kind === 'run' && !Object.values(ctx.plan.steps).some(({ reads }) => reads.includes(step.name));
  const tried = parts.filter(({ status }) => status !== 'skipped');
  if (!tried.length || tried.some(({ result, ok }) => result && (ok || !exitMatters))) return;
  const kept = isSharedFile(step.output) ? ', and its output was not written' : '';
  throw new TillerError(`Every item failed (${count(tried.length, 'item')})${kept}.`);
}

async function errorsOf({ ctx }: StepJob, parts: Receipt[]): Promise<FanOutResult['errors']> {
  const errors: [number, Hash][] = [];
  for (const [index, { status, ok, result, error }] of parts.entries()) {
    if (ok || status === 'skipped' || (result && !error)) continue;
    const cause =
      status === 'blocked' ? 'An earlier step failed for this item.' : 'The step gave no answer for this item.';
    errors.push([index, error ?? (await ctx.store.put(cause))]);
  }
  return errors.length ? Object.fromEntries(errors) : undefined;
}

async function sharedContent(job: StepJob, name: string, gathered: FanOutResult): Promise<string | Buffer> {
  if (TABLE_FILE.test(name)) return (await import('./result-table.ts')).resultTable(job, name, gathered);
  const all = await load(job.ctx, await putJson(job.ctx.store, gathered));
  return name.endsWith('.json') ? contentFor(name, '', all.data) : all.text;
}

export async function gather(job: StepJob, list: Hash, parts: Receipt[]): Promise<Hash | Receipt> {
  const { ctx, step, bindings } = job;
  if (step.allow_failure) refuseIfAllFailed(job, parts);
  const items = parts.map(({ result }) => result ?? null);
  const gathered: FanOutResult = { list, items, errors: await errorsOf(job, parts), files: {} };
  if (!job.items.length && isSharedFile(step.output)) {
    const path = resolvePlanPath(ctx.plan, await renderTemplate(step.output, bindings));
    const name = nameOf(ctx.plan, path);
    const { hash, sample = path } = await publish(job, path, await sharedContent(job, name, gathered));
    gathered.files[nameOf(ctx.plan, sample)] = hash;
  }
  if (step.output !== undefined && !(await outputsWritten(job))) return emptyReceipt('failed');
  return putJson(ctx.store, gathered);
}
