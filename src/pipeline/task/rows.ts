import { parse } from 'csv-parse/sync';
import { errorMessage, TillerError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { type CsvTable, headerRow, isBlank, itemRows } from './table.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 50;
const MAX_CELLS = 5_000_000;

export interface RowOptions {
  /** The first row names the columns and every other is an item, whatever they look like. */
  asIs?: boolean;
  /** It may stop reading once it has more than this. */
  most: number;
  notice(message: string): void;
}

function jsonRows(name: string, text: string, most: number): unknown[] {
  const values: unknown[] = [];
  for (const { 0: line, index } of text.matchAll(/\S[^\r\n]*/g)) {
    try {
      if (values.push(JSON.parse(line)) > most) break;
    } catch {
      throw new TillerError(`${name}:${text.slice(0, index).split(/\r\n?|\n/).length}: the line is not valid JSON.`);
    }
  }
  return values;
}

/** Empty rows are kept, so that a row's number is the one that a spreadsheet shows. */
function cells(text: string, delimiter: string, to: number): string[][] {
  const lenient = { relax_column_count: true, relax_quotes: true, trim: true };
  return parse(text, { delimiter, to, record_delimiter: ['\r\n', '\n', '\r'], ...lenient });
}

/** Guesses the delimiter, which spreadsheets choose by locale. */
function delimiterOf(text: string): string {
  const score = (delimiter: string): number => {
    try {
      const widths = cells(text, delimiter, SAMPLE_ROWS).flatMap((row) => (isBlank(row) ? [] : row.length));
      const agreeing = (width: number): number => widths.filter((other) => other === width).length + width / 1000;
      // A title may stand above the header, so a width that most rows have counts as much as the first row's.
      const likely = widths.filter((width, index) => width > 1 && (!index || agreeing(width) > widths.length / 2));
      return Math.max(0, ...likely.map(agreeing));
    } catch {
      return 0;
    }
  };
  const scores = DELIMITERS.map(score);
  return DELIMITERS[scores.indexOf(Math.max(...scores))] as string;
}

function occursOver(text: string, mark: string, most: number): boolean {
  let left = most;
  for (let at = text.indexOf(mark); at >= 0 && left >= 0; at = text.indexOf(mark, at + 1)) left--;
  return left < 0;
}

function readTable(name: string, whole: string, most: number): CsvTable {
  const [hint = '', declared] = /^"?sep=(.)"?\r?\n/.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  if (DELIMITERS.some((mark) => occursOver(text, mark, MAX_CELLS))) {
    throw new TillerError(`${name} has more than ${count(MAX_CELLS, 'cell')}, which is the limit.`);
  }
  const delimiter = declared ?? delimiterOf(text);
  // Room for a title, and for an empty row after each.
  const to = 2 * (most + SAMPLE_ROWS);
  let rows: string[][];
  try {
    rows = cells(text, delimiter, to);
  } catch (error) {
    throw new TillerError(`${name} is not valid CSV: ${errorMessage(error)}.`);
  }
  if (rows.length === to) throw new TillerError(`${name} has more than ${count(most, 'row')}, which is the limit.`);
  const start = text.slice(0, 10_000);
  return { name, rows, mayBeProse: delimiter === ',' && /, /.test(start.replace(/"[^"]*"/g, '')) };
}

function tableRows(name: string, text: string, { asIs, most, notice }: RowOptions): unknown[] {
  const table = readTable(name, text, most);
  const first = table.rows.findIndex((row) => !isBlank(row));
  const top = asIs || first < 0 ? first : headerRow(table, first);
  const header = table.rows[top] ?? [];
  if (top > first) notice(`${name}: row ${top + 1} names the columns, and what stands above it was left out.`);
  const repeated = header.find((column, index) => column && header.indexOf(column) < index);
  if (repeated) throw new TillerError(`${name} has two columns called "${repeated}".`, 'Rename one of them.');

  const below = table.rows.flatMap((row, index) => (index <= top || isBlank(row) ? [] : { row, number: index + 1 }));
  return (asIs ? below : itemRows(name, header, below, notice)).map(({ row, number }) => {
    const stray = row.findIndex((cell, column) => cell && !header[column]);
    if (stray >= 0) {
      throw new TillerError(
        `${name}: row ${number} has a value in column ${stray + 1}, which has no name in row ${top + 1}.`,
        'One row must name every column, with an empty row between it and any title. A value that holds the separator needs quotes.',
      );
    }
    return Object.fromEntries(header.flatMap((column, at) => (column ? [[column, row[at] ?? '']] : [])));
  });
}

/** The rows of a table, each by the names of its columns, or the values of a JSON Lines file. */
export function parseRows(name: string, given: string, options: RowOptions): unknown[] {
  // A table that was copied from a model's answer may still have its fence.
  const text = given.startsWith('```') ? given.replace(/^```\w*|```\s*$/g, '') : given;
  return /\.(jsonl|ndjson)$/i.test(name) ? jsonRows(name, text, options.most) : tableRows(name, text, options);
}
