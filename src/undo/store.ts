import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { folderKey, stateFolder } from '../system/folders.ts';
import { isInside, repositoryRoot } from '../system/paths.ts';

export interface UndoLimits {
  /** The most entries, and bytes of content, in one snapshot. */
  files: number;
  bytes: number;
  /** The most that all stores may hold together, and for how long. */
  storeBytes: number;
  days: number;
}

/** Where one workspace's snapshots and changes are kept. */
export interface UndoStore {
  workspace: string;
  folder: string;
  limits: UndoLimits;
}

export const storesFolder = (): string => join(stateFolder(), 'undo');
export const journalPath = (folder: string): string => join(folder, 'journal.json');

/** A home, or a folder above one: too large to save whole, and too wide to call a workspace. */
export const isVast = (folder: string): boolean => isInside(folder, homedir());

/** The workspace is the repository that `cwd` is in, since a git command there can change any of it; else `cwd`. */
export function undoStore(cwd: string, limits: UndoLimits): UndoStore {
  const root = repositoryRoot(cwd);
  return storeOf(root && !isVast(root) ? root : cwd, limits);
}

export function storeOf(workspace: string, limits: UndoLimits): UndoStore {
  return { workspace, folder: join(storesFolder(), folderKey(workspace)), limits };
}

export const hasUnfinishedRestore = (store: UndoStore): boolean => existsSync(journalPath(store.folder));
