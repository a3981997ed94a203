import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { requireText } from '../../system/encoding.ts';
import { errorMessage, TillerError } from '../../system/errors.ts';
import { isRecord } from '../../system/record.ts';
import { count } from '../../system/text.ts';
import type { NumberFormat } from './cell-format.ts';
import { type Grid, headerRow, isBlank, itemRows, keysOf, MAX_CELLS, type TableLayout } from './table.ts';
import type { Sheet, Workbook } from './workbook.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 50;
const ZIP_START = '504b0304';
/** How an .xls file starts, and an .xlsx file that has a password. */
const OLE_START = 'd0cf11e0';
const JSON_STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** Excel shows a longer number as 1.2E+11, which would spoil a phone number or an id. */
const SHORT_NUMBER = /^-?(0|[1-9]\d{0,9})(\.\d{0,5}[1-9])?$/;
const GENERAL: NumberFormat = { pattern: 'General', kind: 'plain' };

export interface RowOptions {
  /** The first row names the columns and every other is an item, whatever they look like. */
  asIs?: boolean;
  /** A workbook's sheet, by its name or by its number from 1. */
  sheet?: string;
  encoding?: string;
  /** It may stop reading once it has more than this. */
  most: number;
  notice(message: string): void;
}

export interface Rows {
  values: unknown[];
  /** Absent if the values have no columns. */
  layout?: TableLayout;
}

/** Turns an integer that JavaScript would round, such as a long id, into text. */
function quoteLongIntegers(json: string): string {
  if (!/\d{16}/.test(json)) return json;
  return json.replace(JSON_STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token,
  );
}

const withKeys = (values: unknown[]): Rows => ({
  values,
  layout: values.every(isRecord) ? { columns: keysOf(values) } : undefined,
});

function jsonList(name: string, text: string): Rows {
  let value: unknown;
  try {
    value = JSON.parse(quoteLongIntegers(text));
  } catch (error) {
    throw new TillerError(`${name} is not valid JSON: ${errorMessage(error)}.`, 'JSON Lines needs the name .jsonl.');
  }
  if (!Array.isArray(value)) throw new TillerError(`${name} must hold a list, with a value for each row.`);
  return withKeys(value);
}

