import type { Review } from '../review/types.ts';
import { displayPath } from '../system/paths.ts';
import { isHomeOrAbove } from '../undo/store.ts';
import { survey } from '../undo/survey.ts';
import type { CommandOutcome, CommandRequest, GateResult } from './command.ts';
import { beyondUndo, coverageOf, scopeOf } from './coverage.ts';
import { addRules, decide, notRun, ONLY_PREVIEWED, willAsk } from './decide.ts';
import { diskProbe } from './disk.ts';
import { backUp } from './files.ts';
import { predictCommand } from './preview.ts';
import { rehearse, rehearsedPreview } from './rehearse.ts';
import { JOB_COVERAGE, type Placement, type PreviewedCommand, runPlaced } from './run-recorded.ts';
import { targetsOf } from './targets.ts';
import type { CommandProposal, Coverage, Gate, Preview } from './types.ts';

const NO_COVERAGE: Coverage = { uncovered: ['anything, because of --no-undo'], atRisk: [] };

function secretFiles(review: Review): string[] {
  const effects = review.parts.flatMap((part) => part.effects).filter((effect) => effect.kind === 'secrets');
  return effects.flatMap(targetsOf).flatMap((path) => [path, diskProbe.realpath(path) ?? path]);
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
  if (gate.inDraft && gate.noUndo) return { uncovered: ['what it does outside the draft'], atRisk: [] };
  if (gate.noUndo) return NO_COVERAGE;
  if (request.background !== undefined) return JOB_COVERAGE;
  const { review, preview } = proposal;
  return coverageOf(gate, review, preview, survey(gate.undo, scopeOf(gate, proposal, preview)));
}

async function askAndRun(
  gate: Gate,
  request: CommandRequest,
  proposal: PreviewedCommand,
  placement: Exclude<Placement, 'contained'>,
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
  return { kind: 'done', outcome: (await runPlaced(gate, request, proposal, placement, signal)) as CommandOutcome };
}

/** Where the command may run with no question, if anywhere. */
async function unaskedPlacement(
  gate: Gate,
  request: CommandRequest,
  proposal: CommandProposal,
  predicted: Preview,
  signal: AbortSignal,
): Promise<Placement | undefined> {
  const allowed = proposal.level <= 2;
  if (gate.mode !== 'contained') return allowed ? 'outside' : undefined;
  const { isContainable, ruleCoversOutside } = await import('./contained.ts');
  if (await isContainable(gate, request, proposal, predicted, signal))
    return allowed ? 'contained and approved' : 'contained';
  return allowed && (await ruleCoversOutside(gate, request, proposal.review, signal)) ? 'outside' : undefined;
}

/** In contained mode, a yes lets the command out of the sandbox, and the question must say so. */
function asLeavingSandbox(gate: Gate, { unsandboxed }: CommandRequest, proposal: CommandProposal): CommandProposal {
  if (gate.mode !== 'contained' || (!unsandboxed && proposal.level > 2)) return proposal;
  return { ...proposal, level: 3, reason: 'runs outside the sandbox', rules: [] };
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
  const placement = needsPerson ? undefined : await unaskedPlacement(gate, request, reviewed, predicted, signal);
  const isShown = !!request.dryRun || (!placement && willAsk(gate, needsPerson));
  const preview = await previewFor(gate, request, review, predicted, isShown, signal);
  const proposal = { ...(placement || needsPerson ? reviewed : asLeavingSandbox(gate, request, reviewed)), preview };
  if (request.dryRun) {
    gate.approver.show({ ...proposal, coverage: { uncovered: beyondUndo(review, preview), atRisk: [] } }, false);
    return { kind: 'done', outcome: { ...ONLY_PREVIEWED, preview } };
  }
  if (!placement) return askAndRun(gate, request, proposal, 'outside', needsPerson, signal);
  gate.approver.show(proposal, false);
  const outcome = await runPlaced(gate, request, proposal, placement, signal);
  if (outcome) return { kind: 'done', outcome };
  const pastLimits = { ...proposal, reason: 'may change files past the limits of undo' };
  return askAndRun(gate, request, pastLimits, 'contained and approved', false, signal);
}
