// Which files a recipe acts on: turns its parts' fragments into whole pieces of a command.
import { dirname } from 'node:path';
import { hasSense, type Sense, type Token } from '../reading/token.ts';
import type { Tree } from '../reading/tree.ts';
import type { Additions } from './parts.ts';
import { type Fragments, quotePath } from './template.ts';

const FILTER_SLOTS = ['glob', 'unlike', 'skip', 'test', 'depth', 'type'];
/** The slots whose parts choose files. */
export const FILE_SLOTS = ['named', 'root', 'here', ...FILTER_SLOTS];

function nameTest(globs: string[], anyCase: boolean): string {
  const tests = globs.map((glob) => `-${anyCase ? 'i' : ''}${glob.includes('/') ? `path '*` : `name '`}${glob}'`);
  return tests.length > 1 ? `\\( ${tests.join(' -o ')} \\)` : tests.join('');
}

/** A kind of file may have several patterns. */
const patternsOf = (globs: string[] = []): string[] => [...new Set(globs.flatMap((list) => list.split(/ (?=\*\.)/)))];

function namedFragments(added: Additions, named: string[]): Fragments | undefined {
  const isInside = (name: string): boolean => added.root?.some((root) => name.startsWith(`${root}/`)) ?? true;
  if (FILTER_SLOTS.some((slot) => added[slot]) || !named.every(isInside)) return undefined;
  const names = named.join(' ');
  return {
    ...{ with: '', files: names, heads: '', narrowed: '', aimed: '', one: named.length > 1 ? undefined : names },
    ...{ on: '', reach: '', shallow: '', targets: names, joined: `cat ${names}`, loop: `for f in ${names}; do` },
    ...{ each: '', it: names, end: '', gathered: '', packed: '', members: names, zipped: '', entries: names },
  };
}

/** How a command that can take a folder is aimed: at the folder itself, at all that it holds, or at what `find` finds. */
function targetFragments(added: Additions, find: string, tokens: Token[]): Fragments {
  const says = (...senses: Sense[]): boolean => tokens.some((token) => hasSense(token, ...senses) && !token.values.dir);
  const isBare = (added.root ?? added.here) && FILTER_SLOTS.every((slot) => !added[slot] || added[slot][0] === 'all');
  const at = tokens.findIndex((token) => token.values.dir ?? hasSense(token, 'here'));
  const isInside = [-1, 1, 2].some((step) => hasSense(tokens[at + step], 'in'));
  const targets = added.root?.join(' ') ?? '.';
  if (isBare && (added.type || (says('recursive') && !says('file')))) return { on: '', reach: '-R', targets };
  if (isBare && !isInside && !says('file', 'each', 'all')) return { on: '', reach: '', shallow: '', targets };
  return { on: `${find} -exec`, reach: '', shallow: '', targets: '{} +' };
}

/** Leaves out the file that is being written, and the repository's own files. */
function exclusions({ save, glob, root, type }: Additions, { entries }: Tree): string[] {
  const written = /^>+ (?:\S*\/)?([\w.-]+)$/.exec(save?.[0] ?? '')?.[1];
  const reachesGit = !glob && (root?.includes('.') ?? true) && entries.some(({ path }) => path === '.git');
  return [written ? `! -name ${written}` : '', reachesGit ? `! -path './.git${type ? '' : '/'}*'` : ''];
}

const hasSubfolders = ({ entries }: Tree, roots?: string[]): boolean =>
  entries.some(({ path, folder }) => folder && (roots?.some((root) => quotePath(dirname(path)) === root) ?? true));

function findCommand(added: Additions, tree: Tree, tokens: Token[]): string {
  const { root, depth, test = [], skip = [], type: [kind = 'f'] = [], anycase } = added;
  const globs = patternsOf(added.glob);
  // `docs/*.md` is what the shell would make of it: the files right in docs.
  const [, home, pattern] = (!root && /^([\p{L}\w./][\p{L}\w./-]*)\/([^/ ]+)$/u.exec(globs.join(' '))) || [];
  const words = [
    ...(root ?? [home ?? '.']),
    /^(d|any)/.test(kind) ? '-mindepth 1' : '',
    depth?.[0] ?? (home && !tokens.some((token) => hasSense(token, 'recursive')) ? '-maxdepth 1' : ''),
    /^(any|all)/.test(kind) ? '' : `-type ${kind}`,
    nameTest(pattern ? [pattern] : globs, Boolean(anycase) || globs.length > 3),
    ...patternsOf(added.unlike).map((glob) => `! ${nameTest([glob], false)}`),
    ...skip,
    ...exclusions(added, tree),
    ...test.map((one) => (anycase ? one.replace(/^(! )?-name/, '$1-iname').replace('grep -q', 'grep -qi') : one)),
  ];
  return `find ${words.filter(Boolean).join(' ')}`;
}

/** The slots that a change asks for, each of which is empty only if the request says enough about which files. */
function safeguards(added: Additions, tree: Tree, saysFiles: boolean): Fragments {
  const { root, glob, test, whole, depth, type } = added;
  const allowed = {
    // A request that names nothing does not reach every file.
    aimed: root ?? whole ?? FILTER_SLOTS.some((slot) => added[slot]),
    // To destroy takes more than a folder's name.
    narrowed: (saysFiles || type) && (glob ?? test ?? whole ?? type?.[0]?.startsWith('l')),
    // To gather all files in one folder would flatten its subfolders.
    gathered: saysFiles && (glob ?? test ?? depth ?? !hasSubfolders(tree, root)),
  };
  return Object.fromEntries(Object.entries(allowed).map(([slot, isAllowed]) => [slot, isAllowed ? '' : undefined]));
}

export function fileFragments(added: Additions, tree: Tree, tokens: Token[]): Fragments | undefined {
  const { named, root, glob, test, anycase, type: [kind = 'f'] = [] } = added;
  // Letter case must bear on some name or text.
  if (anycase && !glob && !test?.some((one) => /-name|grep/.test(one))) return undefined;
  if (named) return namedFragments(added, named);
  const saysFiles = tokens.some((token) => hasSense(token, 'file') || token.values.glob);
  if (kind === 'd' && saysFiles) return undefined;
  const find = findCommand(added, tree, tokens);
  const exec = `${find} -exec`;
  const folders = FILTER_SLOTS.some((slot) => added[slot]) ? undefined : root?.join(' ');
  return {
    ...safeguards(added, tree, saysFiles),
    ...targetFragments(added, find, tokens),
    ...{ find, with: exec, files: '{} +', each: exec, it: '{}', end: '\\;', root: root?.[0] ?? '.', heads: '-HI' },
    ...(folders
      ? { packed: '', members: folders, zipped: '', entries: folders }
      : { packed: `${find} -print0 |`, members: '--null -T -', zipped: `${find} -print |`, entries: '-@' }),
    list: find.includes('-exec') ? `${find} -print` : find,
    joined: `${find} -print0 | sort -z | xargs -0 cat`,
    loop: `${find} -print0 | while IFS= read -r -d '' f; do`,
    // find deletes a folder only if it is empty.
    erase: /^[fl]/.test(kind) || test?.includes('-empty') ? `${find} -delete` : undefined,
  };
}
