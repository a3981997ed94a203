// The words that name a table's columns, or values in them.
import { type Column, isNumeric, type Table } from './table.ts';
import { type Glossary, type Meaning, stems, type Values, WEIGHT } from './token.ts';

const MAX_VALUE_LENGTH = 50;

const spaced = (name: string): string => name.replace(/(?<=[a-z])(?=[A-Z])|[_-]+/g, ' ').toLowerCase();

export const synonymsOf = (names: string[], nouns: string[][]): string[] =>
  nouns.filter((group) => group.some((noun) => names.includes(noun))).flat();

/** Whether a column holds quantities, which an id or a status code is not. */
export function isMeasure({ cells, names: [name = ''] }: Column): boolean {
  const filled = cells.filter((cell) => (cell ?? '') !== '');
  return filled.length > 0 && filled.every(isNumeric) && !/(^| )(id|status|zip|hour)$/.test(spaced(name));
}

export function columnMeaning(column: Column): Meaning {
  const { code, cells } = column;
  const values: Values = { column: code, measure: isMeasure(column) ? code : undefined };
  if (!values.measure && (new Set(cells).size < cells.length || !cells.length)) values.group = code;
  const truth = cells.find((cell) => /^(true|yes|y|是)$/i.test(String(cell)));
  if (truth) values.flag = truth === true ? code : `${code} == ${JSON.stringify(truth)}`;
  return { values, weight: WEIGHT.firm };
}

/** Columns by their own names, then by synonyms, then by one word of a name. A name that two columns share names neither. */
function namesGlossary(columns: Column[], nouns: string[][], mean: (column: Column) => Meaning): Glossary {
  const own = ({ names }: Column): string[] => names.flatMap((name) => [name.toLowerCase(), spaced(name)]);
  const words = ({ names: [name = ''] }: Column): string[] =>
    stems(spaced(name)).flatMap((stem) => [stem, ...stem.split(' ').filter((word) => word.length > 2)]);
  const alike = (namesOf: typeof own) => (column: Column) => synonymsOf(namesOf(column), nouns);
  const glossary: Glossary = new Map();
  for (const namesOf of [alike(words), words, alike(own), own]) {
    const names = columns.map((column) => new Set(namesOf(column)));
    for (const [at, column] of columns.entries()) {
      const isShared = (name: string): boolean => names.some((others, place) => place !== at && others.has(name));
      for (const name of names[at] ?? [])
        glossary.set(name, isShared(name) ? { weight: WEIGHT.unknown } : mean(column));
    }
  }
  return glossary;
}

/** The phrases for a column's values, each with its test. */
function valueTests({ code, cells, names }: Column, request: string, nouns: string[][]): string[][] {
  if (names[0] === 'status' && cells.some(isNumeric)) {
    const statuses = request.match(code.startsWith('$') ? /\b[1-5](\d\d|xx)/g : /\b[1-5]\d\d/g) ?? [];
    const test = (said: string): string => (said.endsWith('x') ? `${code} ~ /^${said[0]}/` : `${code} == ${said}`);
    return statuses.map((said) => [said, test(said)]);
  }
  return [...new Set(names.length ? cells.flat() : [])].flatMap((cell) => {
    if (typeof cell !== 'string' || cell.length > MAX_VALUE_LENGTH || !/\p{L}/u.test(cell)) return [];
    const literal = JSON.stringify(cell);
    const test = Array.isArray(cells[0]) ? `any(${code}[]?; . == ${literal})` : `${code} == ${literal}`;
    const phrase = cell.toLowerCase().replace(/^["[]|["\]:]+$/g, '');
    return [phrase, spaced(phrase), ...synonymsOf([phrase], nouns)].map((name) => [name, test]);
  });
}

export function tableGlossaries(table: Table, request: string, nouns: string[][]): Glossary[] {
  const { columns, keys = [], opening, header } = table;
  const values: Glossary = new Map();
  // Where two columns hold one value, the column that the request names has the last word.
  const isNamed = ({ names }: Column): number => Number(names.some((name) => request.includes(name)));
  for (const column of columns.toSorted((a, b) => isNamed(a) - isNamed(b))) {
    for (const [phrase = '', value] of valueTests(column, request, nouns))
      values.set(phrase, { values: { value, field: column.code }, weight: WEIGHT.firm });
  }
  const headings = columns.filter(({ code }) => header && /^\$\d+$/.test(code)).map(({ names }) => names[0]);
  for (const mark of headings.length > 1 ? [',', ', ', '、', '，'] : [])
    values.set(headings.join(mark).toLowerCase(), { senses: ['header'], weight: WEIGHT.firm });
  const keyMeaning = ({ code, cells: [cell] }: Column): Meaning => ({
    values: { key: code, ...(typeof cell === 'object' && { section: code }) },
    senses: code === opening ? ['row'] : [],
    weight: WEIGHT.firm,
  });
  return [namesGlossary(columns, nouns, columnMeaning), values, namesGlossary(keys, nouns, keyMeaning)];
}
