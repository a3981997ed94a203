// Reads a request again as a question about a data file, with its columns and their values.
import { basename } from 'node:path';
import { columnMeaning, synonymsOf, tableGlossaries } from './columns.ts';
import { logTable } from './logs.ts';
import type { Vocabulary } from './names.ts';
import { split } from './split.ts';
import { type Column, datedColumn, delimitedTable, jsonTable, linesOf, type Table } from './table.ts';
import { type Glossary, hasSense, isMeaningful, merge, stems, type Token, WEIGHT } from './token.ts';

export interface Data {
  path: string;
  table: Table;
  tokens: Token[];
}

/** How many characters of a date each period takes. */
const PERIODS = { year: 4, month: 7, date: 10 };

/** The year, month and day of the rows, where the table has no column of that name. */
function periodsOf({ columns, language }: Table): Column[] {
  const { code } = datedColumn(columns) ?? {};
  return Object.entries(PERIODS).flatMap(([name, length]) => {
    if (!code || columns.some(({ names }) => names.includes(name))) return [];
    const period = language === 'jq' ? `${code}[:${length}]` : `substr(${code}, 1, ${length})`;
    return { names: [name], code: period, cells: [] };
  });
}

/** "The third column" means all that its heading does. */
function withHeading(token: Token, { columns }: Table): Token {
  const column = columns.find(({ code }) => code === token.values.column);
  return column ? merge(token.text, [token, columnMeaning(column)]) : token;
}

/** In "status is paid" and "the Sales team", the value says it all. */
function namesValueBeside({ values }: Token, at: number, tokens: Token[]): boolean {
  const rest = tokens.slice(at + 1).filter((token) => hasSense(token, 'of') || !hasSense(token, 'column', 'not'));
  const next = rest.find((token) => hasSense(token, 'pause', 'of') || isMeaningful(token));
  if (!values.column || values.value) return false;
  return [tokens[at - 1], next].some((one) => one?.values.field === values.column);
}

export function readData(vocabulary: Vocabulary, request: string, path: string, sample: string): Data | undefined {
  const lines = linesOf(sample);
  const table =
    jsonTable(sample, lines, request) ?? logTable(path, lines) ?? delimitedTable(path, lines, sample.includes('\r\n'));
  const { nouns } = vocabulary.lexicon;
  table.columns.push(...periodsOf(table));
  // What a file is named after is what its rows are: the orders in orders.csv.
  const subjects = stems(basename(path).replace(/\..*/, '').toLowerCase());
  const row = { senses: ['row'], weight: WEIGHT.vague };
  const rows: Glossary = new Map([...subjects, ...synonymsOf(subjects, nouns)].map((subject) => [subject, row]));
  const glossaries = [...vocabulary.glossaries, ...tableGlossaries(table, request, nouns), rows];
  const tokens = split({ ...vocabulary, glossaries }, request)
    .map((token) => withHeading(token, table))
    .filter((token, at, all) => !namesValueBeside(token, at, all))
    .map((token) => (token.values.file === path ? { ...token, senses: ['source'], values: { entry: path } } : token));
  return table.prose && !tokens.some(({ values }) => values.column) ? undefined : { path, table, tokens };
}
