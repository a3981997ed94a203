import { tell } from '../agent/news.ts';
import type { Agent } from '../agent/types.ts';
import type { UndoResult } from '../api.ts';
import { NotRunError } from '../system/errors.ts';
import { listPaths } from '../system/paths.ts';
import { allChanges, type Change } from '../undo/changes.ts';
import { recover, restore } from '../undo/restore.ts';
import { type UndoStore, withStore } from '../undo/store.ts';

const LISTED_PATHS = 30;

function latestStanding(store: UndoStore, ids: Set<number>): Change | undefined {
  for (const change of allChanges(store.folder)) {
    if (!ids.has(change.id) || change.undoneAt) continue;
    if (change.steps.some(({ paths }) => paths.some(({ undoneAt }) => !undoneAt))) return change;
  }
  return undefined;
}

/** Undoes the latest of the changes `ids` that still stands, and tells the model. Others' changes are left alone. */
export async function undoLatest({ gate, conversation }: Agent, ids: Set<number>): Promise<UndoResult | undefined> {
  const { undo: store, cwd, secrets } = gate;
  await withStore(store, () => recover(store));
  const change = latestStanding(store, ids);
  if (!change) return undefined;
  const { operations, conflicts, inUse, left } = await restore(store, change, { direction: 'undo' });
  const blocked = [...conflicts, ...inUse.map(({ path }) => path)];
  if (blocked.length) {
    throw new NotRunError(
      `Nothing was touched, because these were changed later, or are being written: ${listPaths(cwd, blocked, LISTED_PATHS)}.`,
      `\`tiller undo ${change.id} --keep-edits\` leaves those as they are, and restores the rest.`,
    );
  }
  const paths = operations.map(({ path }) => path);
  if (paths.length)
    tell(conversation, secrets.mask(`[The user undid your changes to: ${listPaths(cwd, paths, LISTED_PATHS)}]`));
  return { id: change.id, paths, left };
}
