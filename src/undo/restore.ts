import { rmSync } from 'node:fs';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { applySteps, removeDrafts, type StagedStep, withDrafts, writeDrafts } from './apply.ts';
import { type Change, readChange, writeChange } from './changes.ts';
import type { Progress } from './progress.ts';
import { finishOrphans, withStore } from './snapshot.ts';
import { planRestore, type RestorePlan } from './steps.ts';
import { journalPath, type UndoStore } from './store.ts';

/** On disk from before the first file is written until the last is in place. */
interface Journal {
  version: 1;
  id: number;
  /** What the change's `undoneAt` becomes. */
  undoneAt?: number;
  leave: string[];
  steps: StagedStep[];
  /** Every draft is written, so the restore now goes forward whatever happens. */
  committed: boolean;
}

function complete(store: string, journal: Journal, resuming: boolean, progress?: Progress): void {
  applySteps(store, journal.steps, resuming, progress);
  writeChange(store, { ...readChange(store, journal.id), undoneAt: journal.undoneAt });
  rmSync(journalPath(store));
}

function abandon(store: string, journal: Journal, progress?: Progress): void {
  removeDrafts(journal.steps, progress);
  rmSync(journalPath(store));
}

function restoreNow(store: string, change: Change, leave: string[], progress?: Progress): RestorePlan {
  const plan = planRestore(store, change, leave, progress);
  if (plan.conflicts.length) return plan;
  const undoneAt = change.undoneAt ? undefined : Date.now();
  const journal: Journal = {
    version: 1,
    id: change.id,
    undoneAt,
    leave,
    steps: withDrafts(plan.steps),
    committed: false,
  };
  writeAtomic(journalPath(store), JSON.stringify(journal));
  try {
    writeDrafts(store, journal.steps, progress);
    writeAtomic(journalPath(store), JSON.stringify({ ...journal, committed: true }));
  } catch (error) {
    abandon(store, journal, progress);
    throw error;
  }
  complete(store, journal, false, progress);
  return plan;
}

/** Finishes what killed Tillers left. Returns whether that included a restore. Call it inside `withStore`. */
export function recover(store: UndoStore, progress?: Progress): boolean {
  const text = readIfPresent(journalPath(store.folder));
  const journal: Journal | undefined = text ? JSON.parse(text) : undefined;
  let restored = false;
  if (journal?.committed) {
    complete(store.folder, journal, true, progress);
    restored = true;
  } else if (journal) {
    abandon(store.folder, journal, progress);
    const change = readChange(store.folder, journal.id);
    restored = !restoreNow(store.folder, change, journal.leave, progress).conflicts.length;
  }
  finishOrphans(store);
  return restored;
}

/** Undoes the change, or redoes it if it is undone. It checks every path again, and on a conflict touches nothing. */
export function restore(
  store: UndoStore,
  change: Change,
  leave: string[] = [],
  progress?: Progress,
): Promise<RestorePlan> {
  return withStore(store, () => restoreNow(store.folder, change, leave, progress));
}
