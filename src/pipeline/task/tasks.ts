import { TillerError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { fanOutOf, type Step } from '../format/plan.ts';
import { renderTemplate } from '../format/template.ts';
import { emptyReceipt } from '../schedule/scheduler.ts';
import type { Hash, ItemList, Receipt, StepScope, Tasks } from '../schedule/types.ts';
import { askPerson } from './approval.ts';
import { runShell } from './command.ts';
import { lastResult, leaveContext } from './context.ts';
import { contentFor, resultOfFile } from './deliver.ts';
import { estimateTask } from './estimate.ts';
import { readNamed, statOf } from './files.ts';
import { gather } from './gather.ts';
import { layoutNote, listItems } from './items.ts';
import { outboxOf } from './outbox.ts';
import { outputsWritten } from './outputs.ts';
import { pathsOf, resolvePlanPath } from './paths.ts';
import { bindSteps, itemsOf, type JobResult, load, putItems, putJson } from './results.ts';
import { askRoles } from './roles.ts';
import { type Item, type RunContext, report, type StepJob } from './run-context.ts';
import { stopOf } from './stop.ts';

const TOP: StepScope = { steps: {}, rounds: [], items: [] };

/** An item's receipt says what went wrong, for its row in the table of results. */
async function withError({ ctx, items, problem }: StepJob, receipt: Receipt): Promise<Receipt> {
  return items.length && problem && !receipt.ok ? { ...receipt, error: await ctx.store.put(problem) } : receipt;
}

async function listed(job: StepJob): Promise<ItemList> {
  const { plan, store, emit } = job.ctx;
  const step = job.step.name;
  const { items, layout } = await listItems(job);
  if (Object.values(plan.steps).some(({ name, draft }) => draft && fanOutOf(plan, name) === job.step))
    (await import('./drafts.ts')).checkDraftedItems(items.length);
  if (!items.length) emit({ type: 'notice', message: `${step}: \`for_each\` has no items.` });
  const list = await putItems(job.ctx, items);
  if (layout) await store.remember(layoutNote(list), layout);
  emit({ type: 'items', step, list, count: items.length });
  return { list, count: items.length };
}

async function perform(job: StepJob): Promise<Receipt> {
  const { step, items } = job;
  const receipt = await (step.kind === 'roles' ? askRoles : step.kind === 'run' ? runShell : askPerson)(job);
  // The outputs of a fan-out are awaited together, when it is gathered.
  if (items.length) return withError(job, receipt);
  if (step.output === undefined || outboxOf(job.ctx).canWait()) return receipt;
  return (await outputsWritten(job)) ? receipt : emptyReceipt('failed');
}

/** The result that an output file stands for: the remembered one, unless the file has been edited since. */
async function resultOnDisk(job: StepJob, path: string, name: string, remembered: Hash | undefined): Promise<Hash> {
  const { ctx } = job;
  const text = readNamed(await pathsOf(ctx).clear(path, 'reads'), name);
  const before = remembered && (await load(ctx, remembered));
  if (before && text === contentFor(path, before.text, before.data ?? undefined)) return remembered;
  return putJson(ctx.store, await resultOfFile(job, path, text));
}

/** Stands in for a step before `--from`, with its output as it is on disk and its remembered result. */
async function adopt(job: StepJob): Promise<Receipt> {
  const { ctx, step } = job;
  const { plan, store } = ctx;
  const last = await lastResult(job);
  const missing = (what: string): TillerError =>
    new TillerError(`${what} is missing, and the step lies before --from.`, 'Run it first.');
  const fixed = step.output?.replace(/[^/]*\{[{%]\s*(?!vars\b|\s).*/s, '');
  const written = await renderTemplate(fixed ?? '', job.bindings);
  const path = written && resolvePlanPath(plan, written);
  const found = path ? statOf(path) : undefined;
  let result = last?.result;
  if (found?.isFile() && !(result && step.for_each)) result = await resultOnDisk(job, path, written, result);
  // A step with an `if` may have been skipped, so it need not have left anything.
  if (!step.if && path && !found) throw missing(`Its output ${written}`);
  const isRead = (): boolean => Object.values(plan.steps).some(({ reads }) => reads.includes(step.name));
  if (!step.if && !path && !result && step.kind === 'roles' && isRead()) throw missing('Its result');
  const empty: JobResult = { text: await store.put(''), answers: [], files: {} };
  report(job, Date.now(), { status: 'kept', message: 'It lies before --from.' });
  if (step.if && !result && !found) return emptyReceipt('skipped');
  return { status: 'done', ok: last?.ok ?? true, result: result ?? (await putJson(store, empty)) };
}

/** In a dry run, reports a step that waits for one that would run. Its input is unknown, so its cost is a guess. */
async function planAhead(job: StepJob): Promise<void> {
  const { ctx, step } = job;
  const each = step.for_each === undefined ? '' : ', once for each item';
  const mayBeSpared = step.kind !== 'run' && (await lastResult(job)) !== undefined;
  const message = `${mayBeSpared ? 'if its input changes' : 'after the steps before it'}${each}`;
  if (step.kind === 'run' || step.kind === 'approve') report(job, Date.now(), { status: 'planned', message });
  for (const stepRole of step.seats) {
    const model = ctx.models[stepRole.role]?.id;
    report(job, Date.now(), { role: stepRole.role, model, status: 'planned', message, ...estimateTask(job, stepRole) });
  }
}

/** The work of a pipeline's steps, done in this process. */
export function createTasks(ctx: RunContext): Tasks {
  const { plan, emit } = ctx;

  /** Runs an action on a step's job. An error is reported, and becomes a receipt. `fatal` goes into that report. */
  async function attempt<T>(
    name: string,
    scope: StepScope,
    action: (job: StepJob) => Promise<T>,
    fatal?: true,
  ): Promise<T | Receipt> {
    const step = plan.steps[name] as Step;
    const job: StepJob = { ctx, step, scope, items: [], bindings: { vars: plan.vars } };
    const start = Date.now();
    try {
      for (const { list, index } of scope.items) job.items.push((await itemsOf(ctx, list))[index] as Item);
      const { bindings, items } = job;
      if (items.length) bindings.item = items.at(-1)?.value;
      if (scope.rounds.length) bindings.round = scope.rounds.at(-1);
      bindings.last = scope.last ? await bindSteps(ctx, step.reads, scope.last) : null;
      if (step.reads.length) bindings.steps = await bindSteps(ctx, step.reads, scope.steps);
      return await action(job);
    } catch (error) {
      const stop = stopOf(ctx, error);
      report(job, start, { ...stop, fatal });
      // The store itself may be what failed.
      return withError(job, emptyReceipt(stop.status)).catch(() => emptyReceipt(stop.status));
    }
  }

  return {
    async perform(name, scope) {
      const receipt = await attempt(name, scope, perform);
      return receipt.status === 'failed' && plan.steps[name]?.allow_failure ? { ...receipt, status: 'done' } : receipt;
    },
    adopt: (name) => attempt(name, TOP, adopt),
    test: (name, which, scope) =>
      attempt(
        name,
        scope,
        async ({ step, bindings }) => (await renderTemplate(step[which] ?? '', bindings)) === 'true',
      ),
    list: (name, scope) => attempt(name, scope, listed, true),
    gather: (name, scope, list, parts) => attempt(name, scope, (job) => gather(job, list, parts), true),
    async exhaust(name, scope) {
      await attempt(name, scope, async (job) => {
        ctx.signal.throwIfAborted();
        const message = `\`until\` was not met in ${count(scope.rounds.at(-1) ?? 0, 'round')}.`;
        report(job, Date.now(), { status: 'failed', message, unmet: true });
      });
    },
    async begin(name, { rounds }) {
      emit({ type: 'step_start', step: name, round: rounds.at(-1), time: Date.now() });
    },
    async finish(name, scope, { status, ok, result }) {
      const isGroup = plan.steps[name]?.kind === 'steps';
      if (ctx.run.dry) {
        if (status === 'blocked') await attempt(name, scope, planAhead);
      } else if (result && !isGroup) await attempt(name, scope, (job) => leaveContext(job, result, ok));
      emit({ type: 'step_end', step: name, round: scope.rounds.at(-1), time: Date.now(), status, result });
    },
  };
}
