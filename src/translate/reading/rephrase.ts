// Other orders of a request's words. Chinese puts last what English puts first, and each recipe is worded only a few ways.
import { clausesOf } from './remarks.ts';
import { hasChinese, hasSense, type Token, WEIGHT } from './token.ts';

const ACTION =
  /^(delete|clear|move|copy|backup|rename|change|replace|add|append|pack|compress|convert|extract|save|split|restore|create|merge|sort|stage|unstage|commit|reverse)$/;
/** What may follow a closing denial: "不用看", "别算", "不要放进去". */
const HANDLING = /^(find|show|count|tally|move|modified|contain|pack|put|copy|delete|change|sum)$/;
const EXCLUDING =
  /^(skip|except|exclud|ignor|omit|without|leav|apart|other than|排除|跳过|除了|忽略|不含|不包|不要|不算|不用)/i;

const glue = (...senses: string[]): Token => ({ text: '', senses, values: {}, weight: WEIGHT.glue });

/** How many of a clause's first tokens only say where: "在 docs 目录里的". */
function placeLength(clause: Token[]): number {
  const at = clause.findIndex(({ weight }) => weight > 0);
  if (!clause[at]?.values.entry) return 0;
  const end = at + (hasSense(clause[at + 1], /^(folder|file)$/) ? 2 : 1);
  return hasSense(clause[end], /^(in|of)$/) || hasSense(clause[at - 1], /^(from|for|in|to)$/)
    ? end + Number(!clause[end]?.weight)
    : 0;
}

/** "日志不用算" as "not 日志". */
function withDenialFirst(clause: Token[]): Token[] {
  const at = clause.findLastIndex((token) => hasSense(token, /^(not|aside)$/));
  const denial = clause[at];
  if (!denial || /^(没|没有|无|未|不是)$/.test(denial.text)) return clause;
  if (denial.text === '不' && !clause.slice(at + 1).some(({ weight }) => weight > 0)) return clause;
  if (!clause.slice(at + 1).every((token) => !token.weight || hasSense(token, HANDLING))) return clause;
  const object = clause.findIndex((token) => hasSense(token, /^object$/));
  const hasMore = clause.slice(placeLength(clause), at).some(({ weight }) => weight > WEIGHT.vague);
  const start = Math.max(object + 1, hasMore ? placeLength(clause) : 0);
  const changing = clause.slice(at + 1).filter((token) => hasSense(token, /^(delete|modified|change)$/));
  if (!clause.slice(start, at).some(({ weight }) => weight > 0)) return clause;
  return [...clause.slice(0, start), { ...denial, senses: ['not'] }, ...changing, ...clause.slice(start, at)];
}

/** "把 a.zip 里的 b 删掉" as "删掉 b from a.zip". */
function withVerbFirst(clause: Token[]): Token[] {
  const verb = clause.findLastIndex(
    (token, at) => hasSense(token, ACTION) && !token.values.entry && !hasSense(clause[at + 1], /^of$/),
  );
  const place = placeLength(clause);
  if (verb < place || clause.slice(0, verb).some((token) => hasSense(token, /^not$/))) return clause;
  const [where, object, rest] = [clause.slice(0, place), clause.slice(place, verb), clause.slice(verb + 1)];
  const entry = where.filter(({ weight }) => weight > 0);
  const hasObject = object.some(({ weight }) => weight > WEIGHT.vague);
  const source = entry.length ? [glue('in', 'from', 'of'), ...entry] : [];
  const goal = rest.some(({ weight }) => weight > 0) ? [glue('to', 'as', 'with'), ...rest] : [];
  return [clause[verb] as Token, ...object, ...(hasObject ? [...source, ...goal] : [...rest, ...source])];
}

/** "Skipping hidden files and *.tmp" skips both. */
export function withDenialsSpread(tokens: Token[]): Token[] {
  const isKind = (token: Token | undefined): boolean => hasSense(token, /^(hidden|link|empty)$/);
  const isName = (token: Token | undefined): boolean => Boolean(token?.values.glob ?? token?.values.entry);
  const sortOf = (token: Token): string =>
    isKind(token) ? 'kind' : token.values.dir ? 'dir' : token.values.file ? 'file' : 'glob';
  let denial: Token | undefined;
  let last: Token | undefined;
  let joined = false;
  return tokens.flatMap((token) => {
    const isItem = isKind(token) || isName(token);
    const repeats = denial && last && joined && isItem && sortOf(last) !== sortOf(token);
    if (hasSense(token, /^not$/)) [denial, last] = [EXCLUDING.test(token.text) ? token : undefined, undefined];
    else if (isItem && (!last || joined)) [last, joined] = [token, false];
    else if (hasSense(token, /^(and|or)$/)) joined = true;
    else if (hasSense(token, /^pause$/) || (token.weight > WEIGHT.vague && !hasSense(token, /^(folder|contain)$/)))
      denial = undefined;
    return repeats && denial ? [denial, token] : token;
  });
}

/** The orders that differ from the request's own. */
export function rephrasings(tokens: Token[]): Token[][] {
  if (!tokens.some(({ text }) => hasChinese(text))) return [];
  const denying = clausesOf(tokens).map(withDenialFirst).map(withDenialsSpread);
  const orders = [tokens, denying.flat(), denying.flatMap(withVerbFirst)];
  const wording = (order: Token[]): string => order.flatMap(({ text, weight }) => (weight ? text : [])).join(' ');
  return orders.filter((order, at) => at && orders.findIndex((other) => wording(other) === wording(order)) === at);
}
