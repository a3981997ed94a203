import { checkCommand, type Verdict } from '../check/check.ts';
import type { CheckedPlan } from '../plan.ts';
import type { Answer as Candidate } from '../recipes/index.ts';
import type { Translator } from '../translator.ts';
import { chooseCommand } from './choose.ts';
import type { Briefing } from './prompt.ts';

/** Candidates that score within this of the best are as good as it. */
const TIE = 0.05;
/** A candidate this far behind the best misreads the request, even if the best fails its trial. */
const REACH = 2;
const MOST_CANDIDATES = 3;

/** The best of the candidates that account for the whole request and pass their checks. */
export async function pickCandidate(
  translator: Translator,
  candidates: Candidate[],
  briefing: Briefing,
  signal: AbortSignal,
): Promise<CheckedPlan | undefined> {
  const whole = candidates.filter((one) => one.score >= (candidates[0]?.score ?? 0) - REACH);
  // A question whose answer fails is no reason to change something.
  const alike = whole.filter(({ changes }) => changes === whole[0]?.changes);
  const distinct = alike.filter(({ command }, at) => alike.findIndex((other) => other.command === command) === at);
  const passed: (Candidate & Verdict)[] = [];
  let failed: (Candidate & Verdict) | undefined;
  for (const candidate of distinct.slice(0, MOST_CANDIDATES)) {
    if (passed[0] && candidate.score < passed[0].score - TIE) break;
    const tried = { ...candidate, ...(await checkCommand(translator, candidate.command, signal)) };
    if (tried.fault) failed ??= tried;
    else passed.push(tried);
  }
  // Commands that print the same words are one answer, and need no choice.
  const outcome = ({ trial, command, changes }: Candidate & Verdict): string =>
    trial && !changes ? trial.stdout.split(/\s+/).sort().join(' ') : command;
  const isOpen = new Set(passed.map(outcome)).size > 1;
  const commands = passed.map(({ command }) => command);
  const chosen = passed[isOpen ? await chooseCommand(translator, briefing, commands, signal) : 0] ?? failed;
  if (!chosen) return undefined;
  const { command, effect, review, fault } = chosen;
  return {
    command,
    expectedEffect: effect,
    level: review.level,
    fault,
    doubt: isOpen ? 'the request can be read in more than one way' : undefined,
  };
}
