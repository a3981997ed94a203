import { basename, dirname, join, resolve } from 'node:path';
import type { Effect, Part, Review } from '../review/types.ts';
import { readIfPresent } from '../system/files.ts';
import { followFolderLinks, followLinks } from '../system/links.ts';
import { isInside, repositoryRoot } from '../system/paths.ts';
import { isFolder, isLink } from '../undo/entry.ts';
import { scan } from '../undo/scan.ts';
import type { FileChange } from '../undo/summary.ts';
import { diskProbe } from './disk.ts';
import { signalledProcesses } from './signals.ts';
import { firstMissing, isSpecial, peek, targetsOf } from './targets.ts';
import type { Preview } from './types.ts';

const MAX_SCANNED = 200_000;
const COPIES = /^(cp|mv|ln|install|rsync)$/;
/** Of the programs that use the network or change the system, those that write no file unless told to. */
const LEAVES_FILES = /^(curl|ping6?|dig|host|nslookup|traceroute|whois|nc|ssh|systemctl|service)$/;
/** Options by which a copy may spare a file, or an edit keep a backup. */
const CONDITIONAL: [program: RegExp, option: RegExp][] = [
  [/^(cp|mv)$/, /^(-[a-zA-Z]*[niub]|--(no-clobber|interactive|update|backup))/],
  [/^sed$/, /^(-[a-zA-Z]*i.|--in-place=)/],
];
const REPLACES_CONTENT = /^(cp|mv|ln|install|rsync|dd|tee|sort|curl|wget|truncate|tar|unzip|git)$/;
const REPLACES_LINKS = /^(mv|ln|tar|unzip|rsync|git)$/;
/** Programs that leave a folder as it is if they find it there. */
const MAKES_FOLDERS = /^(mkdir|tar|unzip|rsync)$/;

const knownSources = new WeakMap<Part, Map<string, string>>();

/** What a copy or a move takes, by name. */
function sourcesOf(part: Part): Map<string, string> {
  const taken = (): string[] =>
    part.effects.filter(({ kind }) => kind === 'reads' || kind === 'deletes').flatMap(targetsOf);
  const sources = knownSources.get(part) ?? new Map(taken().map((path) => [basename(path), path]));
  knownSources.set(part, sources);
  return sources;
}

/** `cp *.csv out/` writes `out/*.csv`: the files that it will make there, not those that match there now. */
function writtenBy(part: Part, effect: Effect): string[] {
  if (!COPIES.test(part.program ?? '') || effect.kind !== 'writes' || !effect.globs.length) return targetsOf(effect);
  const sources = [...sourcesOf(part).values()];
  const folders = [...new Set(effect.globs.map((glob) => dirname(glob).replace(/\\(.)/g, '$1')))].filter(
    diskProbe.isFolder,
  );
  if (!sources.length || !folders.length) return targetsOf(effect);
  return [...effect.paths, ...folders.flatMap((folder) => sources.map((source) => join(folder, basename(source))))];
}

