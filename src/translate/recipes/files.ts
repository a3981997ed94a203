// Which files a recipe acts on: turns its parts' fragments into whole pieces of a command.
import type { Reading } from '../reading/read.ts';
import { hasSense, type Token } from '../reading/token.ts';
import type { Additions } from './parts.ts';
import type { Filling } from './template.ts';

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

/** `rank` is `newest 3` or the like. Only a recipe that takes a list of names can act on such a choice. */
function rankedFragments(find: string, rank: string, bsd: boolean): Fragments {
  const [by = '', n] = rank.split(' ');
  const [bySize, order] = [/largest|smallest/.test(by), /largest|newest/.test(by) ? 'rn' : 'n'];
  const chosen = bsd
    ? `${find} -exec stat -f '${bySize ? '%z' : '%m'} %N' {} + | sort -${order} | head -n ${n} | cut -d' ' -f2- | tr '\\n' '\\0'`
    : `${find} -printf '${bySize ? '%s' : '%T@'} %p\\0' | sort -z${order} | head -zn ${n} | cut -zd' ' -f2-`;
  const given = `${chosen} | xargs -0r`;
  return {
    ...{ with: given, files: '', each: `${given} -I {}`, it: '{}', end: '', heads: '-H', narrowed: '', aimed: '' },
    ...{ on: given, reach: '', targets: '', erase: `${given} rm`, joined: `${given} cat` },
    ...{ packed: `${chosen} |`, members: '--null -T -', zipped: `${chosen} | tr '\\0' '\\n' |`, entries: '-@' },
    loop: `${chosen} | while IFS= read -r -d '' f; do`,
  };
}

/** Whether a folder that is named with no test is meant itself, or with all that it holds, rather than its files. */
function reachOf(tokens: Token[]): '' | '-R' | undefined {
  const says = (sense: RegExp): boolean => tokens.some((token) => hasSense(token, sense) && !token.values.dir);
  if (says(/^(file|each)$/)) return undefined;
  if (says(/^(recursive|content|all)$/) && (!says(/^itself$/) || says(/^(content|all)$/))) return '-R';
  const at = tokens.findIndex(({ values }) => values.dir);
  return /^(in|under|inside|[下里中].?)$/.test(tokens[at - 1]?.text ?? '') ||
    /^[下里中]/.test(tokens[at + 1]?.text ?? '')
    ? undefined
    : '';
}

/** "The .tmp files and the empty files" are two kinds, where "the .tmp files that are empty" are one. */
function asksForBoth(tokens: Token[]): boolean {
  const mark = ({ values, senses }: Token): string[] =>
    values.glob && !values.dir ? ['glob'] : senses.filter((sense) => /^(file|and|pause)$/.test(sense));
  return /glob( file)? and file|file and glob/.test(tokens.flatMap(mark).join(' '));
}

