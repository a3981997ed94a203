// The columns of the common kinds of log, which have no headings.
import { type Column, delimitedTable, isNumeric, type Table } from './table.ts';

const ACCESS = /^\S+ \S+ \S+ \[\d\d\/\w{3}\/\d{4}:[^\]]+\] "/;
const LEVEL = /^\[?(TRACE|DEBUG|INFO|NOTICE|WARN(ING)?|ERROR|FATAL|CRIT(ICAL)?)\]?:?$/i;
/** Fields that are known by their shape, wherever in the line a server puts them. */
const REQUEST_FIELDS = {
  method: /^"?(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)$/,
  'url, path, page': /^\/\S*$/,
  'status, code': /^[1-5][0-2]\d$/,
};
/** What comes before a value in the lines that sshd, sudo and syslog write. */
const LABELS = {
  'user, account': '(password|publickey|session opened|session closed) for (invalid user |user )?',
  port: ' port ',
  'program, process, service': '^[A-Z][a-z][a-z] +[0-9]+ [0-9:]+ [^ ]+ ',
};
const UNITS: [RegExp, string[]][] = [
  [/^[KMG]i?B$|^bytes$/, ['size', 'bytes']],
  [/^(s|secs?|seconds|min)$/, ['duration']],
];
const MAX_LABELS = 30;
const ADDRESS = String.raw`[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+`;
const DAY = '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]';
const MINUTE = '[0-9][0-9]:[0-9][0-9]';
const CLOCK = `${MINUTE}:[0-9][0-9]`;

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

/** The other fields of a log whose lines all have as many. Only one in capitals, or with a unit, has a name that can be guessed. */
function plainColumns(rows: string[][], known: Column[]): Column[] {
  const [first = []] = rows;
  if (rows.some((row) => row.length !== first.length)) return [];
  return first.slice(0, 30).flatMap((field, at) => {
    const cells = rows.map((row) => row[at] ?? '');
    const code = `$${at + 1}`;
    if (/=|^\d+[-:.]\d+[-:.]/.test(field) || known.some((column) => column.code === code)) return [];
    const unit =
      cells.every(isNumeric) && rows.every((row) => row[at + 1] === first[at + 1]) ? (first[at + 1] ?? '') : '';
    if (unit) return { names: [...(UNITS.find(([name]) => name.test(unit))?.[1] ?? []), unit], code, cells };
    if (cells.every((cell) => cell === field)) return [];
    return {
      names: cells.every((cell) => /^[A-Z_]+$/.test(cell)) ? ['status', 'outcome', 'event', 'action', 'result'] : [],
      code,
      cells,
    };
  });
}

/** The value that follows a label. A number is made one, without its unit, or awk would compare it as text. */
function labelled(names: string[], code: string, label: string, value: string, found: string[]): Column {
  const numbers = found.map((cell) => cell.replace(/(?<=^-?[\d.]+)[a-z%]{1,3}$/i, ''));
  const isNumber = numbers.every(isNumeric);
  const take = `${code} = substr($0, RSTART, RLENGTH); sub(/^${label}/, "", ${code})${isNumber ? `; ${code} += 0` : ''}`;
  return {
    names,
    code,
    cells: isNumber ? numbers : found,
    setup: `{ ${code} = "" } match($0, /${label}${value}/) { ${take} }`,
  };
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
  if (!found('date', DAY) && /^[A-Z][a-z]{2} +\d+ /.test(lines[0] ?? ''))
    columns.push({ names: ['date'], code: '$1 " " $2', cells: rows.map(([month, day]) => `${month} ${day}`) });
  if (found('time', CLOCK) || found('time', MINUTE)) {
    const setup = columns.at(-1)?.setup;
    columns.push({ names: ['hour'], code: 'substr(time, 1, 2)', setup, cells: [] });
    columns.push({ names: ['minute'], code: 'substr(time, 1, 5)', setup, cells: [] });
  }
  const pairs = lines.flatMap((line) => [
    ...line.matchAll(/(?:^|[ ,;|])([\p{L}\w]+)(?:=|(?<=^[a-z]+| [a-z]+):(?=\w))("[^"]*"|[^ ,;|]+)/gu),
  ]);
  for (const [at, key] of [...new Set(pairs.map(([, name = '']) => name))].slice(0, MAX_LABELS).entries()) {
    const cells = pairs.flatMap(([, name, cell = '']) => (name === key ? cell : []));
    columns.push(
      labelled([key], /^\w+$/.test(key) ? `the_${key}` : `field${at}`, `${key}[=:]`, '("[^"]*"|[^ ,;|]*)', cells),
    );
  }
  for (const [names, label] of Object.entries(LABELS)) {
    const cells = lines.flatMap((line) => new RegExp(`${label}([^ :[]+)`).exec(line)?.at(-1) ?? []);
    const [name = ''] = names.split(', ');
    if (cells.length && !columns.some((column) => column.names.includes(name)))
      columns.push(labelled(names.split(', '), name, label, '[^ :[]+', cells));
  }
  for (const prefix of new Set(
    lines.slice(0, 50).flatMap((line) => line.match(/(?<![\w=/-])[a-z]+(?=[-#]\d+\b)/gi) ?? []),
  )) {
    if (found(`${prefix}_id`, `${prefix}[-#][0-9]+`)) columns.at(-1)?.names.push('id');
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
  const delimited = delimitedTable(path, lines, false);
  if (/[\t,;|；]/.test(delimited.separator ?? '') && delimited.columns.length > 2)
    return { ...delimited, columns: [...columns.filter(({ setup }) => setup), ...delimited.columns] };
  const rows = lines.map((line) => line.trim().split(/\s+/));
  const places = (rows[0] ?? []).slice(0, MAX_LABELS).map((_, at): Column => {
    const cells = rows.map((row) => row[at] ?? '');
    const pair = columns.find(({ names: [name] }) => cells.every((cell) => cell.startsWith(`${name}=`)));
    return { ...(pair ?? { code: `$${at + 1}`, cells }), names: [], place: at + 1, derived: true };
  });
  return { language: 'awk', opening: 'awk', header: false, columns: [...columns, ...places] };
}
