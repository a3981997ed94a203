import type { Part, Review } from '../review/types.ts';
import { isInside, listPaths } from '../system/paths.ts';
import { count, formatBytes } from '../system/text.ts';
import { CLOSED, isFolder } from '../undo/entry.ts';
import { scan } from '../undo/scan.ts';
import { coveredBy, type Scope, type Survey } from '../undo/survey.ts';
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

export function scopeOf(gate: Gate, { command, review }: CommandProposal, preview: Preview): Scope {
  // What sudo does outside the workspace could not be put back without sudo.
  const asOther = review.parts.some((part) => part.otherUser) && process.getuid?.() !== 0;
  const named = [...preview.named, ...preview.within].filter(
    ({ path }) => !asOther || isInside(gate.undo.workspace, path),
  );
  return { named, wide: !isPlain(command, review, preview) };
}

export function coverageOf(gate: Gate, review: Review, preview: Preview, found: Survey): Coverage {
  const names = (paths: string[]): string => listPaths(gate.cwd, paths, 3);
  const isWatched = coveredBy(found.roots);
  const large = new Set(found.tooLarge.map(({ path }) => path));
  // When the preview is sure of itself, only what it names matters.
  const matters = preview.open ? () => true : coveredBy(preview.named);
  const tooLarge = found.tooLarge.filter(({ path }) => matters(path));
  const closed = found.tree.entries
    .filter(({ size, path }) => size === CLOSED && matters(path))
    .map(({ path }) => path);
  const bytes = tooLarge.reduce((sum, { size }) => sum + size, 0);
  const uncovered = [
    !found.whole && preview.open && 'any unlisted change in this folder, which is too large to save whole',
    found.unwatched.length && `${names(found.unwatched)} (too many files)`,
    tooLarge.length &&
      `the content of ${count(tooLarge.length, 'file')} past the size budget (${formatBytes(bytes)}: ${names(tooLarge.map(({ path }) => path))})`,
    closed.length && `${names(closed)} (can't be read)`,
    ...beyondUndo(review, preview),
  ];
  const rewritten = preview.files.filter(
    ({ kind, folder, note }) =>
      !folder && (!note || note === 'overwritten') && (kind === 'overwritten' || kind === 'changed'),
  );
  return {
    uncovered: uncovered.filter((phrase) => typeof phrase === 'string'),
    atRisk: rewritten.map(({ path }) => path).filter((path) => large.has(path) || !isWatched(path)),
  };
}
