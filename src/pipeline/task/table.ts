// Tables often hold titles, units and totals. Clear cases are left out, and doubtful ones fail with an explanation.
import { TillerError } from '../../system/errors.ts';
import type { NumberFormat } from './cell-format.ts';

export const MAX_CELLS = 5_000_000;
const MAX_TITLE_ROWS = 20;
const AS_IS = 'add `as_is: true` beside `rows`';
const TOTAL =
  /^((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|итого|всего|[合总總小][计計]|합계)\s*[:：]?$/i;
const NUMBER = /^[-+(]?\p{Sc}?\s?-?\d[\d.,'\s]*(\p{Sc}|%|\))?$/u;

/** How a table was laid out, so that the table of its results can follow it. */
export interface TableLayout {
  /** In order, which an item's keys are not when some are numbers. */
  columns: string[];
  delimiter?: string;
  /** Its numbers are written as 1,5. */
  decimalComma?: boolean;
  /** For each column, a format if it holds nothing but numbers or dates. */
  formats?: (NumberFormat | null)[];
}

/** The text of a CSV file's cells, or of a sheet's. */
export interface Grid {
  name: string;
  rows: string[][];
  /** Its commas are followed by spaces, so it may be one column of sentences. */
  mayBeProse: boolean;
}

interface Numbered {
  row: string[];
  number: number;
}

/** Every key of the records, in the order in which they first occur. */
export function keysOf(records: object[]): string[] {
  const keys = new Set<string>();
  for (const record of records) for (const key of Object.keys(record)) keys.add(key);
  return [...keys];
}

export const isBlank = (row: string[]): boolean => !row.some(Boolean);
const filled = (row: string[]): number => row.filter(Boolean).length;
const isNumber = (cell = ''): boolean => NUMBER.test(cell);
const isComment = (row: string[]): boolean => /^#.*:/.test(row[0] ?? '');

/** With one column, only an empty row distinguishes a title from the column's name. */
function headerOfOneColumn({ name, rows }: Grid, first: number): number {
  const top = rows.findIndex((row) => !isBlank(row) && !isComment(row));
  const gap = rows.findIndex((row, index) => index > top && isBlank(row));
  const rest = rows.slice(gap, gap + MAX_TITLE_ROWS);
  const next = rest.findIndex((row) => !isBlank(row));
  if (gap === top + 1 && filled(rest[next + 1] ?? [])) {
    throw new TillerError(
      `${name}: "${rows[top]?.[0]}" in row ${top + 1} may be a title, or the name of the column.`,
      'Remove the title, or the empty row below the name.',
    );
  }
  return Math.max(first, top);
}

/** The index of the row that names the columns. Where that is in doubt it is `first`, whose faults are then reported. */
export function headerRow(table: Grid, first: number): number {
  const rows = table.rows.slice(0, first + 2 * MAX_TITLE_ROWS);
  const width = Math.max(...rows.map((row) => (isComment(row) ? 0 : row.findLastIndex(Boolean) + 1)));
  if (width < 2) return headerOfOneColumn(table, first);
  const used = (column: number, from: number): boolean => rows.slice(from).some((row) => row[column]);
  const namesAll = (row: string[], index: number): boolean =>
    Array.from({ length: width }).every((_, column) => row[column] || !used(column, index));
  const top = rows.findIndex((row, index) => filled(row) > 1 && namesAll(row, index));
  const header = rows[top];
  if (!header || top <= first || top > first + MAX_TITLE_ROWS || header.some(isNumber)) return first;
  const above = rows.slice(first, top);
  const isTitle = (row: string[]): boolean =>
    isComment(row) || (filled(row) < 2 && (row.length > 1 || !table.mayBeProse));
  const setApart = isBlank(above.at(-1) ?? []) && !isBlank(rows[top + 1] ?? []);
  const someTitles = above.filter(filled).length;
  return setApart || (above.every(isTitle) && (someTitles < 4 || above.every(isComment))) ? top : first;
}

/** Whether a column's last cell is the sum of the others, with either a point or a comma for the decimals. */
function addsUp(column: string[]): boolean {
  return [/[^\d.-]/g, /[^\d,-]/g].some((noise) => {
    const values = column.map((cell) => Number(cell.replace(noise, '').replace(',', '.')));
    const total = values.pop() as number;
    return values.length > 1 && Math.abs(values.reduce((sum, value) => sum + value, 0) - total) < 0.011;
  });
}

/** A row of numbers alone, or one that calls itself a total. */
function totalsIn(rows: Numbered[], { row }: Numbered): 'surely' | 'perhaps' | undefined {
  const words = row.filter((cell) => cell && !isNumber(cell));
  const labelled = words.length === 1 && TOTAL.test(words[0] as string);
  if ((words.length && !labelled) || !row.some(isNumber)) return undefined;
  const isLast = row === rows.at(-1)?.row;
  const sums = isLast && row.some((cell, at) => isNumber(cell) && addsUp(rows.map((each) => each.row[at] ?? '')));
  if (labelled) return sums ? 'surely' : 'perhaps';
  return sums && !row[0] && rows.slice(0, -1).every((each) => each.row[0]) ? 'perhaps' : undefined;
}

/** A first row that has nothing but a short word above each column of numbers. */
function holdsUnits(header: string[], [first, ...others]: Numbered[]): boolean {
  const sample = others.slice(0, MAX_TITLE_ROWS);
  const isUnit = (cell: string, at: number): boolean =>
    cell.length < 12 && !isNumber(cell) && sample.every(({ row }) => isNumber(row[at]));
  if (!first || sample.length < 2 || filled(first.row) === filled(header)) return false;
  return first.row.every((cell, at) => !cell || isUnit(cell, at));
}

/** The rows below a header, without a last one of totals. */
export function itemRows(name: string, header: string[], rows: Numbered[], notice: (text: string) => void): Numbered[] {
  const doubt = ({ row, number }: Numbered, what: string): TillerError =>
    new TillerError(
      `${name}: row ${number} (${row.filter(Boolean).join(', ').slice(0, 80)}) may hold ${what}, and not an item.`,
      `Remove it, or if every row is an item, ${AS_IS}.`,
    );
  if (holdsUnits(header, rows)) throw doubt(rows[0] as Numbered, 'units');
  return rows.filter((each) => {
    const totals = totalsIn(rows, each);
    if (totals === 'perhaps') throw doubt(each, 'totals');
    if (totals) notice(`${name}: row ${each.number} holds the totals, and was left out. To keep it, ${AS_IS}.`);
    return !totals;
  });
}