function replacesContent({ program = '', text, words }: Part): boolean {
  if (text.includes('>>') || (program === 'tee' && words.some((word) => /^-\w*a|^--append/.test(word ?? ''))))
    return false;
  return REPLACES_CONTENT.test(program) || />(?!&|\s*\/dev\/)/.test(text.replace(/'[^']*'|"[^"]*"/g, ''));
}

/** A preview in the making. */
interface Prediction {
  preview: Preview;
  /** How many more paths inside deleted folders may be listed. */
  room: number;
  /** The links that the parts so far will have made or moved. */
  newLinks: Set<string>;
}

function deletions(prediction: Prediction, part: Part, path: string, deep: boolean): FileChange[] {
  const kind = part.program === 'mv' ? 'moved' : 'deleted';
  const stats = peek(path);
  if (!stats) return [];
  if (!stats.isDirectory()) return [{ kind, path, folder: false, bytes: stats.size }];
  if (part.program === 'rm' && !deep && !part.words.some((word) => /^-\w*d/.test(word ?? ''))) return [];
  if (!deep || kind === 'moved') return [{ kind, path, folder: true, bytes: 0 }];
  const entries = prediction.room > 0 && scan([{ path, deep }], { skip: [], most: prediction.room })?.entries;
  prediction.room = entries ? prediction.room - entries.length : 0;
  if (entries)
    return entries.map((entry) => ({
      kind,
      path: entry.path,
      folder: isFolder(entry),
      bytes: Math.max(0, entry.size),
    }));
  prediction.preview.abridged = true;
  return [{ kind, path, folder: true, bytes: 0, note: 'with all that it holds' }];
}

/** What copying one folder onto another does to the files in it. A link among them leads the copy elsewhere. */
function merged(preview: Preview, source: string, target: string): FileChange[] {
  const entries = scan([{ path: source, deep: true }], { skip: [], most: MAX_SCANNED })?.entries;
  if (!entries) preview.doubt ??= 'a folder holds too many files to list';
  const files = (entries ?? [])
    .filter((entry) => !isFolder(entry))
    .map((entry): FileChange => {
      const path = followLinks(target + entry.path.slice(source.length));
      const there = peek(path);
      if (!isInside(target, path)) preview.named.push({ path: firstMissing(path), deep: true });
      return { kind: there ? 'overwritten' : 'created', path, folder: false, bytes: there?.size ?? 0 };
    });
  return files.length ? files : [{ kind: 'changed', path: target, folder: true, bytes: 0 }];
}

function write(preview: Preview, part: Part, path: string): FileChange[] {
  const { program = '' } = part;
  const stats = peek(path);
  const sources = /^(cp|mv|install)$/.test(program) ? sourcesOf(part) : undefined;
  const source = sources?.size === 1 ? [...sources.values()][0] : sources?.get(basename(path));
  const fromFolder = source !== undefined && diskProbe.isFolder(source);
  if (!stats) return [{ kind: 'created', path, folder: program === 'mkdir' || fromFolder, bytes: 0 }];
  if (stats.isDirectory() && fromFolder) return merged(preview, followLinks(source), path);
  if (stats.isDirectory())
    return MAKES_FOLDERS.test(program) ? [] : [{ kind: 'changed', path, folder: true, bytes: 0 }];
  return [{ kind: replacesContent(part) ? 'overwritten' : 'changed', path, folder: false, bytes: stats.size }];
}

function doubtAbout(part: Part, { kind, complete }: Effect): string | undefined {
  const { program = '', effects, words } = part;
  const changesFiles = kind === 'writes' || kind === 'deletes';
  const mayInstall =
    (kind === 'network' || kind === 'services') &&
    !LEAVES_FILES.test(program) &&
    effects.every((other) => other.kind !== 'writes');
  if (kind === 'unknown' || mayInstall || (changesFiles && !complete))
    return `the text does not tell all that ${program || 'it'} will change`;
  const conditional = changesFiles && CONDITIONAL.find(([name]) => name.test(program))?.[1];
  const option = conditional && words.find((word) => conditional.test(word ?? ''));
  return option ? `with ${option}, it may spare some of these files or keep copies of them` : undefined;
}

function holdsLinks(path: string): boolean {
  return scan([{ path, deep: true }], { skip: [], most: MAX_SCANNED })?.entries.some(isLink) ?? true;
}

/** Whether the effect on this path passes a link whose far end can't be listed now. */
function passesUnseenLink({ newLinks }: Prediction, part: Part, effect: Effect, written: string): boolean {
  if (effect.followsLinks && effect.recursive && holdsLinks(followFolderLinks(written))) return true;
  if (!newLinks.size) return false;
  const entersLast =
    effect.kind === 'writes' ? !REPLACES_LINKS.test(part.program ?? '') : /\/\.?["']?(\s|$)/.test(part.text);
  let path = entersLast ? followFolderLinks(written) : dirname(followFolderLinks(written));
  while (!newLinks.has(path) && path !== dirname(path)) path = dirname(path);
  return newLinks.has(path);
}

function addTarget(prediction: Prediction, part: Part, effect: Effect, written: string): void {
  const { preview } = prediction;
  const { kind, complete, recursive = false } = effect;
  const place = followFolderLinks(written);
  const landing = kind === 'writes' || !complete ? followLinks(written) : place;
  if (!complete && diskProbe.isFolder(landing)) {
    preview.within.push({ path: landing, deep: true });
    if (landing !== place) preview.named.push({ path: place, deep: false });
    return;
  }
  for (const path of [...new Set([place, kind === 'writes' ? landing : place])].filter((each) => !isSpecial(each)))
    preview.named.push({ path: firstMissing(path), deep: recursive || !peek(path)?.isDirectory() });
  const files =
    kind === 'deletes'
      ? deletions(prediction, part, place, recursive)
      : write(preview, part, REPLACES_LINKS.test(part.program ?? '') ? place : landing);
  for (const file of files) preview.files.push(file);
}

function addEffect(prediction: Prediction, part: Part, effect: Effect): void {
  const { preview } = prediction;
  const removes = effect.kind === 'deletes';
  preview.doubt ??= doubtAbout(part, effect);
  if (effect.kind !== 'writes' && !removes) return;
  preview.removesUnlisted ||= removes && !!effect.unbounded;
  const targets = writtenBy(part, effect).filter((path) => !isSpecial(path));
  // A pattern that goes through a link still to be made matches nothing yet.
  if ([...targets, ...effect.globs].some((path) => passesUnseenLink(prediction, part, effect, path))) {
    preview.doubt ??= 'it goes through a link, and what lies beyond is not listed';
    preview.removesUnlisted ||= removes;
  }
  for (const path of targets) addTarget(prediction, part, effect, path);
}

/** The links that `ln` makes, or that `mv` or `cp` puts in a new place. */
function linksMadeBy(part: Part): string[] {
  const carriesLink = (): boolean => [...sourcesOf(part).values()].some((path) => peek(path)?.isSymbolicLink());
  if (part.program !== 'ln' && !(/^(mv|cp)$/.test(part.program ?? '') && carriesLink())) return [];
  return part.effects
    .filter(({ kind }) => kind === 'writes')
    .flatMap((effect) => writtenBy(part, effect).map(followFolderLinks));
}

/** It deletes files, and writes nothing, not even to git's own records. */
export const isGitClean = ({ program, words, text }: Part): boolean =>
  program === 'git' && words[words[0] === '-C' ? 2 : 0] === 'clean' && !/>(?!&|\s*\/dev\/null)/.test(text);

/** Where the repository at `cwd` keeps its history. For a linked work tree or a submodule, that is elsewhere. */
export function gitRecords(cwd: string): string | undefined {
  const root = repositoryRoot(cwd);
  const elsewhere =
    root && /^gitdir: (.*?)(\/worktrees\/[^/]+)?\s*$/.exec(readIfPresent(join(root, '.git')) ?? '')?.[1];
  return root && diskProbe.realpath(resolve(root, elsewhere ?? '.git'));
}

/** What a command will do, as far as its text and the files tell. It lists at most `most` paths inside deleted folders. */
export function predict(review: Review, most: number = 0): Preview {
  const doubt = review.parsed ? undefined : 'the command could not be read whole';
  const preview: Preview = {
    how: 'predicted',
    files: [],
    processes: signalledProcesses(review.parts),
    doubt,
    removesUnlisted: false,
    named: [],
    within: [],
  };
  const prediction = { preview, room: most, newLinks: new Set<string>() };
  for (const part of review.parts) {
    for (const effect of part.effects) addEffect(prediction, part, effect);
    for (const link of linksMadeBy(part)) prediction.newLinks.add(link);
  }
  for (const part of review.parts) {
    const { program, cwd, level } = part;
    const records = program === 'git' && level > 2 && cwd && !isGitClean(part) ? gitRecords(cwd) : undefined;
    if (records) preview.named.push({ path: records, deep: true });
  }
  preview.files = [...new Map(preview.files.map((file) => [`${file.kind} ${file.path}`, file])).values()];
  const parents = new Set(preview.files.map(({ path }) => dirname(path)));
  for (const file of preview.files) file.folder ||= file.kind === 'created' && parents.has(file.path);
  preview.open = preview.doubt !== undefined;
  return preview;
}
