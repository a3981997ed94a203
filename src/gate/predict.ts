import { basename, dirname, join, resolve } from 'node:path';
import type { Effect, Part, Review } from '../review/types.ts';
import { readIfPresent } from '../system/files.ts';
import { repositoryRoot } from '../system/paths.ts';
import { isFolder } from '../undo/entry.ts';
import { scan } from '../undo/scan.ts';
import type { FileChange } from '../undo/summary.ts';
import { diskProbe } from './probe.ts';
import { signalledProcesses } from './signals.ts';
import { firstMissing, isSpecial, landingOf, peek, placeOf, targetsOf } from './targets.ts';
import type { Preview } from './types.ts';

const MAX_LISTED = 20_000;
const COPIES = /^(cp|mv|ln|install|rsync)$/;
/** Of the programs that use the network or change the system, those that write no file unless told to. */
const LEAVES_FILES = /^(curl|ping6?|dig|host|nslookup|traceroute|whois|nc|ssh|systemctl|service)$/;
/** Options by which a copy may spare a file, or an edit keep a backup. */
const CONDITIONAL: [program: RegExp, option: RegExp][] = [
  [/^(cp|mv)$/, /^(-[a-zA-Z]*[niub]|--(no-clobber|interactive|update|backup))/],
  [/^sed$/, /^(-[a-zA-Z]*i.|--in-place=)/],
];
const REPLACES_CONTENT = /^(cp|mv|ln|install|rsync|dd|tee|sort|curl|wget|truncate)$/;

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

function deletions(part: Part, path: string, deep: boolean, preview: Preview): FileChange[] {
  const kind = part.program === 'mv' ? 'moved' : 'deleted';
  if (
    part.program === 'rm' &&
    !deep &&
    peek(path)?.isDirectory() &&
    !part.words.some((word) => /^-\w*d/.test(word ?? ''))
  )
    return [];
  const listed = peek(path) && scan([{ path, deep: deep && kind === 'deleted' }], { skip: [], most: MAX_LISTED });
  if (listed)
    return listed.entries.map((entry) => ({
      kind,
      path: entry.path,
      folder: isFolder(entry),
      bytes: Math.max(0, entry.size),
    }));
  if (!peek(path)) return [];
  preview.doubt ??= 'a folder holds too many files to list';
  return [{ kind, path, folder: true, bytes: 0 }];
}

/** What copying one folder onto another does to the files in it. */
function merged(source: string, target: string): FileChange[] {
  const entries = scan([{ path: source, deep: true }], { skip: [], most: MAX_LISTED })?.entries ?? [];
  const files = entries
    .filter((entry) => !isFolder(entry))
    .map((entry): FileChange => {
      const path = target + entry.path.slice(source.length);
      const there = peek(path);
      return { kind: there ? 'overwritten' : 'created', path, folder: false, bytes: there?.size ?? 0 };
    });
  return files.length ? files : [{ kind: 'changed', path: target, folder: true, bytes: 0 }];
}

function write(part: Part, path: string): FileChange[] {
  const stats = peek(path);
  const sources = COPIES.test(part.program ?? '') && part.program !== 'ln' ? sourcesOf(part) : undefined;
  const source = sources?.size === 1 ? [...sources.values()][0] : sources?.get(basename(path));
  const fromFolder = source !== undefined && diskProbe.isFolder(source);
  if (!stats) return [{ kind: 'created', path, folder: part.program === 'mkdir' || fromFolder, bytes: 0 }];
  if (stats.isDirectory() && fromFolder) return merged(source, path);
  if (stats.isDirectory()) return part.program === 'mkdir' ? [] : [{ kind: 'changed', path, folder: true, bytes: 0 }];
  return [{ kind: replacesContent(part) ? 'overwritten' : 'changed', path, folder: false, bytes: stats.size }];
}

function addEffect(preview: Preview, part: Part, effect: Effect): void {
  const { kind, complete, recursive = false } = effect;
  const mayInstall =
    (kind === 'network' || kind === 'services') &&
    !LEAVES_FILES.test(part.program ?? '') &&
    part.effects.every((other) => other.kind !== 'writes');
  if (kind === 'unknown' || mayInstall || (!complete && (kind === 'writes' || kind === 'deletes'))) {
    preview.doubt ??= `the text does not tell all that ${part.program ?? 'it'} will change`;
  }
  if (kind !== 'writes' && kind !== 'deletes') return;
  const option = part.words.find((word) =>
    CONDITIONAL.some(([program, pattern]) => program.test(part.program ?? '') && pattern.test(word ?? '')),
  );
  if (option) preview.doubt ??= `with ${option}, it may spare some of these files or keep copies of them`;
  for (const written of writtenBy(part, effect).filter((path) => !isSpecial(path))) {
    const [place, landing] = [placeOf(written), landingOf(written)];
    if (!complete && diskProbe.isFolder(landing)) {
      preview.within.push({ path: landing, deep: true });
      continue;
    }
    // `rm -r link/` and a write both go through a link, and the review does not keep the slash.
    if (landing !== place && kind === 'deletes' && recursive && /\/["']?(\s|$)/.test(part.text))
      preview.within.push({ path: landing, deep: true });
    for (const path of new Set(kind === 'writes' ? [place, landing] : [place])) {
      if (!isSpecial(path))
        preview.named.push({ path: firstMissing(path), deep: recursive || !peek(path)?.isDirectory() });
    }
    const replacesLink = part.program === 'mv' || part.program === 'ln';
    const files =
      kind === 'deletes' ? deletions(part, place, recursive, preview) : write(part, replacesLink ? place : landing);
    for (const file of files) preview.files.push(file);
  }
}

/** Where the repository at `cwd` keeps its history. For a linked work tree or a submodule, that is elsewhere. */
function gitRecords(cwd: string): string | undefined {
  const root = repositoryRoot(cwd);
  const elsewhere =
    root && /^gitdir: (.*?)(\/worktrees\/[^/]+)?\s*$/.exec(readIfPresent(join(root, '.git')) ?? '')?.[1];
  return root && diskProbe.realpath(resolve(root, elsewhere ?? '.git'));
}

/** What a command will do, as far as its text and the files tell. It runs none of the command. */
export function predict(review: Review): Preview {
  const doubt = review.parsed ? undefined : 'the command could not be read whole';
  const preview: Preview = {
    how: 'predicted',
    files: [],
    processes: signalledProcesses(review.parts),
    doubt,
    removesUnlisted: review.parts.some(({ effects }) =>
      effects.some(({ kind, complete }) => kind === 'deletes' && !complete),
    ),
    named: [],
    within: [],
  };
  for (const part of review.parts) for (const effect of part.effects) addEffect(preview, part, effect);
  for (const { program, cwd, level } of review.parts) {
    const records = program === 'git' && level > 2 && cwd ? gitRecords(cwd) : undefined;
    if (records) preview.named.push({ path: records, deep: true });
  }
  preview.files = [...new Map(preview.files.map((file) => [`${file.kind} ${file.path}`, file])).values()];
  preview.open = preview.doubt !== undefined;
  return preview;
}
