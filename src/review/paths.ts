import { posix } from 'node:path';
import { comparable, isMac } from './platform.ts';
import type { Scope } from './scope.ts';
import { isSecretPath, leadsToKeyStore } from './secrets.ts';
import type { FileProbe, ReviewContext } from './types.ts';
import {
  ANY,
  fixedStart,
  isExact,
  isGlob,
  isKnown,
  LISTED,
  matchesName,
  mayListLinks,
  specimen,
  withoutLinks,
  withoutWildcards,
} from './values.ts';

const MAX_PATH_LENGTH = 4096;
const MAX_GLOB_ENTRIES = 20_000;
const MAX_GLOB_SEGMENTS = 64;
const MAX_TREE_ENTRIES = 100_000;
const MAX_TREE_LINKS = 2000;
const MAX_STORE_DEPTH = 6;

/** Keeps any `..`, because its meaning depends on whether the name before it is a link. */
export const joinToCwd = (scope: Scope, value: string): string =>
  value.startsWith('/') ? value : `${scope.cwd}/${value}`;

export function absolute(scope: Scope, value: string): string {
  const joined = joinToCwd(scope, value);
  if (joined.length > MAX_PATH_LENGTH) return ANY;
  const path = posix.normalize(joined).replace(/(?<=.)\/$/, '');
  // `..` must not cancel a piece that could stand for any number of folders.
  return joined.includes(ANY) && !path.includes(ANY) ? ANY : path;
}

/** Whether the path ends in `/`, `/.` or `/..`, so that a link in its last name is followed. */
export const entersLink = (path: string): boolean => /\/\.{0,2}$/.test(path);

/** The path with the links in its folders followed. Undefined if its folder doesn't exist. */
export function inRealFolder(files: FileProbe, path: string): string | undefined {
  const folder = files.realpath(posix.dirname(path));
  return folder && posix.join(folder, posix.basename(path));
}

/** Like `absolute`, but a last slash or a `..` stays where it leads through a link, as in `rm -r link/`. */
export function targetPath(scope: Scope, value: string): string {
  const { files } = scope.context;
  const path = absolute(scope, value);
  const joined = joinToCwd(scope, value);
  const enters = entersLink(joined);
  if (!files || !isKnown(path) || !isKnown(joined) || !(enters || joined.includes('/../'))) return path;
  if (isGlob(joined)) return joined.replace(/\/\.(?=\/)/g, '');
  const locate = (name: string): string => inRealFolder(files, name) ?? posix.normalize(name);
  const reached = enters ? files.realpath(joined) : locate(joined);
  return reached === undefined || reached === locate(path) ? path : joined;
}

/** The files that an absolute glob matches now; undefined if there are too many to look through. */
export function expandGlob(files: FileProbe, glob: string): string[] | undefined {
  let found = [''];
  let seen = 0;
  for (const segment of glob.split('/').filter(Boolean)) {
    const matches = (name: string): boolean =>
      (!name.startsWith('.') || segment.startsWith('.')) && matchesName(segment, name);
    found = found.flatMap((folder) => {
      if (!isGlob(segment)) return `${folder}/${segment}`;
      const names = (seen <= MAX_GLOB_ENTRIES && files.list(folder || '/')) || [];
      seen += names.length;
      return names.filter(matches).map((name) => `${folder}/${name}`);
    });
    if (seen > MAX_GLOB_ENTRIES) return undefined;
  }
  return found;
}

/** Whether the shell could hand this word to a program as an option, which begins with `lead`. */
export function mayBeOption(scope: Scope, value: string, lead: string = '-'): boolean {
  // A word may turn out empty, and a number negative.
  if (/^[\x04\x05]*[\x00-\x03]|^\/?[\x04\x05]+-|^\x04+[a-z]/i.test(value)) return true;
  if (fixedStart(value) !== '' || !/^[\x0e-\x10]/.test(value)) return false;
  const [first = ''] = value.split('/');
  const names = isExact(scope.cwd) ? scope.context.files?.list(scope.cwd) : undefined;
  if (names && isKnown(first)) return names.some((name) => name.startsWith(lead) && matchesName(first, name));
  return !isExact(scope.cwd) || withoutWildcards(value) === '';
}

const TYPICAL_SECRETS = `.env .env.local .env.production .ssh .aws .gnupg .kube .docker .netrc .npmrc .pgpass .pypirc
  .git-credentials .bash_history id_rsa id_ed25519 credentials credentials.json secrets.yaml`.split(/\s+/);
/** Names that are secret only in a certain folder, where even a bare `*` aims at them. */
const SECRET_IN_PLACE = ['shadow', 'environ', 'config.json', 'gh', 'tiller'];

/** Whether a path or pattern singles out a secret by its wording. `*` and `*.json` don't; `.e*` and `*.pem` do. */
export function namesSecret(path: string): boolean {
  if (!isGlob(path)) return isSecretPath(`/${specimen(path)}`);
  const segments = path.split('/');
  if (segments.length > MAX_GLOB_SEGMENTS) return true;
  const plain = segments.map(specimen);
  if (isSecretPath(`/${plain.join('/')}`)) return true;
  return segments.some((segment, index) => {
    if (!isGlob(segment)) return false;
    const stem = withoutWildcards(segment.replace(/(?<=.)\.(?:json|yaml|local)$/, ''));
    const aims = stem.length >= 3 || segment.startsWith('.') || stem.includes('.e');
    const spelled = [...SECRET_IN_PLACE, ...(aims ? [...TYPICAL_SECRETS, stem] : [])].filter((name) =>
      matchesName(segment, name),
    );
    return spelled.some((name) => isSecretPath(`/${plain.with(index, name).join('/')}`));
  });
}

