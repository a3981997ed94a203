import { join } from 'node:path';
import { TillerError } from '../../system/errors.ts';
import { estimateTokens } from '../../system/text.ts';
import type { PipelineRole, StepRole } from '../format/plan.ts';
import { combineReceipts, emptyReceipt } from '../schedule/scheduler.ts';
import type { Receipt } from '../schedule/types.ts';
import { type Brief, briefing, paragraphs, tagged } from './brief.ts';
import { type CacheEntry, type CacheLookup, lookUpTask, upstreamState } from './cache.ts';
import { converse } from './converse.ts';
import { contentFor, type OutputTarget, publishFolder, resultOfFile, slug, targetOf, unpack } from './deliver.ts';
import { readInputs } from './inputs.ts';
import type { Tally } from './meter.ts';
import { likelyUsage } from './meter.ts';
import { outboxOf } from './outbox.ts';
import { keptMessage, mayOverwrite, publish } from './outputs.ts';
import { inspectOutput } from './owner.ts';
import { nameOf, pathsOf } from './paths.ts';
import { type JobResult, putJson, sections } from './results.ts';
import { perRun, type RoleModel, report, type StepJob } from './run-context.ts';
import { stopOf } from './stop.ts';

interface RoleAnswer {
  role: string;
  text: string;
  entry: CacheEntry;
}

/** `kept` means that no call was made, since its output would not have been written. */
type Turn = RoleAnswer | Receipt | 'kept';

const isAnswer = (turn: Turn): turn is RoleAnswer => typeof turn === 'object' && 'entry' in turn;

/** Calls that are under way, so that items which send the very same thing pay once. */
const underWay = perRun(() => new Map<string, Promise<unknown>>());

function lookUpRole(job: StepJob, index: number, { context, basis, prompt }: Brief): Promise<CacheLookup> {
  const stepRole = job.step.seats[index] as StepRole;
  const { system, tools, max_turns } = job.ctx.plan.roles[stepRole.role] as PipelineRole;
  const parts = {
    model: (job.ctx.models[stepRole.role] as RoleModel).identity,
    'system prompt': system,
    settings: JSON.stringify([stepRole.maxTokens, tools, max_turns]),
    context: tools.length ? context + upstreamState(job) : context,
    input: basis,
    prompt,
  };
  return lookUpTask(job, stepRole.role, parts, tools.length > 0);
}

const folderFor = ({ step }: StepJob, { path }: OutputTarget, role: string): string =>
  step.parallel && step.seats.length > 1 ? join(path, slug(role)) : path;

async function wouldBeKept(job: StepJob, target: OutputTarget | undefined): Promise<boolean> {
  if (!target || target.isFolder) return false;
  const found = await inspectOutput(job.ctx, target.path);
  return found?.foreign === true && !(await mayOverwrite(job, target.path, found));
}

/** One role's part in a job: from the cache, or else from its model. */
async function takeTurn(job: StepJob, index: number, brief: Brief, target: OutputTarget | undefined): Promise<Turn> {
  const { ctx, step } = job;
  const { store, run } = ctx;
  const stepRole = step.seats[index] as StepRole;
  const who = { role: stepRole.role, model: ctx.models[stepRole.role]?.id };
  const tally: Tally = { usage: { input: 0, output: 0 }, calls: 0 };
  let start = Date.now();
  let input: string | undefined;
  let done: (() => void) | undefined;
  try {
    let lookup = await lookUpRole(job, index, brief);
    while (!lookup.entry && underWay(ctx).has(lookup.key)) {
      await underWay(ctx).get(lookup.key);
      lookup = await lookUpRole(job, index, brief);
    }
    if (!lookup.entry && ctx.peers) {
      done = await ctx.peers.hold(lookup.key);
      lookup = await lookUpRole(job, index, brief);
    }
    const { entry: cached, key } = lookup;
    if (cached) {
      const text = await store.get(cached.text);
      report(job, start, { ...who, status: 'cached', input: cached.input, output: cached.text });
      return { role: stepRole.role, text, entry: cached };
    }
    if (!done) {
      const { promise, resolve } = settleable();
      underWay(ctx).set(key, promise);
      done = (): void => void (underWay(ctx).delete(key) && resolve());
    }
    if (await wouldBeKept(job, target)) return 'kept';

    const message = await lookup.why();
    const whole = paragraphs([brief.context, brief.input, brief.prompt]) || 'Do your part.';
    if (run.dry) {
      const usage = likelyUsage(ctx, stepRole, estimateTokens(whole));
      report(job, start, { ...who, status: 'planned', message, usage, calls: 1 });
      return emptyReceipt('planned');
    }
    const content = ctx.gate.secrets.mask(whole);
    input = await store.put(content);
    const onStart = (): void => {
      start = Date.now();
    };
    const { text, data } = await converse(job, { stepRole, content, attachments: brief.attachments, tally, onStart });
    if (ctx.plan.roles[stepRole.role]?.tools.length) {
      pathsOf(ctx).forget();
      await ctx.peers?.syncFiles();
    }
    // An answer that can't be written is not cached, so that the next run can get a better one.
    const isOutput = step.parallel || index === step.seats.length - 1;
    if (target?.isFolder && isOutput) unpack(job, folderFor(job, target, stepRole.role), stepRole.role, text);
    const entry = await lookup.save({ input, text: await store.put(text), data });
    report(job, start, { ...who, ...tally, status: 'done', message, input, output: entry.text });
    return { role: stepRole.role, text, entry };
  } catch (error) {
    const stop = stopOf(ctx, error);
    report(job, start, { ...who, ...tally, ...stop, input });
    if (stop.status === 'failed' && stepRole.failFast && !step.allow_failure) ctx.cancel();
    return emptyReceipt(stop.status);
  } finally {
    done?.();
  }
}

