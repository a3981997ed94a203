import { PathRefused } from '../../gate/paths.ts';
import { errorMessage, NotRunError, TillerError } from '../../system/errors.ts';
import type { Status } from '../schedule/types.ts';
import type { RunContext } from './run-context.ts';

/** Ends a task that has not failed: it must wait, was turned down, or is only being planned. */
export class Halt extends NotRunError {
  readonly outcome: Status;

  constructor(outcome: 'paused' | 'refused' | 'planned', message: string) {
    super(message);
    this.outcome = outcome;
  }
}

export const explained = (error: unknown): string =>
  errorMessage(error) + (error instanceof TillerError && error.hint ? ` ${error.hint}` : '');

/** What a thrown error means for its task. */
export function stopOf(ctx: RunContext, error: unknown): { status: Status; message?: string } {
  if (ctx.signal.aborted) return { status: 'cancelled' };
  const message = ctx.gate.secrets.maskTyped(explained(error));
  if (error instanceof PathRefused) return { status: error.why === 'unapproved' ? 'paused' : 'refused', message };
  return { status: error instanceof Halt ? error.outcome : 'failed', message };
}
