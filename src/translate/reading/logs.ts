// The columns of a log, which has no headings: a field has a name if it has one shape in every line.
import type { Table } from './table.ts';

const SHAPES = {
  level: /^\[?(TRACE|DEBUG|INFO|NOTICE|WARN(ING)?|ERROR|FATAL|CRIT(ICAL)?)\]?:?$/i,
  date: /^\d{4}-\d\d-\d\d$/,
  timestamp: /^\d{4}-\d\d-\d\dT\d\d:\d\d/,
  time: /^\d\d:\d\d(:\d\d)?$/,
  'ip, client ip, 客户端 ip': /^\d+(\.\d+){3}$/,
  method: /^"?(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)$/,
  'url, url path': /^\/\S*$/,
  'status, http status, http status code': /^[1-5](0\d|1\d|2[1-9])$/,
};
const MAX_FIELDS = 30;

export function logTable(path: string, lines: string[]): Table | undefined {
  const [first = ''] = lines;
  if (!/\.log\b/.test(path) || !first.includes(' ') || /[\t|]/.test(first)) return undefined;
  const rows = lines.map((line) => line.trim().split(/\s+/));
  const columns = (rows[0] ?? []).slice(0, MAX_FIELDS).map((_, at) => {
    const cells = rows.map((row) => row[at] ?? '');
    const [names] = Object.entries(SHAPES).find(([, shape]) => cells.every((cell) => shape.test(cell))) ?? [];
    return { names: names?.split(', ') ?? [], code: `$${at + 1}`, cells };
  });
  return { language: 'awk', opening: 'awk', header: false, columns };
}
