// Where a workspace's drafts are kept. docs/drafts.md describes the layout.
import { realpathSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { removeScratch } from '../shell/overlay.ts';
import { errorMessage, TillerError } from '../system/errors.ts';
import { makePrivateFolder, namesIn, readIfPresent, writeAtomic } from '../system/files.ts';
import { dataFolder, draftsFolder, folderKey } from '../system/folders.ts';
import { type Release, tryLock } from '../system/lock.ts';
import { followingMoves } from '../system/moved.ts';

export const VERSION = 1;
/** How long the other drafts of a task last once one has been applied. */
export const EXPIRY_DAYS = 7;

export interface DraftStore {
  workspace: string;
  folder: string;
}

/** `finished` is an answer with no check to judge it. `stopped` is an error, a limit or an interrupt. */
export type Verdict = 'passed' | 'finished' | 'failed' | 'stopped';

export interface ChangeSize {
  /** Files that git ignores don't count. */
  files: number;
  added: number;
  removed: number;
  /** The check's own files that the draft altered. */
  checkFiles: string[];
}

export interface Outcome extends ChangeSize {
  verdict: Verdict;
  /** Why it stopped, or else the agent's last words. */
  message: string;
  /** US dollars. Absent if the price is unknown. */
  cost?: number;
  seconds: number;
}

export interface Draft {
  version: typeof VERSION;
  id: number;
  /** The id of its task's first draft. The drafts of a task share one base. */
  taskId: number;
  task: string;
  check?: string;
  model?: string;
  /** The pipeline's role that made it. */
  role?: string;
  /** The folder's session that holds its conversation. With none, the conversation is stored in the draft. */
  session?: string;
  /** Relative to the workspace, as `layers` are. */
  cwd: string;
  /** Before the base was copied. */
  createdAt: number;
  /** After the draft's own files were copied, by the disk's clock. */
  readyAt: number;
  /** Its agent sees it at the workspace's own path. */
  mounted: boolean;
  /** The large ignored folders, which are overlaid and not copied. */
  layers: string[];
  /** Absent while it runs, and if Tiller was killed. */
  outcome?: Outcome;
  expiresAt?: number;
  /** By path: a fingerprint of each file as applying a part of the draft left it. */
  applied?: Record<string, string>;
}

export function draftStore(workspace: string): DraftStore {
  const root = realpathSync(makePrivateFolder(draftsFolder()));
  return { workspace, folder: followingMoves('drafts', workspace, (folder) => join(root, folderKey(folder))) };
}

export const draftFolder = ({ folder }: DraftStore, id: number): string => join(folder, String(id));
export const filesOf = (store: DraftStore, id: number): string => join(draftFolder(store, id), 'files');
export const taskFolder = ({ folder }: DraftStore, taskId: number): string => join(folder, `task-${taskId}`);
export const baseOf = (store: DraftStore, taskId: number): string => join(taskFolder(store, taskId), 'base');
/** Held while drafts are made or removed. */
export const storeLock = ({ folder }: DraftStore): string => join(folder, 'lock');
/** Git's objects are kept apart from the drafts, which the sandbox hides. */
export const objectsFolder = (name: string): string => join(dataFolder(), 'git-objects', basename(name));
const recordPath = (store: DraftStore, id: number): string => join(draftFolder(store, id), 'draft.json');

export function saveDraft(store: DraftStore, draft: Draft): void {
  writeAtomic(recordPath(store, draft.id), JSON.stringify(draft));
}

export function readDraft(store: DraftStore, id: number): Draft | undefined {
  const path = recordPath(store, id);
  let draft: Draft | undefined;
  try {
    const text = readIfPresent(path);
    draft = text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw new TillerError(`Can't read ${path}: ${errorMessage(error)}`, `\`tiller drafts drop ${id}\` removes it.`);
  }
  if (draft && draft.version !== VERSION)
    throw new TillerError(`Draft #${id} was made by a newer Tiller.`, 'Upgrade Tiller to open it.');
  return draft;
}

export function allDrafts(store: DraftStore): Draft[] {
  const ids = namesIn(store.folder).filter((name) => /^\d+$/.test(name));
  return ids.flatMap((id) => readDraft(store, Number(id)) ?? []).sort((a, b) => a.id - b.id);
}

/** Returns the first of `amount` ids that were never used here. Call it with the store's lock. */
export function reserveIds({ folder }: DraftStore, amount: number): number {
  const path = join(folder, 'last-id');
  const last = Math.max(Number(readIfPresent(path)) || 0, ...namesIn(folder).map((name) => Number(name) || 0));
  writeAtomic(path, String(last + amount));
  return last + 1;
}

export const tryLockDraft = ({ folder }: DraftStore, id: number): Release | undefined =>
  tryLock(join(folder, `lock-${id}`));

/** One Tiller at a time uses a draft: its overlays can be mounted only once. */
export async function withDraftLock<T>(store: DraftStore, id: number, use: () => T | Promise<T>): Promise<T> {
  const release = tryLockDraft(store, id);
  if (!release) throw new TillerError(`Another Tiller is using draft #${id}.`, 'Try again when it has ended.');
  try {
    return await use();
  } finally {
    release();
  }
}

/** Gives `use` the draft as it is stored now. Until the lock is held, another Tiller may apply or drop it. */
export function withDraft<T>(store: DraftStore, id: number, use: (stored: Draft) => T | Promise<T>): Promise<T> {
  return withDraftLock(store, id, () => {
    const stored = readDraft(store, id);
    if (!stored) throw new TillerError(`Draft #${id} was applied or dropped meanwhile.`);
    return use(stored);
  });
}

/** The draft is gone from here on, and `tidy` frees its space. */
export const forgetDraft = (store: DraftStore, id: number): void => rmSync(recordPath(store, id), { force: true });

/** Removes the folders that no draft needs, such as those that a crash left. Call it with the store's lock. */
export function removeUnused(store: DraftStore): void {
  const needed = new Set(allDrafts(store).flatMap(({ id, taskId }) => [String(id), `task-${taskId}`]));
  for (const name of namesIn(store.folder).filter((each) => /^(task-)?\d+$/.test(each) && !needed.has(each))) {
    const objects = readIfPresent(join(store.folder, name, 'objects'));
    // These are hard links to the user's own, so their modes must not be touched.
    if (objects) rmSync(objectsFolder(objects), { recursive: true, force: true });
    removeScratch(join(store.folder, name));
  }
}

/** Drops the drafts that have expired, and frees the space of all that are gone. */
export function tidy(store: DraftStore): void {
  const release = tryLock(storeLock(store));
  if (!release) return;
  try {
    for (const { id, expiresAt = Number.POSITIVE_INFINITY } of allDrafts(store)) {
      const unlock = expiresAt < Date.now() ? tryLockDraft(store, id) : undefined;
      if (unlock) forgetDraft(store, id);
      unlock?.();
    }
    removeUnused(store);
  } finally {
    release();
  }
}
