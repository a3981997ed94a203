import { DEFAULTS } from '../../config/settings.ts';
import { UsageError } from '../../system/errors.ts';
import { isInside } from '../../system/paths.ts';
import { allChanges, type Change, changeIds, readChange } from '../../undo/changes.ts';
import { ancestors, type PathChange } from '../../undo/difference.ts';
import { contentOf } from '../../undo/packs.ts';
import { storeOf, type UndoStore } from '../../undo/store.ts';
import { type FileChange, summarize } from '../../undo/summary.ts';
import { openUndoStore } from '../context.ts';

export function changeById({ folder }: UndoStore, id: string): Change {
  if (changeIds(folder).includes(Number(id))) return readChange(folder, Number(id));
  throw new UsageError(`There is no change "${id}" in this folder.`, '`tiller changes` lists them.');
}

export function filesOf({ folder }: UndoStore, paths: PathChange[]): FileChange[] {
  return summarize(paths, (entry) => (entry.hash ? () => contentOf(folder, entry) : undefined));
}

/**
 * The store with this folder's latest change. That is the workspace's own, unless the change was made from a folder
 * above, or moved the workspace by making or deleting a `.git`. No settings are read: the change may have broken them.
 */
export function storeFor(cwd: string): UndoStore {
  const own = openUndoStore(cwd, { global: DEFAULTS });
  const latestIn = (store: UndoStore): number => {
    const [change] = allChanges(store.folder);
    const concerns =
      store === own ||
      change?.cwd === cwd ||
      change?.steps.flatMap(({ paths }) => paths).some(({ path }) => isInside(cwd, path));
    return change && concerns ? change.at : -1;
  };
  const others = [cwd, ...ancestors(cwd)]
    .filter((folder) => folder !== own.workspace)
    .map((folder) => storeOf(folder, own.limits));
  const candidates = others.filter((store) => changeIds(store.folder).length);
  return candidates.reduce((best, store) => (latestIn(store) > latestIn(best) ? store : best), own);
}