function settleable(): { promise: Promise<void>; resolve: () => void } {
  let resolve = (): void => {};
  const promise = new Promise<void>((settle) => (resolve = settle));
  return { promise, resolve };
}

/** Each role is given the answer of the last one that had one. */
async function relay(
  job: StepJob,
  briefFor: (stepRole: StepRole) => Promise<Brief>,
  target: OutputTarget | undefined,
): Promise<Turn[]> {
  const turns: Turn[] = [];
  for (const [index, stepRole] of job.step.seats.entries()) {
    const brief = await briefFor(stepRole);
    const previous = turns.findLast(isAnswer);
    const handed = (text: string): string =>
      previous ? paragraphs([text, tagged('previous_role', previous.role, previous.text)]) : text;
    const turn = await takeTurn(
      job,
      index,
      { ...brief, input: handed(brief.input), basis: handed(brief.basis) },
      target,
    );
    turns.push(turn);
    if (turn === 'kept' || (!isAnswer(turn) && turn.status !== 'failed')) break;
  }
  return turns;
}

async function keep(job: StepJob, { path }: OutputTarget): Promise<JobResult> {
  const found = await inspectOutput(job.ctx, path);
  if (!found) throw new TillerError(`${nameOf(job.ctx.plan, path)} was removed during the run.`);
  const result = await resultOfFile(job, path, new TextDecoder().decode(found.bytes));
  report(job, Date.now(), { status: 'kept', message: keptMessage(job, path, found), output: result.text });
  return result;
}

async function deliver(job: StepJob, answers: RoleAnswer[], target: OutputTarget | undefined): Promise<JobResult> {
  const { ctx, step } = job;
  const last = answers.at(-1) as RoleAnswer;
  const several = step.parallel && step.seats.length > 1;
  const text = several ? sections(answers.map(({ role, text }) => [role, text])) : last.text;
  const byRole = (): object => Object.fromEntries(answers.map(({ role, entry, text }) => [role, entry.data ?? text]));
  const result: JobResult = {
    text: several ? await ctx.store.put(text) : last.entry.text,
    answers: answers.map(({ role, entry }) => ({ by: role, text: entry.text })),
    data: several ? byRole() : last.entry.data,
    files: {},
  };
  if (target?.isFolder) {
    for (const { role, text } of several ? answers : [last]) {
      Object.assign(result.files, await publishFolder(job, folderFor(job, target, role), role, text));
    }
  } else if (target) {
    const { hash, kept } = await publish(job, target.path, contentFor(target.path, text, result.data));
    if (kept !== undefined) return resultOfFile(job, target.path, kept);
    result.files[nameOf(ctx.plan, target.path)] = hash;
  }
  return result;
}

export async function askRoles(job: StepJob): Promise<Receipt> {
  const { ctx, step } = job;
  const target = await targetOf(job);
  if (step.seats.some(({ role }) => ctx.plan.roles[role]?.tools.length)) await outboxOf(ctx).flushFor(job);
  const attachments = await readInputs(job);
  job.given = new Map(attachments.flatMap(({ path, text }) => (path ? [[pathsOf(ctx).landing(path), text]] : [])));
  const briefFor = await briefing(job, target, attachments);
  const turns = step.parallel
    ? await Promise.all(
        step.seats.map(async (stepRole, index) => takeTurn(job, index, await briefFor(stepRole), target)),
      )
    : await relay(job, briefFor, target);
  if (target && turns.includes('kept')) {
    return { status: 'done', ok: true, result: await putJson(ctx.store, await keep(job, target)) };
  }
  const receipts = turns.map(
    (turn): Receipt => (isAnswer(turn) ? { status: 'done', ok: true, result: turn.entry.text } : (turn as Receipt)),
  );
  const { status, ok, usable } = combineReceipts(receipts);
  // An earlier role's draft is not a relay's output.
  if (!usable || !(step.parallel || isAnswer(turns.at(-1) as Turn))) return emptyReceipt(status);
  return { status, ok, result: await putJson(ctx.store, await deliver(job, turns.filter(isAnswer), target)) };
}
