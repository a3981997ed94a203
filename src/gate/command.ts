import type { Level, Review } from '../review/types.ts';
import type { RunResult } from '../shell/run.ts';
import type { FileChange } from '../undo/summary.ts';
import { assess } from './assess.ts';
import { describeRefusal } from './decide.ts';
import { type Execution, execute, isReadOnly, readOnlySetting } from './execute.ts';
import type { CommandProposal, Gate, NotRun } from './types.ts';

export interface CommandRequest extends Execution {
  expectedEffect?: string;
  /** The model's own estimate, which can raise the level but never lower it. */
  claimedLevel?: Level;
  revisable: boolean;
  /** Stop after the preview. */
  dryRun?: boolean;
}

export interface Ran extends RunResult {
  ran: true;
  /** What really ran, which the user may have edited. */
  command: string;
  changes: FileChange[];
  /** How many of the changed files undo can't restore. */
  unsaved?: number;
  contained?: boolean;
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

/** Reviews a command, gets what approval it needs, and runs it. */
export async function passCommand(gate: Gate, first: CommandRequest, signal: AbortSignal): Promise<CommandOutcome> {
  let request = first;
  // What is left of a refused command, or comes of an edit, is always confirmed, however harmless it looks.
  let confirming = false;
  for (;;) {
    const proposal = propose(gate, request);
    const { level, reason, review, command } = proposal;
    if (level === 4) {
      gate.approver.show(proposal, false);
      if (!review.remainder || !gate.approver.ask || gate.mode === 'auto' || request.dryRun) {
        return { ran: false, why: 'refused', message: `Refused, in every mode: ${reason}. Nothing was run.` };
      }
      const expectedEffect = 'Nothing was run. These are the other parts, as a new command.';
      request = { ...request, command: review.remainder, each: undefined, expectedEffect };
    } else if (level <= 2 && isReadOnly(review) && !confirming) {
      gate.approver.show(proposal, false);
      if (request.dryRun) return { ran: false, why: 'dry-run', message: 'Not run: it was only previewed.' };
      const setting = await readOnlySetting(
        gate,
        review,
        !request.watched ? 'model' : request.revisable ? 'both' : 'user',
        signal,
      );
      return { ran: true, command, changes: [], ...(await execute(gate, request, review, setting, signal)) };
    } else {
      const { passChange } = await import('./change.ts');
      const result = await passChange(gate, request, proposal, confirming || !review.parsed, signal);
      if (typeof result !== 'string') return result;
      request = { ...request, command: result, each: undefined, expectedEffect: undefined, claimedLevel: undefined };
    }
    confirming = true;
  }
}

/** An outcome as the model is told it: masked, and cut to `limit` characters. */
export function describeOutcome(gate: Gate, asked: string, outcome: CommandOutcome, limit: number): string {
  if (!outcome.ran) return describeRefusal(outcome);
  const where = outcome.contained ? ', in a sandbox that has no network and can write only to the workspace' : '';
  const ending = {
    timeout: '[Stopped: it ran past its timeout]',
    interrupt: '[Interrupted by the user]',
    exit: outcome.status ? `[Exit status ${outcome.status}${where}]` : '',
  }[outcome.stopped ?? 'exit'];
  const job = outcome.job && `[Running as background job ${outcome.job}. Its result will be reported when it ends.]`;
  const edited = outcome.command === asked ? '' : `[The user ran this instead: ${gate.secrets.mask(outcome.command)}]`;
  const output = outcome.output.text(limit, gate.secrets.mask).trimEnd();
  return [edited, output, ending, job].filter(Boolean).join('\n') || '[No output; exit status 0]';
}
