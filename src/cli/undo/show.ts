// A recorded change with its diffs, for `tiller changes` and `/diff`.
import { listPaths } from '../../system/paths.ts';
import { detailLines } from '../../terminal/diff.ts';
import { changeHeading, stepHeading, tally } from '../../terminal/files.ts';
import { linesAfterSources } from '../../terminal/outline.ts';
import { indented } from '../../terminal/proposal.ts';
import { exactLine } from '../../terminal/safe.ts';
import { colors } from '../../terminal/style.ts';
import { type Change, netPaths } from '../../undo/changes.ts';
import type { PathChange } from '../../undo/difference.ts';
import { briefPaths, filesOf, outlineOf } from '../../undo/outline.ts';
import type { UndoStore } from '../../undo/store.ts';
import { isGitInternal, summarize } from '../../undo/summary.ts';
import { type ChangeSelection, narrowed, pathsIn } from './find.ts';

export interface ShowOptions extends ChangeSelection {
  cwd: string;
  /** About how many lines of diffs to show. With 0, the change is only counted. */
  diffLines: number;
  /** How many steps, commits and ignored folders to list. */
  listed: number;
  /** A file that is not secret may hold a copy of what is. */
  mask(text: string): string;
}

function countLine(paths: PathChange[]): string {
  const own = paths.filter((path) => !isGitInternal(path));
  return colors.dim(own.length || !paths.length ? tally(summarize(own, () => undefined)) : "only git's own records");
}

function diffsAndOutline(store: UndoStore, id: number, paths: PathChange[], options: ShowOptions): string[] {
  const { cwd, only, diffLines, listed } = options;
  const how = `tiller changes ${id}`;
  // Paths that were asked for by name are shown in full, ignored or not.
  if (only) return detailLines(filesOf(store, paths), cwd, diffLines, how);
  const outline = outlineOf(store, paths);
  // A change with no source file was about its ignored files, so those get the diffs.
  const [detailed, rest] = outline.sources.length
    ? [outline.sources, outline]
    : [outline.ignoredFiles, { ...outline, ignoredFiles: [] }];
  return [
    ...detailLines(detailed, cwd, diffLines, how),
    ...linesAfterSources(rest, { cwd, most: listed, how }, 'change'),
  ];
}

function stepLines(change: Change, { step, only, listed }: ShowOptions): string[] {
  const { id, steps } = change;
  if (step || only || steps.length < 2) return [];
  if (steps.length > listed) return [colors.dim(`${steps.length} steps (tiller changes ${id} lists them)`)];
  const lines = steps.map(({ paths }, index) => `  ${stepHeading(change, index + 1)}  ${countLine(paths)}`);
  return ['Steps, which can be undone one by one:', ...lines];
}

/** Of a change that is partly undone, the diffs are of what still stands. */
export function describeChange(store: UndoStore, change: Change, options: ShowOptions): string {
  const selected = narrowed(change, options);
  const all = pathsIn(selected);
  const undone = all.filter(({ undoneAt }) => undoneAt).map(({ path }) => path);
  const isPartial = !change.undoneAt && undone.length > 0 && undone.length < all.length;
  const paths = netPaths(isPartial ? narrowed(selected, {}, ({ undoneAt }) => !undoneAt) : selected);
  const lines = [
    countLine(paths),
    ...(options.diffLines ? diffsAndOutline(store, change.id, paths, options) : []),
    ...(isPartial ? [colors.dim(`Undone: ${exactLine(listPaths(options.cwd, briefPaths(store, undone)))}`)] : []),
    ...stepLines(change, options),
  ];
  return options.mask(`${changeHeading(change, options.step)}\n${indented(lines)}`);
}
