// A table as the bytes of a file.
import { buffer } from 'node:stream/consumers';
import { stringify } from 'csv-stringify/sync';
import { TillerError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { asText } from '../format/template.ts';
import type { TableLayout } from './table.ts';

const MAX_CELL_CHARACTERS = 32_767;
const WIDTH = { least: 10, most: 60, sampleRows: 100 };
const FORMULA = /^\s*[-=+@＝＋－＠]|^[\t\r]/;
const SIGNED_NUMBER = /^[-+]([\d.,]+(e[-+]?\d+)?%?)?$/i;

export interface OutputTable extends TableLayout {
  /** Each use of it gives all the rows again. */
  rows: Iterable<unknown[]>;
}

/** A spreadsheet runs a CSV's cell that starts like a formula, unless an apostrophe comes first. */
const inert = (text: string): string => (FORMULA.test(text) && !SIGNED_NUMBER.test(text) ? `'${text}` : text);

/** Without the BOM, Excel reads UTF-8 in the system's own encoding. */
function csvBytes({ columns, rows, decimalComma }: OutputTable, delimiter: string): Buffer {
  const cell = (value: unknown): string =>
    typeof value === 'number' && decimalComma ? String(value).replace('.', ',') : inert(asText(value));
  const lines = [columns, ...rows].map((row) => row.map(cell));
  return Buffer.from(stringify(lines, { delimiter, bom: true, record_delimiter: '\r\n', quoted_match: /[;\t\r\n]/ }));
}

function jsonLinesBytes({ columns, rows }: OutputTable): Buffer {
  const line = (row: unknown[]): string =>
    `${JSON.stringify(Object.fromEntries(columns.map((column, at) => [column, row[at] ?? null])))}\n`;
  return Buffer.from(Array.from(rows, line).join(''));
}

/** In a workbook `_x0041_` stands for A, so text that looks like that has its underscore escaped. */
const escaped = (text: string): string => text.replace(/_(?=x[\dA-F]{4})/gi, '_x005F_');

async function workbookBytes(name: string, { columns, rows, formats = [] }: OutputTable): Promise<Buffer> {
  const [{ writeXlsxStream }, { numberOf }] = await Promise.all([
    import('./workbook-writer.ts'),
    import('./cell-format.ts'),
  ]);
  function cell(value: unknown, at: number, row: number): string | number | boolean | null {
    if (typeof value === 'number' || typeof value === 'boolean') return value;
    const text = asText(value);
    if (text.length > MAX_CELL_CHARACTERS) {
      throw new TillerError(
        `${name} was not written: "${columns[at]}" of item ${row + 1} is over the ${count(MAX_CELL_CHARACTERS, 'character')} that a cell holds.`,
        'Write .csv or .jsonl instead. The answers are not paid for again.',
      );
    }
    const format = formats[at];
    return text ? ((format && numberOf(text, format)) ?? escaped(text)) : null;
  }
  function* lines(): Generator<ReturnType<typeof cell>[]> {
    yield columns.map(escaped);
    let index = 0;
    for (const row of rows) {
      yield row.map((value, at) => cell(value, at, index));
      index++;
    }
  }
  const sample: unknown[][] = [columns];
  for (const row of rows) if (sample.push(row) > WIDTH.sampleRows) break;
  const styles = columns.map((_, at) => {
    const longest = Math.max(WIDTH.least, ...sample.map((row) => Buffer.byteLength(asText(row[at]))));
    return { width: Math.min(longest + 2, WIDTH.most), numFmt: formats[at]?.pattern };
  });
  return buffer(writeXlsxStream(lines(), { name: 'Results', columns: styles, freezePane: { rows: 1 } }));
}

/** The format is that of the name's extension. The same table always gives the same bytes. */
export async function tableBytes(name: string, table: OutputTable): Promise<Buffer> {
  if (/\.xlsx$/i.test(name)) return workbookBytes(name, table);
  if (/\.jsonl$/i.test(name)) return jsonLinesBytes(table);
  return csvBytes(table, /\.tsv$/i.test(name) ? '\t' : (table.delimiter ?? ','));
}
