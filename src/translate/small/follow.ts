// Requests that lean on the one before: "now delete them", "only the Python ones", "no, I meant 8081".
import { parseArguments } from '../../model/history.ts';
import { callsOf, type Message } from '../../model/types.ts';
import type { Reading } from '../reading/read.ts';
import { hasSense, isMeaningful, PAUSE, type SlotType, type Token, WEIGHT } from '../reading/token.ts';
import type { Answer } from '../recipes/match.ts';

export interface Rules {
  read(request: string): Reading;
  fit(reading: Reading): Answer[];
}

const CORRECTION =
  /\b(i meant?|make (it|that)|(what|how) about|instead|same (for|in|with))\b|^no,|我是说|我说的是|应该是|不对|呢\W*$/i;
const KINDS: SlotType[] = ['size', 'age', 'date', 'n', 'dir', 'file', 'glob', 'text'];

const kindOf = ({ values }: Token): SlotType | undefined => KINDS.find((kind) => values[kind]);
const refines = ({ tokens }: Reading): boolean => hasSense(tokens.find(isMeaningful), 'only', 'not', 'instead');

/** The one name or number of a request that says nothing else. */
function correction({ request, tokens }: Reading): Token | undefined {
  const rest = tokens.filter(
    (token) =>
      token.weight >= WEIGHT.firm &&
      !hasSense(token, 'not', 'instead', 'same', 'make', 'them', 'what') &&
      !/^meant?$/.test(token.text),
  );
  return CORRECTION.test(request) && rest.length === 1 ? rest.find(kindOf) : undefined;
}

export function refersBack(reading: Reading): boolean {
  const namesSubject = (token: Token): boolean =>
    Boolean(token.values.entry ?? token.values.glob ?? token.values.new) ||
    hasSense(token, 'file', 'folder', 'branch', 'commit');
  const first = reading.tokens.find((token) => hasSense(token, 'them') || namesSubject(token));
  const isAgain = /\b(again|instead|the same)\W*$|刚才|上面|上一条/i.test(reading.request);
  return hasSense(first, 'them') || refines(reading) || isAgain || correction(reading) !== undefined;
}

/** The request together with what it takes over from the last one, where the rules can be sure of that. */
export function withAntecedent({ read, fit }: Rules, reading: Reading, earlier: Message[]): Reading | undefined {
  const request = earlier.findLast((message) => message.role === 'user')?.content;
  const [call] = callsOf(earlier.findLast((message) => message.role === 'assistant')?.parts ?? []);
  if (!request || !call) return undefined;
  const last = read(request);
  const before = fit(last).find(({ command }) => command === parseArguments(call)?.command);
  if (!before) return undefined;
  const meant = correction(reading);
  if (meant) {
    const [said, ...others] = last.tokens.filter((token) => kindOf(token) === kindOf(meant));
    return said && !others.length ? read(request.replace(said.text, () => meant.text)) : undefined;
  }
  if (refines(reading)) return read(`${request}, ${reading.request}`);
  // Only a plain list or count stands for all the files that were chosen: "the five largest" does not.
  if (!/^\{list\} (\{then=\}|\| wc -l)$/.test(before.recipe.forms.usual)) return undefined;
  return { ...reading, tokens: [...before.subject, PAUSE, ...reading.tokens] };
}
