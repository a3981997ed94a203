import { existsSync, readFileSync, renameSync, rmSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { makePrivateFolder, namesIn, writeAtomic } from '../system/files.ts';
import { folderKey, stateFolder } from '../system/folders.ts';
import { lock } from '../system/lock.ts';
import { followingMoves } from '../system/moved.ts';
import { isInside, repositoryRoot } from '../system/paths.ts';
import type { TreeEntry } from './entry.ts';
import type { FileTree } from './tree.ts';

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
  /** The snapshots of this Tiller's running actions, by their base, which spares reading them back. */
  running: Map<string, FileTree>;
  /** The room that each recent pack took when it was first measured. */
  packSizes: Map<number, number>;
}

export const storesFolder = (): string => join(stateFolder(), 'undo');
export const journalPath = (folder: string): string => join(folder, 'journal.json');

/** A home, or a folder above one: too large to save whole, and too wide to call a workspace. */
export const isHomeOrAbove = (folder: string): boolean => isInside(folder, homedir());

/** Every record holds its paths as JSON strings. */
function rewritePaths(store: string, from: string, to: string): void {
  const [old, now] = [from, to].map((path) => Buffer.from(JSON.stringify(path).slice(0, -1)).toString('latin1')) as [
    string,
    string,
  ];
  const inside = (folder: string): string[] => namesIn(join(store, folder)).map((name) => join(store, folder, name));
  for (const path of ['.', 'changes', 'pending'].flatMap(inside).filter((each) => statSync(each).isFile())) {
    const text = readFileSync(path, 'latin1');
    writeAtomic(
      path,
      Buffer.from(
        text.replaceAll(`${old}/`, () => `${now}/`).replaceAll(`${old}"`, () => `${now}"`),
        'latin1',
      ),
    );
  }
}

/** The workspace is the repository that `cwd` is in, since a git command there can change any of it; else `cwd`. */
export function undoStore(cwd: string, limits: UndoLimits): UndoStore {
  const root = repositoryRoot(cwd);
  const workspace = root && !isHomeOrAbove(root) ? root : cwd;
  const placeFor = (folder: string): string => storeOf(folder, limits).folder;
  followingMoves('undo', workspace, placeFor, (store, from) => rewritePaths(store, from, workspace));
  return storeOf(workspace, limits);
}

export function storeOf(workspace: string, limits: UndoLimits): UndoStore {
  return {
    workspace,
    folder: join(storesFolder(), folderKey(workspace)),
    limits,
    running: new Map(),
    packSizes: new Map(),
  };
}

export const hasUnfinishedRestore = (store: UndoStore): boolean => existsSync(journalPath(store.folder));

/** Enough for the records of deleting, and restoring, about two thousand files. */
const RESERVE_BYTES = 1_000_000;

/** The room on the store's disk. */
export function freeBytes(): number {
  const { bavail, bsize } = statfsSync(makePrivateFolder(stateFolder()));
  return bavail * bsize;
}

/** Keeps a file that only takes up room, and gives that room back when the disk is full. */
function manageReserve(): void {
  const path = join(stateFolder(), 'reserve');
  const free = freeBytes();
  if (free < RESERVE_BYTES) rmSync(path, { force: true });
  else if (free > 4 * RESERVE_BYTES && !existsSync(path))
    writeFileSync(path, Buffer.alloc(RESERVE_BYTES), { mode: 0o600 });
}

/** Runs `action` while holding the store's lock. */
export async function withStore<T>(store: UndoStore, action: () => T | Promise<T>): Promise<T> {
  manageReserve();
  const release = await lock(join(store.folder, 'lock'));
  try {
    return await action();
  } finally {
    release();
  }
}

/** For files that are checked when read, and are of no use after a power cut, so they are not synced. */
export function replaceFile(path: string, content: string | Buffer): void {
  writeFileSync(`${path}.tmp`, content, { mode: 0o600 });
  renameSync(`${path}.tmp`, path);
}

export const packsFolder = (store: string): string => join(store, 'packs');
export const packPath = (store: string, pack: number): string => join(packsFolder(store), String(pack));
export const layoutPath = (store: string, pack: number): string => `${packPath(store, pack)}.json`;

/** A held file's pack is a folder, and its `offset` is its name there. */
export const heldPath = (store: string, { pack, offset }: TreeEntry): string => `${store}/packs/${pack}/${offset}`;

/** A number that no pack in the store has. */
export function newPack(store: string): number {
  let pack = Date.now() * 1000 + Math.floor(Math.random() * 1000);
  while (existsSync(packPath(store, pack))) pack++;
  return pack;
}

/** When a pack was begun, in epoch milliseconds. */
export const packTime = (pack: number): number => Math.floor(pack / 1000);
