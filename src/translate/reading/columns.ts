// Finds the words of a request that name a table's columns, or values in them.
import { type Column, isNumeric, type Table } from './table.ts';
import { type Glossary, type Meaning, merge, stems, type Token, WEIGHT } from './token.ts';

const MAX_VALUE_LENGTH = 50;

const spaced = (name: string): string =>
  name
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .replace(/[_-]+/g, ' ')
    .toLowerCase();

export function isMeasure({ cells, names: [name = ''] }: Column): boolean {
  const filled = cells.filter((cell) => !/^(|-|null|n\/?a)$/i.test(String(cell)));
  return (
    filled.length > 0 &&
    filled.every((cell) => isNumeric(String(cell).replace(/%$/, ''))) &&
    !/(^| )(id|status|zip)$/.test(spaced(name))
  );
}

/** awk compares `9%` with 80 as text, unless it is made a number. */
export const measureOf = ({ code, cells }: Column): string =>
  String(cells[0]).endsWith('%') && code.startsWith('$') ? `(${code} + 0)` : code;

function columnMeaning(column: Column, language: Table['language'], weight: number): Meaning {
  const { code, cells } = column;
  const values: Token['values'] = { column: code };
  if (isMeasure(column)) values.measure = measureOf(column);
  else if (new Set(cells).size < cells.length || !cells.length) values.group = code;
  const truth = cells.find((cell) => /^(true|yes|y)$/i.test(String(cell)));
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
  const own = (column: Column): string[] => column.names.flatMap((name) => [name.toLowerCase(), spaced(name)]);
  const words = (column: Column): string[] =>
    stems(spaced(column.names[0] ?? '')).flatMap((name) => [name, ...name.split(' ')]);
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
  for (const column of columns.toSorted((a, b) => mentioned(b) - mentioned(a))) {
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
    for (const cell of new Set(cells.flat())) {
      if (typeof cell !== 'string' || cell.length > MAX_VALUE_LENGTH || /^[\d:-]*(\.\d+)?$/.test(cell)) continue;
      const literal = JSON.stringify(cell);
      const test = Array.isArray(cells[0]) ? `any(${code}[]?; . == ${literal})` : `${code} == ${literal}`;
      const phrase = cell.toLowerCase().replace(/^["[]|["\]:]+$/g, '');
      const alike = nouns.find(([head]) => head === phrase) ?? [];
      for (const name of [phrase, spaced(phrase), ...alike]) add(name, test);
    }
  }
}

export function tableGlossaries(table: Table, request: string, nouns: string[][]): Glossary[] {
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

/** Gives words to columns that have no heading: as the request defines them, or to the only one that "each …" could mean. */
function nameColumns(tokens: Token[], { columns }: Table): void {
  const name = (word: Token, values: Token['values']): void => {
    const isSame = (token: Token): boolean =>
      stems(token.text.toLowerCase()).some((stem) => stems(word.text.toLowerCase()).includes(stem));
    for (const [at, token] of tokens.entries())
      if (isSame(token)) tokens[at] = { ...token, values, weight: WEIGHT.firm };
  };
  const groups = columns.filter(
    (column) => !column.names.length && !isMeasure(column) && new Set(column.cells).size < column.cells.length / 1.5,
  );
  for (const [at, token] of tokens.entries()) {
    const after = tokens.slice(at + 1, at + 6);
    const word = after.find(({ weight, values }) => weight > WEIGHT.vague && !values.file);
    if (!word || !isUnplaced(word)) continue;
    if (token.values.column && after.slice(0, after.indexOf(word)).some(({ senses }) => senses.includes('is')))
      name(word, token.values);
    else if (
      groups[0] &&
      !groups[1] &&
      after.indexOf(word) === 0 &&
      /\b(each|by|which|unique)\b/.test(token.senses.join(' '))
    ) {
      name(word, { column: groups[0].code, group: groups[0].code });
    }
  }
}

/** Joins words that are one thing to the table: "status is paid", "third column", "price times quantity". */
export function joinColumnPhrases(tokens: Token[], table: Table): Token[] {
  const joined = [...tokens];
  const is = (at: number, sense: string): boolean => joined[at]?.senses.includes(sense) ?? false;
  const replace = (at: number, length: number, meaning: Meaning): void => {
    const text = joined.slice(at, at + length).map((token) => token.text);
    joined.splice(at, length, merge(text.join(' '), [meaning]));
  };
  const numbered = (place: string): Meaning => ({
    values: { column: `$${place}`, measure: `$${place}` },
    weight: WEIGHT.firm,
  });
  for (let at = 0; at < joined.length; at++) {
    const [here = {}, next = {}, third = {}] = joined.slice(at, at + 3).map((token) => token.values);
    if (here.measure && is(at + 1, 'times') && third.measure) {
      const code = `${here.measure} * ${third.measure}`;
      replace(at, 3, { values: { column: code, measure: code }, weight: WEIGHT.firm });
    } else if (table.language === 'awk' && is(at + 1, 'column') && (here.nth || is(at, 'last'))) {
      const later = joined[at - 2]?.values.nth;
      if (later && is(at - 1, 'and')) replace(at - 2, 1, numbered(later));
      replace(at, 2, numbered(here.nth ?? 'NF'));
    } else if (table.language === 'awk' && is(at, 'column') && next.n && !joined[at - 1]?.values.column) {
      const later = joined[at + 3]?.values.n;
      if (later && is(at + 2, 'and')) replace(at + 3, 1, numbered(later));
      replace(at, 2, numbered(next.n));
    } else if (here.column && here.column === next.column) replace(at--, 2, joined[at + 1] ?? {});
  }
  nameColumns(joined, table);
  const namesValueNearby = ({ values: { column, value } }: Token, at: number): boolean =>
    !value && joined.slice(Math.max(0, at - 2), at + 5).some((token) => token.senses.includes(`of ${column}`));
  return joined.filter((token, at) => !namesValueNearby(token, at));
}
