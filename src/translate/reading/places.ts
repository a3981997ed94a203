// Joins the words of a request that are one column to a table.
import { columnMeaning, isMeasure } from './columns.ts';
import { clausesOf } from './remarks.ts';
import type { Table } from './table.ts';
import { hasSense, type Meaning, merge, stems, type Token, WEIGHT } from './token.ts';

const OPERATORS = { times: '*', divided: '/', plus: '+', minus: '-' };

const isUnplaced = ({ weight, values, senses }: Token): boolean =>
  !values.column &&
  !values.value &&
  !values.entry &&
  !values.key &&
  (weight === WEIGHT.unknown || senses.includes('thing'));

/** Gives the word after "each" to the only column that it could mean: one that the request describes, or one with no heading. */
function nameColumns(tokens: Token[], { columns }: Table): void {
  const name = (word: Token, values: Token['values']): void => {
    const isSame = (token: Token): boolean =>
      stems(token.text.toLowerCase()).some((stem) => stems(word.text.toLowerCase()).includes(stem));
    for (const [at, token] of tokens.entries())
      if (isSame(token)) tokens[at] = { ...token, values, weight: WEIGHT.firm };
  };
  const groups = columns.filter(
    (column) =>
      !column.names.length &&
      !column.derived &&
      !isMeasure(column) &&
      new Set(column.cells).size < column.cells.length / 1.5,
  );
  for (const [at, token] of tokens.entries()) {
    const after = tokens.slice(at + 1, at + 6);
    const word = after.find(({ weight, values }) => weight > WEIGHT.vague && !values.file);
    if (!word || !isUnplaced(word)) continue;
    const own = clausesOf(tokens).find((clause) => clause.includes(token)) ?? [];
    const described = tokens.filter((one) => hasSense(one, /^placed$/) && !one.values.measure && !own.includes(one));
    const group =
      described.length === 1 ? described[0]?.values.column : groups.length === 1 ? groups[0]?.code : undefined;
    if (group && after.indexOf(word) === 0 && hasSense(token, /^(each|by|which|unique)$/))
      name(word, { column: group, group });
  }
}

function join(tokens: Token[], at: number, length: number, meaning: Meaning): void {
  const text = tokens.slice(at, at + length).map((token) => token.text);
  tokens.splice(at, length, merge(text.join(' '), [meaning]));
}

/** Makes one token of "the third column", "field 3" and "the last column". */
export function withPlaces(given: Token[], table: Table): Token[] {
  if (table.language !== 'awk') return given;
  const tokens = [...given];
  const is = (at: number, sense: string): boolean => tokens[at]?.senses.includes(sense) ?? false;
  const fields = table.columns.filter(({ code }) => /^\$\d+$/.test(code));
  const numbered = (place: string): Meaning => {
    const code = place === 'NF' && table.header ? `$${fields.length}` : `$${place}`;
    const column = table.columns.find((one) => `$${one.place}` === code) ?? fields.find((field) => field.code === code);
    const { values } =
      column && !table.prose ? columnMeaning(column, 'awk', WEIGHT.firm) : { values: { column: code, measure: code } };
    return { values, senses: ['placed'], weight: WEIGHT.firm };
  };
  for (let at = 0; at < tokens.length; at++) {
    const [here, next] = [tokens[at] as Token, tokens[at + 1]];
    const earlier = is(at - 1, 'and') ? tokens[at - 2]?.values.nth : undefined;
    // "第二、三列" counts both, and "最后一项" is a row.
    const place = here.values.nth ?? (earlier && here.values.n) ?? (is(at, 'last') && next?.text !== '项' ? 'NF' : '');
    // In "the price column 3 times", the word only says what the price is.
    const isApposition = tokens[at - 1]?.values.column && /^columns$|^[列栏]/.test(here.text);
    if (place && (is(at + 1, 'column') || /^(项|thing|word|number)$/.test(next?.text ?? ''))) {
      if (earlier) join(tokens, at - 2, 1, numbered(earlier));
      join(tokens, at, 2, numbered(place));
    } else if (is(at, 'column') && next?.values.n && !isApposition) {
      const later = is(at + 2, 'and') && tokens[at + 3]?.values.n;
      if (later) join(tokens, at + 3, 1, numbered(later));
      join(tokens, at, 2, numbered(next.values.n));
    }
  }
  return tokens;
}

/** 500 is a status, but "over 500" is a bound. */
function asValueOrBound(token: Token, at: number, tokens: Token[]): Token {
  const { value, n, mode, ...values } = token.values;
  if (!value || !n) return token;
  const isBound =
    hasSense(tokens[at - 1], /^(more|less|atleast|atmost|than|most|first|last)$/) ||
    hasSense(tokens[at + 1], /^or(more|less)$/);
  return isBound ? { ...token, senses: [], values: { ...values, n } } : { ...token, values: { ...values, value } };
}

/** "The age (column 3)" and "column 3 is the age" are one column. */
function joinAppositions(tokens: Token[]): void {
  for (let at = 0; at < tokens.length; at++) {
    const here = tokens[at] as Token;
    const gap = tokens.slice(at + 1).findIndex(({ weight }) => weight > 0) + 1;
    const [next, between] = [tokens[at + gap], tokens.slice(at + 1, at + gap)];
    const isPlaced = [here, next].some((token) => hasSense(token, /^placed$/));
    if (!gap || !here.values.column || next?.values.column !== here.values.column || (gap > 1 && !isPlaced)) continue;
    const marks = [...between, tokens[at + gap + 1]].map((token) => (hasSense(token, /^pause$/) ? token?.text : ''));
    const isAside = /^([(（][)）]|,,)$/.test(marks.join(''));
    if (!isAside && between.some(({ text }) => /[,.;，。；]/.test(text))) continue;
    const senses = [...here.senses, ...next.senses].map((sense) => (sense === 'placed' ? 'defined' : sense));
    join(tokens, at, gap + 1 + Number(isAside), {
      values: { ...here.values, ...next.values },
      senses,
      weight: WEIGHT.firm,
    });
    tokens.splice(at + 1, 0, ...between.filter((token) => hasSense(token, /^is$/)));
    at--;
  }
}

/** "Price times quantity" is one column. */
function joinArithmetic(tokens: Token[]): void {
  for (let at = 0; at < tokens.length; at++) {
    const [left, right] = [tokens[at]?.values.measure, tokens[at + 2]?.values.measure];
    const operator = Object.entries(OPERATORS).find(([sense]) => tokens[at + 1]?.senses.includes(sense))?.[1];
    if (!left || !operator || !right) continue;
    const code = operator === '*' ? `${left} * ${right}` : `(${left} ${operator} ${right})`;
    join(tokens, at--, 3, { values: { column: code, measure: code }, weight: WEIGHT.firm });
  }
}

export function joinColumnPhrases(given: Token[], table: Table): Token[] {
  const tokens = given.map(asValueOrBound);
  nameColumns(tokens, table);
  joinAppositions(tokens);
  joinArithmetic(tokens);
  // In "status is paid", the value says it all.
  const namesValueNearby = ({ values: { column, value } }: Token, at: number): boolean =>
    !value && tokens.slice(Math.max(0, at - 2), at + 5).some((token) => token.senses.includes(`of ${column}`));
  return tokens.filter((token, at) => !namesValueNearby(token, at));
}
