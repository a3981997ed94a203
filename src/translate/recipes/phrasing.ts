// Phrasings: patterns over the senses and slot types of a request's tokens. library/README.md gives the notation.
import { hasChinese, type SlotType, type Token, WEIGHT } from '../reading/token.ts';

interface Step {
  /** Senses, and slots with the name that each fills. */
  choices: (string | { type: SlotType; name: string; among?: string[] })[];
  optional: boolean;
  repeats: boolean;
  /** It must be there, but is left for another phrase to use. */
  peeks: boolean;
  /** Anything may come between it and the step before. */
  distant: boolean;
  /** Nothing may. */
  tight: boolean;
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

/** Slots that only the real data, or a particular kind of file, can fill. */
const SPECIFIC =
  /^(column|measure|group|flag|key|setting|member|nested|heading|attribute|charset|element|redate|listed|shape|grant|revoke|excess|held|lacked)$/;
const GRAMMAR =
  /^(name|new|file|folder|all|each|them|which|what|find|show|only|here|not|term|line|recursive|make|count|lineno|header|duplicate|flat)$/;
const MAX_MATCHES = 24;
const NOTHING: Match = { used: [], slots: {}, strength: 0 };

function parseStep(text: string): Step {
  const [, gap, peeks, body = '', suffix] = /^(\.\.|!)?(~)?(.*?)([?+*])?$/.exec(text) ?? [];
  const choices = body.split('|').map((choice) => {
    const [, type, name, among] = /^<(\w+)(?::(\w+))?(?:=(.+))?>$/.exec(choice) ?? [];
    return type ? { type: type as SlotType, name: name ?? type, among: among?.split(',') } : choice;
  });
  const [optional, repeats] = [suffix === '?' || suffix === '*', suffix === '+' || suffix === '*'];
  return { choices, optional, repeats, peeks: Boolean(peeks), distant: gap === '..', tight: gap === '!' };
}

export function parsePhrasings(text: string): Phrasing[] {
  return text.split(' / ').map((phrasing) => phrasing.split(', ').map((phrase) => phrase.split(' ').map(parseStep)));
}

function valueFor(values: Token['values'], type: SlotType): string | undefined {
  if (type === 'leaf') return values.path?.includes('/') || values.dir ? undefined : values.path;
  if (type === 'place')
    return values.dir ?? (values.file || /[^/]\.[a-z]\w{0,3}$/i.test(values.path ?? '') ? undefined : values.path);
  if (type === 'nested') return values.entry?.includes('/') ? values.entry : undefined;
  return values[type];
}

function fills({ values, weight, senses }: Token, type: SlotType, among: string[] | undefined): boolean {
  const value = valueFor(values, type);
  // Chinese has no spaces, so words that the lexicon lacks are as likely a piece of the sentence as a name.
  if (type === 'word' && !values.text && value?.length === 1 && hasChinese(value)) return false;
  // A word that only holds the sentence together is not a name.
  if (
    /^(word|place)$/.test(type) &&
    !values.text &&
    !values.dir &&
    senses.some((sense) => /^(stale|after|before)$/.test(sense))
  )
    return false;
  if (/^(word|path|leaf|place)$/.test(type) && !values.text && senses.some((sense) => GRAMMAR.test(sense)))
    return false;
  return value !== undefined && (weight > WEIGHT.glue || Boolean(values.text)) && (among?.includes(value) ?? true);
}

/** Whether a token has a meaning of its own, so that taking it as mere text is a stretch. */
function isMeaningful({ senses, values }: Token): boolean {
  if (senses.includes('quoted')) return false;
  return (
    senses.some((sense) => sense !== 'thing') ||
    Boolean(values.entry ?? values.column ?? values.value ?? values.author ?? values.ref ?? values.date ?? values.clock)
  );
}

/** A word such as "old" or "one", which a phrase may pass over. */
const isIdle = ({ weight, senses, values }: Token): boolean =>
  weight === WEIGHT.vague && (senses[0] === 'stale' || values.n === '1');

function worth(token: Token, choice: Step['choices'][number]): number {
  const type = typeof choice === 'string' ? undefined : choice.type;
  if (type === 'text' && isMeaningful(token)) return 0.3;
  if (type === 'word' && !token.values.sign) return isMeaningful(token) ? -1.5 : 0.8;
  if (type && /^(path|leaf|place)$/.test(type) && !token.values.entry && isMeaningful(token))
    return token.weight === WEIGHT.firm ? -1.2 : -0.1;
  if (type && /^(tar|zip|compressed)$/.test(type)) return 2.5;
  if (
    type === 'value' ||
    (type === 'key' && token.text.includes('.')) ||
    (type === 'measure' && token.values.measure?.includes('*'))
  )
    return 2;
  if (type && SPECIFIC.test(type)) return 1.5;
  return token.weight <= WEIGHT.vague && choice !== 'each' ? 0.25 : 1;
}

function take(match: Match, step: Step, token: Token, at: number, beside: boolean): Match | undefined {
  const choice = step.choices.find((one) =>
    typeof one === 'string' ? token.senses.includes(one) : fills(token, one.type, one.among),
  );
  if (!choice || (!step.peeks && match.used.includes(at))) return undefined;
  if (step.peeks) return { ...match, strength: match.strength + 0.25 };
  const slots = { ...match.slots };
  if (typeof choice !== 'string')
    slots[choice.name] = [...(slots[choice.name] ?? []), valueFor(token.values, choice.type) ?? ''];
  return { used: [...match.used, at], slots, strength: match.strength + worth(token, choice) + (beside ? 0.25 : 0) };
}

/** Whether a token can be a list's next item. Two columns with nothing between them are no list: "the ids due before". */
function isListed(token: Token, isAdjacent: boolean): boolean {
  const { entry, glob, column, value, ref } = token.values;
  return column ? !isAdjacent : Boolean(entry ?? glob ?? value ?? ref) || !isMeaningful(token);
}

/** Every way to go on with `steps` after the token at `last`, which is -1 at the start of a phrase. */
function* extend(tokens: Token[], steps: Step[], match: Match, last: number, listing = false): Generator<Match> {
  const [step, ...rest] = steps;
  if (!step) return yield match;
  const anywhere = last < 0 || step.distant;
  for (let at = last + 1; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    const taken = listing && !isListed(token, at === last + 1) ? undefined : take(match, step, token, at, !anywhere);
    if (taken && step.repeats)
      yield* extend(tokens, [{ ...step, optional: true, distant: false }, ...rest], taken, at, true);
    else if (taken) yield* extend(tokens, rest, taken, at);
    // The items of a list are parted by commas and conjunctions alone: "a and b", but not "a in b".
    const passable = listing
      ? /\b(and|or|pause|article)\b/.test(token.senses.join(' '))
      : !token.senses.includes('pause');
    if (!anywhere && ((token.weight > WEIGHT.glue && (listing || !isIdle(token))) || !passable || step.tight)) break;
  }
  // The gap that was allowed before a step that is left out is allowed before the next.
  const [next, ...later] = rest;
  if (step.optional)
    yield* extend(tokens, next && step.distant ? [{ ...next, distant: true }, ...later] : rest, match, last);
}

/** The ways in which the tokens fit any of the phrasings, strongest first. */
export function matchesOf(phrasings: Phrasing[], tokens: Token[]): Match[] {
  const strongest = (matches: Match[]): Match[] =>
    matches.sort((a, b) => b.strength - a.strength).slice(0, MAX_MATCHES);
  const fit = (phrasing: Phrasing): Match[] =>
    phrasing.reduce(
      (matches, phrase) => strongest(matches.flatMap((match) => [...extend(tokens, phrase, match, -1)])),
      [NOTHING],
    );
  return strongest(phrasings.flatMap(fit));
}
