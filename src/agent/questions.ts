// Sub-agents work side by side, but the user is asked one thing at a time.
import type { Approver } from '../gate/types.ts';
import type { Turn } from './types.ts';

/** Runs `action` when the turn's earlier questions have been answered. */
export function inTurn<T>(turn: Turn, action: () => Promise<T>): Promise<T> {
  const result = Promise.resolve(turn.questions).then(action);
  turn.questions = result.catch(() => {});
  return result;
}

export function oneAtATime(approver: Approver, turn: Turn): Approver {
  const ask: Approver['ask'] = (proposal, signal) =>
    inTurn(turn, async () => {
      signal.throwIfAborted();
      approver.show(proposal, true);
      return approver.ask?.(proposal, signal) ?? { choice: 'no' };
    });
  // What is not asked about shows in the sub-agent's progress.
  return { show() {}, ask: approver.ask && ask, warn: approver.warn };
}

/** Settles when no question is open, so that progress is not drawn over one. */
export async function whenFree(turn: Turn): Promise<void> {
  let awaited: Turn['questions'];
  while (awaited !== turn.questions) {
    awaited = turn.questions;
    await awaited;
  }
}
