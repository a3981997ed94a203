// The way through the gate for a command that may change something: preview, approve, snapshot, run, record.
import { matchingRule } from '../review/rules.ts';
import type { Review } from '../review/types.ts';
import { protections } from '../shell/probe.ts';
import { containedPolicy } from '../shell/sandbox.ts';
import { displayPath } from '../system/paths.ts';
import type { PathChange } from '../undo/difference.ts';
import { hasContent, isSaved } from '../undo/entry.ts';
import { isHomeOrAbove } from '../undo/store.ts';
import { type FileChange, summarize } from '../undo/summary.ts';
import { type Survey, survey } from '../undo/survey.ts';
import { assess } from './assess.ts';
import type { CommandOutcome, CommandRequest, GateResult } from './command.ts';
import { beyondUndo, coverageOf, outsideSourceOf, scopeOf, sourcesOf } from './coverage.ts';
import { addRules, decide, notRun, ONLY_PREVIEWED, willAsk } from './decide.ts';
import { diskProbe } from './disk.ts';
import { execute } from './execute.ts';
import { backUp } from './files.ts';
import { predictCommand } from './preview.ts';
import { type Recording, recorded } from './record.ts';
import { rehearse, rehearsedPreview, staysInside } from './rehearse.ts';
import { surprise } from './surprise.ts';
import { targetsOf } from './targets.ts';
import type { CommandProposal, Coverage, Gate, Preview } from './types.ts';

type PreviewedCommand = CommandProposal & { preview: Preview };

const JOB_COVERAGE: Coverage = { uncovered: ['a background job'], atRisk: [] };
const NO_COVERAGE: Coverage = { uncovered: ['anything, because of --no-undo'], atRisk: [] };

/** Whether a sandbox with no network, that can write only to the workspace, is all that the command needs. */
async function isContainable(
  gate: Gate,
  { review, level }: CommandProposal,
  predicted: Preview,
  signal: AbortSignal,
): Promise<boolean> {
  const needsMore = review.parts.some(
    (part) =>
      part.otherUser ||
      part.background ||
      part.effects.some(({ kind }) => ['network', 'signals', 'services', 'secrets'].includes(kind)),
  );
  const askedFor =
    level > review.level ||
    review.parts.some(({ program, words }) =>
      matchingRule(gate.rules.ask, [[program ?? '', ...words.map((word) => word ?? '')]]),
    );
  const { workspace } = gate.undo;
  return (
    !needsMore &&
    !askedFor &&
    !isHomeOrAbove(workspace) &&
    staysInside(workspace, predicted) &&
    (await protections(signal)).sandbox
  );
}

function secretFiles(review: Review): string[] {
  const effects = review.parts.flatMap((part) => part.effects).filter((effect) => effect.kind === 'secrets');
  return effects.flatMap(targetsOf).flatMap((path) => [path, diskProbe.realpath(path) ?? path]);
}

