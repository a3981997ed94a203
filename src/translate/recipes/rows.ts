// Which rows of a data file a recipe acts on: turns its parts' fragments into whole pieces of a command.
import { isMeasure, measureOf } from '../reading/columns.ts';
import type { Reading } from '../reading/read.ts';
import type { Column } from '../reading/table.ts';
import type { Additions } from './parts.ts';
import { type Filling, inSingleQuotes, quotePath } from './template.ts';

type Fragments = Filling['fragments'];

/** What a request need not say, since its data file leaves only one reading. */
export function impliedByData({ data, request }: Reading): Fragments {
  const { columns = [], header } = data?.table ?? {};
  const isShare = ({ names, cells }: Column): boolean => /%|pct|percent|rate|率|比/i.test(`${names[0]}${cells[0]}`);
  const measures = columns.filter(
    (column) =>
      isMeasure(column) &&
      !column.derived &&
      !column.code.startsWith('other') &&
      (!/\d ?(%|percent)/.test(request) || isShare(column)),
  );
  const only = measures.length === 1 || (!header && data?.table.language === 'awk') ? measures.at(-1) : undefined;
  const dated = columns.find(({ cells }) => /^\d{4}-\d\d-\d\d/.test(String(cells[0])));
  const code = (column = columns[-1]): string | undefined => column && inSingleQuotes(column.code);
  return {
    measure: only && inSingleQuotes(measureOf(only)),
    numbers: /^\d+\.\d+\./.test(data?.sample ?? '') ? '-V' : columns[0] && isMeasure(columns[0]) ? '-n' : '',
    json: data?.table.language === 'jq' ? '' : undefined,
    settings: /\.(env|cfg|conf|ini|properties)\b/.test(request) ? '' : undefined,
    dated: code(dated),
    yearly: code(measures.find(({ names }) => /year|年/i.test(names[0] ?? ''))),
    lowest: code(columns.find((column) => column.code === 'lowest')),
    highest: code(columns.find((column) => column.code === 'highest')),
    identity: code(
      columns.find(({ names }) => names.includes('id') || /^(job|task|req|request|session)/.test(names[0] ?? '')),
    ),
    [/\d ?(%|percent)|百分之/.test(request) ? 'percent' : 'plain']: '',
    extension: /\.\w+$/.exec(data?.paths[0] ?? '')?.[0],
    timed: code(columns.find(({ names }) => names[0] === 'time')),
  };
}

export function rowFragments(added: Additions, { data }: Reading): Fragments | undefined {
  if (!data) return undefined;
  const { language, opening, header, columns, separator = ' ' } = data.table;
  const [and, or] = language === 'jq' ? [' and ', ' or '] : [' && ', ' || '];
  // A column can't equal two values at once, so either will do.
  const alternatives = new Map<string, string[]>();
  for (const test of new Set(added.where)) {
    const column = /^(\S+) == /.exec(test)?.[1] ?? test;
    // An empty cell, or null, would pass for less than any number.
    const bounded = columns.find(
      ({ code, cells }) => test.startsWith(`${code} <`) && cells.some((cell) => cell === '' || cell === null),
    );
    const filled = bounded ? `${bounded.code} != ${language === 'jq' ? 'null' : '""'}${and}` : '';
    alternatives.set(column, [...(alternatives.get(column) ?? []), filled + test]);
  }
  const tests = [...alternatives.values()].map((list) => (list.length > 1 ? `(${list.join(or)})` : list.join('')));
  const [path = '', ...others] = data.paths;
  const isLines = opening === '[., inputs]';
  if (others.length && !isLines && language === 'jq') return undefined;
  const isPacked = path.endsWith('.gz');
  const row = others.length ? 'FNR' : 'NR';
  const shared = {
    source: data.paths.map((one) => (isPacked ? `<(gzip -dc ${quotePath(one)})` : quotePath(one))).join(' '),
    one: others.length || isPacked ? undefined : quotePath(path),
    test: tests.join(and) || undefined,
    narrowed: tests.length ? '' : undefined,
  };
  if (language === 'jq') {
    const steps = [inSingleQuotes(opening), tests.length ? `map(select(${tests.join(and)}))` : ''];
    const rows = opening ? steps.filter((step) => step && step !== '.').join(' | ') || '.' : undefined;
    return {
      ...shared,
      rows,
      // Rows that came one on a line go out so.
      jq: isLines ? 'jq -c' : 'jq',
      apart: isLines ? '| .[]' : '',
      keyed: data.table.keys && '',
      list: opening.startsWith('.') ? inSingleQuotes(opening) : undefined,
    };
  }
  return {
    ...shared,
    awk: added.decimals ? `${opening} -v OFMT=%.${added.decimals[0]}f -v CONVFMT=%.${added.decimals[0]}f` : opening,
    where: [...(header ? [`${row} > 1`] : []), ...tests].join(and) || 'NF',
    figure: added.decimals ? `%.${added.decimals[0]}f` : '%.15g',
    heading: header ? 'NR == 1 ||' : '',
    titled: header ? String.raw`NR == 1 { print "0\t\t" $0 }` : '',
    every: header ? `${row} > 1` : 'NF',
    delimiter:
      data.table.separator && (separator === '\t' ? String.raw`$'\t'` : separator === ',' ? ',' : `'${separator}'`),
    headed: header ? '' : undefined,
    separator: separator === '\t' ? '\\t' : separator,
  };
}

/** Puts the rules that work out a column at the head of the awk program that uses it. */
export function withSetup(command: string, source: string, { data }: Reading): string {
  const { opening = '', columns = [] } = data?.table ?? {};
  const [options = ''] = /^( -v \w+=('[^']*'|\S+))* '/.exec(command.slice(opening.length)) ?? [];
  if (!command.startsWith(opening) || !options) return command;
  const [start, end] = [opening.length + options.length, command.indexOf(`' ${source}`)];
  const program = command.slice(start, end < 0 ? command.lastIndexOf("'") : end);
  const bare = program.replace(/"[^"]*"|\/[^/ ]+\//g, '');
  const used = columns.filter(
    ({ code, setup }) => setup && new RegExp(`(?<!\\w)${code.replace(/\W/g, '\\$&')}(?!\\w)`).test(bare),
  );
  const rules = used
    .toSorted((a, b) => Number(!a.from) - Number(!b.from))
    .map(({ setup = '' }) => `${inSingleQuotes(setup)} `);
  const head = command.slice(0, start) + [...new Set(rules)].join('');
  const from = used.find((column) => column.from)?.from;
  const tail = command.slice(start + program.length);
  return from
    ? `${head}${program.replace(/\bNR\b/g, 'FNR')}' ${quotePath(from)}${tail.slice(1)}`
    : head + program + tail;
}
