import { type CommandOutcome, type CommandRequest, passCommand } from '../gate/command.ts';
import type { Gate } from '../gate/types.ts';
import { NotRunError } from '../system/errors.ts';
import { watchOutput } from '../terminal/watch.ts';
import type { Invocation } from './context.ts';

/** Passes a command that the user watches through the gate. */
export function runReviewed(
  { flags, signal }: Invocation<{ dryRun?: boolean }>,
  gate: Gate,
  request: CommandRequest,
): Promise<CommandOutcome> {
  return passCommand(gate, { ...request, onOutput: flags.json ? undefined : watchOutput() }, signal);
}

/** The exit status of a command that ran. One that did not is thrown as the reason why. */
export function statusOf(outcome: CommandOutcome): number {
  if (outcome.ran) return outcome.status;
  if (outcome.why === 'declined') throw new NotRunError('Not run.');
  throw new NotRunError(
    outcome.message,
    outcome.why === 'unapproved' ? 'Run it on a terminal, or pass --yes.' : undefined,
  );
}
