import { matchingRule } from '../review/rules.ts';
import { addRules, decide, notRun, refusalOfChanges, willAsk } from './decide.ts';
import type { CallProposal, Gate, NotRun } from './types.ts';

/**
 * Clears a tool's call that reaches beyond the machine's files, which is L3 unless a rule says otherwise. Rules match
 * `words` as they match a program and its arguments, so `tracker list_issues` or `web example.com` is one.
 * Where nothing may change, a call that is not known to only read needs a person's yes, whatever the rules allow.
 */
export async function passCall(
  gate: Gate,
  { onlyReads, ...call }: Omit<CallProposal, 'kind'> & { onlyReads?: boolean },
  signal: AbortSignal,
): Promise<NotRun | undefined> {
  const matches = (rules: string[]): string | undefined => matchingRule(rules, [call.words]);
  const refusing = matches(gate.rules.refuse);
  if (refusing) return { ran: false, why: 'refused', message: `Refused by the user's rule "${refusing}".` };
  const placeholder =
    call.detail.includes('masked') && (await import('./placeholders.ts')).refuseCall(gate, call.detail);
  if (placeholder) return placeholder;
  const unlessApproved = onlyReads ? undefined : refusalOfChanges(gate);
  if (unlessApproved && !willAsk(gate, true)) return unlessApproved;
  if (!unlessApproved && matches(gate.rules.allow) && !matches(gate.rules.ask)) return undefined;
  const answer = await decide(gate, { kind: 'call', ...call }, !!unlessApproved, signal);
  if (answer.choice === 'yes') return undefined;
  if (answer.choice !== 'always') return notRun(gate, answer, call.reason);
  await addRules(gate, [call.words.join(' ')], answer.scope);
  return undefined;
}
