// Phrasings: patterns over the senses and slot types of a request's tokens. library/README.md gives the notation.
import { hasSense, isLiteral, isMeaningful, SLOT_TYPES, type SlotType, type Token, WEIGHT } from '../reading/token.ts';

/** A sense, or a type of slot with the name that it fills and perhaps the only values that it takes. */
type Choice = { sense: string; type?: undefined } | { type: SlotType; name: string; among?: string[] };

interface Step {
  choices: Choice[];
  optional: boolean;
  repeats: boolean;
  /** It must be there, but is left for another phrase to use. */
  peeks: boolean;
  /** What may come between it and the step before. */
  gap: 'nothing' | 'glue' | 'commas' | 'anything';
}

/** Phrases that may come in any order, each a run of steps. */
export type Phrasing = Step[][];

export type Slots = Record<string, string[]>;

export interface Match {
  used: number[];
  slots: Slots;
  /** How much of the request's wording it bears out: each token counts, and more so beside another. */
  strength: number;
}

/** Slots that only a particular kind of file, or the real data, can fill say more than others. */
const STRENGTHS: [SlotType[], number][] = [
  [['tar', 'zip', 'compressed'], 2.5],
  [['value'], 2],
  [['column', 'measure', 'group', 'flag', 'key', 'setting', 'heading', 'member', 'nested', 'charset'], 1.5],
  [['grant', 'revoke', 'held', 'lacked'], 1.5],
];
/** What a source or a target can't follow: "to a from b" is not "from a to b", nor 用 a 替换 b "replace a with b". */
const REVERSING: Record<string, RegExp> = { to: /^(from|从|自|来自)$/i, from: /^(to|into|onto|向|往|给|使?用|以)$/i };
const MAX_MATCHES = 24;

function parseChoice(text: string, senses: Set<string>): Choice {
  const [, said, name, among] = /^<(\w+)(?::(\w+))?(?:=(.+))?>$/.exec(text) ?? [];
  const type = SLOT_TYPES.find((one) => one === said);
  if (!type && !senses.has(text)) throw new Error(`The recipe library has no sense or type of slot called ${text}`);
  return type ? { type, name: name ?? type, among: among?.split(',') } : { sense: text };
}

export function parsePhrasings(text: string, senses: Set<string>): Phrasing[] {
  const parseStep = (step: string): Step => {
    const [, mark, peeks, body = '', suffix] = /^(\.\.|!)?(~)?(.*?)([?+])?$/.exec(step) ?? [];
    const choices = body.split('|').map((choice) => parseChoice(choice, senses));
    const gap = mark === '..' ? 'anything' : mark ? 'nothing' : 'glue';
    return { choices, optional: suffix === '?', repeats: suffix === '+', peeks: Boolean(peeks), gap };
  };
  return text.split(' / ').map((phrasing) => phrasing.split(', ').map((phrase) => phrase.split(' ').map(parseStep)));
}

/** What the token at `at` gives a choice, if it fits it. */
function valueFor(choice: Choice, tokens: Token[], at: number): string | undefined {
  const token = tokens[at] as Token;
  if (!choice.type) return token.senses.includes(choice.sense) ? token.text : undefined;
  const value = token.values[choice.type];
  if (choice.among) return choice.among.find((one) => one === (value ?? (choice.type === 'word' && token.text)));
  const before = tokens.slice(0, at).findLast((one) => !hasSense(one, 'article'));
  return isMeaningful(token) && !REVERSING[choice.name]?.test(before?.text ?? '') ? value : undefined;
}

function strengthOf(token: Token, { type }: Choice): number {
  // To take a word that has a meaning of its own as mere text is a stretch.
  const isStretch = !hasSense(token, 'quoted') && (token.senses.length > 0 || (isLiteral(token) && !token.values.n));
  if (type === 'text' && isStretch) return 0.3;
  if (type === 'word' && !token.values.sign) return isStretch ? -1.5 : 0.8;
  const plain = token.weight <= WEIGHT.vague && !hasSense(token, 'each') ? 0.25 : 1;
  return STRENGTHS.find(([types]) => type && types.includes(type))?.[1] ?? plain;
}

function take(match: Match, step: Step, tokens: Token[], at: number, bonus: number): Match | undefined {
  const token = tokens[at] as Token;
  const choice = step.choices.find((one) => valueFor(one, tokens, at) !== undefined);
  if (choice && step.peeks) return { ...match, strength: match.strength + 0.25 };
  if (!choice || match.used.includes(at)) return undefined;
  // "The names due" is no list of two columns.
  if (step.gap === 'commas' && token.values.column && match.used.includes(at - 1)) return undefined;
  const slots = { ...match.slots };
  if (choice.type) slots[choice.name] = [...(slots[choice.name] ?? []), valueFor(choice, tokens, at) ?? ''];
  return { used: [...match.used, at], slots, strength: match.strength + strengthOf(token, choice) + bonus };
}

function isPassable(token: Token | undefined, next: Token | undefined, gap: Step['gap']): boolean {
  if (gap === 'anything' || gap === 'nothing' || !token) return gap === 'anything';
  // A verb after "and" starts another order.
  if (hasSense(token, 'and') && hasSense(next, 'action', 'show', 'find', 'count')) return false;
  if (gap === 'commas') return hasSense(token, 'and', 'or', 'pause', 'article');
  return !isMeaningful(token) && !hasSense(token, 'pause');
}

/** Every way to go on with `steps` after the token at `last`, which is -1 at the start of a phrase. */
function* extend(tokens: Token[], [step, ...rest]: Step[], match: Match, last: number): Generator<Match> {
  if (!step) return yield match;
  const gap = last < 0 ? 'anything' : step.gap;
  const after: Step[] = step.repeats ? [{ ...step, optional: true, gap: 'commas' }, ...rest] : rest;
  for (let at = last + 1; at < tokens.length; at++) {
    const taken = take(match, step, tokens, at, gap === 'anything' ? 0 : 0.25);
    if (taken) yield* extend(tokens, after, taken, at);
    if (!isPassable(tokens[at], tokens[at + 1], gap)) break;
  }
  // The gap that was allowed before a step that is left out is allowed before the next.
  const widened = rest.map((next, at) => (!at && step.gap === 'anything' ? { ...next, gap: step.gap } : next));
  if (step.optional) yield* extend(tokens, widened, match, last);
}

/** The ways in which the tokens fit any of the phrasings, strongest first. */
export function matchesOf(phrasings: Phrasing[], tokens: Token[]): Match[] {
  const strongest = (matches: Match[]): Match[] =>
    matches.sort((a, b) => b.strength - a.strength).slice(0, MAX_MATCHES);
  const addPhrase = (matches: Match[], phrase: Step[]): Match[] =>
    strongest(matches.flatMap((match) => [...extend(tokens, phrase, match, -1)]));
  return strongest(phrasings.flatMap((phrasing) => phrasing.reduce(addPhrase, [{ used: [], slots: {}, strength: 0 }])));
}
