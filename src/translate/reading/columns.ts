// Finds the words of a request that name a table's columns, or values in them.
import type { Lexicon } from './lexicon.ts';
import { clausesOf } from './remarks.ts';
import { type Column, isNumeric, type Table } from './table.ts';
import { type Glossary, hasSense, type Meaning, merge, stems, type Token, WEIGHT } from './token.ts';

const MAX_VALUE_LENGTH = 50;
const UNIT = /(?<=\d)(%|ms|s|[KMG]B?|kg|km|\p{sc=Han}{1,2})$/u;
const OPERATORS = { times: '*', divided: '/', plus: '+', minus: '-' };

const spaced = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[_-]+/g, ' ')
    .toLowerCase();

export function isMeasure({ cells, names: [name = ''] }: Column): boolean {
  const filled = cells.filter((cell) => !/^(|-|null|n\/?a)$/i.test(String(cell)));
  return (
    filled.length > 0 &&
    filled.every((cell) => isNumeric(String(cell).replace(UNIT, ''))) &&
    !/(^| )(id|status|zip)$/.test(spaced(name))
  );
}

/** awk compares `9%` with 80 as text, unless it is made a number. */
export const measureOf = ({ code, cells }: Column): string =>
  UNIT.test(String(cells[0])) && code.startsWith('$') ? `(${code} + 0)` : code;

function columnMeaning(column: Column, language: Table['language'], weight: number): Meaning {
  const { code, cells } = column;
  const values: Token['values'] = { column: code };
  if (isMeasure(column)) values.measure = measureOf(column);
  else if (new Set(cells).size < cells.length || !cells.length) values.group = code;
  const truth = cells.find((cell) => /^(true|yes|y|是)$/i.test(String(cell)));
  if (truth) values.flag = language === 'jq' && truth === true ? code : `${code} == ${JSON.stringify(truth)}`;
  return { values, weight };
}

/** Adds each column under its own names, then under their single words, then under words of like meaning. */
function addNames(
  glossary: Glossary,
  columns: Column[],
  nouns: string[][],
  mean: (column: Column, weight: number) => Meaning,
): void {
  const own = (column: Column): string[] =>
    column.names.flatMap((name) => [name.toLowerCase(), spaced(name), `[${name}]`]);
  const words = (column: Column): string[] =>
    stems(spaced(column.derived ? '' : (column.names[0] ?? ''))).flatMap((name) => [name, ...name.split(' ')]);
  const alike = (names: string[]): string[] =>
    nouns.filter((group) => group.some((noun) => names.includes(noun))).flat();
  const rounds: [(column: Column) => string[], number][] = [
    [own, WEIGHT.firm],
    [(column) => alike(own(column)), WEIGHT.firm],
    [(column) => words(column).filter((word) => word.length > 2 || word === 'id'), WEIGHT.unknown],
    [(column) => alike(words(column)), WEIGHT.unknown],
  ];
  for (const [namesOf, weight] of rounds) {
    for (const column of columns) {
      for (const name of namesOf(column)) if (name && !glossary.has(name)) glossary.set(name, mean(column, weight));
    }
  }
}

function addValues(glossary: Glossary, { columns, language }: Table, request: string, nouns: string[][]): void {
  const lower = request.toLowerCase();
  const mentioned = (column: Column): number => Number(column.names.some((name) => lower.includes(name.toLowerCase())));
  for (const column of columns.filter(({ derived }) => !derived).toSorted((a, b) => mentioned(b) - mentioned(a))) {
    const { code, cells, names } = column;
    const add = (phrase: string, test: string): void => {
      if (!glossary.has(phrase))
        glossary.set(phrase, { values: { value: test }, senses: [`of ${code}`], weight: WEIGHT.firm });
    };
    if (names[0] === 'status' && cells.some(isNumeric)) {
      for (const status of lower.match(/\b[1-5]\d\d(?=s?\b)/g) ?? []) add(status, `${code} == ${status}`);
      for (const [phrase, digit] of lower.matchAll(/\b([1-5])xx\b/g)) {
        add(phrase, language === 'jq' ? `(${code} / 100 | floor) == ${digit}` : `${code} ~ /^${digit}/`);
      }
    }
    for (const [pair, name, said = ''] of request.matchAll(/([\p{L}\w]+)=([\w./-]*\w)/gu)) {
      const cell = cells.find((one) => String(one) === said);
      if (names.includes(name ?? '') && cell !== undefined)
        add(pair.toLowerCase(), `${code} == ${JSON.stringify(cell)}`);
    }
    for (const cell of new Set(cells.flat())) {
      if (typeof cell !== 'string' || cell.length > MAX_VALUE_LENGTH || /^[\d:-]*(\.\d+)?$/.test(cell)) continue;
      const literal = JSON.stringify(cell);
      const test = Array.isArray(cells[0]) ? `any(${code}[]?; . == ${literal})` : `${code} == ${literal}`;
      const phrase = cell.toLowerCase().replace(/^["[]|["\]:]+$/g, '');
      const alike = nouns.filter((group) => group.includes(phrase)).flat();
      for (const name of [phrase, spaced(phrase), ...alike]) add(name, test);
    }
  }
}

