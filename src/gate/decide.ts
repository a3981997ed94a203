import type { Answer, Gate, NotRun, Proposal, SavedScope } from './types.ts';

/** Whether an L3 action will be put to the user. With `needsPerson`, `--yes` does not settle it. */
export function willAsk({ approver, mode }: Gate, needsPerson: boolean): boolean {
  return approver.ask !== undefined && mode !== 'auto' && (mode !== 'yes' || needsPerson);
}

/** The answer to every change, if the gate lets nothing change. No rule and no earlier approval overrides it. */
export function refusalOfChanges({ mode, readOnly }: Gate): NotRun | undefined {
  if (mode !== 'plan' && !readOnly) return undefined;
  const message = readOnly
    ? `Not run: a ${readOnly} runs only what is proved to only read, and nothing in the background. Say in your report what should be changed or run.`
    : 'Not run: plan mode runs only what is proved to only read. Put this step in your plan.';
  return { ran: false, why: 'refused', message };
}

/** Settles an L3 action by the mode, or by asking. `beforeAsking` is slow work that the user can read the proposal during. */
export async function decide(
  gate: Gate,
  proposal: Proposal,
  needsPerson: boolean,
  signal: AbortSignal,
  beforeAsking?: () => void,
): Promise<Answer | { choice: 'unapproved' }> {
  const asking = willAsk(gate, needsPerson);
  gate.approver.show(proposal, asking);
  if (!asking || !gate.approver.ask) return { choice: gate.mode === 'yes' && !needsPerson ? 'yes' : 'unapproved' };
  beforeAsking?.();
  return gate.approver.ask(proposal, signal);
}

/** Why an action that `decide` did not approve was not run. `reason` says what it would do. */
export function notRun(
  gate: Gate,
  answer: Answer | { choice: 'unapproved' },
  reason: string,
  needsPerson = false,
): NotRun {
  if (answer.choice === 'revise') return { ran: false, why: 'revise', message: answer.instruction };
  if (answer.choice !== 'unapproved') return { ran: false, why: 'declined', message: 'Not run: the user declined.' };
  const obstacle = gate.mode === 'auto' ? '--auto runs only what is proved harmless' : 'there is no terminal to ask on';
  const way = gate.mode === 'auto' ? 'Run it on a terminal without --auto' : 'Run it on a terminal';
  const hint = needsPerson ? `${way}: --yes does not cover it.` : `${way}, or pass --yes.`;
  return { ran: false, why: 'unapproved', message: `Not run: it needs approval (${reason}), and ${obstacle}.`, hint };
}

export function describeRefusal({ why, message }: NotRun): string {
  return why === 'revise' ? `Not run. The user says: ${message}` : message;
}

export const ONLY_PREVIEWED: NotRun = { ran: false, why: 'dry-run', message: 'Not run: it was only previewed.' };

/** Adds to one of the gate's lists of what is allowed, until `forgetAnswers`. */
export function allowForConversation<Item>(gate: Gate, list: Item[], items: Item[]): void {
  list.push(...items);
  gate.allowedForNow ??= [];
  for (const item of items) gate.allowedForNow.push({ list, item });
}

/** Takes back all that the user allowed for this conversation only. */
export function forgetAnswers(gate: Gate): void {
  for (const { list, item } of gate.allowedForNow?.splice(0) ?? []) list.splice(list.lastIndexOf(item), 1);
  gate.editsAllowed = false;
  gate.secrets.conceal();
}

/** Carries out an answer of "always". */
export async function addRules(gate: Gate, rules: string[], scope: 'conversation' | SavedScope): Promise<void> {
  if (scope === 'conversation') return allowForConversation(gate, gate.rules.allow, rules);
  await gate.saveSetting(['rules', 'allow'], rules, scope);
  gate.rules.allow.push(...rules);
}
