import { lstatSync, rmSync, type Stats, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { TillerError } from '../system/errors.ts';
import { namesIn } from '../system/files.ts';
import { isAlive, lock, type Release, tryLock } from '../system/lock.ts';
import { allChanges, type Change, changeIds, changePath, removeChange } from './changes.ts';
import { isHeld, type TreeEntry } from './entry.ts';
import { packsNeededBy, removePack } from './large-files.ts';
import { pendingFolder } from './pending.ts';
import {
  journalPath,
  layoutPath,
  packPath,
  packsFolder,
  packTime,
  storesFolder,
  type UndoLimits,
  type UndoStore,
} from './store.ts';
import { indexPath, loadTree } from './survey.ts';

const DAY_MS = 86_400_000;
const SWEEP_MS = 3_600_000;
/** Past this many deleted files, measuring them, or reading their change, takes long enough to notice. */
const MANY_FILES = 1000;

export type DroppedChange = Pick<Change, 'id' | 'label'>;

/** Something that keeps packs alive: a change, a workspace's index, or the snapshot of an unfinished action. */
interface Holder {
  store: string;
  at: number;
  /** The bytes on disk of each pack that it needs. */
  packs: Map<number, number>;
  change?: DroppedChange;
  drop(): void;
}

const stat = (path: string): Stats | undefined => lstatSync(path, { throwIfNoEntry: false });
const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const packsIn = (store: string): number[] =>
  [...new Set(namesIn(packsFolder(store)).map((name) => Number.parseInt(name, 10)))].filter(Number.isInteger);
const pendingIn = (store: string): string[] => namesIn(pendingFolder(store));

/** Holes take no room. */
function bytesOnDisk(path: string): number {
  const stats = stat(path);
  return stats?.isFile() ? Math.min(stats.size, stats.blocks * 512) : 0;
}

const packBytes = (store: string, pack: number): number =>
  bytesOnDisk(packPath(store, pack)) + bytesOnDisk(layoutPath(store, pack));

/** The bytes of the held files in one pack. Those that an undo has moved back no longer count. */
function heldBytes(store: string, pack: number, held: TreeEntry[]): number {
  const sizes = new Map(held.filter((entry) => entry.pack === pack).map(({ offset, size }) => [String(offset), size]));
  return sum(namesIn(packPath(store, pack)).map((name) => sizes.get(name) ?? 0));
}

function packsOfEntries(store: string, entries: TreeEntry[]): Map<number, number> {
  const held = entries.filter(isHeld);
  const folders = new Set(held.map(({ pack }) => pack));
  const needed = new Set([...new Set(entries.map(({ pack }) => pack))].flatMap((pack) => packsNeededBy(store, pack)));
  return new Map(
    [...needed].map((pack) => [pack, folders.has(pack) ? heldBytes(store, pack, held) : packBytes(store, pack)]),
  );
}

const entriesOf = (change: Change): TreeEntry[] =>
  change.steps
    .flatMap(({ paths }) => paths)
    .flatMap(({ before, after }) => [before, after])
    .filter((entry) => entry !== undefined);

function changesIn(store: string): Holder[] {
  return Array.from(allChanges(store), (change) => {
    const { id, label, at, undoneAt } = change;
    const packs = packsOfEntries(store, entriesOf(change));
    return { store, at: undoneAt ?? at, packs, change: { id, label }, drop: () => removeChange(store, id) };
  });
}

function treeAt(store: string, path: string): Holder[] {
  const tree = loadTree(path);
  return tree ? [{ store, at: tree.at, packs: packsOfEntries(store, tree.entries), drop: () => rmSync(path) }] : [];
}

const snapshotsIn = (store: string): Holder[] =>
  pendingIn(store).flatMap((name) => treeAt(store, join(pendingFolder(store), name)));

function removeUnneeded(store: string, holders: Holder[]): void {
  const needed = new Set(holders.filter((holder) => holder.store === store).flatMap(({ packs }) => [...packs.keys()]));
  // An action that is not recorded yet may hold deleted files in a folder that nothing names so far.
  const isSpared = (pack: number): boolean =>
    pendingIn(store).length > 0 && !!stat(packPath(store, pack))?.isDirectory();
  for (const pack of packsIn(store)) if (!needed.has(pack) && !isSpared(pack)) removePack(store, pack);
}

function sweep(stores: string[], limits: UndoLimits): DroppedChange[] {
  const all = stores
    .flatMap((store) => [...changesIn(store), ...treeAt(store, indexPath(store)), ...snapshotsIn(store)])
    .sort((a, b) => b.at - a.at);
  // The newest change is kept whatever its size: the user has just been told that it can be undone.
  const newest = all.find(({ change }) => change);
  const kept: Holder[] = [];
  const counted = new Set<string>();
  const dropped: DroppedChange[] = [];
  let bytes = 0;
  for (const holder of all) {
    const more = [...holder.packs].filter(([pack]) => !counted.has(packPath(holder.store, pack)));
    const size = sum(more.map(([, packSize]) => packSize));
    const age = Date.now() - holder.at;
    if (age > limits.days * DAY_MS || (holder !== newest && size > 0 && bytes + size > limits.storeBytes)) {
      holder.drop();
      if (holder.change && age < DAY_MS) dropped.push(holder.change);
      continue;
    }
    bytes += size;
    kept.push(holder);
    for (const [pack] of more) counted.add(packPath(holder.store, pack));
  }
  for (const store of stores) removeUnneeded(store, kept);
  return dropped;
}

/** Infinite for a folder of too many held files to measure. */
function roomTakenBy(store: string, pack: number): number {
  const path = packPath(store, pack);
  if (!stat(path)?.isDirectory()) return packBytes(store, pack);
  const names = namesIn(path);
  return names.length > MANY_FILES ? Number.POSITIVE_INFINITY : sum(names.map((name) => bytesOnDisk(join(path, name))));
}

/** Whether the latest change moved many deleted files into the store. */
function endsInLargeDeletion(store: string, newPacks: number[]): boolean {
  const [latest, previous] = changeIds(store).map((id) => changePath(store, id));
  // An entry takes more than 100 bytes.
  if (!latest || (stat(latest)?.size ?? 0) < 100 * MANY_FILES) return false;
  const since = (previous && stat(previous)?.mtimeMs) || 0;
  return newPacks.some((pack) => {
    const stats = stat(packPath(store, pack));
    return stats?.isDirectory() && stats.mtimeMs > since;
  });
}

/**
 * Drops the oldest changes, of every workspace, past the limits of age and size. It sweeps hourly, or after much growth. Returns the
 * dropped changes of the last day, which the user may still count on.
 */
export function expire(own: UndoStore): DroppedChange[] {
  const { folder: current, limits, packSizes } = own;
  // A draft's store goes with the draft.
  if (dirname(current) !== storesFolder()) return [];
  const marker = join(storesFolder(), 'swept');
  const sweptAt = stat(marker)?.mtimeMs ?? 0;
  // Each pack is measured once, so that a long run does not slow down.
  const recent = packsIn(current).filter((pack) => packTime(pack) >= Math.floor(sweptAt));
  const unmeasured = recent.filter((pack) => !packSizes.has(pack));
  // A deletion takes no new room on the disk, so the sweep can wait for the next change.
  if (endsInLargeDeletion(current, unmeasured)) return [];
  for (const pack of unmeasured) packSizes.set(pack, roomTakenBy(current, pack));
  const grown = sum(recent.map((pack) => packSizes.get(pack) ?? 0)) > limits.storeBytes / 20;
  if (!grown && Date.now() - sweptAt < SWEEP_MS) return [];
  writeFileSync(marker, '');
  if (!grown && !sweptAt) return [];

  const held = new Map<string, Release>();
  try {
    for (const store of namesIn(storesFolder()).map((name) => join(storesFolder(), name))) {
      const release = store === marker ? undefined : tryLock(join(store, 'lock'));
      if (release) held.set(store, release);
    }
    const isIdle = (store: string): boolean => !stat(journalPath(store)) && !pendingIn(store).some(isAlive);
    return sweep([...held.keys()].filter(isIdle), limits);
  } finally {
    for (const release of held.values()) release();
  }
}

function dropLocked(store: string, id: number): number {
  if (stat(journalPath(store)))
    throw new TillerError('An undo in this workspace is not finished.', 'Run `tiller undo` to finish it first.');
  const changes = changesIn(store);
  const target = changes.find(({ change }) => change?.id === id);
  if (!target) throw new TillerError(`There is no change ${id} here.`, '`tiller changes` lists them.');
  const others = [...changes.filter((holder) => holder !== target), ...snapshotsIn(store)];
  const freed = [...target.packs].filter(([pack]) => !others.some(({ packs }) => packs.has(pack)));
  target.drop();
  // The index only spares the next snapshot some reading, so it goes if it would keep any of that.
  for (const index of treeAt(store, indexPath(store))) {
    if (freed.some(([pack]) => index.packs.has(pack))) index.drop();
    else others.push(index);
  }
  for (const [pack] of freed) removePack(store, pack);
  removeUnneeded(store, others);
  return sum(freed.map(([, bytes]) => bytes));
}

/** Removes a change, and at once the contents that no other change needs. Returns the bytes freed. */
export async function dropChange(store: UndoStore, id: number): Promise<number> {
  const release = await lock(join(store.folder, 'lock'));
  try {
    return dropLocked(store.folder, id);
  } finally {
    release();
  }
}
