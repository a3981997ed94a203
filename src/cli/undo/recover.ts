import { withRestoreProgress } from '../../terminal/restore.ts';
import { notice } from '../../terminal/status.ts';
import { recover } from '../../undo/restore.ts';
import { type UndoStore, withStore } from '../../undo/store.ts';
import { splitJoined } from './joined.ts';

/** Finishes what a killed Tiller left. Returns whether that included an undo or a redo. */
export async function recoverStore(store: UndoStore): Promise<boolean> {
  const restored = await withRestoreProgress((progress) =>
    withStore(store, () => {
      const finished = recover(store, progress);
      splitJoined(store);
      return finished;
    }),
  );
  if (restored) notice('Finished an undo or redo that had been interrupted.');
  return restored;
}
