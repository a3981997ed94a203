import { existsSync, renameSync, rmSync } from 'node:fs';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import {
  applyOperations,
  type Restoring,
  removeDrafts,
  type StagedOperation,
  withDrafts,
  writeDrafts,
} from './apply.ts';
import { type Change, changePath, readChange, writeChange } from './changes.ts';
import type { PathChange } from './difference.ts';
import { decodePaths, encodePaths, type PathRow } from './encoding.ts';
import { discardedUnsaved } from './operations.ts';
import { tellOthers } from './overlap.ts';
import { saveContents } from './packs.ts';
import { planRestore, type RestorePlan, type RestoreRequest } from './plan.ts';
import type { Progress } from './progress.ts';
import { noteInReflogs } from './repository.ts';
import { finishOrphans } from './snapshot.ts';
import { journalPath, type UndoStore, withStore } from './store.ts';

/** On disk from before the first file is written until the last is in place. */
type Journal = {
  id: number;
  /** Every draft is written, so the restore now goes forward whatever happens. */
  committed: boolean;
} & (
  | { version: 1; undoneAt?: number; steps: StagedOperation[] }
  | { version: 2; request: RestoreRequest; now: number; operations: PathRow[] }
);

export interface RestoreOptions {
  progress?: Progress;
  /** Told the plan before anything is touched, unless something stops it. */
  onPlan?(plan: RestorePlan): void;
}

/** The change as it will be after the restore, written beforehand so that a recovery needs only to rename it. */
const nextChangePath = (store: string): string => `${journalPath(store)}.change`;

/** The change with `records` marked as undone at that time, or with no time as not undone. */
function marked(change: Change, records: Set<PathChange>, undoneAt: number | undefined, whole: boolean): Change {
  const steps = change.steps.map((step) => ({
    ...step,
    paths: step.paths.map((record) => (records.has(record) ? { ...record, undoneAt } : record)),
  }));
  const isAllUndone = whole || steps.every(({ paths }) => paths.every((record) => record.undoneAt));
  return { ...change, steps, undoneAt: isAllUndone ? undoneAt : undefined };
}

function complete(restoring: Restoring, id: number, resuming: boolean): void {
  const { store } = restoring;
  applyOperations(restoring, resuming);
  if (existsSync(nextChangePath(store))) renameSync(nextChangePath(store), changePath(store, id));
  rmSync(journalPath(store));
  tellOthers(store, restoring.operations);
}

function abandon(restoring: Restoring): void {
  removeDrafts(restoring);
  for (const path of [nextChangePath, journalPath]) rmSync(path(restoring.store), { force: true });
}

const isStopped = ({ conflicts, inUse }: RestorePlan): boolean => conflicts.length + inUse.length > 0;

function restoreNow(store: UndoStore, change: Change, request: RestoreRequest, options: RestoreOptions): RestorePlan {
  const { folder } = store;
  const plan = planRestore(store, change, request, options.progress);
  if (isStopped(plan)) return plan;
  options.onPlan?.(plan);
  saveContents(folder, discardedUnsaved(plan.operations), []);
  const now = Date.now();
  const restoring = { store: folder, operations: withDrafts(plan.operations), now, progress: options.progress };
  const writeJournal = (committed: boolean): void => {
    const operations = encodePaths(restoring.operations);
    const journal: Journal = { version: 2, id: change.id, committed, request, now, operations };
    writeAtomic(journalPath(folder), JSON.stringify(journal));
  };
  try {
    if (restoring.operations.some(({ draft }) => draft)) writeJournal(false);
    writeDrafts(restoring);
    const undoneAt = request.direction === 'undo' ? now : undefined;
    const next = marked(change, new Set(plan.settled), undoneAt, !request.only && !request.step);
    writeChange(folder, next, nextChangePath(folder));
    writeJournal(true);
  } catch (error) {
    abandon(restoring);
    throw error;
  }
  complete(restoring, change.id, false);
  noteInReflogs(plan.settled, `tiller ${request.direction} ${change.id}`);
  return plan;
}

/** Returns whether the files are now restored. */
function resume(store: UndoStore, journal: Journal, progress: Progress | undefined): boolean {
  const { folder } = store;
  const [operations, now] =
    journal.version === 1 ? [journal.steps, Date.now()] : [decodePaths(journal.operations), journal.now];
  const restoring = { store: folder, operations, now, progress };
  if (!journal.committed) {
    abandon(restoring);
    if (journal.version === 1) return false;
    return !isStopped(restoreNow(store, readChange(folder, journal.id), journal.request, { progress }));
  }
  if (journal.version === 1) {
    const change = readChange(folder, journal.id);
    const records = new Set(change.steps.flatMap(({ paths }) => paths));
    writeChange(folder, marked(change, records, journal.undoneAt, true), nextChangePath(folder));
  }
  complete(restoring, journal.id, true);
  return true;
}

/** Finishes what killed Tillers left. Returns whether that included a restore. Call it inside `withStore`. */
export function recover(store: UndoStore, progress?: Progress): boolean {
  const text = readIfPresent(journalPath(store.folder));
  const restored = !!text && resume(store, JSON.parse(text), progress);
  finishOrphans(store);
  return restored;
}

/** Undoes or redoes a change, or part of it. It checks every path again, and if anything stops it, touches nothing. */
export function restore(
  store: UndoStore,
  change: Change,
  request: RestoreRequest,
  options: RestoreOptions = {},
): Promise<RestorePlan> {
  return withStore(store, () => restoreNow(store, change, request, options));
}
