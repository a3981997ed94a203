// Finds what is wrong with a command before the user sees it.
import { existsSync } from 'node:fs';
import { assess } from '../../gate/assess.ts';
import { type Trial, tryCommand } from '../../gate/trial.ts';
import type { Gate } from '../../gate/types.ts';
import type { EffectKind, Part, Review } from '../../review/types.ts';
import { displayPath } from '../../system/paths.ts';
import type { Description } from '../descriptions/parse.ts';
import { namesOf } from '../descriptions/store.ts';
import { findProgram, isBuiltin } from './programs.ts';

export interface Checker {
  gate: Gate;
  descriptions: Description[];
  /** What the command will be given on its standard input. */
  input?: Uint8Array;
}

export interface Verdict {
  review: Review;
  /** A phrase that says what is wrong. */
  fault?: string;
  trial?: Trial;
}

/** Errors that mean the command is wrong, even where a pipeline hides its status. */
const MISTAKE =
  /no such file|not found|(invalid|unrecognized|illegal|unknown) (option|predicate|command|argument)|syntax error|missing (argument|operand)|^usage:|: error|fatal:/im;
/** What is not the command's fault, and what a sandbox causes. */
const CIRCUMSTANCE = /permission denied|operation not permitted|read-only file system|broken pipe|binary file/i;

const CHANGES: EffectKind[] = ['writes', 'deletes', 'signals', 'services'];

/** Whether the reviewer or the trial shows a change. Neither can tell what an unknown program does. */
export const makesChange = ({ review, trial }: Verdict): boolean =>
  Boolean(trial?.changes) || review.parts.some(({ effects }) => effects.some(({ kind }) => CHANGES.includes(kind)));

const optionsOf = ({ words }: Part): string[] => {
  const end = words.indexOf('--');
  return words.slice(0, end < 0 ? undefined : end).flatMap((word) => /^--?[a-z][\w-]*(?==|$)/i.exec(word ?? '') ?? []);
};

/** A long flag may be cut short, and a short one may have others, or its value, joined to it. */
function isAmong(flag: string, known: string[]): boolean {
  if (flag.startsWith('--')) return known.some((one) => one.startsWith(flag) || one === flag.replace('--no-', '--'));
  return known.includes(flag) || known.includes(flag.slice(0, 2));
}

function disallowedFlag(part: Part, descriptions: Description[]): string | undefined {
  const call = `${[part.program, ...part.words].join(' ')} `;
  const own = descriptions.filter((one) =>
    namesOf(one).some((name) => call.startsWith(`${name.replace(/^\S*\//, '')} `)),
  );
  if (!own.length || own.some(({ flags }) => !flags.length)) return undefined;
  const allowed = own.flatMap(({ flags }) => flags);
  const flag = optionsOf(part).find((one) => !isAmong(one, allowed));
  return flag && `${own[0]?.name} takes only ${allowed.join(' ')}, and not ${flag}`;
}

function missingProgram({ program, text, cwd }: Part, command: string, gate: Gate): string | undefined {
  // A path is left to the trial, and the command may define the name or test for it.
  if (
    !program ||
    isBuiltin(program) ||
    text.includes(`/${program}`) ||
    /\(\) *\{|function |PATH=|command -v/.test(command)
  )
    return undefined;
  return findProgram(program, cwd ?? gate.cwd, gate.env) ? undefined : `${program} is not installed`;
}

function missingPath({ effects }: Part, { cwd }: Gate): string | undefined {
  const path = effects.flatMap(({ kind, paths }) => (kind === 'reads' ? paths : [])).find((one) => !existsSync(one));
  return path && `${displayPath(cwd, path)} does not exist`;
}

async function unknownFlag(part: Part, gate: Gate): Promise<string | undefined> {
  const { program, words } = part;
  // After a subcommand or a script, the flags are not the program's own.
  const operandAt = words.findIndex((word) => !word?.startsWith('-'));
  const flags = optionsOf({ ...part, words: operandAt < 0 ? words : words.slice(0, operandAt) });
  const path = flags.length && program && !isBuiltin(program) && findProgram(program, gate.cwd, gate.env);
  const known = path && (await import('./manual.ts')).knownFlags(path, gate);
  const flag = known && flags.find((one) => !isAmong(one, known));
  return flag ? `the installed ${program} has no flag ${flag}` : undefined;
}

function trialFault({ status, stderr, timedOut }: Trial): string | undefined {
  const errors = stderr.split('\n').filter((line) => line.trim() && !CIRCUMSTANCE.test(line));
  // grep and diff answer with their status, and say nothing.
  if (timedOut || !errors.length || !(status || MISTAKE.test(errors.join('\n')))) return undefined;
  return `it failed when tried: ${errors.slice(0, 3).join(' ').slice(0, 300)}`;
}

export async function checkCommand(
  { gate, descriptions, input }: Checker,
  command: string,
  signal: AbortSignal,
): Promise<Verdict> {
  const review = assess(command, gate.cwd, gate.env, gate.rules);
  // The gate refuses it, and no second try should dress it up.
  if (review.level === 4) return { review };
  if (!review.parsed) return { review, fault: 'it is not valid bash' };
  // Once something has been changed, what a later part needs may have come into being.
  const firstChange = review.parts.findIndex(({ level, allowed }) => level > 2 || allowed);
  const early = review.parts.slice(0, firstChange < 0 ? undefined : firstChange + 1);
  const [plain] = [
    ...early.flatMap((part) => missingProgram(part, command, gate) ?? []),
    ...review.parts.flatMap((part) => disallowedFlag(part, descriptions) ?? []),
  ];
  if (plain) return { review, fault: plain };
  const trial = await tryCommand(gate, command, signal, input);
  if (trial) return { review, trial, fault: trialFault(trial) };
  const paths = /\|\||\bif\b|\[ |\btest /.test(command) ? [] : early.map((part) => missingPath(part, gate));
  const flags = await Promise.all(review.parts.map((part) => unknownFlag(part, gate)));
  return { review, fault: [...paths, ...flags].find(Boolean) };
}
