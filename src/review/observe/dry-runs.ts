// Programs that choose their own files, and how to ask each which files those will be.
import { posix } from 'node:path';
import { addTarget, type Call, raise } from '../call.ts';
import { has, type Options, parseOptions, valuesOf } from '../options.ts';
import { absolute, mayBeOption } from '../paths.ts';
import { withDashes } from '../programs/archives.ts';
import type { Scope } from '../scope.ts';
import { isExact, isKnown } from '../values.ts';
import { observe, toScript } from './query.ts';

/** `deep` says that all below the path is touched too. */
interface Touch {
  kind: 'writes' | 'deletes';
  path: string;
  deep: boolean;
}

/** Undefined if the tool can't tell, or has an option that the dry run does not account for. */
type DryRun = (scope: Scope, args: string[]) => Touch[] | undefined;

function optionsOf(args: string[], flags: string): Options | undefined {
  const options = parseOptions(undefined, args, { flags });
  return options.unknown === undefined ? options : undefined;
}

/** The records that a command prints, if it succeeds. Its messages are in English. */
function records(scope: Scope, words: string[], separator: string = '\n', allow?: string): string[] | undefined {
  const result = observe(scope, `LANGUAGE=en ${toScript(words)}`, allow);
  return result?.status === 0 ? result.stdout.split(separator).filter(Boolean) : undefined;
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

const octalBytes = (run: string): number[] => (run.match(/\d+/g) ?? []).map((octal) => Number.parseInt(octal, 8));

/** Reads the escapes of C, with which git and tar print unusual names. */
const unescaped = (name: string): string =>
  name.replace(/(?:\\[0-7]{3})+|\\(.)/g, (run, letter?: string) =>
    letter ? (ESCAPES[letter] ?? letter) : Buffer.from(octalBytes(run)).toString(),
  );

/** A quiet `git clean` would not list its files. */
const withoutQuiet = (arg: string): string =>
  arg.replace(/^--quiet$/, '-n').replace(/^-[dfqxX]+$/, (flags) => flags.replaceAll('q', 'n'));

const gitClean: DryRun = (scope, args) => {
  const options = optionsOf(args, '-dfqxX -e= --force --quiet --exclude=');
  const lines = options && records(scope, ['git', 'clean', '-n', ...args.map(withoutQuiet)]);
  if (!lines?.every((line) => line.startsWith('Would '))) return undefined;
  return lines
    .flatMap((line) => /^Would remove (.*)/s.exec(line)?.[1] ?? [])
    .map((name) => ({
      kind: 'deletes',
      path: `${scope.cwd}/${name.startsWith('"') ? unescaped(name.slice(1, -1)) : name}`,
      deep: true,
    }));
};

const gitTop = (scope: Scope): string | undefined => records(scope, ['git', 'rev-parse', '--show-toplevel'])?.[0];

/** The changes that reset the working files to a commit, or else to the index. It avoids `git diff`, which may write. */
function gitRevert(scope: Scope, commit: string | undefined, paths: string[]): Touch[] | undefined {
  const top = gitTop(scope);
  const compare = commit === undefined ? ['diff-files'] : ['diff-index', commit];
  const fields =
    top && records(scope, ['git', ...compare, '--name-status', '--no-renames', '-z', '--', ...paths], '\0');
  if (!fields) return undefined;
  return fields.flatMap((name, at): Touch[] =>
    at % 2
      ? [{ kind: fields[at - 1] === 'A' && commit ? 'deletes' : 'writes', path: `${top}/${name}`, deep: true }]
      : [],
  );
}

const GIT_VERBS: Record<string, DryRun> = {
  clean: gitClean,
  reset(scope, args) {
    const options = optionsOf(args, '-q --quiet --hard --soft --mixed');
    return options && (has(options, '--hard') ? gitRevert(scope, options.operands[0] ?? 'HEAD', []) : []);
  },
  restore(scope, args) {
    const options = optionsOf(args, '-qSW -s= --quiet --staged --worktree --source=');
    if (!options) return undefined;
    const staged = has(options, '-S --staged');
    if (staged && !has(options, '-W --worktree')) return [];
    return gitRevert(scope, valuesOf(options, '-s --source').at(-1) ?? (staged ? 'HEAD' : undefined), options.operands);
  },
  checkout(scope, args) {
    const options = optionsOf(args, '-fq --force --quiet');
    if (!options || args.includes('-')) return undefined;
    const [first = 'HEAD', ...rest] = options.operands;
    const startsWithPath = args.includes('--') && args.length - args.indexOf('--') > options.operands.length;
    if (!startsWithPath && records(scope, ['git', 'rev-parse', '-q', '--verify', `${first}^{commit}`])) {
      // A plain change of branch keeps the user's edits, so that comparing with the working files would overstate.
      return rest.length > 0 || has(options, '-f --force') ? gitRevert(scope, first, rest) : undefined;
    }
    // A word that names no tracked file may be a remote's branch.
    const tracked = records(scope, ['git', 'ls-files', '-z', '--', first], '\0');
    return tracked?.length ? gitRevert(scope, undefined, options.operands) : undefined;
  },
  stash(scope, args) {
    const [verb = '-'] = args;
    if (verb !== 'push' && verb !== 'save' && !verb.startsWith('-')) return undefined;
    const rest = verb.startsWith('-') ? args : args.slice(1);
    const options = optionsOf(rest, '-aqu -m= --all --quiet --include-untracked --message=');
    if (!options) return undefined;
    const paths = verb === 'save' ? [] : options.operands;
    const tracked = gitRevert(scope, 'HEAD', paths);
    if (!tracked || !has(options, '-u -a --include-untracked --all')) return tracked;
    const from = paths.length > 0 ? scope : { ...scope, cwd: gitTop(scope) ?? scope.cwd };
    return gitClean(from, [has(options, '-a --all') ? '-dx' : '-d', '--', ...paths])?.concat(tracked);
  },
};

const git: DryRun = (scope, [verb = '', ...args]) => {
  if (verb === '-C') return git({ ...scope, cwd: absolute(scope, args[0] ?? '') }, args.slice(1));
  return Object.hasOwn(GIT_VERBS, verb) ? GIT_VERBS[verb]?.(scope, args) : undefined;
};

function unpacked(folder: string, names: string[] | undefined): Touch[] | undefined {
  if (!names || names.some((name) => name.split('/').includes('..'))) return undefined;
  return names
    .filter(Boolean)
    .map((name) => ({ kind: 'writes', path: posix.join(folder, name).replace(/(?<=.)\/$/, ''), deep: false }));
}

const tar: DryRun = (scope, args) => {
  const flags = `-ajJmopvxzZ -fC= --extract --get --verbose --gzip --gunzip --bzip2 --xz --zstd --no-same-owner --same-owner
    --preserve-permissions --overwrite --wildcards --file= --directory= --exclude= --strip-components=`;
  const options = optionsOf(withDashes(args), flags);
  if (!options || !has(options, '-x --extract --get')) return undefined;
  const [archive = '-', ...moreArchives] = valuesOf(options, '-f --file');
  const [folder = '.', ...moreFolders] = valuesOf(options, '-C --directory');
  if (archive === '-' || moreArchives.length + moreFolders.length > 0) return undefined;
  // A folder that comes after a member's name does not apply to that member.
  const folderAt = args.findIndex((arg) => arg.endsWith(folder));
  if (folder !== '.' && options.operands.some((member) => args.indexOf(member) < folderAt)) return undefined;
  const filters = [
    ...valuesOf(options, '--exclude').map((pattern) => `--exclude=${pattern}`),
    ...(has(options, '--wildcards') ? ['--wildcards'] : []),
  ];
  const stripped = Number(valuesOf(options, '--strip-components').at(-1) ?? 0);
  const names = records(scope, ['tar', '-tf', archive, ...filters, ...options.operands]);
  const strip = (name: string): string => unescaped(name).split('/').filter(Boolean).slice(stripped).join('/');
  return unpacked(folder, names?.map(strip));
};

const unzip: DryRun = (scope, args) => {
  const options = optionsOf(args, '-joq -d=');
  const names = options && records(scope, ['unzip', '-Z1', ...options.operands]);
  // With these marks unzip prints a name that it can't show as it is.
  if (!names || names.some((name) => /[?^\\]|#[UL]/.test(name))) return undefined;
  const flat = (): string[] => names.map((name) => name.replace(/^.*\//s, ''));
  return unpacked(valuesOf(options, '-d').at(-1) ?? '.', has(options, '-j') ? flat() : names);
};

const rsync: DryRun = (scope, args) => {
  const flags = `-acDghlmoprtuvzHP --archive --recursive --verbose --compress --checksum --update --progress --human-readable --links
    --perms --times --size-only --ignore-existing --existing --delete --del --delete-before --delete-during --delete-after
    --delete-excluded --exclude= --include=`;
  const options = optionsOf(args, flags);
  const [target, ...sources] = options?.operands.toReversed() ?? [];
  if (!target || sources.length === 0 || options?.operands.some((operand) => /^[^/]*:/.test(operand))) return undefined;
  const words = ['rsync', '--dry-run', '-8', '--out-format=item %i %n', ...args];
  // A rule covers `--delete` only if it spells it out.
  const lines = records(scope, words, '\n', toScript(words));
  if (!lines || lines.some((line) => line.includes('\\#'))) return undefined;
  const items = lines.map((line) => /^item (\S+) +(.*?)\/?$/.exec(line)).filter((match) => match !== null);
  // An rsync that ignores the format would seem to change nothing.
  if (items.length === 0) return undefined;
  const isOneFile = items.length === 1 && items[0]?.[1]?.[1] !== 'd' && !target.endsWith('/');
  if (isOneFile && !scope.context.files?.isFolder(absolute(scope, target)))
    return [{ kind: 'writes', path: target, deep: false }];
  return items.map(([, change = '', name]) => ({
    kind: change === '*deleting' ? 'deletes' : 'writes',
    path: `${target}/${name}`,
    deep: change === '*deleting',
  }));
};

const DRY_RUNS: Record<string, DryRun> = { git, tar, unzip, rsync };

/** Reviews a program by its dry run. False if it has none, or that gave no answer. */
export function observeDryRun(call: Call, program: string, args: string[]): boolean {
  const possible =
    Object.hasOwn(DRY_RUNS, program) &&
    args.every((arg) => isKnown(arg) && !mayBeOption(call.scope, arg)) &&
    !call.traits.has('otherUser');
  const touches = possible ? DRY_RUNS[program]?.(call.scope, args) : undefined;
  if (!touches?.every(({ path }) => isExact(path) && !path.includes('\ufffd'))) return false;
  raise(call, 3, 'changes files');
  if (program === 'git' && args[0] === '-C') call.cwd = absolute(call.scope, args[1] ?? '');
  for (const { kind, path, deep } of touches) addTarget(call, kind, path, deep);
  return true;
}
