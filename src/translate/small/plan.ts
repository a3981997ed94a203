// A small model can't compose a command. Rules fill in recipes; the model settles a tie, or writes where none fits.
import { debug } from '../../system/log.ts';
import { systemName } from '../../system/machine.ts';
import { checkCommand } from '../check/check.ts';
import { fittingDescriptions, isNamedIn } from '../descriptions/choose.ts';
import { fittingHabits } from '../habits.ts';
import type { CheckedPlan } from '../plan.ts';
import { answersFor, read } from '../recipes/index.ts';
import type { Task, Translator } from '../translator.ts';
import { type Background, fullBriefing, shortBriefing } from './brief.ts';
import { adapt } from './examples.ts';
import { type Rules, refersBack, withAntecedent } from './follow.ts';
import { pickCandidate } from './pick.ts';
import { gloss } from './prompt.ts';
import { DELETION, writeFreely } from './write.ts';

/** Past this, a request is more than any recipe covers. */
const MAX_REQUEST_CHARACTERS = 400;
const MOST_TOOLS = 2;
const MOST_EXAMPLES = 30;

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

export async function planWithRecipes(
  translator: Translator,
  { request, history, amends }: Task,
  repairs: number,
  signal: AbortSignal,
): Promise<CheckedPlan> {
  const { gate, descriptions, input } = translator;
  const rules: Rules = {
    read: (text) => read(text.slice(0, MAX_REQUEST_CHARACTERS), gate.cwd, gate.env),
    fit: (reading) => answersFor(reading, systemName().includes('BSD')),
  };
  const own = rules.read(request);
  const earlier = history.slice(0, -1);
  const isFollowUp = amends || (earlier.length > 0 && refersBack(own));
  const isForRules = !input && request.length <= MAX_REQUEST_CHARACTERS;
  const reading = isForRules && (isFollowUp ? withAntecedent(rules, own, earlier) : own);
  const candidates = reading ? rules.fit(reading) : [];
  for (const { score, command } of candidates.slice(0, 3)) debug('do', () => `${score.toFixed(2)} ${command}`);
  const tools = fittingDescriptions(descriptions, request, MOST_TOOLS);
  const background: Background = {
    reading: own,
    asked: isForRules ? gloss(own) : (history.findLast((message) => message.role === 'user')?.content ?? request),
    earlier: earlier,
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
  const briefing = fullBriefing(translator, background);
  const written = await writeFreely(translator, briefing, own, repairs, signal);
  return { ...written, partial: DELETION.test(written.command) };
}
