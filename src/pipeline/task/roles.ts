import { join } from 'node:path';
import { anyText } from '../../system/encoding.ts';
import { TillerError } from '../../system/errors.ts';
import { hasSideEffects, type PipelineRole, type StepRole } from '../format/plan.ts';
import { renderTemplate } from '../format/template.ts';
import { combineReceipts, emptyReceipt } from '../schedule/scheduler.ts';
import type { Hash, Receipt, Status } from '../schedule/types.ts';
import { type Brief, briefing, paragraphs, tagged } from './brief.ts';
import { type CacheEntry, type CacheLookup, lookUpTask, upstreamState } from './cache.ts';
import { converse, type RoleRequest } from './converse.ts';
import {
  contentFor,
  filesFor,
  type OutputTarget,
  publishFolder,
  resultOfFile,
  slug,
  targetOf,
  unpack,
} from './deliver.ts';
import { estimateTask } from './estimate.ts';
import { readInputs } from './inputs.ts';
import type { Tally } from './meter.ts';
import { outboxOf } from './outbox.ts';
import { keptMessage, mayOverwrite, publish } from './outputs.ts';
import { inspectOutput } from './owner.ts';
import { nameOf, pathsOf } from './paths.ts';
import { type JobResult, putJson, sections } from './results.ts';
import { perRun, type RoleModel, type RunContext, report, type StepJob } from './run-context.ts';
import { isSourceFile, sourceIn } from './sources.ts';
import { stopOf } from './stop.ts';

interface RoleAnswer {
  type: 'answer';
  role: string;
  text: string;
  entry: CacheEntry;
}

/** `kept` means that no call was made, since the output file is the user's and would not have been replaced. */
type Turn = RoleAnswer | { type: 'stopped'; status: Status } | { type: 'kept' };

const isAnswer = (turn: Turn): turn is RoleAnswer => turn.type === 'answer';

/** Calls that are under way, so that items which send the very same thing pay once. */
const underWay = perRun(() => new Map<string, Promise<unknown>>());

/** Returns the function to call when the call has ended. */
function markUnderWay(ctx: RunContext, key: string): () => void {
  let end = (): void => {};
  underWay(ctx).set(key, new Promise<void>((resolve) => (end = resolve)));
  return () => void (underWay(ctx).delete(key) && end());
}

function lookUpRole(job: StepJob, index: number, { context, basis, prompt }: Brief): Promise<CacheLookup> {
  const stepRole = job.step.seats[index] as StepRole;
  const { system, tools, max_turns } = job.ctx.plan.roles[stepRole.role] as PipelineRole;
  const { draft = false } = job.step;
  const acts = draft || tools.length > 0;
  const parts = {
    model: (job.ctx.models[stepRole.role] as RoleModel).identity,
    'system prompt': system,
    settings: JSON.stringify([stepRole.maxTokens, tools, max_turns, ...(draft ? [job.check] : [])]),
    context: acts ? context + upstreamState(job) : context,
    input: basis,
    prompt,
  };
  return lookUpTask(job, stepRole.role, parts, acts);
}

const folderFor = ({ step }: StepJob, { path }: OutputTarget, role: string): string =>
  step.parallel && step.seats.length > 1 ? join(path, slug(role)) : path;

async function wouldBeKept(job: StepJob, target: OutputTarget | undefined): Promise<boolean> {
  if (!target || target.isFolder) return false;
  const found = await inspectOutput(job.ctx, target.path);
  return found?.foreign === true && !(await mayOverwrite(job, target.path, found));
}

/** How to find the code in a role's answer, if that answer is to become source files. */
function extractorFor(job: StepJob, index: number, target: OutputTarget | undefined): RoleRequest['extract'] {
  const { parallel, seats, schema } = job.step;
  if (!target || (!parallel && index < seats.length - 1)) return undefined;
  if (!target.isFolder) {
    const isAlone = !parallel || seats.length === 1;
    return isAlone && !schema && isSourceFile(target.path) ? (text) => sourceIn(text, target.path) : undefined;
  }
  const { role } = seats[index] as StepRole;
  const folder = folderFor(job, target, role);
  return (text) => {
    const files = filesFor(job, folder, text);
    // This throws if a file can't be written, so that the answer is not cached and the next run can get a better one.
    if (files.value) unpack(job, folder, role, text);
    return files;
  };
}

/** The cached answer, unless it was made for another output and does not say clearly what this one should hold. */
async function fromCache(
  job: StepJob,
  who: { role: string; model?: string },
  start: number,
  entry: CacheEntry,
  extract: RoleRequest['extract'],
): Promise<RoleAnswer | undefined> {
  if (entry.draft && !(await import('./drafts.ts')).isReusable(job, entry.draft)) return undefined;
  const text = await job.ctx.store.get(entry.text);
  if (extract && extract(text).value === undefined) return undefined;
  report(job, start, { ...who, status: 'cached', input: entry.input, output: entry.text, data: entry.data });
  return { type: 'answer', role: who.role, text, entry };
}