export function fileFragments(added: Additions, { tree, tokens }: Reading, bsd: boolean): Fragments | undefined {
  const { named = [], root = [], depth = [], test = [], skip = [], type = ['f'] } = added;
  const split = (list: string[] = []): string[] => [...new Set(list.flatMap((globs) => globs.split(/,? (?=\*\.)/)))];
  // "jpg photos" are no other photos.
  const kinds = (added.glob ?? []).filter(
    (glob) =>
      !added.glob?.some((other) => other !== glob && glob.split(' ').length > 2 && glob.split(' ').includes(other)),
  );
  // `docs/*.md` is what the shell would make of it: the files right in docs.
  const [, home, pattern] =
    (kinds.length === 1 && !root.length && /^([\p{L}\w][\p{L}\w./-]*)\/([^/]+)$/u.exec(kinds[0] ?? '')) || [];
  const globs = pattern ? [pattern] : split(kinds);
  if (named.length) {
    // "The log app.log" names one file, but "a.txt and the logs" is more than a list of names can say.
    const described = (name: string): boolean => globs.some((glob) => name.includes(glob.replace('*', '')));
    if (
      added.rank ||
      (globs.length && !named.every(described)) ||
      skip.length ||
      test.some((one) => /^(! )?-name/.test(one))
    )
      return undefined;
    const names = [...new Set(named)].join(' ');
    const find = ['find', names, ...test].join(' ');
    const listed = {
      find,
      erase: `${find} -delete`,
      loop: `for f in ${names}; do`,
      narrowed: '',
      aimed: '',
      root: '.',
      names,
      list: test.length ? find : undefined,
    };
    if (!test.length) {
      const direct = { with: '', files: names, each: '', it: names, end: '', heads: '', joined: `cat ${names}` };
      return {
        ...listed,
        ...direct,
        on: '',
        reach: '',
        targets: names,
        ...archiveFragments(names),
        one: named.length > 1 ? undefined : names,
      };
    }
  }
  const roots = [...new Set(named.length ? named : root.length ? root : [home ?? '.'])];
  if (skip.some((one) => roots.some((home) => one.endsWith(`/${home}/*'`)))) return undefined;
  const inRepository = roots.includes('.') && tree.entries.some(({ path }) => path === '.git');
  const kind = type.at(-1) ?? 'f';
  // A request that speaks of files does not mean folders alone.
  if (kind === 'd' && tokens.some(({ senses }) => senses.includes('file')) && !test.includes('-empty'))
    return undefined;
  const names = nameTest(globs, Boolean(added.anycase) || globs.length > 3);
  const tests = test.map((one) =>
    added.anycase ? one.replace(/^-name/, '-iname').replace('grep -q', 'grep -qi') : one,
  );
  const isUnion = names && tests.length === 1 && asksForBoth(tokens);
  const find = [
    'find',
    ...roots,
    /^([fl]|all)/.test(kind) ? '' : '-mindepth 1',
    depth[0] ?? (home && !tokens.some((token) => hasSense(token, /^recursive$/)) ? '-maxdepth 1' : ''),
    kind === 'any' || kind === 'all' ? '' : `-type ${kind}`,
    isUnion ? `\\( ${names} -o ${tests[0]} \\)` : names,
    ...split(added.unlike).map((glob) => `! ${nameTest([glob], false)}`),
    ...skip,
    // The file that is being written must not be read.
    /^>+ (?:\S*\/)?([\w.-]+)$/.exec(added.save?.[0] ?? '')?.[1]?.replace(/^/, '! -name '),
    inRepository && !globs.length && !skip.some((one) => one.includes('/.git/'))
      ? `! -path './.git/*'${kind === 'f' ? '' : ' ! -name .git'}`
      : '',
    ...(isUnion ? [] : tests),
  ]
    .filter(Boolean)
    .join(' ');
  const filtered = globs.length + test.length + skip.length + depth.length > 0 || Boolean(added.unlike);
  if (added.rank) return rankedFragments(find, added.rank[0] as string, bsd);
  const exec = `${find} -exec`;
  const isBare = !filtered || (depth.length && tokens.some((token) => hasSense(token, /^itself$/)));
  const reach = added.root && isBare && (!added.type || kind === 'all') ? reachOf(tokens) : undefined;
  return {
    ...(reach === undefined ? { on: exec, reach: '', targets: '{} +' } : { on: '', reach, targets: roots.join(' ') }),
    erase: `${find} -delete`,
    ...{ find, with: exec, files: '{} +', each: exec, it: '{}', end: '\\;', root: roots[0], heads: '-H' },
    ...archiveFragments(added.root && !filtered ? roots.join(' ') : undefined, find),
    list: find.includes('-exec') ? `${find} -print` : find,
    joined: `${find} -print0 | sort -z | xargs -0 cat`,
    loop: `${find} -print0 | while IFS= read -r -d '' f; do`,
    // A change of rights asks for this, so that a request that names nothing does not reach every file.
    aimed: filtered || added.root || added.whole ? '' : undefined,
    // A recipe that destroys asks for this, so that it never falls on everything by default.
    narrowed: globs.length || test.length || added.whole || kind.startsWith('l') ? '' : undefined,
  };
}
