// A small model can't compose a command. Rules fill in recipes; the model settles a tie, or writes where none fits.
import { debug } from '../../system/log.ts';
import { systemName } from '../../system/machine.ts';
import { checkCommand, type Verdict } from '../check/check.ts';
import { describeTool, fittingDescriptions, isNamedIn } from '../descriptions/choose.ts';
import type { Example } from '../descriptions/store.ts';
import { ground } from '../grounding.ts';
import { fittingHabits, fittingHistory } from '../habits.ts';
import { library } from '../library/index.ts';
import type { CheckedPlan } from '../plan.ts';
import { type Reading, readRequest } from '../reading/read.ts';
import { WEIGHT } from '../reading/token.ts';
import { type Candidate, findCandidates, leftOut } from '../recipes/match.ts';
import type { Task, Translator } from '../translator.ts';
import { chooseCommand } from './choose.ts';
import { adapt } from './examples.ts';
import { type Rules, refersBack, withAntecedent } from './follow.ts';
import { type Briefing, gloss } from './prompt.ts';
import { writeFreely } from './write.ts';

/** Past this, a request is more than any recipe covers. */
const MAX_REQUEST_CHARACTERS = 400;
/** Candidates that score within this of the best are as good as it. */
const TIE = 0.1;
/** A candidate this far behind the best misreads the request, even if the best fails its trial. */
const REACH = 2;
const MOST_CANDIDATES = 3;
const SAMPLE_LINES = 2;

const listed = (tokens: { text: string }[]): string => [...new Set(tokens.map(({ text }) => `"${text}"`))].join(', ');

/** The best of the candidates that account for the whole request and pass their checks. */
async function pickCandidate(
  translator: Translator,
  candidates: Candidate[],
  briefing: () => Briefing,
  signal: AbortSignal,
): Promise<CheckedPlan | undefined> {
  const whole = candidates.filter((one) => !leftOut(one).length && one.score >= (candidates[0]?.score ?? 0) - REACH);
  const distinct = whole.filter(({ command }, at) => whole.findIndex((other) => other.command === command) === at);
  const passed: (Candidate & Verdict)[] = [];
  let failed: (Candidate & Verdict) | undefined;
  for (const candidate of distinct.slice(0, MOST_CANDIDATES)) {
    if (passed[0] && candidate.score < passed[0].score - TIE) break;
    // A question whose answer fails is no reason to change something.
    if (candidate.changes !== distinct[0]?.changes) continue;
    const tried = { ...candidate, ...(await checkCommand(translator, candidate.command, signal)) };
    if (!tried.fault) passed.push(tried);
    else failed ??= tried;
  }
  const outcomes = new Set(passed.map(({ trial, command, changes }) => (trial && !changes ? trial.stdout : command)));
  const commands = passed.map(({ command }) => command);
  const chosen =
    passed[outcomes.size > 1 ? await chooseCommand(translator, briefing(), commands, signal) : 0] ?? failed;
  if (!chosen) return undefined;
  const unknown = chosen.unused.filter(({ weight }) => weight >= WEIGHT.unknown);
  const doubt = unknown.length
    ? `it did not understand ${listed(unknown)}`
    : outcomes.size > 1
      ? 'the request can be read in more than one way'
      : undefined;
  return {
    command: chosen.command,
    expectedEffect: chosen.effect,
    level: chosen.review.level,
    fault: chosen.fault,
    doubt,
  };
}

async function pickExample(
  translator: Translator,
  { read }: Rules,
  examples: Example[],
  reading: Reading,
  signal: AbortSignal,
): Promise<CheckedPlan | undefined> {
  for (const example of examples.slice(0, 30)) {
    const command = adapt(example, read(example.request ?? example.command).tokens, reading.tokens);
    const verdict = command && (await checkCommand(translator, command, signal));
    if (verdict && !verdict.fault)
      return {
        command,
        expectedEffect: `Follows the example "${example.request ?? example.command}".`,
        level: verdict.review.level,
      };
  }
  return undefined;
}

export async function planWithRecipes(
  translator: Translator,
  { request, history, amends }: Task,
  repairs: number,
  signal: AbortSignal,
): Promise<CheckedPlan> {
  const { gate, descriptions, input, readsShellHistory } = translator;
  const { cwd, env, secrets } = gate;
  const rules: Rules = {
    read: (text) => readRequest(library.lexicon, text.slice(0, MAX_REQUEST_CHARACTERS), cwd, env),
    fit: (reading) => findCandidates(library, reading, systemName().includes('BSD')),
  };
  const own = rules.read(request);
  const before = history.slice(0, -1);
  const isFollowUp = amends || (before.length > 0 && refersBack(own));
  const reading = isFollowUp ? withAntecedent(rules, own, before) : own;
  const tools = fittingDescriptions(descriptions, request, 2);
  const examples = [...fittingHabits(cwd, request), ...tools.flatMap((tool) => tool.examples)];
  const isOwnTool = tools.some((tool) => isNamedIn(request, tool));
  const candidates = reading && !input && request.length <= MAX_REQUEST_CHARACTERS ? rules.fit(reading) : [];
  debug('do', () =>
    candidates
      .slice(0, 3)
      .map((one) => `${one.score.toFixed(2)} ${one.command} [${listed(one.unused)}]`)
      .join('\n'),
  );

  const briefing = (drafts: Example[] = []): Briefing => {
    const notes = [
      ...tools.map((tool) => describeTool(tool, cwd, env)),
      ...(readsShellHistory
        ? fittingHistory(gate, request)
            .slice(0, 2)
            .map((line) => `Typed before: ${line}`)
        : []),
      ...(drafts.length ? [] : ground(own.tree, request, gate, SAMPLE_LINES)),
    ];
    const asked =
      input || request.length > MAX_REQUEST_CHARACTERS ? String(Object(history.at(-1)).content) : gloss(own);
    const shown = [...drafts, ...examples.filter((example) => example.request).slice(0, 2)];
    return {
      earlier: isFollowUp || !candidates.length ? before : [],
      examples: shown.map((example) => ({
        request: example.request && secrets.maskTyped(example.request),
        command: secrets.mask(example.command),
      })),
      content: secrets.maskTyped([...notes, asked].join('\n')),
    };
  };

  const known = reading && !input ? await pickExample(translator, rules, examples, reading, signal) : undefined;
  if (known) return known;
  const picked = await pickCandidate(translator, candidates, briefing, signal);
  // Words that the library does not know may be what one of the user's tools is for.
  if (
    picked &&
    !picked.fault &&
    !(tools.length && picked.doubt) &&
    !(isOwnTool && !tools.some((tool) => picked.command.includes(tool.name)))
  )
    return picked;

  const [near] = picked || tools.length ? [] : candidates;
  const drafts = near ? [{ request: near.effect, command: near.command }] : [];
  const written = await writeFreely(translator, briefing(drafts), own, repairs, signal).catch((error) => {
    if (signal.aborted || !picked) throw error;
    return picked;
  });
  if (
    picked &&
    (written.fault || (picked.fault && /not installed/.test(picked.fault) && written.doubt?.includes(', and')))
  )
    return picked;
  if (near && written.command === near.command) {
    const dropped = leftOut(near);
    const omission = `it takes no account of ${listed(dropped)}`;
    return {
      ...written,
      doubt: omission,
      fault:
        written.fault ?? (near.changes && dropped.some(({ weight }) => weight >= WEIGHT.firm) ? omission : undefined),
    };
  }
  return written;
}