function jsonRows(name: string, text: string, most: number): Rows {
  const values: unknown[] = [];
  for (const { 0: line, index } of text.matchAll(/\S[^\r\n]*/g)) {
    try {
      if (values.push(JSON.parse(quoteLongIntegers(line))) > most) break;
    } catch {
      throw new TillerError(`${name}:${text.slice(0, index).split(/\r\n?|\n/).length}: the line is not valid JSON.`);
    }
  }
  return withKeys(values);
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

const tooManyCells = (name: string): TillerError =>
  new TillerError(`${name} has more than ${count(MAX_CELLS, 'cell')}, which is the limit.`);

function occursOver(text: string, mark: string, most: number): boolean {
  let left = most;
  for (let at = text.indexOf(mark); at >= 0 && left >= 0; at = text.indexOf(mark, at + 1)) left--;
  return left < 0;
}

function csvGrid(name: string, whole: string, most: number): Grid & { delimiter: string } {
  const [hint = '', declared] = /^"?sep=(.)"?\r?\n/.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  if (DELIMITERS.some((mark) => occursOver(text, mark, MAX_CELLS))) throw tooManyCells(name);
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
  return { name, rows, delimiter, mayBeProse: delimiter === ',' && /, /.test(start.replace(/"[^"]*"/g, '')) };
}

/** `formatOf` gives a column's format from its index, the index of the header's row, and the rows of the items. */
function gridRows(
  table: Grid,
  { asIs, notice }: RowOptions,
  formatOf: (column: number, top: number, rows: string[][]) => NumberFormat | undefined,
): Required<Rows> {
  const { name } = table;
  const first = table.rows.findIndex((row) => !isBlank(row));
  const top = asIs || first < 0 ? first : headerRow(table, first);
  const header = table.rows[top] ?? [];
  if (top > first) notice(`${name}: row ${top + 1} names the columns, and what stands above it was left out.`);
  const repeated = header.toSorted().find((column, index, all) => column && column === all[index - 1]);
  if (repeated) throw new TillerError(`${name} has two columns called "${repeated}".`, 'Rename one of them.');

  const below = table.rows.flatMap((row, index) => (index <= top || isBlank(row) ? [] : { row, number: index + 1 }));
  const rows = (asIs ? below : itemRows(name, header, below, notice)).map(({ row, number }) => {
    const stray = row.findIndex((cell, column) => cell && !header[column]);
    if (stray >= 0) {
      throw new TillerError(
        `${name}: row ${number} has a value in column ${stray + 1}, which has no name in row ${top + 1}.`,
        'One row must name every column, with an empty row between it and any title. A value that holds the separator needs quotes.',
      );
    }
    return row;
  });
  const named = [...header.entries()].filter(([, column]) => column);
  if (named.length * rows.length > MAX_CELLS) throw tooManyCells(name);
  return {
    values: rows.map((row) => Object.fromEntries(named.map(([at, column]) => [column, row[at] ?? '']))),
    layout: { columns: header.filter(Boolean), formats: named.map(([at]) => formatOf(at, top, rows) ?? null) },
  };
}

function csvRows(name: string, text: string, options: RowOptions): Rows {
  const grid = csvGrid(name, text, options.most);
  const { delimiter } = grid;
  const sample = grid.rows.slice(0, SAMPLE_ROWS).flat();
  // Excel separates by semicolons where the comma is the decimal mark.
  const decimalComma = delimiter === ';' && !sample.some((cell) => /^-?\d+\.\d\d?$/.test(cell));
  const { values, layout } = gridRows(grid, options, (at, _, rows) =>
    rows.every(({ [at]: cell }) => !cell || (SHORT_NUMBER.test(cell) && !(decimalComma && cell.includes('.'))))
      ? GENERAL
      : undefined,
  );
  return { values, layout: { ...layout, delimiter, decimalComma } };
}

/** The sheet that is asked for, or else the first visible one that is not empty, unless it may be a cover page. */
function chosenSheet(name: string, { sheets }: Workbook, { sheet: wanted, notice }: RowOptions): Sheet {
  const listed = (some: typeof sheets): string => some.map((sheet) => `"${sheet.name}"`).join(', ');
  if (wanted !== undefined) {
    const found = sheets.find((sheet) => sheet.name === wanted) ?? sheets[Number(wanted) - 1];
    if (!found) throw new TillerError(`${name} has no sheet "${wanted}". Its sheets are ${listed(sheets)}.`);
    return found.read();
  }
  let first: (Sheet & { name: string }) | undefined;
  const others: typeof sheets = [];
  for (const sheet of sheets.filter(({ hidden }) => !hidden)) {
    const content = sheet.read();
    if (!content.rows.length) continue;
    if (first && content.rows.length > first.rows.length) {
      throw new TillerError(
        `${name} has several sheets, and the first is not the longest: ${listed(sheets)}.`,
        `Choose one beside \`rows\`, as in \`sheet: ${sheet.name}\`.`,
      );
    }
    if (first) others.push(sheet);
    first ??= { ...content, name: sheet.name };
  }
  if (first && others.length) {
    notice(
      `${name}: read the sheet "${first.name}", and not ${listed(others)}. \`sheet\` beside \`rows\` chooses one.`,
    );
  }
  return first ?? { rows: [], columns: [] };
}

async function workbookIn(name: string, bytes: Buffer): Promise<Workbook | undefined> {
  const start = bytes.toString('hex', 0, 4);
  if (start === OLE_START) {
    throw new TillerError(`${name} is an .xls workbook, or has a password.`, 'Save it as .xlsx, with no password.');
  }
  return start === ZIP_START ? (await import('./workbook.ts')).openWorkbook(name, bytes) : undefined;
}

async function anyRows(name: string, bytes: Buffer, options: RowOptions): Promise<Rows> {
  const workbook = await workbookIn(name, bytes);
  if (workbook) {
    const { rows, columns } = chosenSheet(name, workbook, options);
    return gridRows({ name, rows, mayBeProse: false }, options, (at, top) =>
      (columns[at]?.lastText ?? top) <= top ? columns[at]?.format : undefined,
    );
  }
  const howToState = (): string => 'Name it beside `rows`, as in `encoding: gbk` for a file from Chinese Excel.';
  const given = requireText(name, bytes, howToState, options.encoding);
  // A table that was copied from a model's answer may still have its fence.
  const text = given.startsWith('```') ? given.replace(/^```\w*|```\s*$/g, '') : given;
  if (/\.json$/i.test(name)) return jsonList(name, text);
  return /\.(jsonl|ndjson)$/i.test(name) ? jsonRows(name, text, options.most) : csvRows(name, text, options);
}

/** The rows of a CSV file or a workbook, each by the names of its columns, or the values of a JSON file. */
export async function parseRows(name: string, bytes: Buffer, options: RowOptions): Promise<Rows> {
  const rows = await anyRows(name, bytes, options);
  if (rows.values.length) return rows;
  const header = rows.layout?.columns.join(', ').slice(0, 80);
  throw new TillerError(`${name} has no rows${header ? ` below its header (${header})` : ''}.`);
}

/** A workbook's visible sheets as CSV, for a step's `input`. With several, each is under its name. */
export async function workbookText(name: string, bytes: Buffer): Promise<string> {
  const workbook = await workbookIn(name, bytes);
  if (!workbook) throw new TillerError(`${name} is not an .xlsx workbook.`);
  const sheets = workbook.sheets.filter(({ hidden }) => !hidden).map((sheet) => ({ ...sheet, ...sheet.read() }));
  const filled = sheets.filter(({ rows }) => rows.length);
  return filled.map(({ name, rows }) => (filled.length > 1 ? `# Sheet: ${name}\n` : '') + stringify(rows)).join('\n');
}
