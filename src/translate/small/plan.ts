// Planning on a small model. The user's own examples answer first, then the recipes, and the model writes the rest.
import { isReadOnly } from '../../gate/execute.ts';
import { debug } from '../../system/log.ts';
import { systemName } from '../../system/machine.ts';
import { checkCommand, type Verdict } from '../check/check.ts';
import { fittingDescriptions, isNamedIn } from '../descriptions/choose.ts';
import type { Example } from '../descriptions/parse.ts';
import { fittingHabits } from '../habits.ts';
import type { CheckedPlan } from '../plan.ts';
import { type Answer, answersFor, type Reading, read } from '../recipes/index.ts';
import { isUnaskedChange, type Task, type Translator } from '../translator.ts';
import { adapt } from './examples.ts';
import { type Rules, refersBack, withAntecedent } from './follow.ts';
import { writeCommand } from './write.ts';

type Offer = Pick<CheckedPlan, 'command' | 'expectedEffect'>;

/** Past this, a request is more than any recipe covers. */
const MAX_REQUEST_CHARACTERS = 400;
const MOST_TOOLS = 2;
const MOST_EXAMPLES = 30;
const MOST_OFFERS = 3;
/** Answers that score within this of the best are as good as it. */
const TIE = 0.05;

/** The commands of those examples that differ from the request only in a name or a number. */
function fromExamples(rules: Rules, examples: Example[], { tokens }: Reading): Offer[] {
  return examples.slice(0, MOST_EXAMPLES).flatMap((example) => {
    const said = example.request ?? example.command;
    const command = adapt(example, rules.read(said).tokens, tokens);
    return command ? { command, expectedEffect: `Follows the example "${said}".` } : [];
  });
}

function fromRecipes(answers: Answer[]): Offer[] {
  const best = answers.filter(({ score }) => score >= (answers[0]?.score ?? 0) - TIE);
  return best.map(({ command, effect }) => ({ command, expectedEffect: effect }));
}

/** Commands that only read, and print the same words, are one answer. */
const outcomeOf = ({ command, review, trial }: Offer & Verdict): string =>
  trial && isReadOnly(review) ? trial.stdout.split(/\s+/).sort().join(' ') : command;

/** The first offer that passes its checks, or else the first that fails them. It is in doubt if another differs. */
async function chooseOffer(
  translator: Translator,
  task: Task,
  offers: Offer[],
  signal: AbortSignal,
): Promise<CheckedPlan | undefined> {
  const tried: (Offer & Verdict)[] = [];
  for (const offer of offers.slice(0, MOST_OFFERS)) {
    const verdict = await checkCommand(translator, offer.command, signal);
    debug('do', () => `${offer.command}: ${verdict.fault ?? 'it passed'}`);
    if (!(await isUnaskedChange(task, verdict))) tried.push({ ...offer, ...verdict });
  }
  const passed = tried.filter(({ fault }) => !fault);
  const chosen = passed[0] ?? tried[0];
  if (!chosen) return undefined;
  const { command, expectedEffect, review, fault } = chosen;
  const isOpen = new Set(passed.map(outcomeOf)).size > 1;
  const doubt = isOpen ? 'the request can be read in more than one way' : undefined;
  return { command, expectedEffect, level: review.level, fault, doubt, needsApproval: isOpen && !isReadOnly(review) };
}

export async function planWithRecipes(
  translator: Translator,
  task: Task,
  repairs: number,
  signal: AbortSignal,
): Promise<CheckedPlan> {
  const { gate, descriptions, input } = translator;
  const { request, history, amends } = task;
  const rules: Rules = {
    read: (text) => read(text.slice(0, MAX_REQUEST_CHARACTERS), gate.cwd, gate.env),
    fit: (reading) => answersFor(reading, systemName().includes('BSD')),
  };
  const reading = rules.read(request);
  const earlier = history.slice(0, -1);
  const isFollowUp = amends || (earlier.length > 0 && refersBack(reading));
  const tools = fittingDescriptions(descriptions, request, MOST_TOOLS);
  const examples = [...fittingHabits(gate.cwd, request), ...tools.flatMap((tool) => tool.examples)];

  if (!input && request.length <= MAX_REQUEST_CHARACTERS) {
    const known = await chooseOffer(
      translator,
      task,
      isFollowUp ? [] : fromExamples(rules, examples, reading).slice(0, 1),
      signal,
    );
    if (known && !known.fault) return known;
    const whole = isFollowUp ? withAntecedent(rules, reading, earlier) : reading;
    const named = tools.filter((tool) => isNamedIn(request, tool));
    const offers = fromRecipes(whole ? rules.fit(whole) : []).filter(({ command }) =>
      named.every(({ name }) => command.includes(name)),
    );
    // What stops a recipe is a missing file or program, which the model would not mend but work around.
    const answer = await chooseOffer(translator, task, offers, signal);
    if (answer) return answer;
  }
  return writeCommand(translator, task, { reading, tools, examples, isFollowUp }, repairs, signal);
}
