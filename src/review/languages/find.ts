import { addPath, anywhere, type Call, deletes, overwrites, somewhereIn, unproved } from '../call.ts';
import { vitalFolder } from '../catastrophes.ts';
import { type FindAction, isNegated, observeFind, startOn } from '../observe/find.ts';
import { absolute, holdsKeys, linksBelow, mayBeOption, namesSecret } from '../paths.ts';
import { ANY, asGlob, display, EVERYTHING, isExact, isGlob, LISTED, STAR, withoutLinks } from '../values.ts';

const oneOf = (names: string): RegExp => new RegExp(`^(?:${names.trim().split(/\s+/).join('|')})$`);

/** Words that take no value and leave the set of files as wide as it was. */
const NEUTRAL = oneOf(`[(),] -(?:a|and|o|or|true|depth|d|xdev|mount|follow|daystart|noleaf|print0?|ls|(?:no)?warn)
  -(?:no)?ignore_readdir_race --?(?:help|version)`);
const NARROWING = oneOf('! -(?:not|false|empty|readable|writable|executable|nouser|nogroup|prune|quit|acl|xattr)');
const NEUTRAL_WITH_VALUE = oneOf('-(?:x?type|mindepth|maxdepth|regextype|printf)');
const NARROWING_WITH_VALUE =
  oneOf(`-i?(?:l?name|path|wholename|regex) -[acmB](?:time|min|newer) -newer(?:[aBcm][aBcmt])?
  -(?:size|perm|user|group|uid|gid|links|inum|samefile|used|fstype|context|flags|xattrname)`);
const ABOUT_OWNERS = oneOf('-(?:user|group|uid|gid|nouser|nogroup|ls|fstype|xdev|mount|readable|writable|executable)');

const MAX_ROOTS = 16;

interface Search {
  roots: string[];
  /** The index of the argument after the roots. */
  expression: number;
  /** The patterns that a file's name or path is asked to match. */
  names: string[];
  narrowed: boolean;
  deleting: boolean;
  formatted: boolean;
  commands: { words: string[]; inFolder: boolean }[];
  actions: FindAction[];
}

/** Reads the primary at `words[at]`: one of find's tests or actions. Returns the index of its last word. */
type PrimaryReader = (call: Call, search: Search, words: string[], at: number) => number;

const readTest: PrimaryReader = (call, search, words, at) => {
  const [word = '', value = '', next] = words.slice(at, at + 3);
  if (isGlob(value) && mayBeOption(call.scope, value)) unproved(call, 'has a wildcard that could turn into an action');
  if (word === '-printf' && /%[-\d.]*[ugUGF]/.test(value)) call.traits.add('system');
  search.formatted ||= word === '-printf';
  const isName = /name$|path$|regex$/.test(word);
  const pattern = asGlob(word.endsWith('regex') ? value.replaceAll('.*', '*').replace(/[\\^$]/g, '') : value);
  if (isName && !isNegated(words, at) && next !== '-prune') search.names.push(pattern);
  search.narrowed ||= !NEUTRAL_WITH_VALUE.test(word) && !(isName && pattern === STAR);
  search.narrowed ||= word.endsWith('type') && /[lpsbc]/.test(value);
  return at + 1;
};

function addAction(search: Search, start: number, end: number): void {
  search.actions.push({ start, end });
  // An earlier command works as a test for this action.
  search.narrowed ||= search.commands.length > 0;
}

const readExec: PrimaryReader = (call, search, words, at) => {
  let end = at + 1;
  while (end < words.length && words[end] !== ';' && !(words[end] === '+' && words[end - 1] === '{}')) end++;
  const command = words.slice(at + 1, end);
  addAction(search, at, end);
  // An unknown word could be the `;` that ends the command, and make the words after it actions.
  const open = command.findIndex((part) => part.startsWith(ANY));
  if (open >= 0 && command.slice(open + 1).some((part) => /^[-\x00]/.test(part)))
    unproved(call, 'has a word that could turn into an action');
  const inFolder = !!words[at]?.endsWith('dir');
  search.commands.push({ words: words[end] === '+' ? [...command, '{}'] : command, inFolder });
  return end;
};

const readPrimary: PrimaryReader = (call, search, words, at) => {
  const [word = '', next] = words.slice(at, at + 2);
  if (ABOUT_OWNERS.test(word)) call.traits.add('system');
  if (word === '-depth' && /^[-+]?\d+$/.test(next ?? '')) return at + 1;
  if (NEUTRAL.test(word)) return at;
  if (NEUTRAL_WITH_VALUE.test(word) || NARROWING_WITH_VALUE.test(word)) return readTest(call, search, words, at);
  if (/^-(?:exec|ok)(?:dir)?$/.test(word)) return readExec(call, search, words, at);
  if (/^-f(?:print[0f]?|ls)$/.test(word)) {
    overwrites(call, next ?? ANY);
    return at + (word === '-fprintf' ? 2 : 1);
  }
  if (word === '-delete') {
    search.deleting = true;
    addAction(search, at, at);
    return at;
  }
  const what = isExact(word) ? word : 'a word that could be an action';
  if (!NARROWING.test(word)) unproved(call, `can't be proved harmless: find with ${what}`);
  search.narrowed = true;
  return at;
};