export function tableGlossaries(table: Table, request: string, { nouns, words }: Lexicon): Glossary[] {
  const isWord = (word: string): boolean => stems(word).some((stem) => words.get(stem)?.weight === WEIGHT.firm);
  const [columns, values, keys]: [Glossary, Glossary, Glossary] = [new Map(), new Map(), new Map()];
  const mean = (column: Column, weight: number): Meaning => columnMeaning(column, table.language, weight);
  addNames(columns, table.columns, nouns, mean);
  const [quantity, stock, price] = ['quantity', 'stock', 'price'].map((name) => columns.get(name)?.values?.measure);
  const amount = quantity ?? stock;
  if (amount && price) {
    addNames(
      columns,
      [
        {
          names: ['revenue', 'worth', 'stock value', 'inventory value', 'order value', '总价值', '货值'],
          code: `${amount} * ${price}`,
          cells: [1],
        },
      ],
      nouns,
      mean,
    );
  }
  for (const [name, { values: { flag } = {} }] of [...columns]) {
    const value = flag && (table.language === 'jq' ? `(${flag} | not)` : `!(${flag})`);
    if (value)
      for (const prefix of ['in', 'un', 'non ']) values.set(prefix + name, { values: { value }, weight: WEIGHT.firm });
  }
  addValues(values, table, request, nouns);
  // A heading may be cut short: `batt` for the battery.
  for (const word of request
    .toLowerCase()
    .match(/[a-z]{5,}/g)
    ?.filter((one) => !isWord(one)) ?? []) {
    const [, meaning] =
      [...columns].find(([name]) => name.length > 2 && word.length > name.length + 2 && word.startsWith(name)) ?? [];
    if (meaning && !columns.has(word) && !values.has(word)) columns.set(word, { ...meaning, weight: WEIGHT.unknown });
  }
  // `ms=` and `ms=N` name a column, where no row has that value.
  for (const [pair, name = ''] of request.toLowerCase().matchAll(/([a-z_]\w*)=[\w<>.]*/g)) {
    const meaning = columns.get(name);
    const said = pair.replace(/\.+$/, '');
    if (meaning && !values.has(said) && !/=\d+$/.test(said)) columns.set(said, { ...meaning, senses: ['placed'] });
  }
  // Of two keys with one name, the one whose parents are named too is meant.
  const unnamed = ({ code }: Column): number => code.split('.').filter((key) => !request.includes(key)).length;
  const ranked = (table.keys ?? []).toSorted((a, b) => unnamed(a) - unnamed(b));
  addNames(keys, ranked, nouns, ({ code, cells: [cell] }, weight) => ({
    values: { key: code, ...(typeof cell === 'object' && { section: code }) },
    senses: code === table.opening ? ['row'] : [],
    weight: code === table.opening ? WEIGHT.vague : weight,
  }));
  return [columns, values, keys];
}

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

/** A copy of the tokens, with the means to join some. */
function editorOf(tokens: Token[]): {
  joined: Token[];
  is(at: number, sense: string): boolean;
  replace(at: number, length: number, meaning: Meaning): void;
} {
  const joined = [...tokens];
  return {
    joined,
    is: (at, sense) => joined[at]?.senses.includes(sense) ?? false,
    replace(at, length, meaning) {
      const text = joined.slice(at, at + length).map((token) => token.text);
      joined.splice(at, length, merge(text.join(' '), [meaning]));
    },
  };
}

