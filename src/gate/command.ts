import type { Level, Review } from '../review/types.ts';
import type { RunResult } from '../shell/run.ts';
import type { FileChange } from '../undo/summary.ts';
import { assess } from './assess.ts';
import { describeRefusal, ONLY_PREVIEWED, refusalOfChanges } from './decide.ts';
import {
  type Execution,
  execute,
  isReadOnly,
  type OutputReader,
  readOnlySetting,
  unmaskableSecret,
} from './execute.ts';
import type { CommandProposal, Gate, NotRun } from './types.ts';

export interface CommandRequest extends Execution {
  expectedEffect?: string;
  /** The model's own estimate, which can raise the level but never lower it. */
  claimedLevel?: Level;
  revisable: boolean;
  /** Stop after the preview. */
  dryRun?: boolean;
  /** The model asks to run it outside the sandbox, which the user decides. */
  unsandboxed?: boolean;
}

export interface Ran extends RunResult {
  ran: true;
  /** What really ran, which the user may have edited. */
  command: string;
  changes: FileChange[];
  /** How many of the changed files undo can't restore. */
  unsaved?: number;
  /** Set if it ran in the sandbox: what the sandbox did to it, in sentences. */
  contained?: string[];
}

export type CommandOutcome = Ran | NotRun;

export function propose(gate: Gate, request: CommandRequest): CommandProposal {
  const { command, expectedEffect, revisable, claimedLevel = 1 } = request;
  const reviewWith = (allow: string[]): Review =>
    assess(command, gate.cwd, { ...gate.env, ...request.env }, { ...gate.rules, allow });
  const review = reviewWith(gate.rules.allow);
  const raised = claimedLevel > review.level;
  const level = raised ? claimedLevel : review.level;
  const reason = raised && level > 2 ? 'the model rates it as risky' : review.reason;
  const offers = gate.approver.ask
    ? [...new Set(review.parts.flatMap((part) => (part.level === 3 && part.rule) || []))]
    : [];
  const rules = offers.length && reviewWith([...gate.rules.allow, ...offers]).level <= 2 ? offers : [];
  return { kind: 'command', command, review, level, reason, expectedEffect, revisable, rules };
}

/** How one pass through the gate ends: with an outcome, or with another command to pass in its place. */
export type GateResult = { kind: 'done'; outcome: CommandOutcome } | { kind: 'replaced'; request: CommandRequest };

const done = (outcome: CommandOutcome): GateResult => ({ kind: 'done', outcome });

function readerOf({ watched, revisable }: CommandRequest): OutputReader {
  if (!watched) return 'model';
  return revisable ? 'both' : 'user';
}

/** A person may still run the parts that don't depend on the refused one. */
function refuse(gate: Gate, request: CommandRequest, proposal: CommandProposal): GateResult {
  gate.approver.show(proposal, false);
  const command = proposal.review.remainder;
  if (!command || !gate.approver.ask || gate.mode === 'auto' || request.dryRun)
    return done({
      ran: false,
      why: 'refused',
      message: `Refused, in every mode: ${proposal.reason}. Nothing was run.`,
    });
  const expectedEffect = 'Nothing was run. These are the other parts, as a new command.';
  return { kind: 'replaced', request: { ...request, command, each: undefined, expectedEffect } };
}

/** A pipeline hands a model's text to its commands in variables. */
async function refusePlaceholder(gate: Gate, request: CommandRequest, review: Review): Promise<NotRun | undefined> {
  const writes = review.parts.some(({ effects }) => effects.some(({ kind }) => kind === 'writes'));
  const text = [request.revisable ? request.command : '', ...Object.values((writes && request.env) || {})].join('\n');
  if (!text.includes('masked') || isReadOnly(review)) return undefined;
  return (await import('./placeholders.ts')).refuseCommand(gate, text, review);
}

async function passOnce(
  gate: Gate,
  request: CommandRequest,
  confirming: boolean,
  signal: AbortSignal,
): Promise<GateResult> {
  let proposal = propose(gate, request);
  const { review, command } = proposal;
  if (proposal.level === 4) return refuse(gate, request, proposal);
  // A sub-agent would leave its job behind.
  const leavesTrace = !isReadOnly(review) || (gate.readOnly && request.background !== undefined);
  const refusal = (leavesTrace && refusalOfChanges(gate)) || (await refusePlaceholder(gate, request, review));
  if (refusal) return done(refusal);

  const reader = readerOf(request);
  const readsOnly = proposal.level <= 2 && isReadOnly(review) && !confirming;
  const setting = readsOnly ? await readOnlySetting(gate, review, reader, signal) : { env: gate.env };
  const mayLeak = proposal.level <= 2 && reader !== 'user';
  const secret = mayLeak ? await unmaskableSecret(gate, command, review, setting, signal) : undefined;
  if (secret) proposal = { ...proposal, level: 3, reason: `rewrites ${secret}, which masking could then miss` };
  if (secret || !readsOnly)
    return (await import('./change.ts')).passChange(gate, request, proposal, confirming || !review.parsed, signal);
  gate.approver.show(proposal, false);
  if (request.dryRun) return done(ONLY_PREVIEWED);
  return done({ ran: true, command, changes: [], ...(await execute(gate, request, review, setting, signal)) });
}

/** Reviews a command, gets what approval it needs, and runs it. */
export async function passCommand(gate: Gate, request: CommandRequest, signal: AbortSignal): Promise<CommandOutcome> {
  let result = await passOnce(gate, request, false, signal);
  // What is left of a refused command, or comes of an edit, is always confirmed, however harmless it looks.
  while (result.kind === 'replaced') result = await passOnce(gate, result.request, true, signal);
  return result.outcome;
}

const WAY_OUT =
  'If it must run outside the sandbox, and the user has not just refused that, set unsandboxed to ask them.';

/** An outcome as the model is told it. With `limit`, it is masked and cut to that many characters; else the caller does both. */
export function describeOutcome(gate: Gate, asked: string, outcome: CommandOutcome, limit?: number): string {
  if (!outcome.ran) return describeRefusal(outcome);
  const notes = outcome.contained?.length ? `[${outcome.contained.join(' ')} ${WAY_OUT}]` : '';
  const ending = {
    timeout: '[Stopped: it ran past its timeout]',
    interrupt: '[Interrupted by the user]',
    exit: outcome.status ? `[Exit status ${outcome.status}${outcome.contained ? ', in the sandbox' : ''}]` : '',
  }[outcome.stopped ?? 'exit'];
  const job =
    outcome.job &&
    `[Running as background job ${outcome.job}. Its result will be reported when it ends. To read or end it: tiller jobs logs|stop ${outcome.job}]`;
  const edited = outcome.command === asked ? '' : `[The user ran this instead: ${gate.secrets.mask(outcome.command)}]`;
  const output = (
    limit ? outcome.output.text(limit, gate.secrets.mask) : outcome.output.text(Number.POSITIVE_INFINITY, String)
  ).trimEnd();
  return [edited, output, ending, notes, job].filter(Boolean).join('\n') || '[No output; exit status 0]';
}
