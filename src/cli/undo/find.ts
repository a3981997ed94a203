import { UsageError } from '../../system/errors.ts';
import { type Change, changeIds, readChange } from '../../undo/changes.ts';
import type { PathChange } from '../../undo/difference.ts';
import { contentOf } from '../../undo/packs.ts';
import type { UndoStore } from '../../undo/store.ts';
import { type FileChange, summarize } from '../../undo/summary.ts';

export function changeById({ folder }: UndoStore, id: string): Change {
  if (changeIds(folder).includes(Number(id))) return readChange(folder, Number(id));
  throw new UsageError(`There is no change "${id}" in this folder.`, '`tiller changes` lists them.');
}

export function filesOf({ folder }: UndoStore, paths: PathChange[]): FileChange[] {
  return summarize(paths, (entry) => (entry.hash ? () => contentOf(folder, entry) : undefined));
}