/** Makes one token of "the third column", "field 3" and "the last column". */
export function withPlaces(tokens: Token[], table: Table): Token[] {
  const { joined, is, replace } = editorOf(tokens);
  const fields = table.columns.filter(({ code }) => /^\$\d+$/.test(code));
  const numbered = (place: string): Meaning => {
    const code = place === 'NF' && table.header ? `$${fields.length}` : `$${place}`;
    const column = table.columns.find((one) => `$${one.place}` === code) ?? fields.find((field) => field.code === code);
    const { values } =
      column && !table.prose ? columnMeaning(column, 'awk', WEIGHT.firm) : { values: { column: code, measure: code } };
    return { values, senses: ['placed'], weight: WEIGHT.firm };
  };
  for (let at = 0; at < joined.length; at++) {
    const [here = {}, next = {}] = joined.slice(at, at + 2).map((token) => token.values);
    // "第二、三列" counts both.
    if (here.n && is(at + 1, 'column') && joined[at - 2]?.values.nth && is(at - 1, 'and')) here.nth = here.n;
    if (
      table.language === 'awk' &&
      (is(at + 1, 'column') || /^(项|个字段|thing|word|number)$/.test(joined[at + 1]?.text ?? '')) &&
      (here.nth || (is(at, 'last') && joined[at + 1]?.text !== '项'))
    ) {
      const later = joined[at - 2]?.values.nth;
      if (later && is(at - 1, 'and')) replace(at - 2, 1, numbered(later));
      replace(at, 2, numbered(here.nth ?? 'NF'));
    } else if (
      table.language === 'awk' &&
      is(at, 'column') &&
      next.n &&
      !/^columns$|^[列栏]/.test(joined[at - 1]?.values.column ? (joined[at]?.text ?? '') : '')
    ) {
      const later = joined[at + 3]?.values.n;
      if (later && is(at + 2, 'and')) replace(at + 3, 1, numbered(later));
      replace(at, 2, numbered(next.n));
    }
  }
  return joined;
}

/** Joins words that are one thing to the table: "status is paid", "the age (column 3)", "price times quantity". */
export function joinColumnPhrases(tokens: Token[], table: Table): Token[] {
  // 500 is a status, but "over 500" is a bound.
  const { joined, is, replace } = editorOf(
    tokens.map((token, at) => {
      const { value, n, mode, ...values } = token.values;
      if (!value || !n) return token;
      const isBound =
        hasSense(tokens[at - 1], /^(more|less|atleast|atmost|than|most|first|last)$/) ||
        hasSense(tokens[at + 1], /^or(more|less)$/);
      return isBound ? { ...token, senses: [], values: { ...values, n } } : { ...token, values: { ...values, value } };
    }),
  );
  nameColumns(joined, table);
  // "The age (column 3)" and "column 3 is the age" are one column.
  for (let at = 0; at < joined.length; at++) {
    const here = joined[at] as Token;
    const gap = joined.slice(at + 1).findIndex(({ weight }) => weight > 0) + 1;
    const [next, between] = [joined[at + gap], joined.slice(at + 1, at + gap)];
    const isPlaced = [here, next].some((token) => hasSense(token, /^placed$/));
    if (!gap || !here.values.column || next?.values.column !== here.values.column || (gap > 1 && !isPlaced)) continue;
    const marks = [...between, joined[at + gap + 1]]
      .map((token) => (hasSense(token, /^pause$/) ? token?.text : ''))
      .join('');
    const isAside = /^([(（][)）]|,,)$/.test(marks);
    if (!isAside && between.some(({ text }) => /[,.;，。；]/.test(text))) continue;
    const senses = [...here.senses, ...next.senses, ...(isPlaced ? ['defined'] : [])].filter(
      (sense) => sense !== 'placed',
    );
    replace(at, gap + 1 + Number(isAside), { values: { ...here.values, ...next.values }, senses, weight: WEIGHT.firm });
    joined.splice(at + 1, 0, ...between.filter((token) => hasSense(token, /^is$/)));
    at--;
  }
  for (let at = 0; at < joined.length; at++) {
    const [left, right] = [joined[at]?.values.measure, joined[at + 2]?.values.measure];
    const operator = Object.entries(OPERATORS).find(([sense]) => is(at + 1, sense))?.[1];
    if (!left || !operator || !right) continue;
    const code = operator === '*' ? `${left} * ${right}` : `(${left} ${operator} ${right})`;
    replace(at--, 3, { values: { column: code, measure: code }, weight: WEIGHT.firm });
  }
  const namesValueNearby = ({ values: { column, value } }: Token, at: number): boolean =>
    !value && joined.slice(Math.max(0, at - 2), at + 5).some((token) => token.senses.includes(`of ${column}`));
  return joined.filter((token, at) => !namesValueNearby(token, at));
}
