// Clauses that ask for nothing: they describe the data, give an example, or say to leave the rest alone.
import { asShape, withoutIllustration } from './illustrations.ts';
import { withLayouts } from './quantities.ts';
import { hasSense, type Token, WEIGHT } from './token.ts';

const STATEMENT =
  /^(note|(the|its|some|both|each|every) \S+( \S+)?|it|they|lines|entries|rows|fields|names|there) (is|are|aren't|isn't|has|have|may|might|can|looks?|starts?|that)\b|^it's |第一 行 是|是 表头|有 表头|格式 (是|为)|的 列 是|可能/i;
const ILLUSTRATION = /^(e\.g|for example|for instance|like|such as|i\.e|例如|比如|比 如|形如|如|像)( |$)/i;
const OUTCOME =
  /^(so |so that )?\S*[./]\S+ (gets|becomes|gives|turns into|goes into|变成|变为) \S+$|^so \S+\/\S+ and so on$|^\S+\/( \.)+$/;
/** What a file or its lines are like. */
const DESCRIPTIONS = [
  /^(it's|there's|there is) one \S+ per line$/i,
  /^(lines|entries|each line) (of|in) \S+ (reads?|starts|is|has|looks) /i,
  /^(\S+\.\w+ (starts|begins|ends) each|each (line |one )?(starts|begins|ends)) /i,
  /每行 每行 [以是]/,
  /^\S+ (is|是) (read.only|只读)( 的)?$/,
];
const INDIFFERENCE = /(n't|not) (matter|care|mind)\b|\b(is|are) (fine|ok|okay)\b|无所谓|都行|都 ?算$|不重要|随意|随便/i;
const REASSURING =
  /^(keep|not|untouched|other|modified|change|delete|move|copy|rename|original|same|folder|line|column|aside|count|sort|permission)$/;

const has = (tokens: Token[], sense: RegExp): boolean => tokens.some((token) => hasSense(token, sense));

function isRemark(clause: Token[]): boolean {
  const text = clause.map((token) => token.text).join(' ');
  if (ILLUSTRATION.test(text) || OUTCOME.test(text)) return true;
  if (DESCRIPTIONS.some((pattern) => pattern.test(text)) && !clause.some(({ values }) => values.nth)) return true;
  if (
    INDIFFERENCE.test(text) &&
    !clause.some(({ values }) => values.n && values.n !== '1') &&
    !has(clause, /^(anycase|hidden|decimal|quoted|force|merge)$/)
  )
    return true;
  // "The last field is minutes" gives a column its name.
  if (has(clause, /^column$/) && has(clause, /^(last|first)$/)) return false;
  if (has(clause, /^column$/) && clause.some(({ values }) => values.nth) && !has(clause, /^header$/)) return false;
  // "There are .bak files here" and "it's the price column" say what the request is about.
  if (/^(there (is|are)|there's|it's|it is) /i.test(text) && clause.some(({ values }) => values.entry ?? values.glob))
    return false;
  // "The limit is 5" and "the message is 'x'" say what to use.
  if (STATEMENT.test(text))
    return !clause.some(({ values }) => values.n && !values.nth) && (!has(clause, /^quoted$/) || / like /.test(text));
  const firm = clause.filter(({ weight }) => weight >= WEIGHT.unknown);
  return (
    has(clause, /^other$/) && has(clause, /^(keep|not|untouched)$/) && firm.every((token) => has([token], REASSURING))
  );
}

/** "Capitals or not", "后缀大写的也算": the end of a clause that says letter case is no matter. */
function withAnyCase(clause: Token[]): Token[] {
  const at = clause.findIndex((token) => hasSense(token, /^(upper|lower)$/) || token.text === 'upper');
  const text = clause.map((token) => token.text).join(' ');
  if (at < 0 || !/ (or|and) (not|lower|upper|small)|^some |^whether |也算|也要|都算|有的|有些|\btoo$/i.test(text))
    return clause;
  if (has(clause, /^(rename|change|convert)$/)) return clause;
  const start =
    clause.slice(0, at).findLastIndex((token) => token.weight >= WEIGHT.firm && !hasSense(token, /^(extension|end)$/)) +
    1;
  return [...clause.slice(0, start), { text: 'any case', senses: ['anycase'], values: {}, weight: WEIGHT.firm }];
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

/** Leaves of a remark only the files that it names, or the shape of its example. */
export function withoutRemarks(tokens: Token[]): Token[] {
  const clauses = clausesOf(withLayouts(tokens)).map(withoutIllustration).map(withAnyCase);
  // Nothing is a remark unless something else is the request.
  const asked = clauses.filter((clause) => !isRemark(clause) && clause.some(({ weight }) => weight > 0));
  if (!asked.length) return tokens;
  const isNamed = asked.flat().some(({ values }) => values.entry ?? values.glob);
  return clauses.flatMap((clause) => {
    if (!isRemark(clause)) return clause;
    const illustrates = [ILLUSTRATION, OUTCOME].some((pattern) =>
      pattern.test(clause.map(({ text }) => text).join(' ')),
    );
    const files = illustrates && isNamed ? [] : clause.filter(({ values }) => values.file);
    return illustrates && !files.length ? clause.flatMap(asShape).slice(0, 1) : files;
  });
}
