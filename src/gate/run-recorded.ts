import type { RunResult } from '../shell/run.ts';
import { listPaths } from '../system/paths.ts';
import type { PathChange } from '../undo/difference.ts';
import { hasContent, isSaved } from '../undo/entry.ts';
import { type FileChange, summarize } from '../undo/summary.ts';
import type { Survey } from '../undo/survey.ts';
import { assess } from './assess.ts';
import type { CommandRequest, Ran } from './command.ts';
import { beyondUndo, coverageOf, outsideSourceOf, scopeOf, sourcesOf } from './coverage.ts';
import { execute } from './execute.ts';
import { predictCommand } from './preview.ts';
import { PastLimits, type Recording, recorded } from './record.ts';
import { surprise } from './surprise.ts';
import type { CommandProposal, Coverage, Gate, Preview } from './types.ts';

export type PreviewedCommand = CommandProposal & { preview: Preview };

/** Where a command runs. One that is `contained` has no approval, so it runs only if undo can cover its files. */
export type Placement = 'outside' | 'contained' | 'contained and approved';

export const JOB_COVERAGE: Coverage = { uncovered: ['a background job'], atRisk: [] };

/** Returns what undo won't cover, and warns of what the user was not told before, and could not know from the command. */
function tellUncovered(
  gate: Gate,
  { review, preview, coverage }: PreviewedCommand,
  found: Survey,
  placement: Placement,
): string[] {
  const contained = placement !== 'outside';
  const all = coverageOf(gate, review, contained ? { ...preview, removesUnlisted: false } : preview, found);
  if (placement === 'contained' && all.pastLimits) throw new PastLimits();
  const beyond = contained ? beyondUndo(review, preview) : [];
  const uncovered = all.uncovered.filter((phrase) => !beyond.includes(phrase));
  const told = coverage?.uncovered ?? beyondUndo(review, preview);
  const news = uncovered.filter((phrase) => !told.includes(phrase));
  if (news.length) gate.approver.warn?.(`Undo won't cover ${news.join('; ')}.`);
  return uncovered;
}

/** A glob may match more after the question than it did before. */
async function predictedAgain(
  gate: Gate,
  request: CommandRequest,
  shown: Preview,
  signal: AbortSignal,
): Promise<Preview> {
  const review = assess(request.command, gate.cwd, { ...gate.env, ...request.env }, gate.rules);
  const now = await predictCommand(gate, request, review, 'few', signal);
  // A prediction's doubts say nothing against a rehearsal.
  const { open, within, removesUnlisted } = shown.how === 'predicted' ? now : shown;
  return {
    ...shown,
    named: [...shown.named, ...now.named],
    within: [...shown.within, ...within],
    open: shown.open || open,
    removesUnlisted: shown.removesUnlisted || removesUnlisted,
  };
}

function countUnrestorable(paths: PathChange[], changes: FileChange[]): number {
  const doubtful = paths.filter(({ before, keep }) => keep || (before && hasContent(before) && !isSaved(before)));
  const replaced = doubtful.length ? changes.filter(({ kind, note }) => kind !== 'renamed' && !note) : [];
  const lost = new Set(replaced.map(({ path }) => path));
  return doubtful.filter(({ path }) => lost.has(path)).length;
}

async function record(
  gate: Gate,
  request: CommandRequest,
  proposal: PreviewedCommand,
  placement: Placement,
  action: () => Promise<RunResult>,
  signal: AbortSignal,
): Promise<{ outcome: Ran; paths: PathChange[] }> {
  const { command, review, preview } = proposal;
  // The secret files are read before a model's command can move them.
  if (!request.watched) gate.secrets.maskedFiles();
  const now = proposal.coverage ? await predictedAgain(gate, request, preview, signal) : preview;
  const scope = scopeOf(gate, proposal, now);
  const describe: Recording['describe'] = (found) => ({
    uncovered: tellUncovered(gate, proposal, found, placement),
    named: now.named,
    closed: !now.open,
    deletesOnly: scope.deletesOnly,
    outsideSource:
      placement === 'outside' || gate.sandbox.writable.length ? outsideSourceOf(review, now, found) : 'none',
    sources: scope.deletesOnly ? [] : sourcesOf(review),
  });
  const { value, paths } = await recorded(gate, { label: command, scope, signal, describe }, action);
  const changes = summarize(paths, () => undefined);
  const departure = value.stopped || value.job || gate.noUndo ? undefined : surprise(gate, preview, paths, changes);
  if (departure) gate.approver.warn?.(departure);
  return { outcome: { ran: true, command, ...value, changes, unsaved: countUnrestorable(paths, changes) }, paths };
}

async function runOutside(
  gate: Gate,
  request: CommandRequest,
  proposal: PreviewedCommand,
  signal: AbortSignal,
): Promise<Ran> {
  const run = (): Promise<RunResult> => execute(gate, request, proposal.review, { env: gate.env }, signal);
  if (request.background !== undefined) {
    if (!proposal.coverage) await gate.approver.warn?.(`Undo won't cover ${JOB_COVERAGE.uncovered}.`);
    return { ran: true, command: proposal.command, changes: [], ...(await run()) };
  }
  const { outcome } = await record(gate, request, proposal, 'outside', run, signal);
  if (outcome.job) gate.approver.warn?.("Undo won't cover what it does from here on.");
  return outcome;
}

/** Records what a job in the sandbox does from now until it ends. No question interrupts the user for it. */
async function recordJob(gate: Gate, label: string, id: number): Promise<void> {
  const unattended: Gate = { ...gate, approver: { show() {}, warn: gate.approver.warn } };
  const describe: Recording['describe'] = () => ({ uncovered: [], named: [], outsideSource: 'none' });
  const ended = async (): Promise<void> => (await import('../shell/jobs.ts')).jobEnded({ id });
  const { paths } = await recorded(
    unattended,
    { label, scope: { named: [], wide: true }, isJob: true, describe },
    ended,
  );
  await (await import('./planted.ts')).reviewPlanted(unattended, paths, new AbortController().signal);
}

async function runContained(
  gate: Gate,
  request: CommandRequest,
  proposal: PreviewedCommand,
  placement: Placement,
  signal: AbortSignal,
): Promise<Ran> {
  const [{ prepareContained }, { reviewPlanted }] = await Promise.all([
    import('./contained.ts'),
    import('./planted.ts'),
  ]);
  const contained = await prepareContained(gate, request, proposal.review, signal);
  const { outcome, paths } = await record(gate, request, proposal, placement, contained.run, signal);
  const takenBack = await reviewPlanted(gate, paths, signal);
  const notes = await contained.conclude(outcome);
  if (outcome.job)
    contained.containment.recordings.push(recordJob(gate, proposal.command, outcome.job).catch(() => {}));
  if (takenBack.length)
    notes.push(`Taken back, since it could run a program outside the sandbox: ${listPaths(gate.cwd, takenBack)}.`);
  if (!(await contained.askForSecrets(outcome))) return { ...outcome, contained: notes };
  const again = await runContained(gate, request, proposal, placement, signal);
  return { ...again, changes: [...outcome.changes, ...again.changes] };
}

/** Undefined if a contained command was not run, because undo could not cover its files. */
export async function runPlaced(
  gate: Gate,
  request: CommandRequest,
  proposal: PreviewedCommand,
  placement: Placement,
  signal: AbortSignal,
): Promise<Ran | undefined> {
  if (placement === 'outside') return runOutside(gate, request, proposal, signal);
  return runContained(gate, request, proposal, placement, signal).catch((error) => {
    if (!(error instanceof PastLimits)) throw error;
    return undefined;
  });
}
