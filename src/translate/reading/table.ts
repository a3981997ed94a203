// A data file as rows and columns, whatever its format.

import { statSync } from 'node:fs';
import { leadsToSecret } from '../../gate/read.ts';
import { anyText } from '../../system/encoding.ts';
import { readEdge } from '../../system/files.ts';
import { isRecord } from '../../system/record.ts';

export interface Column {
  /** The heading first, then other names for it. */
  names: string[];
  /** How awk, or jq, refers to it. */
  code: string;
  /** Some of its values, with their JSON types. */
  cells: unknown[];
}

export interface Table {
  language: 'awk' | 'jq';
  /** awk's options, or the jq filter that gives the rows as an array. */
  opening: string;
  /** Between the fields of a delimited file. */
  separator?: string;
  header: boolean;
  /** Its lines have no fields in common, so what is asked of it is seldom about rows. */
  prose?: boolean;
  columns: Column[];
  /** Every path in a JSON object, as opposed to those in each of its rows. */
  keys?: Column[];
}

const SAMPLE_BYTES = 512 * 1024;
const SAMPLE_ROWS = 2000;
const MAX_COLUMNS = 200;

/** The start of a text file. A secret, a binary file or a device gives nothing. */
export function sampleOf(path: string): string | undefined {
  try {
    if (leadsToSecret(path) || !statSync(path).isFile()) return undefined;
    const bytes = readEdge(path, 'start', SAMPLE_BYTES);
    if (bytes.includes(0)) return undefined;
    return anyText(bytes.length < SAMPLE_BYTES ? bytes : bytes.subarray(0, bytes.lastIndexOf(10)));
  } catch {
    return undefined;
  }
}

export const linesOf = (sample: string): string[] => sample.split(/\r?\n/, SAMPLE_ROWS).filter((line) => line.trim());

export const isNumeric = (cell: unknown): boolean => /^-?\d+(\.\d+)?$/.test(String(cell));

/** The first column of dates. */
export const datedColumn = (columns: Column[]): Column | undefined =>
  columns.find(({ cells }) => /^\d{4}-\d\d-\d\d/.test(String(cells[0])));

function fieldsOf(line: string, separator: string): string[] {
  if (separator === ' ') return line.trim().split(/\s+/);
  if (separator !== ',') return line.split(separator);
  return [...line.matchAll(/(?:^|,)("(?:[^"]|"")*"|[^,]*)/g)].map(([, field = '']) => field);
}

function awkFor(separator: string, lines: string[]): string {
  if (separator === ' ') return 'awk';
  if (separator !== ',') return `awk -F'${separator.replace('\t', '\\t')}'`;
  const isQuoted = lines.some((line) => fieldsOf(line, ',').length !== line.split(',').length);
  return isQuoted ? `gawk -v FPAT='[^,]*|("[^"]*")+'` : 'awk -F,';
}

/** A file of fields. One with no steady separator is split at spaces, and has no heading. */
export function delimitedTable(path: string, lines: string[], crlf: boolean): Table {
  const width = (line: string, separator: string): number => fieldsOf(line, separator).length;
  const [top = ''] = lines;
  const steady = ['\t', ',', ';', '|', '；', ':', ' '].find(
    (mark) => width(top, mark) > 1 && lines.slice(0, 50).every((line) => width(line, mark) === width(top, mark)),
  );
  const separator = steady ?? (/\.csv$/i.test(path) ? ',' : ' ');
  const rows = lines.map((line) => fieldsOf(line, separator).slice(0, MAX_COLUMNS));
  const [first = [], second = []] = rows;
  const header = !first.some(isNumeric) && (/\.[ct]sv$/i.test(path) || Boolean(steady && second.some(isNumeric)));
  const prose = !steady && separator === ' ' && !lines.every(isNumeric);
  return {
    language: 'awk',
    opening: awkFor(separator, lines) + (crlf ? String.raw` -v RS='\r\n'` : ''),
    separator,
    header,
    prose,
    columns: first.map((heading, index) => ({
      names: header ? [heading.replace(/^"|"$/g, '').trim()] : [],
      code: `$${index + 1}`,
      cells: rows.slice(Number(header)).map((row) => row[index] ?? ''),
    })),
  };
}

function jsonColumns(rows: unknown[]): Column[] {
  const columns = new Map<string, Column>();
  let level = rows.slice(0, SAMPLE_ROWS).map((value) => ({ value, path: [] as string[] }));
  for (let depth = 0; depth < 4; depth++) {
    level = level.flatMap(({ value, path }) =>
      Object.entries(isRecord(value) ? value : {}).map(([key, inner]) => ({ value: inner, path: [...path, key] })),
    );
    for (const { value, path } of level) {
      const code = path.map((key) => `.${/^[a-z_]\w*$/i.test(key) ? key : JSON.stringify(key)}`).join('');
      const names = [...path.slice(-1), path.join('.'), path.join(' '), path.slice(-2).join(' ')];
      if (!columns.has(code) && columns.size < MAX_COLUMNS) columns.set(code, { names, code, cells: [] });
      columns.get(code)?.cells.push(value);
    }
  }
  return [...columns.values()];
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function jsonTable(text: string, lines: string[], request: string): Table | undefined {
  const table = { language: 'jq', header: false } as const;
  const whole = parsed(text);
  if (Array.isArray(whole)) return { ...table, opening: '.', columns: jsonColumns(whole) };
  if (!isRecord(whole)) {
    if (!isRecord(parsed(lines[0] ?? ''))) return undefined;
    return { ...table, opening: '[., inputs]', columns: jsonColumns(lines.map(parsed)) };
  }
  const keys = jsonColumns([whole]);
  const lists = keys.filter(({ cells: [cell] }) => Array.isArray(cell) && isRecord(cell[0]));
  const list = lists.find(({ names: [name = ''] }) => request.includes(name.replace(/s$/, ''))) ?? lists[0];
  return { ...table, opening: list?.code ?? '', columns: jsonColumns((list?.cells[0] ?? []) as unknown[]), keys };
}
