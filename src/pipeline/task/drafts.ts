// A step with `draft: true`: its roles work in private copies of the workspace, which the user applies afterwards.
import type { AttemptEvent } from '../../agent/draft/protocol.ts';
import { attemptInDraft } from '../../agent/draft/supervise.ts';
import type { Agent, EndEvent } from '../../agent/types.ts';
import { createDrafts } from '../../drafts/create.ts';
import { diffOf } from '../../drafts/outcome.ts';
import { type Draft, type DraftStore, draftStore, type Outcome, readDraft, withDraft } from '../../drafts/store.ts';
import { TillerError } from '../../system/errors.ts';
import { count, formatNumber } from '../../system/text.ts';
import { renderTemplate } from '../format/template.ts';
import type { TurnRunner } from './converse.ts';
import type { StoredDraft } from './results.ts';
import { itemLabel, jobName, report, type StepJob } from './run-context.ts';

const MAX_ITEMS = 100;
const TASK_CHARACTERS = 2000;

/** By role. Roles that work in turn share the draft under ''. */
const draftsOfJob = new WeakMap<StepJob, Promise<Map<string, Draft>>>();

export function checkDraftedItems(amount: number): void {
  if (amount <= MAX_ITEMS) return;
  throw new TillerError(
    `With \`draft\`, each item gets a copy of the folder, so a \`for_each\` has at most ${MAX_ITEMS}.`,
  );
}

/** A later round, and a run that resumes, go on in the same drafts. The others are made together, from one base. */
async function openDrafts(job: StepJob, store: DraftStore): Promise<Map<string, Draft>> {
  const { ctx, step, check } = job;
  const noteFor = (owner: string): string => `draft ${ctx.run.series} ${jobName(job)} ${owner}`;
  const owners = step.parallel ? step.seats.map(({ role }) => role) : [''];
  const drafts = new Map<string, Draft>();
  for (const owner of owners) {
    const note = await ctx.store.recall<Pick<Draft, 'id' | 'createdAt'>>(noteFor(owner));
    const earlier = note && readDraft(store, Number(note.id));
    if (earlier && earlier.createdAt === note.createdAt) drafts.set(owner, earlier);
  }
  const missing = owners.filter((owner) => !drafts.has(owner));
  if (!missing.length) return drafts;
  const prompt = (await renderTemplate(step.prompt, job.bindings)).trim();
  const whole = [step.name, itemLabel(job), prompt].filter(Boolean).join(' · ');
  const task = ctx.gate.secrets.mask(whole).slice(0, TASK_CHARACTERS);
  const attempts = missing.map((owner) => ({ role: owner || undefined }));
  for (const draft of await createDrafts(store, { task, check, cwd: ctx.gate.cwd, attempts }, ctx)) {
    const { id, createdAt, role = '' } = draft;
    await ctx.store.remember(noteFor(role), { id, createdAt });
    drafts.set(role, draft);
  }
  return drafts;
}

async function storedForm(
  { ctx, check }: StepJob,
  role: string,
  store: DraftStore,
  draft: Draft,
): Promise<StoredDraft> {
  const { id, outcome } = draft;
  const { verdict, files, added, removed, checkFiles } = outcome as Outcome;
  const diff = await ctx.store.put(ctx.gate.secrets.mask(await withDraft(store, id, () => diffOf(store, draft))));
  return {
    id,
    role,
    passed: check ? verdict === 'passed' : null,
    files,
    added,
    removed,
    check_files: checkFiles,
    diff,
  };
}

export async function inDraft(job: StepJob, role: string, agent: Agent): Promise<TurnRunner> {
  const { ctx, step } = job;
  const store = draftStore(ctx.gate.undo.workspace);
  if (!draftsOfJob.has(job)) draftsOfJob.set(job, openDrafts(job, store));
  const drafts = (await draftsOfJob.get(job)) as Map<string, Draft>;
  const owner = step.parallel ? role : '';
  // Of roles that work in turn, only the last must leave the check passing.
  const check = step.parallel || step.seats.at(-1)?.role === role ? job.check : undefined;
  const mode = ctx.gate.mode === 'ask' ? undefined : ctx.gate.mode;
  let turns = 0;
  return async (message, signal, onResult) => {
    function onEvent(event: AttemptEvent): void {
      if (event.type === 'tool_result') onResult(event.result);
    }
    const draft = { ...(drafts.get(owner) as Draft), check, model: agent.model.id };
    const attempt = await attemptInDraft({ agent, store, draft, mode, message, restart: !turns++, onEvent }, signal);
    const { verdict, message: text, data, usage, failure = new TillerError(text) } = attempt;
    drafts.set(owner, attempt.draft);
    const end: EndEvent = { type: 'end', reason: 'stop', usage };
    if (verdict === 'stopped') return { end: { ...end, reason: 'error', error: failure }, text: '' };
    return { end, text, data, draft: await storedForm(job, role, store, attempt.draft) };
  };
}

/** Roles that work in turn build on each other's files, so their kept answers count only while their draft is there. */
export function isReusable({ ctx, step }: StepJob, { id }: StoredDraft): boolean {
  return step.parallel || step.seats.length === 1 || !!readDraft(draftStore(ctx.gate.undo.workspace), id);
}

/** Tells the user where the work is. False if the step has a check, and no draft passed it. */
export function reportDrafts(job: StepJob, drafts: StoredDraft[]): boolean {
  const store = draftStore(job.ctx.gate.undo.workspace);
  for (const { id, role, passed, files, added, removed, check_files } of drafts) {
    const facts = [
      `${count(files, 'file')}, +${formatNumber(added)} −${formatNumber(removed)}`,
      passed !== null && `check ${passed ? 'passed' : 'failed'}`,
      check_files.length > 0 && `altered the check's own files (${check_files.join(', ')})`,
    ];
    const who = [job.step.name, itemLabel(job), role].filter(Boolean).join(' · ');
    // A result that was kept from an earlier run may outlive its draft.
    const next = readDraft(store, id) ? `\`tiller drafts apply ${id}\` takes it` : `#${id} has been applied or dropped`;
    job.ctx.emit({ type: 'notice', message: `${who}: ${facts.filter(Boolean).join(', ')}. ${next}.` });
  }
  if (drafts.some(({ passed }) => passed !== false)) return true;
  report(job, Date.now(), { status: 'failed', message: 'No draft passed the check.' });
  return false;
}
