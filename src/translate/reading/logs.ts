// The columns of the common kinds of log, which have no headings.
import type { Column, Table } from './table.ts';

const ACCESS = /^\S+ \S+ \S+ \[\d\d\/\w{3}\/\d{4}:[^\]]+\] "/;
const LEVEL = /^\[?(TRACE|DEBUG|INFO|NOTICE|WARN(ING)?|ERROR|FATAL|CRIT(ICAL)?)\]?:?$/i;
/** Fields that are known by their shape, wherever in the line a server puts them. */
const REQUEST_FIELDS = {
  method: /^"?(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)$/,
  'url, path, page': /^\/\S*$/,
  'status, code': /^[1-5][0-2]\d$/,
};
const ADDRESS = String.raw`[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+`;
const DAY = '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]';
const CLOCK = '[0-9][0-9]:[0-9][0-9]:[0-9][0-9]';

function accessColumns(lines: string[]): Column[] {
  const rows = lines.map((line) => line.split(' '));
  const column = (names: string, code: string, field?: number, setup?: string): Column => ({
    names: names.split(', '),
    code,
    setup,
    cells: field ? rows.map((row) => row[field - 1]?.replace('"', '')) : [],
  });
  const month = '(index("JanFebMarAprMayJunJulAugSepOctNovDec", substr($4, 5, 3)) + 2) / 3';
  const day = `{ day = sprintf("%s-%02d-%s", substr($4, 9, 4), ${month}, substr($4, 2, 2)) }`;
  const quoted = String.raw`{ split($0, quoted, "\"") }`;
  return [
    column('ip, client, visitor, host, address, 客户端, 访客', '$1', 1),
    column('user', '$3', 3),
    { ...column('date', 'day', 0, day), cells: ['2000-01-01'] },
    column('hour', 'substr($4, 14, 2)'),
    column('minute', 'substr($4, 14, 5)'),
    column('time', 'substr($4, 14, 8)'),
    column('method', 'substr($6, 2)', 6),
    column('url, path, page, resource', '$7', 7),
    column('status, code, response code', '$9', 9),
    column('bytes, size, traffic, response size, bandwidth', '$10', 10),
    column('referrer, referer', 'quoted[4]', 0, quoted),
    column('agent, user agent, browser', 'quoted[6]', 0, quoted),
  ];
}

/** The other fields of a log whose lines all have as many. Only one in capitals has a name that can be guessed. */
function plainColumns(rows: string[][], known: Column[]): Column[] {
  const [first = []] = rows;
  if (rows.some((row) => row.length !== first.length)) return [];
  return first.slice(0, 30).flatMap((field, at) => {
    const cells = rows.map((row) => row[at] ?? '');
    const code = `$${at + 1}`;
    if (/=|^\d+[-:.]\d+[-:.]/.test(field) || known.some((column) => column.code === code)) return [];
    return {
      names: cells.every((cell) => /^[A-Z_]+$/.test(cell)) ? ['status', 'outcome', 'event', 'action'] : [],
      code,
      cells,
    };
  });
}

function eventColumns(lines: string[]): Column[] {
  const rows = lines.map((line) => line.trim().split(/\s+/));
  const columns: Column[] = [];
  const found = (name: string, pattern: string): boolean => {
    const cells = lines.flatMap((line) => line.match(pattern) ?? []);
    const setup = `{ ${name} = match($0, /${pattern}/) ? substr($0, RSTART, RLENGTH) : "" }`;
    return cells.length > 0 && columns.push({ names: [name], code: name, setup, cells }) > 0;
  };
  if (found('ip', ADDRESS)) columns.at(-1)?.names.push('client', 'visitor', '访客');
  found('date', DAY);
  if (found('time', CLOCK)) {
    const setup = columns.at(-1)?.setup;
    columns.push({ names: ['hour'], code: 'substr(time, 1, 2)', setup, cells: [] });
    columns.push({ names: ['minute'], code: 'substr(time, 1, 5)', setup, cells: [] });
  }
  const pairs = lines.flatMap((line) => [...line.matchAll(/(?:^| )(\w+)=(\S+)/g)]);
  for (const key of [...new Set(pairs.map(([, name = '']) => name))].slice(0, 30)) {
    const skip = key.length + 1;
    const value = `match($0, /${key}=("[^"]*"|[^ ]*)/) ? substr($0, RSTART + ${skip}, RLENGTH - ${skip}) : ""`;
    const cells = pairs.flatMap(([, name, cell = '']) => (name === key ? cell.replace(/(?<=^[\d.]+)m?s$/, '') : []));
    columns.push({ names: [key], code: `the_${key}`, setup: `{ the_${key} = ${value} }`, cells });
  }
  const timings = lines.flatMap((line) => /\b(\d+) ?ms\b/.exec(line)?.[1] ?? []);
  if (timings.length) {
    const setup = '{ ms = match($0, /[0-9.]+ ?ms/) ? substr($0, RSTART) + 0 : "" }';
    columns.push({ names: ['duration'], code: 'ms', setup, cells: timings });
  }
  for (const [names, shape] of Object.entries(REQUEST_FIELDS)) {
    const at = rows[0]?.findIndex((_, index) => rows.every((row) => shape.test(row[index] ?? ''))) ?? -1;
    if (at >= 0) columns.push({ names: names.split(', '), code: `$${at + 1}`, cells: rows.map((row) => row[at]) });
  }
  const level = rows[0]?.findIndex((field) => LEVEL.test(field)) ?? -1;
  if (level < 0) return [...columns, ...plainColumns(rows, columns)];
  const cellsAt = (index: number): string[] => rows.map((row) => row[index] ?? '');
  columns.push({ names: ['level'], code: `$${level + 1}`, cells: cellsAt(level) });
  const sourced = cellsAt(level + 1).every((cell) => /^[a-z[][^=]*$|:$|^$/.test(cell));
  if (sourced) columns.push({ names: ['service', 'component'], code: `$${level + 2}`, cells: cellsAt(level + 1) });
  const tagged = cellsAt(level + 1).every((cell) => /[\]:]$|^$/.test(cell));
  const setup = `{ message = $0; sub(/^${'[^ ]+ +'.repeat(level + 1 + Number(tagged))}/, "", message) }`;
  return [...columns, { names: ['message'], code: 'message', setup, cells: [] }];
}

export function logTable(path: string, lines: string[]): Table | undefined {
  const [first = ''] = lines;
  if (/\.[ct]sv$/i.test(path) || !(/\.log\b/.test(path) || new RegExp(`^.{0,60}${CLOCK}`).test(first)))
    return undefined;
  const columns = ACCESS.test(first) ? accessColumns(lines) : eventColumns(lines);
  return { language: 'awk', opening: 'awk', header: false, columns };
}
