// A conversation keeps its workspace's tree in memory, and rescans only what the system reports as changed. Where there
// are no reports, or any may be missing, it rescans all. Some writes are never reported, so `findUnreported` then
// checks every file, while no one is waiting.
import { linkSync, statSync, writeFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { namesIn } from '../system/files.ts';
import { CLOSED, entryOf, isFolder, statIfPresent, type TreeEntry, tickOf } from './entry.ts';
import { removalOf } from './pending.ts';
import { type Rescan, rescan } from './rescan.ts';
import { isUnchanged } from './scan.ts';
import { packsFolder, replaceFile, type UndoStore } from './store.ts';
import { indexPath, loadTree, ownFolders } from './survey.ts';
import { encodeTree, type FileTree } from './tree.ts';
import { watchFolders } from './watch.ts';

/** About 5 ms of work, after which typing and streaming get their turn. */
export const SLICE_ENTRIES = 1000;

export interface Refreshed extends Rescan {
  /** It relied on reports, and did not look at every file. */
  isPartial: boolean;
}

/** A file that is no longer as a scan saw it. */
export interface Rewritten {
  before: TreeEntry;
  after: TreeEntry;
}

/** Call all but `findUnreported` and `close` while holding the store's lock. */
export interface LiveTree {
  /** False if another index has been written, or if saved contents have been dropped. */
  isCurrent(): boolean;
  /** Starts again from the index unless it is current, and returns whether it did. */
  followStore(): boolean;
  /** With a `budget`, it may postpone some folders to the next call. `suspects` are looked at even if not reported. */
  refresh(options?: { budget?: number; suspects?: string[] }): Promise<Refreshed>;
  /** The entries that decide what a snapshot must save, and what it can't cover. */
  toPlan(): TreeEntry[];
  /** Runs `save`, which fills in where the contents of `entries` lie. */
  saving<T>(entries: TreeEntry[], save: () => T): T;
  /** Writes the tree as the files of a pending snapshot, at a cost that depends only on what the index lacks. */
  writeSnapshot(base: string): void;
  /** Writes the index, if that would spare the next reader `least` entries, or their worth in bytes. */
  updateIndex(least: number): void;
  findUnreported(signal?: AbortSignal): Promise<Rewritten[]>;
  close(): void;
}

/** Reading this many bytes of content takes about as long as opening one more file. */
const BYTES_AN_ENTRY = 20_000;

const lacksCopy = (entry: TreeEntry): boolean => (isFolder(entry) ? entry.size === CLOSED : !entry.hash);
const sizeOf = (entries: TreeEntry[]): number => entries.reduce((sum, { size }) => sum + size, 0);

function indexStamp(store: string): string {
  const stats = statSync(indexPath(store), { throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.mtimeMs} ${stats.size}` : '';
}

/** A write reaches every name of a file, and only one of them is reported. */
function touchesHardLink({ before, after }: Rescan): boolean {
  const linked = (entries: TreeEntry[]): string =>
    entries.flatMap((entry) => (entry.links > 1 && !isFolder(entry) ? `${entry.ino} ${entry.ctime}` : [])).join();
  return linked(before) !== linked(after);
}

function rewritten(before: TreeEntry): Rewritten | [] {
  try {
    const stats = isFolder(before) ? undefined : statIfPresent(before.path);
    if (!stats || isUnchanged(before, stats, Number.POSITIVE_INFINITY)) return [];
    return { before, after: entryOf(before.path, stats) };
  } catch {
    // It is in a folder that its owner has closed.
    return [];
  }
}

/** The files for which `isCritical` is true are looked at in every refresh. */
export function openLiveTree(
  { workspace, folder, limits }: UndoStore,
  isCritical: (path: string) => boolean,
): LiveTree {
  const watch = watchFolders(workspace, folder);
  let tree: FileTree = { at: 0, entries: [] };
  let stale = new Set<string>();
  /** Where the tree differs from the index. */
  let newer = new Map<string, TreeEntry>();
  /** The store as it was last seen. Undefined if the tree can't be trusted. */
  let seen: { index: string; packs: string[] } | undefined;
  let hasIndex = false;
  /** Holds every entry that `lacksCopy`. */
  let unsaved = new Set<TreeEntry>();
  let bytes = 0;
  /** A report may have gone missing since the last scan of everything began. */
  let isInDoubt = false;
  let isUnfinished = false;

  function noteStore(): void {
    seen = { index: indexStamp(folder), packs: namesIn(packsFolder(folder)) };
  }

  function isCurrent(): boolean {
    const packs = new Set(namesIn(packsFolder(folder)));
    return seen?.index === indexStamp(folder) && seen.packs.every((name) => packs.has(name));
  }

  function followStore(): boolean {
    if (isCurrent()) return false;
    const index = loadTree(indexPath(folder));
    const entries = index?.entries.filter(({ path }) => path === workspace || path.startsWith(`${workspace}/`)) ?? [];
    tree = { at: index?.at ?? Date.now(), entries };
    hasIndex = entries.length === index?.entries.length;
    stale = new Set([workspace]);
    unsaved = new Set(entries.filter(lacksCopy));
    bytes = sizeOf(entries);
    newer = new Map();
    noteStore();
    return true;
  }

  function adopt({ tree: next, before, after, postponed }: Rescan): void {
    const old = new Map(before.map((entry) => [entry.path, entry]));
    // A file written again within one tick of the clock keeps its times, so a very recent one is read again.
    const staysStale = (entry: TreeEntry): boolean =>
      isFolder(entry) ? entry.size === CLOSED : entry.ctime >= next.at - tickOf(entry.ctime) || isCritical(entry.path);
    stale = new Set(postponed);
    for (const entry of after) {
      if (old.get(entry.path) !== entry) newer.set(entry.path, entry);
      if (staysStale(entry)) stale.add(entry.path);
      old.delete(entry.path);
    }
    for (const entry of old.values()) newer.set(entry.path, removalOf(entry));
    watch?.remove([...old.keys()]);
    for (const entry of before) unsaved.delete(entry);
    for (const entry of after.filter(lacksCopy)) unsaved.add(entry);
    bytes += sizeOf(after) - sizeOf(before);
    tree = next;
  }

  function toPlan(): TreeEntry[] {
    unsaved = new Set([...unsaved].filter(lacksCopy));
    // Past the budget, which files fit depends on the sizes of all.
    return bytes > limits.bytes ? tree.entries : [...unsaved];
  }

  async function refresh({ budget = Number.POSITIVE_INFINITY, suspects = [] as string[] } = {}): Promise<Refreshed> {
    const reported = await watch?.take();
    // A scan in slices would never end if each slice began it again.
    const isResumed = isUnfinished && Number.isFinite(budget);
    isInDoubt ||= !reported;
    if (isInDoubt && !isResumed) stale.add(workspace);
    for (const path of [...(reported ?? []), ...suspects]) stale.add(path);
    const look = (): Rescan => rescan(workspace, tree, { stale, skip: ownFolders(), budget, onFolder: watch?.add });
    let result = look();
    if (!isResumed && !stale.has(workspace) && touchesHardLink(result)) {
      stale.add(workspace);
      result = look();
    }
    const isPartial = !stale.has(workspace);
    isInDoubt &&= isPartial;
    isUnfinished = result.postponed.length > 0;
    adopt(result);
    return { ...result, isPartial };
  }

  function saving<T>(entries: TreeEntry[], save: () => T): T {
    for (const entry of entries) newer.set(entry.path, entry);
    try {
      const result = save();
      noteStore();
      return result;
    } catch (error) {
      // Entries may now point to contents that were never written.
      seen = undefined;
      throw error;
    }
  }

  function writeIndex(): void {
    replaceFile(indexPath(folder), encodeTree(tree));
    hasIndex = true;
    newer = new Map();
    noteStore();
  }

  function writeSnapshot(base: string): void {
    if (!hasIndex) writeIndex();
    try {
      linkSync(indexPath(folder), `${base}.tree`);
    } catch {
      writeFileSync(`${base}.tree`, encodeTree(tree), { mode: 0o600 });
    }
    writeFileSync(`${base}.newer`, encodeTree({ at: tree.at, entries: [...newer.values()] }), { mode: 0o600 });
  }

  function updateIndex(least: number): void {
    let worth = 0;
    for (const { hash, size } of newer.values()) worth += 1 + (hash ? size / BYTES_AN_ENTRY : 0);
    if (worth >= least || (worth && !hasIndex)) writeIndex();
  }

  async function findUnreported(signal?: AbortSignal): Promise<Rewritten[]> {
    const { entries } = tree;
    const found: Rewritten[] = [];
    for (let start = 0; watch && start < entries.length && !signal?.aborted; start += SLICE_ENTRIES) {
      await nextTurn();
      found.push(...entries.slice(start, start + SLICE_ENTRIES).flatMap(rewritten));
    }
    for (const { after } of found) stale.add(after.path);
    // Reports of the last slice's changes arrive meanwhile.
    await nextTurn();
    return found.filter(({ before, after }) => before.ino === after.ino && !watch?.hasReported(after.path));
  }

  return {
    isCurrent,
    followStore,
    refresh,
    toPlan,
    saving,
    writeSnapshot,
    updateIndex,
    findUnreported,
    close: () => watch?.close(),
  };
}
