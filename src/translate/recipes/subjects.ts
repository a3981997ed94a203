// What recipes act on: a choice of files, or of rows. Each turns its parts' fragments into whole pieces of a command.
import { isMeasure, measureOf } from '../reading/columns.ts';
import type { Reading } from '../reading/read.ts';
import type { Column } from '../reading/table.ts';
import type { Additions } from './parts.ts';
import { type Filling, inSingleQuotes, quotePath } from './template.ts';

type Fragments = Filling['fragments'];

function nameTest(globs: string[], anyCase: boolean): string {
  const tests = globs.map((glob) => {
    const byPath = glob.includes('/');
    return `-${anyCase ? 'i' : ''}${byPath ? 'path' : 'name'} '${byPath ? '*' : ''}${glob}'`;
  });
  return tests.length > 1 ? `\\( ${tests.join(' -o ')} \\)` : tests.join('');
}

/** How tar and zip are told what to pack: by name, or by what `find` prints. */
function archiveFragments(names: string | undefined, find?: string): Fragments {
  if (names) return { packed: '', members: names, zipped: '', entries: names };
  return { packed: `${find} -print0 |`, members: '--null -T -', zipped: `${find} -print |`, entries: '-@' };
}

export function fileFragments(added: Additions, { tree, tokens }: Reading): Fragments | undefined {
  const { named = [], root = [], depth = [], test = [], skip = [], type = ['f'] } = added;
  const split = (list: string[] = []): string[] => [...new Set(list.flatMap((globs) => globs.split(/,? (?=\*\.)/)))];
  const globs = split(added.glob);
  if (named.length) {
    // "The log app.log" names one file, but "a.txt and the logs" is more than a list of names can say.
    const described = (name: string): boolean => globs.some((glob) => name.includes(glob.replace('*', '')));
    if ((globs.length && !named.every(described)) || skip.length || test.some((one) => /^(! )?-name/.test(one)))
      return undefined;
    const names = [...new Set(named)].join(' ');
    const find = ['find', names, ...test].join(' ');
    const listed = {
      find,
      loop: `for f in ${names}; do`,
      narrowed: '',
      root: '.',
      names,
      list: test.length ? find : undefined,
    };
    if (!test.length) {
      const direct = { with: '', files: names, each: '', it: names, end: '', heads: '', joined: `cat ${names}` };
      return { ...listed, ...direct, ...archiveFragments(names), one: named.length > 1 ? undefined : names };
    }
  }
  const roots = [...new Set(named.length ? named : root.length ? root : ['.'])];
  const inRepository = roots.includes('.') && tree.entries.some(({ path }) => path === '.git');
  const kind = type.at(-1) ?? 'f';
  // A request that speaks of files does not mean folders alone.
  if (kind === 'd' && tokens.some(({ senses }) => senses.includes('file')) && !test.includes('-empty'))
    return undefined;
  const find = [
    'find',
    ...roots,
    /^([fl]|all)/.test(kind) ? '' : '-mindepth 1',
    ...depth.slice(0, 1),
    kind === 'any' || kind === 'all' ? '' : `-type ${kind}`,
    nameTest(globs, Boolean(added.anycase) || globs.length > 3),
    ...split(added.unlike).map((glob) => `! ${nameTest([glob], false)}`),
    ...skip,
    // The file that is being written must not be read.
    /^>+ (?:\S*\/)?([\w.-]+)$/.exec(added.save?.[0] ?? '')?.[1]?.replace(/^/, '! -name '),
    inRepository && !globs.length ? `! -path './.git/*'${kind === 'f' ? '' : ' ! -name .git'}` : '',
    ...test.map((one) => (added.anycase ? one.replace(/^-name/, '-iname').replace('grep -q', 'grep -qi') : one)),
  ]
    .filter(Boolean)
    .join(' ');
  const filtered = globs.length + test.length + skip.length + depth.length > 0 || Boolean(added.unlike);
  const exec = `${find} -exec`;
  return {
    ...{ find, with: exec, files: '{} +', each: exec, it: '{}', end: '\\;', root: roots[0], heads: '-H' },
    ...archiveFragments(added.root && !filtered ? roots.join(' ') : undefined, find),
    list: find.includes('-exec') ? `${find} -print` : find,
    joined: `${find} -print0 | sort -z | xargs -0 cat`,
    loop: `${find} -print0 | while IFS= read -r -d '' f; do`,
    // A recipe that destroys asks for this, so that it never falls on everything by default.
    narrowed: globs.length || test.length || added.whole || kind.startsWith('l') ? '' : undefined,
  };
}