/** Tiller's state folder, by its name and by where that leads, if XDG_STATE_HOME has moved it. */
function movedState({ env, files }: ReviewContext): string[] {
  const base = env?.XDG_STATE_HOME;
  if (!base?.startsWith('/')) return [];
  const folder = posix.join(base, 'tiller');
  return [folder, files?.realpath(folder) ?? posix.join(files?.realpath(base) ?? base, 'tiller')];
}

const inState = ({ context }: Scope, path: string): boolean =>
  movedState(context).some((folder) => `${comparable(context, path)}/`.startsWith(`${comparable(context, folder)}/`));

/** Whether reading this would read a secret, by its name, through a link, or among a glob's matches. */
export function reachesSecret(scope: Scope, value: string): boolean {
  const { files } = scope.context;
  const path = absolute(scope, value);
  if (namesSecret(path) || inState(scope, path)) return true;
  if (!files || !isKnown(path)) return false;
  const joined = joinToCwd(scope, value);
  const matches = isGlob(joined) ? expandGlob(files, joined) : [joined];
  const isSecret = (file: string | undefined): boolean => !!file && (isSecretPath(file) || inState(scope, file));
  return !matches || matches.some((match) => isSecret(posix.normalize(match)) || isSecret(files.realpath(match)));
}

export function isHome(context: ReviewContext, path: string): boolean {
  const folder = comparable(context, path);
  const usual = isMac(context)
    ? /^\/(?:(?:var\/)?root|(?:home|users)\/[^/.]+)$/
    : /^\/(?:root|(?:home|Users)\/[^/.]+)$/;
  return folder === comparable(context, context.home) || usual.test(folder);
}

/** Whether this is a home, or a folder in one with a key store below it, such as `~/.config`. */
function isAboveKeyStore(context: ReviewContext, folder: string): boolean {
  const cuts = [...folder.matchAll(/\//g)].slice(-MAX_STORE_DEPTH).map(({ index }) => index);
  return (
    isHome(context, folder) ||
    cuts.some((cut) => leadsToKeyStore(folder.slice(cut + 1)) && isHome(context, folder.slice(0, cut)))
  );
}

/** The root, the folder of all homes, and the folders of `/proc` that hold processes' variables. */
const ABOVE_SECRETS =
  /^\/(?:home|[Uu]sers|proc(?:\/(?:[\d\x04\x0e-\x11][^/]*|(?:thread-)?self)(?:\/task(?:\/[^/]+)?)?)?)?$/;

/** Whether a search through everything below this folder would pass through someone's keys. */
export function holdsKeys(scope: Scope, value: string): boolean {
  const { context } = scope;
  const path = absolute(scope, value).replace(/(?:\/[\x02\x03\x0e]+)+$/, '') || '/';
  const isAboveOwn = (folder: string): boolean =>
    [context.home, ...movedState(context)].some((kept) => comparable(context, kept).startsWith(`${folder}/`));
  return [path, (isExact(path) && context.files?.realpath(path)) || path]
    .map((folder) => comparable(context, folder))
    .some((folder) => isAboveKeyStore(context, folder) || ABOVE_SECRETS.test(folder) || isAboveOwn(folder));
}

/** Each entry below these folders, nearest first. It follows links, and stays out of `.git`. */
function* entriesBelow(files: FileProbe, starts: string[]): Generator<{ path: string; isLink: boolean }> {
  const folders = new Set(starts.flatMap((start) => files.realpath(start) ?? []));
  for (const parent of folders) {
    const prefix = parent.replace(/\/?$/, '/');
    for (const entry of files.entries(parent)) {
      const [path, isLink] = [prefix + entry.name, entry.isSymbolicLink()];
      yield { path, isLink };
      if (entry.name === '.git') continue;
      if (entry.isDirectory()) folders.add(path);
      else if (isLink && files.isFolder(path)) folders.add(files.realpath(path) ?? path);
    }
  }
}

/** The paths below a folder, and the links among them. Undefined if there are too many. */
function pathsBelow(scope: Scope, folder: string): { paths: string[]; links: string[] } | undefined {
  const { files } = scope.context;
  const found = { paths: [] as string[], links: [] as string[] };
  if (!files) return found;
  const joined = joinToCwd(scope, folder);
  const starts = isGlob(joined) ? expandGlob(files, joined) : [joined];
  if (!starts) return undefined;
  for (const { path, isLink } of entriesBelow(files, starts)) {
    if (found.paths.push(path) > MAX_TREE_ENTRIES) return undefined;
    if (isLink && found.links.push(path) > MAX_TREE_LINKS) return undefined;
  }
  return found;
}

/** What a search that follows the links below this folder would meet. */
export function linksBelow(scope: Scope, folder: string): 'safe' | 'secret' | 'too many' {
  const links = pathsBelow(scope, folder)?.links;
  const leadsToSecret = (path: string): boolean => {
    const real = scope.context.files?.realpath(path) ?? path;
    return real !== path && (isSecretPath(real) || inState(scope, real) || holdsKeys(scope, real));
  };
  if (!links) return 'too many';
  return links.some(leadsToSecret) ? 'secret' : 'safe';
}

/** A value for the extra words that appear when a list of files is split at every space. */
export function furtherWords(scope: Scope, list: string): string {
  if (list.includes(ANY) || namesSecret(list)) return ANY;
  const folder = fixedStart(list);
  const pieces = isGlob(list) || mayListLinks(list) ? LISTED : withoutLinks(LISTED);
  if (!/^[^\s]*\/$/.test(folder)) return pieces;
  const paths = pathsBelow(scope, folder)?.paths;
  // The end of a name such as `a -o` would be an option.
  return paths && !paths.some((path) => /\s[-'"\\*?[]/.test(path)) ? list : pieces;
}
