import { clausesOf } from '../reading/remarks.ts';
import { hasSense, type Token, WEIGHT } from '../reading/token.ts';

/** A lone Chinese character is often part of a word that the lexicon lacks. These few are too telling to be taken so. */
const FRAGMENT = /^(?![不没未非删除行改])\p{Script=Han}$/u;
const CONSTRAINING =
  /^(not|only|sort|ascending|descending|unique|delete|move|copy|rename|save|count|sum|lower|upper|extract|pack|replace|create)$/;

export const isLiteral = ({ values, weight, senses }: Token): boolean =>
  weight >= WEIGHT.firm &&
  Boolean(
    values.n ??
      values.entry ??
      values.date ??
      values.value ??
      values.glob ??
      values.column ??
      (senses.length ? undefined : values.text),
  );

/** A clause with no name or number, of which the recipe used nothing, may only give a reason: "the disk is full". */
function isChatter(clause: Token[], spent: Token[]): boolean {
  const [first] = clause.filter(({ weight }) => weight > 0);
  if (hasSense(first, CONSTRAINING)) return false;
  return !clause.some(
    (token) =>
      isLiteral(token) || token.senses.includes('quoted') || (token.weight >= WEIGHT.firm && spent.includes(token)),
  );
}

/** The words that a recipe does nothing about, each with the weight that it has there. */
export function unusedTokens(tokens: Token[], used: Set<number>, also: string[]): Token[] {
  const spent = tokens.filter((_, at) => used.has(at));
  const satisfied = new Set([...also, ...spent.flatMap(({ senses }) => senses.slice(0, 1))]);
  satisfied.delete('not');
  satisfied.delete('quoted');
  // Saying a thing twice asks for nothing new, unless it is a number or a denial.
  const isRepeat = ({ text, values, senses }: Token): boolean =>
    !values.n &&
    !senses.includes('not') &&
    spent.some((token) => token.text === text || (values.column && token.values.column === values.column));
  const isSatisfied = ({ senses, values }: Token): boolean =>
    !values.value &&
    (senses.some((sense, at) => satisfied.has(sense) && !(at && sense === 'thing')) ||
      Object.keys(values).some((type) => also.includes(`<${type}>`)));
  const unused = tokens.filter(
    (token, at) => token.weight > 0 && !used.has(at) && !isRepeat(token) && !isSatisfied(token),
  );
  const chatter = new Set(
    clausesOf(tokens)
      .filter((clause) => isChatter(clause, spent))
      .flat(),
  );
  const lighten = (token: Token): Token => ({ ...token, weight: Math.min(token.weight, WEIGHT.unknown) });
  return unused.map((token) =>
    chatter.has(token) || (FRAGMENT.test(token.text) && !hasSense(token, CONSTRAINING)) ? lighten(token) : token,
  );
}

/** What an unused word takes from a candidate's score. A name, a number or the very verb counts for most. */
export function costOf(token: Token): number {
  if (token.weight < WEIGHT.firm) return token.weight * 2;
  return isLiteral(token) || hasSense(token, CONSTRAINING) ? 12 : 6;
}
