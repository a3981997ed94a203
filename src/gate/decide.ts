import type { Answer, Gate, NotRun, Proposal } from './types.ts';

/** Settles an L3 action by the mode, or by asking. With `needsPerson`, `--yes` is not enough. */
export async function decide(
  gate: Gate,
  proposal: Proposal,
  needsPerson: boolean,
  signal: AbortSignal,
): Promise<Answer | { choice: 'unapproved' }> {
  const { approver, mode } = gate;
  const approved = mode === 'yes' && !needsPerson;
  const ask = approved || mode === 'auto' ? undefined : approver.ask;
  approver.show(proposal, ask !== undefined);
  if (approved) return { choice: 'yes' };
  return ask ? ask(proposal, signal) : { choice: 'unapproved' };
}

/** Why an action that `decide` did not approve was not run. `reason` says what it would do. */
export function notRun(gate: Gate, answer: Answer | { choice: 'unapproved' }, reason: string): NotRun {
  if (answer.choice === 'revise') return { ran: false, why: 'revise', message: answer.instruction };
  if (answer.choice !== 'unapproved') return { ran: false, why: 'declined', message: 'Not run: the user declined.' };
  const obstacle = gate.mode === 'auto' ? '--auto runs only what is proved harmless' : 'there is no terminal to ask on';
  return { ran: false, why: 'unapproved', message: `Not run: it needs approval (${reason}), and ${obstacle}.` };
}
