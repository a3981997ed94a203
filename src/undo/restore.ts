import { rmSync } from 'node:fs';
import { readIfPresent, writeAtomic } from '../system/files.ts';
import { applySteps, removeDrafts, type StagedStep, withDrafts, writeDrafts } from './apply.ts';
import { type Change, readChange, writeChange } from './changes.ts';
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

function complete(store: string, journal: Journal, resuming: boolean): void {
  applySteps(store, journal.steps, resuming);
  writeChange(store, { ...readChange(store, journal.id), undoneAt: journal.undoneAt });
  rmSync(journalPath(store));
}

function abandon(store: string, journal: Journal): void {
  removeDrafts(journal.steps);
  rmSync(journalPath(store));
}

function restoreNow(store: string, change: Change, leave: string[]): RestorePlan {
  const plan = planRestore(store, change, leave);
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
    writeDrafts(store, journal.steps);
    writeAtomic(journalPath(store), JSON.stringify({ ...journal, committed: true }));
  } catch (error) {
    abandon(store, journal);
    throw error;
  }
  complete(store, journal, false);
  return plan;
}

/** Finishes what killed Tillers left. Returns whether that included a restore. Call it inside `withStore`. */
export function recover(store: UndoStore): boolean {
  const text = readIfPresent(journalPath(store.folder));
  const journal: Journal | undefined = text ? JSON.parse(text) : undefined;
  let restored = false;
  if (journal?.committed) {
    complete(store.folder, journal, true);
    restored = true;
  } else if (journal) {
    abandon(store.folder, journal);
    restored = !restoreNow(store.folder, readChange(store.folder, journal.id), journal.leave).conflicts.length;
  }
  finishOrphans(store);
  return restored;
}

/** Undoes the change, or redoes it if it is undone. It checks every path again, and on a conflict touches nothing. */
export function restore(store: UndoStore, change: Change, leave: string[] = []): Promise<RestorePlan> {
  return withStore(store, () => restoreNow(store.folder, change, leave));
}
