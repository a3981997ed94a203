// Turns the steps of a change into one operation for each path. It leaves out what must never be removed.
import { memoized } from '../system/memoized.ts';
import type { ChangeStep } from './changes.ts';
import { ancestors, byPath, differs, hasNewContent, lostContent, type PathChange } from './difference.ts';
import { CLOSED, identityOf, isFolder, isSaved, sameContent, sameState, type TreeEntry } from './entry.ts';
import { unexplained } from './origin.ts';

export type Direction = 'undo' | 'redo';

/** One path going from `before`, where it should be now, to `after`. */
export interface Operation extends PathChange {
  /** For a content that was too large to save: the path where the same file now is. */
  movedFrom?: string;
}

/** An operation, and what the planner knows of it. */
export interface Candidate {
  operation: Operation;
  /** The records that it takes back, or puts back. */
  records: PathChange[];
  /** Something else changed the path between two of the steps. */
  interrupted: boolean;
}

export type KeepReason = NonNullable<PathChange['keep']> | 'only-copy';

/** Only its mode, owner or time changes. */
export function keepsContent({ before, after }: PathChange): boolean {
  return !!before && !!after && sameContent(before, after) && (isFolder(after) || before.ino === after.ino);
}

/** Whether the step removed or overwrote something that is nowhere in the store. A move removes nothing. */
function losesUnsaved({ paths }: ChangeStep): boolean {
  const unsaved = paths.filter((change) => lostContent(change) && !isSaved(change.before as TreeEntry));
  const stillThere = new Set(unsaved.length ? paths.flatMap(({ after }) => (after ? identityOf(after) : [])) : []);
  return (
    unsaved.some(({ before }) => before?.size && !stillThere.has(identityOf(before))) ||
    paths.some(({ before, after }) => before?.size === CLOSED && !after)
  );
}

function ownContents({ paths }: ChangeStep): PathChange[] {
  const earlier = paths.flatMap(({ before }) => before ?? []);
  return unexplained(paths, earlier);
}

/** A kept path does not get its earlier content back, so wherever that content was moved or copied to must stay too. */
function withOtherCopies(kept: Map<PathChange, KeepReason>, steps: ChangeStep[]): Map<PathChange, KeepReason> {
  const keyOf = (entry: TreeEntry): string => entry.hash || identityOf(entry);
  const holders = new Map<string, PathChange[]>();
  for (const record of steps.flatMap(({ paths }) => paths.filter(hasNewContent)))
    memoized(holders, keyOf(record.after as TreeEntry), () => []).push(record);
  for (const { before } of kept.keys()) {
    for (const record of (before && holders.get(keyOf(before))) || [])
      if (!kept.has(record)) kept.set(record, 'only-copy');
  }
  return kept;
}

/**
 * The records that undo must leave, because their new content may be the only copy. If a step destroyed unsaved content,
 * that is every file made up to that step. `isOrphaned` says that the sources of a step's new files will be missing.
 */
export function recordsToKeep(
  steps: ChangeStep[],
  isOrphaned: (step: ChangeStep) => boolean,
): Map<PathChange, KeepReason> {
  const kept = new Map<PathChange, KeepReason>();
  const lastLoss = steps.findLastIndex(losesUnsaved);
  for (const [index, step] of steps.entries()) {
    for (const record of step.paths) if (record.keep) kept.set(record, record.keep);
    const atRisk = index <= lastLoss || isOrphaned(step) ? ownContents(step) : [];
    for (const record of atRisk.filter(({ before }) => !before || index === lastLoss)) kept.set(record, 'only-copy');
  }
  return kept.size ? withOtherCopies(kept, steps) : kept;
}

/** Leaves out each kept record, the earlier records of its path, and the making of the folders that it is in. */
export function withoutKept(steps: PathChange[][], kept: Map<PathChange, KeepReason>): PathChange[][] {
  if (!kept.size) return steps;
  const [files, folders] = [new Set<string>(), new Set<string>()];
  const remaining = steps.toReversed().map((paths) => {
    for (const { path } of paths.filter((record) => kept.has(record))) {
      files.add(path);
      for (const folder of ancestors(path)) folders.add(folder);
    }
    return paths.filter(({ path, before }) => !files.has(path) && (!folders.has(path) || isFolder(before)));
  });
  return remaining.reverse();
}

function candidateOf(records: PathChange[], direction: Direction): Candidate {
  const [{ path, before: first }, { after: last }] = [records[0], records.at(-1)] as [PathChange, PathChange];
  const operation = direction === 'undo' ? { path, before: last, after: first } : { path, before: first, after: last };
  const interrupted = records.some((record, at) => at > 0 && !sameState(records[at - 1]?.after, record.before));
  return { operation, records, interrupted };
}

/** In the order of their paths. */
export function candidatesOf(steps: PathChange[][], direction: Direction): Candidate[] {
  if (steps.length === 1) return (steps[0] as PathChange[]).map((record) => candidateOf([record], direction));
  const recordsAt = new Map<string, PathChange[]>();
  for (const record of steps.flat()) memoized(recordsAt, record.path, () => []).push(record);
  const candidates = [...recordsAt.values()].map((records) => candidateOf(records, direction));
  return candidates.sort((a, b) => byPath(a.operation, b.operation));
}

export const changesAnything = ({ operation }: Candidate): boolean => differs(operation.before, operation.after);

/** The files that the operations would remove and that the store does not have. They are saved first, for a redo. */
export function discardedUnsaved(operations: Operation[]): TreeEntry[] {
  const moved = new Set(operations.map(({ movedFrom }) => movedFrom));
  const discarding = operations.filter((each) => lostContent(each) && !moved.has(each.path));
  return discarding.map(({ before }) => before as TreeEntry).filter((entry) => !isSaved(entry));
}
