// Chinese often ends a clause with its verb. With the verb moved to the front, an English phrasing fits it too.
import { clausesOf, hasChinese, hasSense, isMeaningful, PAUSE, type Sense, type Token, WEIGHT } from './token.ts';

const glue = (...senses: Sense[]): Token => ({ text: '', senses, values: {}, weight: WEIGHT.glue });

/** How many of a clause's first tokens only say where: "在 docs 目录里的". */
function placeLength(clause: Token[]): number {
  const at = clause.findIndex(isMeaningful);
  if (!clause[at]?.values.entry) return 0;
  const end = at + (hasSense(clause[at + 1], 'folder', 'file') ? 2 : 1);
  const isPlace = hasSense(clause[end], 'in', 'of') || hasSense(clause[at - 1], 'from', 'in', 'to');
  return isPlace ? end + Number(!clause[end]?.weight) : 0;
}

/** "把 a.zip 里的 b 删掉" as "删掉 b from a.zip". */
function withVerbFirst(clause: Token[]): Token[] {
  const isVerb = (token: Token, at: number): boolean =>
    hasSense(token, 'action', 'sort', 'commit') && !token.values.entry && !hasSense(clause[at + 1], 'of');
  const [verb, place] = [clause.findLastIndex(isVerb), placeLength(clause)];
  if (verb < place || clause.slice(0, verb).some((token) => hasSense(token, 'not'))) return clause;
  const [where, object, rest] = [clause.slice(0, place), clause.slice(place, verb), clause.slice(verb + 1)];
  const source = place ? [glue('in', 'from', 'of'), ...where.filter(isMeaningful)] : [];
  const goal = rest.some(isMeaningful) ? [glue('to', 'as', 'with'), ...rest] : [];
  const tail = object.some(isMeaningful) ? [...source, ...goal] : [...rest, ...source];
  return [clause[verb] as Token, ...object, ...tail];
}

/** The request's own order, and for Chinese the order with each verb first. Each ends in a pause. */
export function wordOrders(tokens: Token[]): Token[][] {
  if (!tokens.some(({ text }) => hasChinese(text))) return [[...tokens, PAUSE]];
  const clauses = clausesOf(tokens, 'pause').map((clause) => clause.filter((token) => !hasSense(token, 'pause')));
  return [clauses, clauses.map(withVerbFirst)].map((order) => order.flatMap((clause) => [...clause, PAUSE]));
}
