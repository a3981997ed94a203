// A small model can't compose a command. Rules fill in recipes; the model settles a tie, or writes where none fits.
import { debug } from '../../system/log.ts';
import { systemName } from '../../system/machine.ts';
import { checkCommand } from '../check/check.ts';
import { fittingDescriptions, isNamedIn } from '../descriptions/choose.ts';
import { fittingHabits } from '../habits.ts';
import { library } from '../library/index.ts';
import type { CheckedPlan } from '../plan.ts';
import { readRequest } from '../reading/read.ts';
import { WEIGHT } from '../reading/token.ts';
import { isLiteral } from '../recipes/account.ts';
import { type Candidate, findCandidates, leftOut } from '../recipes/match.ts';
import type { Task, Translator } from '../translator.ts';
import { type Background, fullBriefing, shortBriefing } from './brief.ts';
import { adapt } from './examples.ts';
import { type Rules, refersBack, withAntecedent } from './follow.ts';
import { listed, pickCandidate } from './pick.ts';
import { gloss } from './prompt.ts';
import { withSteps } from './steps.ts';
import { writeFreely } from './write.ts';

/** Past this, a request is more than any recipe covers. */
const MAX_REQUEST_CHARACTERS = 400;
const MOST_TOOLS = 2;
const MOST_EXAMPLES = 30;
/** A recipe that less of the request bears out would only mislead the model. */
const MIN_STRENGTH = 1.5;
const MOST_LACKING = 3;

async function followExample(
  translator: Translator,
  { read }: Rules,
  { examples, reading }: Background,
  signal: AbortSignal,
): Promise<CheckedPlan | undefined> {
  for (const example of examples.slice(0, MOST_EXAMPLES)) {
    const said = example.request ?? example.command;
    const command = adapt(example, read(said).tokens, reading.tokens);
    const verdict = command && (await checkCommand(translator, command, signal));
    if (verdict && !verdict.fault)
      return { command, expectedEffect: `Follows the example "${said}".`, level: verdict.review.level };
  }
  return undefined;
}

/** A deletion that lacks a known constraint would delete too much, so the model is not even shown it. */
function isWorthShowing(near: Candidate): boolean {
  const deletes = / -delete\b|\brm (?!\S+~$)/.test(near.command);
  return near.strength >= MIN_STRENGTH && !(deletes && leftOut(near).some(({ weight }) => weight >= WEIGHT.firm));
}

/** Whether a recipe lacks so little, and no name or number, that the model should go on from it. */
function isAlmostWhole(near: Candidate): boolean {
  const firm = leftOut(near).filter(({ weight }) => weight >= WEIGHT.firm);
  return firm.length <= MOST_LACKING && !firm.some(isLiteral);
}

async function writeFrom(
  translator: Translator,
  background: Background,
  near: Candidate | undefined,
  repairs: number,
  signal: AbortSignal,
): Promise<CheckedPlan> {
  const briefing =
    near && isAlmostWhole(near)
      ? shortBriefing(background, translator.gate.secrets.mask(near.command))
      : fullBriefing(translator, background, near && { request: near.effect, command: near.command });
  const written = await writeFreely(translator, briefing, background.reading, repairs, signal);
  if (!near || !written.command.startsWith(near.command)) return written;
  const doubt = `the command ${written.command === near.command ? 'takes' : 'may take'} no account of ${listed(leftOut(near))}`;
  return { ...written, expectedEffect: near.effect, doubt, partial: near.changes };
}

export async function planWithRecipes(
  translator: Translator,
  { request, history, amends }: Task,
  repairs: number,
  signal: AbortSignal,
): Promise<CheckedPlan> {
  const { gate, descriptions, input } = translator;
  const rules: Rules = {
    read: (text) => readRequest(library.lexicon, text.slice(0, MAX_REQUEST_CHARACTERS), gate.cwd, gate.env),
    fit: (reading) => findCandidates(library, reading, systemName().includes('BSD')),
  };
  const own = rules.read(request);
  const earlier = history.slice(0, -1);
  const isFollowUp = amends || (earlier.length > 0 && refersBack(own));
  const isForRules = !input && request.length <= MAX_REQUEST_CHARACTERS;
  const reading = isForRules && (isFollowUp ? withAntecedent(rules, own, earlier) : own);
  const candidates = reading ? withSteps(rules, reading) : [];
  for (const { score, command, unused } of candidates.slice(0, 3))
    debug('do', () => `${score.toFixed(2)} ${command} ${listed(unused)}`);
  const near = candidates.slice(0, 1).find(isWorthShowing);
  const tools = fittingDescriptions(descriptions, request, MOST_TOOLS);
  const background: Background = {
    reading: own,
    asked: isForRules ? gloss(own) : (history.findLast((message) => message.role === 'user')?.content ?? request),
    earlier: isFollowUp || !near ? earlier : [],
    tools,
    examples: [...fittingHabits(gate.cwd, request), ...tools.flatMap((tool) => tool.examples)],
  };

  const known = reading === own ? await followExample(translator, rules, background, signal) : undefined;
  if (known) return known;
  const picked = await pickCandidate(translator, candidates, shortBriefing(background), signal);
  // A tool of the user's own comes first if the request names it, or has words that the library does not know.
  const isForTool = tools.some(
    (tool) => picked?.doubt || (isNamedIn(request, tool) && !picked?.command.includes(tool.name)),
  );
  // What stops a whole recipe is a missing file or program, which the model would not mend but work around.
  if (picked && !isForTool) return picked;
  return writeFrom(translator, background, tools.length ? undefined : near, repairs, signal);
}
