import { parse } from 'csv-parse/sync';
import { errorMessage, TillerError } from '../../system/errors.ts';

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 50;

function jsonRows(name: string, text: string): unknown[] {
  return text.split(/\r\n?|\n/).flatMap((line, index) => {
    try {
      return line.trim() ? [JSON.parse(line)] : [];
    } catch {
      throw new TillerError(`${name}:${index + 1}: the line is not valid JSON.`);
    }
  });
}

function cells(text: string, delimiter: string, to?: number): string[][] {
  const lenient = { relax_column_count: true, relax_quotes: true, skip_records_with_empty_values: true };
  return parse(text, { delimiter, to, trim: true, record_delimiter: ['\r\n', '\n', '\r'], ...lenient });
}

/** Spreadsheets separate by the comma, the semicolon or the tab, as their language has it. */
function delimiterOf(text: string): string {
  const score = (delimiter: string): number => {
    try {
      const widths = cells(text, delimiter, SAMPLE_ROWS).map((row) => row.length);
      const [width = 0] = widths;
      return width < 2 ? 0 : widths.filter((other) => other === width).length + width / 1000;
    } catch {
      return 0;
    }
  };
  const scores = DELIMITERS.map(score);
  const best = Math.max(...scores);
  // With a title on the first line no delimiter scores, and the one below it lets that be reported.
  const below = best
    ? undefined
    : DELIMITERS.find((mark) =>
        text
          .trim()
          .split('\n', 9)
          .slice(1)
          .every((line) => !line.trim() || line.includes(mark)),
      );
  return below ?? (DELIMITERS[scores.indexOf(best)] as string);
}

function tableRows(name: string, whole: string): unknown[] {
  const [hint = '', declared] = /^"?sep=(.)"?\r?\n/.exec(whole) ?? [];
  const text = whole.slice(hint.length);
  let table: string[][];
  try {
    table = cells(text, declared ?? delimiterOf(text));
  } catch (error) {
    throw new TillerError(`${name} is not valid CSV: ${errorMessage(error)}.`);
  }
  const [header = [], ...rows] = table;
  const repeated = header.find((column, index) => column && header.indexOf(column) < index);
  if (repeated) throw new TillerError(`${name} has two columns called "${repeated}".`, 'Rename one of them.');
  return rows.map((row, index) => {
    const stray = row.findIndex((cell, column) => cell && !header[column]);
    if (stray >= 0) {
      throw new TillerError(
        `${name}: row ${index + 2} has a value in column ${stray + 1}, which has no name.`,
        'The first row must name every column, with no title above it. A value that holds the separator needs quotes.',
      );
    }
    return Object.fromEntries(header.flatMap((column, at) => (column ? [[column, row[at] ?? '']] : [])));
  });
}

/** The rows of a table, each by the names in its first row, or the values of a JSON Lines file. */
export function parseRows(name: string, text: string): unknown[] {
  return /\.(jsonl|ndjson)$/i.test(name) ? jsonRows(name, text) : tableRows(name, text);
}
