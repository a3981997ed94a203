// Where no recipe fits, the model writes the command itself.
import { textOf } from '../../model/types.ts';
import { checkCommand } from '../check/check.ts';
import type { CheckedPlan } from '../plan.ts';
import type { Reading } from '../reading/read.ts';
import { complete, noCommand, type Translator } from '../translator.ts';
import { type Briefing, OPENING, smallRequest } from './prompt.ts';

export const DELETION = / -delete\b|\b(rm|rmdir|shred|unlink)\b(?! \S+~$)/;

/** Told of its error, a model this small writes the same again. So it is sampled afresh. */
const RETRY_TEMPERATURE = 0.7;
/** No new attempt starts after this many tokens, which bounds the wait. */
const TOKEN_BUDGET = 40;

/** The names in a request that a command does not have. */
function missingNames({ tokens }: Reading, command: string): string[] {
  const names = tokens.flatMap(({ text, senses, values }) =>
    senses.includes('quoted') || values.new || values.file ? text : values.dir ? [] : (values.ext ?? []),
  );
  const plain = (text: string): string => text.toLowerCase().replace(/[\\'"]/g, '');
  return names.filter((name) => !plain(command).includes(plain(name).replace(/.*\/(?=.)/, '')));
}

/** This model reaches for `rm` when told to leave files out, and for `rm -r dir/*` when told to choose some. */
function deletesTooMuch(reading: Reading, command: string): boolean {
  const isAsked = reading.tokens.some((token) =>
    token.senses.some((sense) => /^(delete|tidy|clear|keep|move)$/.test(sense)),
  );
  const isSweeping = /\brm -\w*r.*[ /]\*( |$)/i.test(command);
  return DELETION.test(command) && (!isAsked || isSweeping || missingNames(reading, command).length > 0);
}

export async function writeFreely(
  translator: Translator,
  briefing: Briefing,
  reading: Reading,
  repairs: number,
  signal: AbortSignal,
): Promise<CheckedPlan> {
  const attempts: (CheckedPlan & { merit: number })[] = [];
  let spent = 0;
  for (let attempt = 0; attempt <= repairs && spent < TOKEN_BUDGET; attempt++) {
    const request = { ...smallRequest(translator, briefing), ...(attempt && { temperature: RETRY_TEMPERATURE }) };
    const { parts, reason, usage } = await complete(translator, request, signal);
    spent += usage?.output ?? 0;
    const command = textOf(parts).slice(OPENING.length).trim();
    if (reason !== 'stop' || !command || attempts.some((earlier) => earlier.command === command)) continue;
    if (deletesTooMuch(reading, command)) continue;
    const { review, fault, trial } = await checkCommand(translator, command, signal);
    const missing = missingNames(reading, command);
    const idle = trial && !trial.stdout.trim() && !trial.changes;
    const flaw = missing.length
      ? `it makes no use of ${missing.join(', ')}`
      : idle
        ? 'when tried, it printed and changed nothing'
        : '';
    const doubt = `no recipe covers the request, so the small model wrote this itself${flaw && `, and ${flaw}`}`;
    attempts.push({ command, level: review.level, fault, doubt, merit: fault ? 0 : flaw ? 1 : 2 });
    if (!fault && !flaw) break;
  }
  const [best] = attempts.sort((a, b) => b.merit - a.merit);
  if (!best) throw noCommand('');
  return best;
}
