// Where no recipe answers, the model writes the command. Tiller mends its names, tries it, and asks again if it fails.
import { isReadOnly } from '../../gate/execute.ts';
import { type ModelRequest, textOf } from '../../model/types.ts';
import { debug } from '../../system/log.ts';
import { checkCommand, type Verdict } from '../check/check.ts';
import type { CheckedPlan } from '../plan.ts';
import { complete, isUnaskedChange, noCommand, type Task, type Translator, unaskedChange } from '../translator.ts';
import { groupAlternatives, mendNames, placeNames, unusedNames } from './mend.ts';
import { OPENING, type RequestContext, smallRequest } from './prompt.ts';

interface Attempt extends Verdict {
  command: string;
  /** A sign that it is wrong, though it runs. */
  flaw?: string;
}

/** A new sample costs only its own tokens, where a message about the error would have to be read too. */
const RETRY_TEMPERATURE = 0.7;
/** No new attempt starts after this many tokens, which bounds the wait. */
const TOKEN_BUDGET = 110;

function flawOf(command: string, { trial }: Verdict, { reading }: RequestContext): string | undefined {
  const unused = unusedNames(command, reading);
  if (unused.length) return `it makes no use of ${unused.join(', ')}`;
  return trial && !trial.stdout.trim() && !trial.changes ? 'when tried, it printed and changed nothing' : undefined;
}

/** Distinct commands, the model's likeliest first. */
async function* drafts(
  translator: Translator,
  request: ModelRequest,
  repairs: number,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const seen = new Set(['']);
  for (let attempt = 0, spent = 0; attempt <= repairs && spent < TOKEN_BUDGET; attempt++) {
    const temperature = attempt ? RETRY_TEMPERATURE : request.temperature;
    const { parts, reason, usage } = await complete(translator, { ...request, temperature }, signal);
    spent += usage?.output ?? 0;
    const command = textOf(parts).slice(OPENING.length).trim();
    if (reason === 'stop' && !seen.has(command)) yield command;
    seen.add(command);
  }
}

async function tryDraft(
  translator: Translator,
  draft: string,
  context: RequestContext,
  signal: AbortSignal,
): Promise<Attempt> {
  const mended = groupAlternatives(mendNames(draft, context.reading));
  const first = await checkCommand(translator, mended, signal);
  const command = placeNames(mended, first.fault ?? '', context.reading);
  const verdict = command === mended ? first : await checkCommand(translator, command, signal);
  return { ...verdict, command, flaw: flawOf(command, verdict, context) };
}

function planOf({ command, review, fault, flaw }: Attempt): CheckedPlan {
  const doubt = `no recipe covers the request, so the small model wrote this itself${flaw ? `, and ${flaw}` : ''}`;
  return { command, level: review.level, fault, doubt, needsApproval: !isReadOnly(review) };
}

export async function writeCommand(
  translator: Translator,
  task: Task,
  context: RequestContext,
  repairs: number,
  signal: AbortSignal,
): Promise<CheckedPlan> {
  const attempts: Attempt[] = [];
  let dropped: string | undefined;
  for await (const draft of drafts(translator, smallRequest(translator, task, context), repairs, signal)) {
    const attempt = await tryDraft(translator, draft, context, signal);
    const { command, review, fault, flaw } = attempt;
    debug('do', () => `the model wrote ${draft}: ${fault ?? flaw ?? 'it passed'}`);
    if (await isUnaskedChange(task, attempt)) {
      dropped = command;
      continue;
    }
    // A change that finds nothing to do may well be right, and another try would only find more to change.
    if (!fault && !(flaw && isReadOnly(review))) return planOf(attempt);
    attempts.push(attempt);
  }
  const best = attempts.find(({ fault }) => !fault) ?? attempts[0];
  if (!best) throw dropped ? unaskedChange(dropped) : noCommand('');
  return planOf(best);
}
