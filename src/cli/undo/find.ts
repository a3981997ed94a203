import { existsSync } from 'node:fs';
import { resolve, sep } from 'node:path';
import { openUndoStore } from '../../agent/workspace.ts';
import { DEFAULTS } from '../../config/settings.ts';
import { TillerError, UsageError } from '../../system/errors.ts';
import { followFolderLinks } from '../../system/links.ts';
import { isInside, listPaths, resolvePath } from '../../system/paths.ts';
import { count } from '../../system/text.ts';
import { allChanges, type Change, changeIds, readChange } from '../../undo/changes.ts';
import { ancestors, type PathChange } from '../../undo/difference.ts';
import type { Direction } from '../../undo/operations.ts';
import { storeOf, type UndoStore } from '../../undo/store.ts';

/** The part of the history that `[ID[.STEP]] [-- PATH…]` names. */
export interface ChangeSelection {
  id?: number;
  step?: number;
  /** Absolute. */
  only?: string[];
  /** A lone word that names no file, and so may be a mistaken id rather than a deleted path. */
  unknownWord?: string;
}

export const LISTS_CHANGES = '`tiller changes` lists them.';
const ID = /^#?(\d+)(?:\.(\d+))?$/;

/** The last `literal` words came after `--`, so they are paths even if they look like an id. */
export function parseSelection(cwd: string, words: string[], literal = 0): ChangeSelection {
  const [, id, step] = (words.length > literal && ID.exec(words[0] ?? '')) || [];
  const paths = words.slice(id ? 1 : 0);
  // An empty variable in a script would otherwise name the whole folder.
  if (paths.includes('')) throw new UsageError('One of the paths is empty.');
  const [word = ''] = words;
  const isUnknown = !id && !literal && words.length === 1 && !existsSync(resolvePath(cwd, word));
  return {
    unknownWord: isUnknown ? word : undefined,
    id: id ? Number(id) : undefined,
    step: step ? Number(step) : undefined,
    only: paths.length ? paths.map((path) => followFolderLinks(resolve(resolvePath(cwd, path)))) : undefined,
  };
}

/** Call it when no change matched: it throws if the selection was probably a mistyped id. */
export function refuseUnknownWord({ unknownWord }: ChangeSelection): void {
  if (unknownWord)
    throw new UsageError(`There is no change "${unknownWord}" in this folder, nor a path of that name.`, LISTS_CHANGES);
}

export function requireChange({ folder }: UndoStore, id: number): void {
  if (!changeIds(folder).includes(id))
    throw new UsageError(`There is no change "${id}" in this folder.`, LISTS_CHANGES);
}

export function changeById(store: UndoStore, id: number, step?: number): Change {
  requireChange(store, id);
  const change = readChange(store.folder, id);
  if (step === undefined || change.steps[step - 1]) return change;
  throw new UsageError(
    `There is no step ${id}.${step}: the change has ${count(change.steps.length, 'step')}.`,
    `\`tiller changes ${id}\` lists them.`,
  );
}

export const covers = (folder: string, path: string): boolean =>
  path.startsWith(folder) && (path.length === folder.length || path[folder.length] === sep || folder.endsWith(sep));

/** The change with only the selected step and paths, and of those only the ones that `keep` accepts. */
export function narrowed(
  change: Change,
  { step, only }: ChangeSelection,
  keep?: (path: PathChange) => boolean,
): Change {
  const isWanted = (each: PathChange): boolean =>
    (keep?.(each) ?? true) && (only?.some((folder) => covers(folder, each.path)) ?? true);
  const steps = step ? change.steps.slice(step - 1, step) : change.steps;
  return { ...change, steps: steps.map((each) => ({ ...each, paths: each.paths.filter(isWanted) })) };
}

export const pathsIn = ({ steps }: Change): PathChange[] => steps.flatMap(({ paths }) => paths);

/** The selected paths that are still to be undone, or redone. */
export function pendingPaths(change: Change, direction: Direction, selection: ChangeSelection): PathChange[] {
  // What an undo of the whole change left is tried again only if it is asked for by name.
  if (direction === 'undo' && change.undoneAt && !selection.only) return [];
  return pathsIn(narrowed(change, selection, ({ undoneAt }) => !undoneAt === (direction === 'undo')));
}

function latestChange(store: UndoStore, direction: Direction, selection: ChangeSelection): Change | undefined {
  let latest: { change: Change; at: number } | undefined;
  for (const change of allChanges(store.folder)) {
    const pending = pendingPaths(change, direction, selection);
    if (direction === 'undo') {
      if (pending.length) return change;
      continue;
    }
    const whole = selection.only ? 0 : (change.undoneAt ?? 0);
    const at = pending.reduce((last, { undoneAt = 0 }) => Math.max(last, undoneAt), whole);
    // Of changes that were undone together, the oldest goes back first.
    if (at && at >= (latest?.at ?? 0)) latest = { change, at };
  }
  return latest?.change;
}

/** With no id: the latest change that has something of the selection to undo, or the one that was undone last. */
export function changeToRestore(
  store: UndoStore,
  direction: Direction,
  selection: ChangeSelection,
  cwd: string,
): Change {
  const { id, step, only } = selection;
  const where = only ? listPaths(cwd, only) : 'this folder';
  if (id === undefined) {
    const change = latestChange(store, direction, selection);
    if (change) return change;
    refuseUnknownWord(selection);
    throw new TillerError(
      `There is nothing to ${direction} in ${where}.`,
      only && '`tiller changes` lists the changes.',
    );
  }
  const change = changeById(store, id, step);
  const isWhollyUndone = direction === 'redo' && change.undoneAt && !only && !step;
  if (isWhollyUndone || pendingPaths(change, direction, selection).length) return change;
  const name = step ? `Step ${id}.${step}` : `Change ${id}`;
  if (!pathsIn(narrowed(change, selection)).length)
    throw new TillerError(`${name} did not touch ${where}.`, `\`tiller changes ${id}\` shows what it did.`);
  throw new TillerError(`${name} is ${direction === 'undo' ? 'already' : 'not'} undone${only ? ` in ${where}` : ''}.`);
}

/**
 * The store with this folder's latest change. That is the workspace's own, unless the change was made from a folder
 * above, or moved the workspace by making or deleting a `.git`. No settings are read: the change may have broken them.
 */
export function storeFor(cwd: string): UndoStore {
  const own = openUndoStore(cwd, { global: DEFAULTS });
  const latestIn = (store: UndoStore): number => {
    const [change] = allChanges(store.folder);
    if (!change) return -1;
    const concerns = store === own || change.cwd === cwd || pathsIn(change).some(({ path }) => isInside(cwd, path));
    return concerns ? change.at : -1;
  };
  const others = [cwd, ...ancestors(cwd)]
    .filter((folder) => folder !== own.workspace)
    .map((folder) => storeOf(folder, own.limits));
  const candidates = others.filter((store) => changeIds(store.folder).length);
  return candidates.reduce((best, store) => (latestIn(store) > latestIn(best) ? store : best), own);
}
