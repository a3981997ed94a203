// Which rows of a data file a recipe acts on: turns its parts' fragments into whole pieces of a command.
import { isMeasure } from '../reading/columns.ts';
import type { Data } from '../reading/data.ts';
import { datedColumn, type Table } from '../reading/table.ts';
import type { Additions } from './parts.ts';
import { type Fragments, inSingleQuotes, quotePath } from './template.ts';

const JSON_LINES = '[., inputs]';

/** What a request need not say, since its data file leaves only one reading. */
export function impliedByData({ table: { columns } }: Data): Fragments {
  const quoted = (code?: string): string | undefined => code && inSingleQuotes(code);
  const measures = columns.filter(isMeasure);
  return {
    measure: measures.length === 1 ? quoted(measures[0]?.code) : undefined,
    numbers: columns[0] && isMeasure(columns[0]) ? '-n' : '',
    dated: quoted(datedColumn(columns)?.code),
    timed: quoted(columns.find(({ names, cells }) => names[0] === 'time' && /^\d\d:/.test(String(cells[0])))?.code),
  };
}

/** The tests that a row must all pass. A column can't equal two values at once, so either of those will do. */
function testsOf(wanted: string[], { columns, language }: Table): string[] {
  const [and, or, nothing] = language === 'jq' ? [' and ', ' or ', 'null'] : [' && ', ' || ', '""'];
  const guarded = wanted.map((test) => {
    // An empty cell would pass for less than any number.
    const bounded = columns.find(({ code }) => test.startsWith(`${code} <`));
    return bounded?.cells.some((cell) => (cell ?? '') === '') ? `${bounded.code} != ${nothing}${and}${test}` : test;
  });
  const columnOf = (test: string): string => /^(.+) == /.exec(test)?.[1] ?? test;
  const lists = [...new Set(guarded.map(columnOf))].map((code) => guarded.filter((test) => columnOf(test) === code));
  return lists.map((list) => (list.length > 1 ? `(${list.join(or)})` : list.join('')));
}

function jqFragments(tests: string[], { opening, keys }: Table): Fragments {
  const test = tests.join(' and ') || undefined;
  const steps = [opening !== '.' && inSingleQuotes(opening), test && `map(select(${test}))`].filter(Boolean);
  return {
    test,
    rows: opening ? steps.join(' | ') || '.' : undefined,
    // Rows that came one on a line go out so.
    ...(opening === JSON_LINES ? { jq: 'jq -c', apart: '| .[]' } : { jq: 'jq', apart: '' }),
    keyed: keys && '',
    list: opening.startsWith('.') ? inSingleQuotes(opening) : undefined,
  };
}

function awkFragments(tests: string[], { opening, header, separator }: Table, decimals?: string): Fragments {
  return {
    test: tests.join(' && ') || undefined,
    awk: decimals ? `${opening} -v OFMT=%.${decimals}f -v CONVFMT=%.${decimals}f` : opening,
    where: [...(header ? ['NR > 1'] : []), ...tests].join(' && ') || 'NF',
    figure: decimals ? `%.${decimals}f` : '%.15g',
    ...(header
      ? { heading: 'NR == 1 ||', titled: String.raw`NR == 1 { print "0\t\t" $0 }`, every: 'NR > 1', headed: '' }
      : { heading: '', titled: '', every: 'NF' }),
    delimiter: separator && ({ '\t': String.raw`$'\t'`, ',': ',' }[separator] ?? `'${separator}'`),
    separator: separator?.replace('\t', '\\t'),
  };
}

export function rowFragments(added: Additions, { path, table }: Data): Fragments | undefined {
  const { where = [], either, decimals } = added;
  const tests = testsOf(where, table);
  // "A or B" holds only for two values of one column.
  if (either && tests.length > 1) return undefined;
  const file = quotePath(path);
  return {
    source: file,
    one: file,
    narrowed: tests.length ? '' : undefined,
    ...(table.language === 'jq' ? jqFragments(tests, table) : awkFragments(tests, table, decimals?.[0])),
  };
}
