// Finds the words of a request that name a table's columns, or values in them.
import type { Lexicon } from './lexicon.ts';
import { type Column, isNumeric, type Table } from './table.ts';
import { type Glossary, type Meaning, stems, type Token, WEIGHT } from './token.ts';

const MAX_VALUE_LENGTH = 50;
const UNIT = /(?<=\d)(%|ms|s|[KMG]B?|kg|km|\p{sc=Han}{1,2})$/u;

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

export function columnMeaning(column: Column, language: Table['language'], weight: number): Meaning {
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

/** Adds the request's own ways of naming a column, where they are no value of the table. */
function addLooseNames(columns: Glossary, values: Glossary, request: string, words: Glossary): void {
  // A heading may be cut short: `batt` for the battery.
  for (const word of request.match(/[a-z]{5,}/g) ?? []) {
    if (columns.has(word) || values.has(word) || stems(word).some((stem) => words.get(stem)?.weight === WEIGHT.firm))
      continue;
    const [, meaning] =
      [...columns].find(([name]) => name.length > 2 && word.length > name.length + 2 && word.startsWith(name)) ?? [];
    if (meaning) columns.set(word, { ...meaning, weight: WEIGHT.unknown });
  }
  // `ms=` and `ms=N`.
  for (const [pair, name = ''] of request.matchAll(/([a-z_]\w*)=[\w<>.]*/g)) {
    const [said, meaning] = [pair.replace(/\.+$/, ''), columns.get(name)];
    if (meaning && !values.has(said) && !/=\d+$/.test(said)) columns.set(said, { ...meaning, senses: ['placed'] });
  }
}

export function tableGlossaries(table: Table, request: string, { nouns, words }: Lexicon): Glossary[] {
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
  addLooseNames(columns, values, request.toLowerCase(), words);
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
