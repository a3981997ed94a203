// What a request says about its data's columns, as opposed to what it asks of them.
import type { Lookup } from './lookup.ts';
import { clausesOf } from './remarks.ts';
import type { Table } from './table.ts';
import { type Glossary, hasChinese, hasSense, type Token, WEIGHT } from './token.ts';

const NAME = String.raw`(?:[a-zA-Z_]\w*|(?:(?![是第])\p{sc=Han}){1,6})`;
const OPENING = String.raw`[(（:：] ?|(?:\b(?:is|are|has|holds|columns|fields|header)|[是为有]) ?`;
const LISTING = new RegExp(
  String.raw`(${OPENING})(?:(?:the )?(?:columns?|fields?|header|列|字段):? ?)?("?)(${NAME}(?:(?:, ?|[，、|;]| and )${NAME})+|(?<=")${NAME}(?: ${NAME})+)\2(, ?(?:\.\.\.|…))?`,
  'gu',
);

/** Takes a list of all the columns out of a request. Columns that have no heading get their names from that list. */
export function withoutListing(request: string, table: Table, lookup?: Lookup): string {
  const places = table.columns.filter(({ place }) => place);
  const fields = places.length ? places : table.columns.filter(({ code }) => /^\$\d+$/.test(code));
  return request.replace(LISTING, (whole, opening: string, _, list: string, cut: string | undefined, at: number) => {
    const names = list.split(/, ?|[，、|;]| and | /);
    const listed = fields.slice(0, cut ? names.length : undefined);
    const isHeading = listed.length > 1 && listed.every((field, index) => field.names[0] === names[index]);
    const isSaid = !table.header || /(列|字段)$/.test(request.slice(0, at));
    const isNaming = isSaid && !table.prose && fields.length > 2 && [0, 1].includes(names.length - fields.length);
    if (isNaming) for (const [index, field] of fields.entries()) field.names.push(names[index] as string);
    const isOthers = lookup?.columns.every((column) => cut || names.includes(column.names[0] ?? ''));
    if (!isHeading && !isNaming) return isOthers && /[(（]/.test(opening) ? opening : whole;
    const rest = names.slice(listed.length).join(', ');
    return `${opening}${/[(（:：]/.test(opening) ? '' : '…'}${rest && `, ${rest}`}`;
  });
}

/** What may be part of a column's name. */
const isNaming = (token: Token | undefined): token is Token =>
  Boolean(token?.weight) &&
  !token?.values.entry &&
  !token?.values.n &&
  !token?.values.value &&
  !hasSense(
    token,
    /^(placed|each|most|least|sum|average|find|show|which|what|sort|unique|not|only|all|header|line|more|less|tally|delete|empty|is|gone|duplicate|value|times|first|last)$/,
  );

/** The names that a request gives to columns by their place: "the delay (field 4)", "第二列是日志级别". */
export function definedNames(tokens: Token[], { header }: Table): Glossary {
  const glossary: Glossary = new Map();
  const run = (from: number, step: number): Token[] => {
    const token = tokens[from];
    if (!isNaming(token) || Math.abs(step) > 3) return [];
    const rest = hasChinese(token.text) ? run(from + Math.sign(step), step + Math.sign(step)) : [];
    return step > 0 ? [token, ...rest] : [...rest, token];
  };
  for (const [at, { senses, values }] of tokens.entries()) {
    if (!senses.includes('placed') || hasSense(tokens[at + 1], /^(times|plus|minus|divided|and)$/)) continue;
    const past = (from: number, step: number): number => (hasSense(tokens[from], /^article$/) ? from + step : from);
    const [before, after] = [past(at - 1, -1), at + 1];
    const follows = /^([(（]|is|in|在|是)$/.test(tokens[before]?.text ?? '') ? run(before - 1, -1) : [];
    const leads =
      hasSense(tokens[after], /^(is|with)$/) || /^[(（]$/.test(tokens[after]?.text ?? '')
        ? run(past(after + 1, 1), 1)
        : [];
    const words = (follows.length ? follows : leads).map(({ text }) => text.toLowerCase());
    // With a heading, "the third column is paid" more likely tests a value than names a column.
    if (header && !follows.length && tokens.slice(0, at).some(({ text }) => /^(where|whose|with)$/.test(text)))
      continue;
    const whole = words.join('');
    const ends = hasChinese(whole) && whole.length > 3 ? [whole.slice(0, 2), whole.slice(-2)] : [];
    for (const name of words.length ? [whole, ...ends] : []) glossary.set(name, { values, weight: WEIGHT.firm });
  }
  return glossary;
}

/** Drops "the third column is the price" and "x.csv has the price in column 3", but for the file's name. */
export function withoutDefinitions(tokens: Token[]): Token[] {
  // "x.csv has a header", "x.log is in combined format".
  const isDescription = ([file, verb, ...rest]: Token[]): boolean =>
    Boolean(file?.values.file) &&
    /^(is|has|holds|是)$/.test(verb?.text ?? '') &&
    !rest.some(({ values }) => values.file);
  const isDefinition = (clause: Token[]): boolean =>
    isDescription(clause) ||
    (clause.some((token) => hasSense(token, /^(defined|placed)$/)) &&
      clause.some((token) => hasSense(token, /^(is|with|contain)$/)) &&
      clause.every(
        (token) =>
          token.weight < WEIGHT.firm ||
          token.values.file ||
          token.values.column ||
          hasSense(token, /^(column|header|line|contain|end|start)$/),
      ) &&
      !clause.some((token) => hasSense(token, /^(which|what|show|find)$/) && !hasSense(token, /^column$/)));
  const clauses = clausesOf(tokens);
  if (clauses.every((clause) => isDefinition(clause) || clause.every(({ weight }) => !weight))) return tokens;
  return clauses.flatMap((clause) => (isDefinition(clause) ? clause.filter(({ values }) => values.file) : clause));
}
