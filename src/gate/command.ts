import type { Level, Review } from '../review/types.ts';
import { UNATTENDED } from '../shell/environment.ts';
import { type RunOptions, type RunResult, runCommand } from '../shell/run.ts';
import { assess, diskProbe } from './assess.ts';
import { decide, notRun } from './decide.ts';
import { withQuietGit } from './git.ts';
import type { CommandProposal, Gate, NotRun } from './types.ts';

export interface CommandRequest extends Pick<RunOptions, 'timeoutSeconds' | 'onOutput' | 'input'> {
  command: string;
  expectedEffect?: string;
  /** The model's own estimate, which can raise the level but never lower it. */
  claimedLevel?: Level;
  revisable: boolean;
  /** A person is watching it run, and may answer it. */
  watched: boolean;
}

/** `command` is what really ran, which the user may have edited. */
export type CommandOutcome = ({ ran: true; command: string } & RunResult) | NotRun;

/** Programs that draw on the whole terminal, and are of no use through a pipe. */
const FULL_SCREEN = /^(n?vim?|nano|emacs|micro|less|more|[hb]?top|watch|ssh|tmux|screen|ncdu|tig|fzf|psql|mysql)$/;

function offeredRules(gate: Gate, command: string, review: Review): string[] {
  const rules = [...new Set(review.parts.flatMap((part) => (part.level === 3 && part.rule) || []))];
  if (!rules.length) return [];
  const relaxed = { ...gate.rules, allow: [...gate.rules.allow, ...rules] };
  return assess(command, gate.cwd, gate.env, relaxed).level <= 2 ? rules : [];
}

export function propose(gate: Gate, request: CommandRequest): CommandProposal {
  const { command, expectedEffect, revisable, claimedLevel = 1 } = request;
  const review = assess(command, gate.cwd, gate.env, gate.rules);
  const raised = claimedLevel > review.level;
  const level = raised ? claimedLevel : review.level;
  const reason = raised && level > 2 ? 'the model rates it as risky' : review.reason;
  const rules = review.level === 3 && gate.approver.ask ? offeredRules(gate, command, review) : [];
  return { kind: 'command', command, review, level, reason, expectedEffect, revisable, rules };
}

async function execute(
  gate: Gate,
  request: CommandRequest,
  { command, review, level }: CommandProposal,
  signal: AbortSignal,
): Promise<CommandOutcome> {
  const { timeoutSeconds, onOutput, input, watched } = request;
  const readOnly = level <= 2 && !review.parts.some((part) => part.allowed);
  const env = { ...(readOnly ? withQuietGit(gate.env) : gate.env), ...(watched ? {} : UNATTENDED) };
  const wantsScreen = watched && !readOnly && review.parts.some((part) => FULL_SCREEN.test(part.program ?? ''));
  const attach = wantsScreen && process.stdout.isTTY ? 'screen' : watched ? 'input' : 'none';
  const result = await runCommand(command, { cwd: gate.cwd, env, signal, attach, timeoutSeconds, onOutput, input });
  if (!readOnly) gate.secrets.rescan();
  return { ran: true, command, ...result };
}

function secretFiles(review: Review): string[] {
  const effects = review.parts.flatMap((part) => part.effects).filter((effect) => effect.kind === 'secrets');
  return effects.flatMap((effect) => effect.paths).flatMap((path) => [path, diskProbe.realpath(path) ?? path]);
}

/** Reviews a command, gets what approval it needs, and runs it. */
export async function passCommand(gate: Gate, first: CommandRequest, signal: AbortSignal): Promise<CommandOutcome> {
  let request = first;
  // What is left of a refused command is always confirmed, however harmless it looks.
  let salvaged = false;
  for (;;) {
    const proposal = propose(gate, request);
    const { level, reason, review } = proposal;
    if (level === 4) {
      gate.approver.show(proposal, false);
      if (!review.remainder || salvaged || !gate.approver.ask || gate.mode === 'auto') {
        return { ran: false, why: 'refused', message: `Refused, in every mode: ${reason}. Nothing was run.` };
      }
      const expectedEffect = 'Nothing was run. These are the other parts, as a new command.';
      request = { ...request, command: review.remainder, expectedEffect };
      salvaged = true;
      continue;
    }
    if (level <= 2 && !salvaged) {
      gate.approver.show(proposal, false);
      return execute(gate, request, proposal, signal);
    }

    const answer = await decide(gate, proposal, salvaged || !review.parsed, signal);
    if (answer.choice === 'edit') {
      request = { ...request, command: answer.command, expectedEffect: undefined, claimedLevel: undefined };
      continue;
    }
    if (answer.choice !== 'yes' && answer.choice !== 'always') return notRun(gate, answer, reason);
    if (answer.choice === 'always') {
      if (answer.scope === 'project') await gate.saveRules(proposal.rules);
      gate.rules.allow.push(...proposal.rules);
    }
    gate.secrets.reveal(secretFiles(review));
    return execute(gate, request, proposal, signal);
  }
}

/** An outcome as the model is told it: masked, and cut to `limit` characters. */
export function describeOutcome(gate: Gate, asked: string, outcome: CommandOutcome, limit: number): string {
  if (!outcome.ran) return outcome.why === 'revise' ? `Not run. The user says: ${outcome.message}` : outcome.message;
  const ending = {
    timeout: '[Stopped: it ran past its timeout]',
    interrupt: '[Interrupted by the user]',
    exit: outcome.status ? `[Exit status ${outcome.status}]` : '',
  }[outcome.stopped ?? 'exit'];
  const edited = outcome.command === asked ? '' : `[The user ran this instead: ${gate.secrets.mask(outcome.command)}]`;
  const output = outcome.output.text(limit, gate.secrets.mask).trimEnd();
  return [edited, output, ending].filter(Boolean).join('\n') || '[No output; exit status 0]';
}