/** One value for all the files found: the one that is worst to read or to delete. */
function foundFiles(call: Call, { roots, names, narrowed }: Search): string {
  const { scope } = call;
  const root = roots.find((path) => vitalFolder(scope, path, true) || holdsKeys(scope, path)) ?? roots[0] ?? '.';
  if (!narrowed && vitalFolder(scope, root, true)) return `${root}/${EVERYTHING}`;
  const paths = [...roots, ...names.map((name) => `${root}/${name}`)];
  const secret = paths.find((path) => path.includes(ANY) || namesSecret(absolute(scope, path)));
  if (secret !== undefined) return `${root}/${LISTED}${ANY}`;
  const specific = names.length > 0 && names.every((name) => /\w/.test(name));
  return specific ? `${root}/${LISTED}.found` : `${root}/${narrowed ? LISTED : EVERYTHING}`;
}

/** Whether `-type f` holds for all that is found, so that no link is among it. */
function findsOnlyFiles(args: string[]): boolean {
  let depth = 0;
  let onlyFiles = false;
  for (const [at, word] of args.entries()) {
    depth += Number(word === '(') - Number(word === ')');
    const escapes = /^(?:-or?|,)$/.test(word) ? depth < 1 : !onlyFiles && /^-(?:print|exec|ok)/.test(word);
    if (escapes || /^-(?:[A-Za-z]*L[A-Za-z]*|follow)$/.test(word)) return false;
    onlyFiles ||= depth === 0 && word === '-type' && args[at + 1] === 'f' && !isNegated(args, at);
  }
  return onlyFiles;
}

/** Whether unsafe links may go unchecked. The value for the files found names only one of several roots. */
function hidesLinks({ scope }: Call, { roots, narrowed }: Search): boolean {
  if (roots.length < 2 || (!narrowed && roots.some((root) => vitalFolder(scope, root, true)))) return false;
  return roots.length > MAX_ROOTS || roots.some((root) => linksBelow(scope, root) !== 'safe');
}

/** One value stands for the files of every root, so what is done in one root is done in the others. */
function spreadOverRoots(call: Call, roots: string[]): void {
  const folders = roots.map((root) => absolute(call.scope, root));
  for (const { kind, paths, complete } of call.effects) {
    if ((kind !== 'writes' && kind !== 'deletes') || complete || !folders.some((folder) => paths.includes(folder)))
      continue;
    for (const root of roots) somewhereIn(call, kind, root);
  }
}

function readSearch(call: Call, args: string[]): Search {
  const first = args.findIndex((word) => !/^(?:-[HLPEXdsx]+|-O\d|--)$/.test(word));
  const words = first < 0 ? [] : args.slice(first);
  const end = words.findIndex((word) => /^(?:-.|[(!]$)/.test(word));
  const roots = end < 0 ? words : words.slice(0, end);
  const search: Search = {
    roots: roots.length > 0 ? roots : ['.'],
    expression: args.length - words.length + roots.length,
    names: [],
    narrowed: false,
    deleting: false,
    formatted: false,
    commands: [],
    actions: [],
  };
  for (const root of search.roots) {
    if (mayBeOption(call.scope, root))
      unproved(call, `can't be proved harmless: find with ${display(root)}, which could be an action`);
    addPath(call, 'reads', absolute(call.scope, root), true);
  }
  for (let at = search.expression; at < args.length; at++) at = readPrimary(call, search, args, at);
  return search;
}

/** Reviews `-delete` and the commands. `found` is one value for all the files found. */
function reviewActions(call: Call, search: Search, found: string, follows: boolean): void {
  if (search.deleting) {
    deletes(call, found, true);
    for (const root of search.roots) somewhereIn(call, 'deletes', root);
    if (follows) anywhere(call, 'deletes');
  }
  for (const { words, inFolder } of search.commands) {
    const file = inFolder ? absolute(call.scope, found) : found;
    const started = startOn(call, words, file, inFolder ? file : undefined);
    if (!inFolder) spreadOverRoots(started, search.roots);
    if (follows && started.effects.some(({ kind }) => kind === 'deletes')) anywhere(started, 'deletes');
  }
}

export function reviewFind(call: Call, args: string[]): void {
  const search = readSearch(call, args);
  const { observer } = call.scope.context;
  if (observer && observeFind(call, args, search.expression, search.actions)) {
    // Deleting what a folder holds can make the folder match in turn.
    observer.outdated ||= search.deleting && args.includes('-empty') && !findsOnlyFiles(args);
    return;
  }
  const follows = args.some((word) => /^-(?:[HLPEXdsx]*L[HLPEXdsx]*|follow)$/.test(word));
  const listing = foundFiles(call, search);
  const found = findsOnlyFiles(args) ? withoutLinks(listing) : listing + (hidesLinks(call, search) ? ANY : '');
  reviewActions(call, search, found, follows);
  call.output = search.formatted || search.commands.length > 0 ? ANY : found;
}
