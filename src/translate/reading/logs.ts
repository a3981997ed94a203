// The columns of a log, which has no headings: each is known by its shape.
import type { Column, Table } from './table.ts';

const ACCESS = /^\S+ \S+ \S+ \[\d\d\/\w{3}\/\d{4}:[^\]]+\] "/;
/** The common log format: a column's names, its field, and the part of that field. */
const ACCESS_COLUMNS: [names: string, field: number, start?: number, length?: number][] = [
  ['ip, client ip, client, visitor, 客户端 ip, 访客', 1],
  ['date', 4, 2, 11],
  ['hour', 4, 14, 2],
  ['time', 4, 14, 8],
  ['method', 6, 2, 9],
  ['url, url path, path', 7],
  ['status, http status, http status code, response code', 9],
  ['bytes, response size', 10],
];
const SHAPES = {
  level: /^\[?(TRACE|DEBUG|INFO|NOTICE|WARN(ING)?|ERROR|FATAL|CRIT(ICAL)?)\]?:?$/i,
  date: /^\d{4}-\d\d-\d\d$/,
  timestamp: /^\d{4}-\d\d-\d\dT\d\d:\d\d/,
  time: /^\d\d:\d\d(:\d\d)?$/,
  ip: /^\d+(\.\d+){3}$/,
  method: /^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)$/,
  url: /^\/\S*$/,
  status: /^[1-5][0-2]\d$/,
};
const MAX_FIELDS = 30;

function accessColumns(rows: string[][]): Column[] {
  return ACCESS_COLUMNS.map(([names, field, start, length]) => ({
    names: names.split(', '),
    code: start ? `substr($${field}, ${start}, ${length})` : `$${field}`,
    cells: rows.map((row) => row[field - 1]?.slice((start ?? 1) - 1).slice(0, length)),
  }));
}

/** A field has a name if it has one shape in every line. */
function shapedColumns(rows: string[][]): Column[] {
  return (rows[0] ?? []).slice(0, MAX_FIELDS).map((_, at) => {
    const cells = rows.map((row) => row[at] ?? '');
    const names = Object.entries(SHAPES).flatMap(([name, shape]) =>
      cells.every((cell) => shape.test(cell)) ? name : [],
    );
    return { names, code: `$${at + 1}`, cells };
  });
}

export function logTable(path: string, lines: string[]): Table | undefined {
  const [first = ''] = lines;
  if (!/\.log\b/.test(path) || !first.includes(' ') || /[\t|]/.test(first)) return undefined;
  const rows = lines.map((line) => line.trim().split(/\s+/));
  const columns = ACCESS.test(first) ? accessColumns(rows) : shapedColumns(rows);
  return { language: 'awk', opening: 'awk', header: false, columns };
}
