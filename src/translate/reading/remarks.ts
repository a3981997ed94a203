// Clauses that ask for nothing: they describe the data, give an example, or say to leave the rest alone.
import { type Token, WEIGHT } from './token.ts';

const STATEMENT =
  /^(note|(the|its|some|both|each|every) \S+( \S+)?|it|they|lines|entries|rows|fields|names|there) (is|are|aren't|isn't|has|have|may|might|can|looks?|starts?|that)\b|^it's |第一 行 是|是 表头|有 表头|格式 (是|为)|的 列 是|可能/i;
const ILLUSTRATION = /^(e\.g|for example|for instance|like|such as|i\.e|例如|比如|比 如|形如|如|像)( |$)/i;
const INDIFFERENCE = /(n't|not) (matter|care|mind)\b|\b(is|are) (fine|ok|okay)\b|无所谓|都行|都 ?算$|不重要|随意|随便/i;
const REASSURING =
  /^(keep|not|untouched|other|modified|change|delete|move|copy|rename|original|same|folder|line|column|aside|count|sort|permission)$/;

const has = (tokens: Token[], sense: RegExp): boolean =>
  tokens.some(({ senses }) => senses.some((one) => sense.test(one)));

function isRemark(clause: Token[]): boolean {
  const text = clause.map((token) => token.text).join(' ');
  if (ILLUSTRATION.test(text)) return true;
  if (
    INDIFFERENCE.test(text) &&
    !clause.some(({ values }) => values.n && values.n !== '1') &&
    !has(clause, /^(anycase|hidden|decimal|quoted|force|merge)$/)
  )
    return true;
  // "x.png becomes x-small.png" speaks of files that are not there.
  if (/^\S+ (gets|becomes|gives|turns into|变成|变为) \S+$/.test(text) && clause.at(-1)?.values.new) return true;
  // "The last field is minutes" gives a column its name.
  if (has(clause, /^column$/) && has(clause, /^(last|first)$/)) return false;
  if (has(clause, /^column$/) && clause.some(({ values }) => values.nth) && !has(clause, /^header$/)) return false;
  // "The limit is 5" and "the message is 'x'" say what to use.
  if (STATEMENT.test(text))
    return !clause.some(({ values }) => values.n && !values.nth) && (!has(clause, /^quoted$/) || / like /.test(text));
  const firm = clause.filter(({ weight }) => weight >= WEIGHT.unknown);
  return (
    has(clause, /^other$/) && has(clause, /^(keep|not|untouched)$/) && firm.every((token) => has([token], REASSURING))
  );
}

/** Each pause is a clause of its own. */
export function clausesOf(tokens: Token[]): Token[][] {
  const clauses: Token[][] = [[]];
  for (const token of tokens) {
    if (token.senses.includes('pause')) clauses.push([token], []);
    else clauses.at(-1)?.push(token);
  }
  return clauses;
}

/** Leaves of a remark only the files that it names. */
export function withoutRemarks(tokens: Token[]): Token[] {
  const clauses = clausesOf(tokens);
  // Nothing is a remark unless something else is the request.
  const asked = clauses.filter((clause) => !isRemark(clause) && clause.some(({ weight }) => weight > 0));
  if (!asked.length) return tokens;
  return clauses.flatMap((clause) => (isRemark(clause) ? clause.filter(({ values }) => values.file) : clause));
}
