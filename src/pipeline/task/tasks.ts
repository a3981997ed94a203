import { TillerError } from '../../system/errors.ts';
import { count, estimateTokens } from '../../system/text.ts';
import type { Step } from '../format/plan.ts';
import { renderTemplate } from '../format/template.ts';
import { emptyReceipt } from '../schedule/scheduler.ts';
import type { Hash, Receipt, StepScope, Tasks } from '../schedule/types.ts';
import { askPerson } from './approval.ts';
import { runShell } from './command.ts';
import { lastResult, leaveContext } from './context.ts';
import { contentFor, isSharedFile, resultOfFile } from './deliver.ts';
import { readNamed, statOf } from './files.ts';
import { listItems } from './items.ts';
import { likelyUsage, TYPICAL_TOKENS } from './meter.ts';
import { outputsWritten, publish } from './outputs.ts';
import { nameOf, pathsOf, resolvePlanPath } from './paths.ts';
import { bindSteps, type FanOutResult, itemsOf, type JobResult, load, putJson } from './results.ts';
import { askRoles } from './roles.ts';
import { type Item, type RunContext, report, type StepJob } from './run-context.ts';
import { stopOf } from './stop.ts';

const TOP: StepScope = { steps: {}, rounds: [], items: [] };

async function perform(job: StepJob): Promise<Receipt> {
  const { step, items } = job;
  const receipt = await (step.kind === 'roles' ? askRoles : step.kind === 'run' ? runShell : askPerson)(job);
  // The outputs of a fan-out are awaited together, when it is gathered.
  return items.length || step.output === undefined || (await outputsWritten(job)) ? receipt : emptyReceipt('failed');
}

/** A step before `--from`: its output as it is on disk, with what is remembered of its result. */
async function adopt(job: StepJob): Promise<Receipt> {
  const { ctx, step } = job;
  const { plan, store } = ctx;
  const last = await lastResult(job);
  const missing = (what: string): TillerError =>
    new TillerError(`${what} is missing, and the step lies before --from.`, 'Run it first.');
  const fixed = step.output?.replace(/[^/]*\{[{%]\s*(?!vars\b|\s).*/s, '');
  const written = fixed && (await renderTemplate(fixed, job.bindings));
  const path = written && resolvePlanPath(plan, written);
  // A step with an `if` may have been skipped.
  if (path && !statOf(path) && !step.if) throw missing(`Its output ${written}`);
  let result = last?.result;
  if (path && statOf(path)?.isFile() && !(result && step.for_each)) {
    const text = readNamed(await pathsOf(ctx).clear(path, 'reads'), written);
    const before = result ? await load(ctx, result) : undefined;
    const same = before && text === contentFor(path, before.text, before.data ?? undefined);
    if (!same) result = await putJson(store, await resultOfFile(job, path, text));
  }
  if (
    !result &&
    !path &&
    Object.values(plan.steps).some(({ reads }) => reads.includes(step.name)) &&
    !step.if &&
    step.kind === 'roles'
  ) {
    throw missing('Its result');
  }
  const empty: JobResult = { text: await store.put(''), answers: [], files: {} };
  report(job, Date.now(), { status: 'kept', message: 'It lies before --from.' });
  if (!result && step.if && !(path && statOf(path))) return emptyReceipt('skipped');
  return { status: 'done', ok: last?.ok ?? true, result: result ?? (await putJson(store, empty)) };
}

async function gather(job: StepJob, list: Hash, items: (Hash | null)[]): Promise<Hash | Receipt> {
  const { ctx, step, bindings } = job;
  const gathered: FanOutResult = { list, items, files: {} };
  if (!job.items.length && isSharedFile(step.output)) {
    const path = resolvePlanPath(ctx.plan, await renderTemplate(step.output, bindings));
    const all = await load(ctx, await putJson(ctx.store, gathered));
    const content = path.endsWith('.jsonl')
      ? (all.data as unknown[]).map((value) => `${JSON.stringify(value)}\n`).join('')
      : path.endsWith('.json')
        ? contentFor(path, '', all.data)
        : all.text;
    gathered.files[nameOf(ctx.plan, path)] = (await publish(job, path, content)).hash;
  }
  if (step.output !== undefined && !(await outputsWritten(job))) return emptyReceipt('failed');
  return putJson(ctx.store, gathered);
}

/** In a dry run, a step behind one that would run: its input is not known yet, so its cost is a guess. */
async function planAhead(job: StepJob): Promise<void> {
  const { ctx, step } = job;
  const each = step.for_each === undefined ? '' : ', once for each item';
  const mayBeSpared = step.kind !== 'run' && (await lastResult(job)) !== undefined;
  const message = `${mayBeSpared ? 'if its input changes' : 'after the steps before it'}${each}`;
  if (step.kind === 'run' || step.kind === 'approve') report(job, Date.now(), { status: 'planned', message });
  for (const stepRole of step.seats) {
    const usage = likelyUsage(ctx, stepRole, estimateTokens(step.prompt) + TYPICAL_TOKENS);
    const model = ctx.models[stepRole.role]?.id;
    report(job, Date.now(), { role: stepRole.role, model, status: 'planned', message, usage, calls: 1 });
  }
}

/** The work of a pipeline's steps, done in this process. */
export function createTasks(ctx: RunContext): Tasks {
  const { plan, store, emit } = ctx;

  /** Does something for a job. What it throws is reported, and becomes a receipt. */
  async function attempt<T>(
    name: string,
    scope: StepScope,
    action: (job: StepJob) => Promise<T>,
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
      report(job, start, stop);
      return emptyReceipt(stop.status);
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
    list: (name, scope) =>
      attempt(name, scope, async (job) => {
        const items = await listItems(job);
        if (!items.length) emit({ type: 'notice', message: `${name}: \`for_each\` has no items.` });
        emit({ type: 'items', step: name, count: items.length });
        return { list: await putJson(store, items), count: items.length };
      }),
    gather: (name, scope, list, results) => attempt(name, scope, (job) => gather(job, list, results)),
    async exhaust(name, scope) {
      await attempt(name, scope, async () => {
        throw new TillerError(`\`until\` was not met in ${count(scope.rounds.at(-1) ?? 0, 'round')}.`);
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
      emit({ type: 'step_end', step: name, round: scope.rounds.at(-1), time: Date.now(), status });
    },
  };
}
