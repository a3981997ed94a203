import { withRestoreProgress } from '../../terminal/restore.ts';
import { notice } from '../../terminal/status.ts';
import { recover } from '../../undo/restore.ts';
import { type UndoStore, withStore } from '../../undo/store.ts';

let finishedRestore = false;

/** Finishes what a killed Tiller left. Returns whether this run has finished an undo or a redo. */
export async function recoverStore(store: UndoStore): Promise<boolean> {
  if (await withRestoreProgress((progress) => withStore(store, () => recover(store, progress)))) {
    notice('Finished an undo or redo that had been interrupted.');
    finishedRestore = true;
  }
  return finishedRestore;
}
