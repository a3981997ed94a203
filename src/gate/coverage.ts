import type { Part, Review } from '../review/types.ts';
import { followFolderLinks } from '../system/links.ts';
import { isInside, listPaths } from '../system/paths.ts';
import { count, formatBytes } from '../system/text.ts';
import { isFile, isFolder } from '../undo/entry.ts';
import type { OutsideSource } from '../undo/origin.ts';
import { scan } from '../undo/scan.ts';
import { freeBytes } from '../undo/store.ts';
import { type ActionScope, coveredBy, type Survey } from '../undo/survey.ts';
import { isGitClean } from './predict.ts';
import { isSpecial, peek, targetsOf } from './targets.ts';
import type { CommandProposal, Coverage, Gate, Preview } from './types.ts';

const MAX_PLAIN_ENTRIES = 2000;

const has =
  (kind: string) =>
  (part: Part): boolean =>
    part.effects.some((effect) => effect.kind === kind);

const BEYOND_REACH: [(part: Part) => boolean, string][] = [
  [has('signals'), 'signals sent to processes'],
  [has('network'), 'what goes over the network'],
  [has('services'), 'changes to the running system'],
  [(part) => part.otherUser, 'what is done as another user'],
  [(part) => part.background, 'what goes on in the background'],
];

/** The effects of a command that no undo reaches. */
export function beyondUndo(review: Review, preview: Preview): string[] {
  const effects = BEYOND_REACH.filter(([applies]) => review.parts.some(applies)).map(([, phrase]) => phrase);
  return preview.open ? [...effects, 'any unlisted change outside the workspace'] : effects;
}

/** Programs that touch no path but those they are given, each with the options that keep it so. */
const PLAIN: Record<string, RegExp> = {
  rm: /^-[rRfv]+$/,
  rmdir: /^-v$/,
  mv: /^-[fv]+$/,
  mkdir: /^-[pv]+$/,
  touch: /^-c$/,
  chmod: /^-[Rv]+$/,
  sed: /^-([En]*i|[Ene])$/,
  echo: /./,
  printf: /./,
  cat: /./,
};

/** One such command can't change anything that its preview leaves out, so the rest of the workspace need not be scanned. */
function isPlain(command: string, { parts: [part, ...others] }: Review, { doubt, named, within }: Preview): boolean {
  const options = part?.program && Object.hasOwn(PLAIN, part.program) ? PLAIN[part.program] : undefined;
  if (!part?.rehearsable || !options || others.length || part.text !== command.trim() || doubt || within.length)
    return false;
  if (!part.words.every((word) => word !== undefined && (!word.startsWith('-') || options.test(word)))) return false;
  // The other names of a hard link could be anywhere.
  const entries = scan(named, { skip: [], most: MAX_PLAIN_ENTRIES })?.entries;
  return !!entries?.every((entry) => isFolder(entry) || entry.links === 1);
}

const DELETERS = /^(rm|rmdir|unlink|find)$/;
/** Tests of `find` whose answer a hard link would change. */
const SEES_LINKS = /^-(links|ctime|cmin|cnewer|newerc.)$/;

/** Whether the command can remove names, and can't alter any content. */
function onlyDeletes({ parsed, parts }: Review): boolean {
  const isDeleter = (part: Part): boolean =>
    isGitClean(part) || (DELETERS.test(part.program ?? '') && has('deletes')(part) && !has('writes')(part));
  const leavesContents = (part: Part): boolean => {
    const harmless = isDeleter(part) ? ['reads', 'secrets', 'deletes', 'writes'] : ['reads', 'secrets'];
    const seesLinks = part.words.some((word) => SEES_LINKS.test(word ?? ''));
    return !part.background && !seesLinks && part.effects.every(({ kind }) => harmless.includes(kind));
  };
  return parsed && parts.some(isDeleter) && parts.every(leavesContents);
}

/** A package manager takes its files from the network or a cache, and leaves them there. */
const isOpaque = (part: Part): boolean => has('unknown')(part) && !has('network')(part) && !has('services')(part);

export function outsideSourceOf(review: Review, preview: Preview, found: Survey): OutsideSource {
  const isWatched = coveredBy(found.roots);
  const takesUnwatched =
    review.parts.some(has('deletes')) && ![...preview.named, ...preview.within].every(({ path }) => isWatched(path));
  if (preview.removesUnlisted || takesUnwatched) return 'likely';
  return preview.open && (!review.parsed || review.parts.some(isOpaque)) ? 'possible' : 'none';
}

/** The files and folders that the command is known to read. */
export function sourcesOf({ parts }: Review): string[] {
  const effects = parts.flatMap((part) => part.effects.filter(({ kind }) => kind === 'reads' || kind === 'secrets'));
  const paths = effects.flatMap(targetsOf).filter((path) => !isSpecial(path) && peek(path));
  return [...new Set(paths.map(followFolderLinks))];
}

export function scopeOf(gate: Gate, { command, review }: CommandProposal, preview: Preview): ActionScope {
  // What sudo does outside the workspace could not be put back without sudo.
  const asOther = review.parts.some((part) => part.otherUser) && process.getuid?.() !== 0;
  const named = [...preview.named, ...preview.within].filter(
    ({ path }) => !asOther || isInside(gate.undo.workspace, path),
  );
  const deletesOnly = onlyDeletes(review);
  return { named, deletesOnly, wide: deletesOnly ? !!preview.open : !isPlain(command, review, preview) };
}

export function coverageOf(gate: Gate, review: Review, preview: Preview, found: Survey): Coverage {
  const names = (paths: string[]): string => listPaths(gate.cwd, paths, 3);
  const isWatched = coveredBy(found.roots);
  const large = new Set(found.tooLarge.map(({ path }) => path));
  // When the preview is sure of itself, only what it names matters.
  const matters = preview.open ? () => true : coveredBy(preview.named);
  const tooLarge = found.tooLarge.filter(({ path }) => matters(path));
  const closed = found.closed.map(({ path }) => path).filter(matters);
  const isNamed = coveredBy(preview.named);
  const unsavable = found.unsavable
    .filter((entry) => (isFile(entry) ? matters : isNamed)(entry.path))
    .map(({ path }) => path);
  const bytes = tooLarge.reduce((sum, { size }) => sum + size, 0);
  const uncovered = [
    !found.whole && preview.open && 'any unlisted change in this folder, which is too large to save whole',
    found.unwatched.length && `${names(found.unwatched)} (too many files)`,
    tooLarge.length &&
      `the content of ${count(tooLarge.length, 'file')} past ${bytes > freeBytes() / 2 ? 'the room for snapshots' : 'the size budget'} (${formatBytes(bytes)}: ${names(tooLarge.map(({ path }) => path))})`,
    closed.length && `${names(closed)} (can't be read)`,
    unsavable.length && `${names(unsavable)} (can't be saved)`,
    preview.removesUnlisted && 'what it writes, which may be the only copy of files that could not be listed',
    ...beyondUndo(review, preview),
  ];
  const rewritten = preview.files.filter(
    ({ kind, folder, note }) =>
      !folder && (!note || note === 'overwritten') && (kind === 'overwritten' || kind === 'changed'),
  );
  return {
    uncovered: uncovered.filter((phrase) => typeof phrase === 'string'),
    pastLimits: (!found.whole && preview.open) || found.unwatched.length + tooLarge.length > 0,
    atRisk: rewritten.map(({ path }) => path).filter((path) => large.has(path) || !isWatched(path)),
  };
}
