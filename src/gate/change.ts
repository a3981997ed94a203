// The way through the gate for a command that may change something: preview, approve, snapshot, run, record.
import { matchingRule } from '../review/rules.ts';
import type { Review } from '../review/types.ts';
import { protections } from '../shell/probe.ts';
import { containedSandbox } from '../shell/sandbox.ts';
import { displayPath } from '../system/paths.ts';
import type { PathChange } from '../undo/difference.ts';
import { hasContent, isSaved } from '../undo/entry.ts';
import { isVast } from '../undo/store.ts';
import { type FileChange, summarize } from '../undo/summary.ts';
import { type Survey, survey } from '../undo/survey.ts';
import { assess } from './assess.ts';
import { backUp } from './back-up.ts';
import type { CommandOutcome, CommandRequest, Passage } from './command.ts';
import { beyondUndo, coverageOf, outsideSourceOf, scopeOf, sourcesOf } from './coverage.ts';
import { decide, notRun, willAsk } from './decide.ts';
import { execute } from './execute.ts';
import { predictCommand } from './preview.ts';
import { diskProbe } from './probe.ts';
import { type Recording, recorded } from './record.ts';
import { rehearse, rehearsedPreview, staysInside } from './rehearse.ts';
import { surprise } from './surprise.ts';
import { targetsOf } from './targets.ts';
import type { CommandProposal, Coverage, Gate, Preview } from './types.ts';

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
    !isVast(workspace) &&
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
  { review, preview, coverage }: CommandProposal & { preview: Preview },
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
  proposal: CommandProposal & { preview: Preview },
  contained: boolean,
  signal: AbortSignal,
): Promise<CommandOutcome> {
  const { command, review, preview } = proposal;
  const setting = { env: gate.env, sandbox: contained ? containedSandbox(gate.cwd, gate.undo.workspace) : undefined };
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

/** With `needsPerson`, no mode approves it. */
export async function passChange(
  gate: Gate,
  request: CommandRequest,
  reviewed: CommandProposal,
  needsPerson: boolean,
  signal: AbortSignal,
): Promise<Passage> {
  const { review } = reviewed;
  let predicted = await predictCommand(gate, request, review, 'few', signal);
  const allowed = reviewed.level <= 2 && !needsPerson;
  const contained =
    !allowed &&
    !needsPerson &&
    gate.mode === 'contained' &&
    request.background === undefined &&
    (await isContainable(gate, reviewed, predicted, signal));
  const asking = !allowed && !contained && willAsk(gate, needsPerson);
  if (predicted.abridged && (asking || request.dryRun))
    predicted = await predictCommand(gate, request, review, 'all', signal);
  // A rehearsal is for a person to look at. Unasked, it is worth its time only if the snapshot must go by the preview.
  const guidesSnapshot = (): boolean => gate.mode === 'yes' && !!predicted.doubt && isVast(gate.undo.workspace);
  const rehearsal =
    asking || request.dryRun || guidesSnapshot()
      ? await rehearse(gate, { ...request, review }, predicted, signal)
      : undefined;
  const preview = rehearsedPreview(gate, review, predicted, rehearsal);
  const proposal = { ...reviewed, preview };

  if (request.dryRun) {
    gate.approver.show({ ...proposal, coverage: { uncovered: beyondUndo(review, preview), atRisk: [] } }, false);
    return {
      kind: 'done',
      outcome: { ran: false, why: 'dry-run', message: 'Not run: it was only previewed.', preview },
    };
  }
  if (allowed || contained) {
    gate.approver.show(proposal, false);
    return { kind: 'done', outcome: await runRecorded(gate, request, proposal, contained, signal) };
  }
  const answer = await decide(gate, proposal, needsPerson, signal, () => {
    if (gate.noUndo) proposal.coverage = NO_COVERAGE;
    else if (request.background !== undefined) proposal.coverage = JOB_COVERAGE;
    else proposal.coverage = coverageOf(gate, review, preview, survey(gate.undo, scopeOf(gate, proposal, preview)));
  });
  if (answer.choice === 'edit') {
    const edited = { command: answer.command, each: undefined, expectedEffect: undefined, claimedLevel: undefined };
    return { kind: 'replaced', request: { ...request, ...edited } };
  }
  if (answer.choice !== 'yes' && answer.choice !== 'always')
    return { kind: 'done', outcome: notRun(gate, answer, reviewed.reason, needsPerson) };
  if (answer.choice === 'always') {
    if (answer.scope === 'project') await gate.saveRules(proposal.rules);
    gate.rules.allow.push(...proposal.rules);
  } else if (answer.backup) {
    for (const path of proposal.coverage?.atRisk ?? [])
      gate.approver.warn?.(`Backed up to ${displayPath(gate.cwd, backUp(path))}.`);
  }
  gate.secrets.reveal(secretFiles(review));
  return { kind: 'done', outcome: await runRecorded(gate, request, proposal, false, signal) };
}
