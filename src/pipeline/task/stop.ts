import { PathRefused } from '../../gate/paths.ts';
import { errorMessage, NotRunError, TillerError } from '../../system/errors.ts';
import type { Status } from '../schedule/types.ts';
import type { RunContext, TaskRecord } from './run-context.ts';

/** Ends a task that has not failed: it must wait, was turned down, or is only being planned. */
export class Halt extends NotRunError {
  readonly outcome: Status;
  readonly waitsFor: TaskRecord['waitsFor'];

  constructor(outcome: 'paused' | 'refused' | 'planned', message: string, waitsFor?: TaskRecord['waitsFor']) {
    super(message);
    this.outcome = outcome;
    this.waitsFor = waitsFor;
  }
}

export const explained = (error: unknown): string =>
  errorMessage(error) + (error instanceof TillerError && error.hint ? ` ${error.hint}` : '');

/** What a thrown error means for its task. */
export function stopOf(ctx: RunContext, error: unknown): { status: Status } & Pick<TaskRecord, 'message' | 'waitsFor'> {
  if (ctx.signal.aborted) return { status: 'cancelled' };
  const message = ctx.gate.secrets.maskTyped(explained(error));
  if (error instanceof Halt) return { status: error.outcome, message, waitsFor: error.waitsFor };
  if (!(error instanceof PathRefused)) return { status: 'failed', message };
  return error.why === 'unapproved'
    ? { status: 'paused', message, waitsFor: 'permission' }
    : { status: 'refused', message };
}