/** Keeps the reply that a task failed on, for the report. */
async function storeRefused({ store }: RunContext, status: Status, reply: string): Promise<Hash | undefined> {
  return reply && status === 'failed' ? store.put(reply) : undefined;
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
  let reply = '';
  let done: (() => void) | undefined;
  try {
    let lookup = await lookUpRole(job, index, brief);
    while (!lookup.entry && underWay(ctx).has(lookup.key)) {
      await underWay(ctx).get(lookup.key);
      lookup = await lookUpRole(job, index, brief);
    }
    const extract = extractorFor(job, index, target);
    const cached = lookup.entry && (await fromCache(job, who, start, lookup.entry, extract));
    if (cached) return cached;
    done = markUnderWay(ctx, lookup.key);
    if (await wouldBeKept(job, target)) return { type: 'kept' };

    const message = await lookup.why();
    const whole = paragraphs([brief.context, brief.input, brief.prompt]) || 'Do your part.';
    if (run.dry) {
      report(job, start, { ...who, status: 'planned', message, ...estimateTask(job, stepRole, whole) });
      return { type: 'stopped', status: 'planned' };
    }
    const content = ctx.gate.secrets.mask(whole);
    input = await store.put(content);
    const onStart = (): void => {
      start = Date.now();
    };
    const onReply = (text: string): void => {
      reply = text;
    };
    const { attachments } = brief;
    const { text, data, draft } = await converse(job, {
      stepRole,
      content,
      attachments,
      tally,
      onStart,
      onReply,
      extract,
    });
    // A tool may have changed a link.
    if (ctx.plan.roles[stepRole.role]?.tools.length) pathsOf(ctx).forget();
    const entry = await lookup.save({ input, text: await store.put(text), data, draft });
    report(job, start, { ...who, ...tally, status: 'done', message, input, output: entry.text, data });
    return { type: 'answer', role: stepRole.role, text, entry };
  } catch (error) {
    const stop = stopOf(ctx, error);
    const refusedReply = await storeRefused(ctx, stop.status, reply);
    report(job, start, { ...who, ...tally, ...stop, input, refusedReply });
    if (stop.status === 'failed' && stepRole.failFast && !step.allow_failure) ctx.cancel();
    return { type: 'stopped', status: stop.status };
  } finally {
    done?.();
  }
}

/** Runs the roles one after another. Each is given the latest answer of those before it. */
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
    const withPrevious = { ...brief, input: handed(brief.input), basis: handed(brief.basis) };
    const turn = await takeTurn(job, index, withPrevious, target);
    turns.push(turn);
    if (turn.type === 'kept' || (turn.type === 'stopped' && turn.status !== 'failed')) break;
  }
  return turns;
}

async function keep(job: StepJob, { path }: OutputTarget): Promise<JobResult> {
  const found = await inspectOutput(job.ctx, path);
  if (!found) throw new TillerError(`${nameOf(job.ctx.plan, path)} was removed during the run.`);
  const result = await resultOfFile(job, path, anyText(found.bytes));
  report(job, Date.now(), { status: 'kept', message: keptMessage(job, path, found), output: result.text });
  return result;
}

async function deliver(job: StepJob, answers: RoleAnswer[], target: OutputTarget | undefined): Promise<JobResult> {
  const { ctx, step } = job;
  const last = answers.at(-1) as RoleAnswer;
  const several = step.parallel && step.seats.length > 1;
  const final = several ? answers : [last];
  const text = several ? sections(answers.map(({ role, text }) => [role, text])) : last.text;
  const byRole = (): object => Object.fromEntries(answers.map(({ role, entry, text }) => [role, entry.data ?? text]));
  const result: JobResult = {
    text: several ? await ctx.store.put(text) : last.entry.text,
    answers: answers.map(({ role, entry }) => ({
      by: role,
      text: entry.text,
      data: answers.length > 1 ? entry.data : undefined,
    })),
    data: several ? byRole() : last.entry.data,
    drafts: step.draft ? final.flatMap(({ entry }) => entry.draft ?? []) : undefined,
    files: {},
  };
  if (target?.isFolder) {
    for (const { role, text } of final) {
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
  if (hasSideEffects(ctx.plan, step.name)) await outboxOf(ctx).flushFor(job);
  if (step.check) job.check = (await renderTemplate(step.check, job.bindings)).trim() || undefined;
  const attachments = await readInputs(job);
  job.given = new Map(attachments.flatMap(({ path, text }) => (path ? [[pathsOf(ctx).landing(path), text]] : [])));
  const briefFor = await briefing(job, target, attachments);
  const turns = step.parallel
    ? await Promise.all(
        step.seats.map(async (stepRole, index) => takeTurn(job, index, await briefFor(stepRole), target)),
      )
    : await relay(job, briefFor, target);
  if (target && turns.some(({ type }) => type === 'kept')) {
    return { status: 'done', ok: true, result: await putJson(ctx.store, await keep(job, target)) };
  }
  const receipts = turns.flatMap((turn): Receipt | [] => {
    if (turn.type === 'answer') return { status: 'done', ok: true, result: turn.entry.text };
    return turn.type === 'stopped' ? emptyReceipt(turn.status) : [];
  });
  const { status, ok, usable } = combineReceipts(receipts);
  // When roles work in sequence, only the last one's answer can be the output.
  if (!usable || !(step.parallel || isAnswer(turns.at(-1) as Turn))) return emptyReceipt(status);
  const result = await deliver(job, turns.filter(isAnswer), target);
  const passed = !result.drafts || (await import('./drafts.ts')).reportDrafts(job, result.drafts);
  if (!passed && !step.allow_failure) return emptyReceipt('failed');
  return { status, ok: ok && passed, result: await putJson(ctx.store, result) };
}
