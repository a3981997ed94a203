// Clauses that ask for nothing: they describe the data, give an example, or say to leave the rest alone.
import { type Token, WEIGHT } from './token.ts';

const STATEMENT =
  /^(note|(the|its|some|both|each|every) \S+( \S+)?|it|they|lines|entries|rows|fields|names|there) (is|are|aren't|isn't|has|have|may|might|can|looks?|starts?|that)\b|^it's |^that's |第一 行 是|是 表头|有 表头|格式 (是|为)|的 列 是|可能/i;
const ILLUSTRATION = /^(e\.g|for example|for instance|like|such as|i\.e|例如|比如|形如|如|像)( |$)/i;
const REASSURING =
  /^(keep|not|untouched|other|modified|change|delete|move|copy|rename|original|same|folder|line|column|aside|count|sort)$/;

const has = (tokens: Token[], sense: RegExp): boolean =>
  tokens.some(({ senses }) => senses.some((one) => sense.test(one)));

function isRemark(clause: Token[]): boolean {
  const text = clause.map((token) => token.text).join(' ');
  if (ILLUSTRATION.test(text)) return true;
  // "The limit is 5" and "the message is 'x'" say what to use.
  if (STATEMENT.test(text))
    return !clause.some(({ values }) => values.n && !values.nth) && (!has(clause, /^quoted$/) || / like /.test(text));
  const firm = clause.filter(({ weight }) => weight >= WEIGHT.unknown);
  return (
    has(clause, /^other$/) && has(clause, /^(keep|not|untouched)$/) && firm.every((token) => has([token], REASSURING))
  );
}

/** Leaves of a remark only the files that it names. */
export function withoutRemarks(tokens: Token[]): Token[] {
  const clauses: Token[][] = [[]];
  for (const token of tokens) {
    if (token.senses.includes('pause')) clauses.push([token], []);
    else clauses.at(-1)?.push(token);
  }
  // Nothing is a remark unless something else is the request.
  const asked = clauses.filter((clause) => !isRemark(clause) && clause.some(({ weight }) => weight > 0));
  if (!asked.length) return tokens;
  return clauses.flatMap((clause) => (isRemark(clause) ? clause.filter(({ values }) => values.file) : clause));
}