/** Returns what undo won't cover, and warns of what the user was not told before, and could not know from the command. */
function tellUncovered(
  gate: Gate,
  { review, preview, coverage }: PreviewedCommand,
  found: Survey,
  contained: boolean,
): string[] {
  const beyond = contained ? beyondUndo(review, preview) : [];
  const uncovered = coverageOf(
    gate,
    review,
    contained ? { ...preview, removesUnlisted: false } : preview,
    found,
  ).uncovered.filter((phrase) => !beyond.includes(phrase));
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

async function runRecorded(
  gate: Gate,
  request: CommandRequest,
  proposal: PreviewedCommand,
  contained: boolean,
  signal: AbortSignal,
): Promise<CommandOutcome> {
  const { command, review, preview } = proposal;
  const setting = { env: gate.env, sandbox: contained ? containedPolicy(gate.undo.workspace) : undefined };
  if (request.background !== undefined) {
    if (!proposal.coverage) gate.approver.warn?.(`Undo won't cover ${JOB_COVERAGE.uncovered}.`);
    return { ran: true, command, changes: [], ...(await execute(gate, request, review, setting, signal)) };
  }
  // The secret files are read before a model's command can move them.
  if (!request.watched) gate.secrets.maskedFiles();
  const now = proposal.coverage ? await predictedAgain(gate, request, preview, signal) : preview;
  const scope = scopeOf(gate, proposal, now);
  const describe: Recording['describe'] = (found) => ({
    uncovered: tellUncovered(gate, proposal, found, contained),
    named: now.named,
    closed: !now.open,
    deletesOnly: scope.deletesOnly,
    outsideSource: contained ? 'none' : outsideSourceOf(review, now, found),
    sources: scope.deletesOnly ? [] : sourcesOf(review),
  });
  const recording = { label: command, scope, signal, describe };
  const { value, paths } = await recorded(gate, recording, () => execute(gate, request, review, setting, signal));
  const changes = summarize(paths, () => undefined);
  if (value.job) gate.approver.warn?.("Undo won't cover what it does from here on.");
  const departure = value.stopped || value.job || gate.noUndo ? undefined : surprise(gate, preview, paths, changes);
  if (departure) gate.approver.warn?.(departure);
  return { ran: true, command, ...value, changes, unsaved: countUnrestorable(paths, changes), contained };
}

/** The best preview that is worth its time. A rehearsal is for a person to look at, or for a snapshot that must go by it. */
async function previewFor(
  gate: Gate,
  request: CommandRequest,
  review: Review,
  brief: Preview,
  isShown: boolean,
  signal: AbortSignal,
): Promise<Preview> {
  const predicted = brief.abridged && isShown ? await predictCommand(gate, request, review, 'all', signal) : brief;
  const guidesSnapshot = gate.mode === 'yes' && !!predicted.doubt && isHomeOrAbove(gate.undo.workspace);
  const rehearsal =
    isShown || guidesSnapshot ? await rehearse(gate, { ...request, review }, predicted, signal) : undefined;
  return rehearsedPreview(gate, review, predicted, rehearsal);
}

function coverageFor(gate: Gate, request: CommandRequest, proposal: PreviewedCommand): Coverage {
  if (gate.noUndo) return NO_COVERAGE;
  if (request.background !== undefined) return JOB_COVERAGE;
  const { review, preview } = proposal;
  return coverageOf(gate, review, preview, survey(gate.undo, scopeOf(gate, proposal, preview)));
}

async function askAndRun(
  gate: Gate,
  request: CommandRequest,
  proposal: PreviewedCommand,
  needsPerson: boolean,
  signal: AbortSignal,
): Promise<GateResult> {
  const answer = await decide(gate, proposal, needsPerson, signal, () => {
    proposal.coverage = coverageFor(gate, request, proposal);
  });
  if (answer.choice === 'edit') {
    const edited = { command: answer.command, each: undefined, expectedEffect: undefined, claimedLevel: undefined };
    return { kind: 'replaced', request: { ...request, ...edited } };
  }
  if (answer.choice !== 'yes' && answer.choice !== 'always')
    return { kind: 'done', outcome: notRun(gate, answer, proposal.reason, needsPerson) };
  if (answer.choice === 'always') await addRules(gate, proposal.rules, answer.scope);
  else if (answer.backup) {
    for (const path of proposal.coverage?.atRisk ?? [])
      gate.approver.warn?.(`Backed up to ${displayPath(gate.cwd, backUp(path))}.`);
  }
  gate.secrets.reveal(secretFiles(proposal.review));
  return { kind: 'done', outcome: await runRecorded(gate, request, proposal, false, signal) };
}

/** With `needsPerson`, no mode approves it. */
export async function passChange(
  gate: Gate,
  request: CommandRequest,
  reviewed: CommandProposal,
  needsPerson: boolean,
  signal: AbortSignal,
): Promise<GateResult> {
  const { review } = reviewed;
  const predicted = await predictCommand(gate, request, review, 'few', signal);
  const allowed = reviewed.level <= 2 && !needsPerson;
  const mayContain = !allowed && !needsPerson && gate.mode === 'contained' && request.background === undefined;
  const contained = mayContain && (await isContainable(gate, reviewed, predicted, signal));
  const isShown = !!request.dryRun || (!allowed && !contained && willAsk(gate, needsPerson));
  const preview = await previewFor(gate, request, review, predicted, isShown, signal);
  const proposal = { ...reviewed, preview };
  if (request.dryRun) {
    gate.approver.show({ ...proposal, coverage: { uncovered: beyondUndo(review, preview), atRisk: [] } }, false);
    return { kind: 'done', outcome: { ...ONLY_PREVIEWED, preview } };
  }
  if (!allowed && !contained) return askAndRun(gate, request, proposal, needsPerson, signal);
  gate.approver.show(proposal, false);
  return { kind: 'done', outcome: await runRecorded(gate, request, proposal, contained, signal) };
}