/** What a request need not say, since its data file leaves only one reading. */
export function impliedByData({ data, request }: Reading): Fragments {
  const { columns = [], header } = data?.table ?? {};
  const isShare = ({ names, cells }: Column): boolean => /%|pct|percent|rate|率|比/i.test(`${names[0]}${cells[0]}`);
  const measures = columns.filter(
    (column) => isMeasure(column) && (!/\d ?(%|percent)/.test(request) || isShare(column)),
  );
  const only = measures.length === 1 || (!header && data?.table.language === 'awk') ? measures.at(-1) : undefined;
  const dated = columns.find(({ cells }) => /^\d{4}-\d\d-\d\d/.test(String(cells[0])));
  const code = (column = columns[-1]): string | undefined => column && inSingleQuotes(column.code);
  return {
    measure: only && inSingleQuotes(measureOf(only)),
    numbers: /^\d+\.\d+\./.test(data?.sample ?? '') ? '-V' : columns[0] && isMeasure(columns[0]) ? '-n' : '',
    dated: code(dated),
    timed: code(columns.find(({ names }) => names[0] === 'time')),
  };
}

export function rowFragments(added: Additions, { data }: Reading): Fragments | undefined {
  if (!data) return undefined;
  const { language, opening, header, separator = ' ' } = data.table;
  const [and, or] = language === 'jq' ? [' and ', ' or '] : [' && ', ' || '];
  // A column can't equal two values at once, so either will do.
  const alternatives = new Map<string, string[]>();
  for (const test of new Set(added.where)) {
    const column = /^(\S+) == /.exec(test)?.[1] ?? test;
    alternatives.set(column, [...(alternatives.get(column) ?? []), test]);
  }
  const tests = [...alternatives.values()].map((list) => (list.length > 1 ? `(${list.join(or)})` : list.join('')));
  const file = quotePath(data.path);
  const shared = {
    source: file,
    one: file,
    test: tests.join(and) || undefined,
    narrowed: tests.length ? '' : undefined,
  };
  if (language === 'jq') {
    const steps = [inSingleQuotes(opening), tests.length ? `map(select(${tests.join(and)}))` : ''];
    const rows = opening ? steps.filter((step) => step && step !== '.').join(' | ') || '.' : undefined;
    return {
      ...shared,
      rows,
      keyed: data.table.keys && '',
      list: opening.startsWith('.') ? inSingleQuotes(opening) : undefined,
    };
  }
  return {
    ...shared,
    awk: added.decimals ? `${opening} -v OFMT=%.${added.decimals[0]}f -v CONVFMT=%.${added.decimals[0]}f` : opening,
    where: [...(header ? ['NR > 1'] : []), ...tests].join(and) || 'NF',
    heading: header ? 'NR == 1 ||' : '',
    titled: header ? 'NR == 1 { print; fflush() }' : '',
    every: header ? 'NR > 1' : 'NF',
    delimiter:
      data.table.separator && (separator === '\t' ? String.raw`$'\t'` : separator === ',' ? ',' : `'${separator}'`),
    headed: header ? '' : undefined,
    separator: separator === '\t' ? '\\t' : separator,
  };
}

/** Puts the rules that work out a log's columns at the head of the awk program that uses them. */
export function withSetup(command: string, { data }: Reading): string {
  const opening = /^awk( -v \S+)* '/.exec(command)?.[0] ?? "awk '";
  const program = command.slice(command.indexOf(opening), command.lastIndexOf("'")).replace(/"[^"]*"|\/[^/ ]+\//g, '');
  const isUsed = (code: string): boolean => new RegExp(`\\b${code.replace(/\W/g, '\\$&')}(?!\\w)`).test(program);
  const setups = new Set(data?.table.columns.flatMap(({ code, setup }) => (setup && isUsed(code) ? setup : [])));
  return command.replace(opening, () => opening + [...setups].map((setup) => `${setup} `).join(''));
}
