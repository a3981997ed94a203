import { posix } from 'node:path';
import { comparable, isMac } from './platform.ts';
import type { Scope } from './scope.ts';
import { isSecretPath, leadsToKeyStore } from './secrets.ts';
import type { FileProbe, ReviewContext } from './types.ts';
import {
  ANY,
  fixedStart,
  isGlob,
  isKnown,
  isLiteral,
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

/** As the kernel will see it: `..` is kept, since it follows a link before it. */
export const joinToCwd = (scope: Scope, value: string): string =>
  value.startsWith('/') ? value : `${scope.cwd}/${value}`;

export function absolute(scope: Scope, value: string): string {
  const joined = joinToCwd(scope, value);
  if (joined.length > MAX_PATH_LENGTH) return ANY;
  const path = posix.normalize(joined).replace(/(?<=.)\/$/, '');
  // `..` must not cancel a piece that could stand for any number of folders.
  return joined.includes(ANY) && !path.includes(ANY) ? ANY : path;
}

/** Like `absolute`, but a last slash or a `..` stays where it leads through a link, as in `rm -r link/`. */
export function targetPath(scope: Scope, value: string): string {
  const { files } = scope.context;
  const path = absolute(scope, value);
  const joined = joinToCwd(scope, value);
  const enters = /\/\.{0,2}$/.test(joined);
  if (!files || !isKnown(path) || !isKnown(joined) || !(enters || joined.includes('/../'))) return path;
  if (isGlob(joined)) return joined.replace(/\/\.(?=\/)/g, '');
  const placeOf = (name: string): string =>
    posix.join(files.realpath(posix.dirname(name)) ?? posix.dirname(name), posix.basename(name));
  const reached = enters ? files.realpath(joined) : placeOf(joined);
  return reached === undefined || reached === placeOf(path) ? path : joined;
}

/** The files that an absolute glob matches now; undefined if there are too many to look through. */
export function expandGlob(files: FileProbe, glob: string): string[] | undefined {
  let found = [''];
  let seen = 0;
  for (const segment of glob.split('/').filter(Boolean)) {
    const next: string[] = [];
    for (const folder of found) {
      if (!isGlob(segment)) next.push(`${folder}/${segment}`);
      const names = isGlob(segment) ? (files.list(folder || '/') ?? []) : [];
      seen += names.length;
      if (seen > MAX_GLOB_ENTRIES) return undefined;
      for (const name of names) {
        const hidden = name.startsWith('.') && !segment.startsWith('.');
        if (!hidden && matchesName(segment, name)) next.push(`${folder}/${name}`);
      }
    }
    found = next;
  }
  return found;
}

/** Whether the shell could hand this word to a program as an option, which begins with `lead`. */
export function mayBeOption(scope: Scope, value: string, lead: string = '-'): boolean {
  // A word may turn out empty, and a number negative.
  if (/^[\x04\x05]*[\x00-\x03]|^\/?[\x04\x05]+-|^\x04+[a-z]/i.test(value)) return true;
  if (fixedStart(value) !== '' || !/^[\x0e-\x10]/.test(value)) return false;
  const [first = ''] = value.split('/');
  const names = isLiteral(scope.cwd) ? scope.context.files?.list(scope.cwd) : undefined;
  if (names && isKnown(first)) return names.some((name) => name.startsWith(lead) && matchesName(first, name));
  return !isLiteral(scope.cwd) || withoutWildcards(value) === '';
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

/** Whether a search through everything below this folder would pass through someone's keys. */
export function holdsKeys(scope: Scope, value: string): boolean {
  const { context } = scope;
  const path = absolute(scope, value).replace(/(?:\/[\x02\x03\x0e]+)+$/, '') || '/';
  return [path, (isLiteral(path) && context.files?.realpath(path)) || path]
    .map((folder) => comparable(context, folder))
    .some(
      (folder) =>
        isAboveKeyStore(context, folder) ||
        /^\/(?:home|[Uu]sers|proc(?:\/(?:[\d\x04\x0e-\x11][^/]*|(?:thread-)?self)(?:\/task(?:\/[^/]+)?)?)?)?$/.test(
          folder,
        ) ||
        [context.home, ...movedState(context)].some((kept) => comparable(context, kept).startsWith(`${folder}/`)),
    );
}

/** The paths below a folder, nearest first; those that may be links; and whether they are all of them. */
function pathsBelow(scope: Scope, folder: string): { paths: string[]; links: string[]; complete: boolean } {
  const { files } = scope.context;
  const joined = joinToCwd(scope, folder);
  const starts = files && isGlob(joined) ? expandGlob(files, joined) : [joined];
  const found = { paths: [] as string[], links: [] as string[], complete: false };
  if (!starts) return found;
  const folders = new Set(starts.flatMap((start) => files?.realpath(start) ?? []));
  for (const parent of folders) {
    for (const entry of files?.entries(parent) ?? []) {
      const path = `${parent === '/' ? '' : parent}/${entry.name}`;
      if (found.paths.push(path) > MAX_TREE_ENTRIES) return found;
      if (entry.isSymbolicLink() && found.links.push(path) > MAX_TREE_LINKS) return found;
      if (entry.name === '.git') continue;
      if (entry.isDirectory()) folders.add(path);
      else if (entry.isSymbolicLink() && files?.isFolder(path)) folders.add(files.realpath(path) ?? path);
    }
  }
  return { ...found, complete: true };
}

/** What a search that follows the links below this folder would meet. */
export function linksBelow(scope: Scope, folder: string): 'safe' | 'secret' | 'too many' {
  const { links, complete } = pathsBelow(scope, folder);
  const leadsToSecret = (path: string): boolean => {
    const real = scope.context.files?.realpath(path) ?? path;
    return real !== path && (isSecretPath(real) || inState(scope, real) || holdsKeys(scope, real));
  };
  if (!complete) return 'too many';
  return links.some(leadsToSecret) ? 'secret' : 'safe';
}

/** What stands for the further words, when a list of files is cut at every space. */
export function furtherWords(scope: Scope, list: string): string {
  if (list.includes(ANY) || namesSecret(list)) return ANY;
  const folder = fixedStart(list);
  const pieces = isGlob(list) || mayListLinks(list) ? LISTED : withoutLinks(LISTED);
  if (!/^[^\s]*\/$/.test(folder)) return pieces;
  const { paths, complete } = pathsBelow(scope, folder);
  // The end of a name such as `a -o` would be an option.
  return complete && !paths.some((path) => /\s[-'"\\*?[]/.test(path)) ? list : pieces;
}
