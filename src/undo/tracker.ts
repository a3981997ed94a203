// Snapshots for a conversation. The workspace is scanned and saved ahead of time, an action pays only for what has
// changed, and its record is completed and written afterwards. See `live-tree.ts`.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from '../system/lock.ts';
import { isInside } from '../system/paths.ts';
import { combine, difference, type PathChange } from './difference.ts';
import { hasContent, statIfPresent, type TreeEntry, tickOf } from './entry.ts';
import { type LiveTree, openLiveTree, type Refreshed, type Rewritten, SLICE_ENTRIES } from './live-tree.ts';
import { tellOthers } from './overlap.ts';
import { saveContents } from './packs.ts';
import type { Action } from './pending.ts';
import { scan } from './scan.ts';
import {
  changesAmong,
  discardSnapshot,
  type Recorded,
  recordStep,
  type Snapshot,
  saveNewContents,
  takeSnapshot,
} from './snapshot.ts';
import { freeBytes, replaceFile, type UndoStore, withStore } from './store.ts';
import { type ActionScope, isCrowded, markCrowded, ownFolders, type Survey, surveyOf } from './survey.ts';
import type { FileTree } from './tree.ts';

/** A smaller workspace is scanned in about 2 ms, which is not worth any of this. */
const MIN_ENTRIES = 500;
const FEW_FILES = 50;
const BATCH_FILES = 400;
/** Saving more at once would hold up typing, so a larger file is left to the first action. */
const BATCH_BYTES = 8_000_000;
/** How many entries the index may lack: while the conversation goes on, and when it ends. */
const INDEX_LAG = { running: 2000, closing: 20 };

/** An action that has ended, and whose record is still to be written. */
export interface Ended {
  /** What it is known to have changed. */
  paths: PathChange[];
  /** Looks for writes that were not reported, and records the action: in `change` if possible, which gets the id. */
  record(change: { id?: number }): Promise<Recorded>;
}

export interface Tracker {
  /** Scans and saves in slices, until all is done or an action begins. It does not keep the process alive. */
  prepare(): Promise<void>;
  /** Looks for writes that were not reported, so that the next snapshot has them. */
  check(signal: AbortSignal): Promise<void>;
  /** Takes a snapshot, or returns undefined if the action needs the ordinary kind. Call it inside `withStore`. */
  begin(scope: ActionScope, describe: (found: Survey) => Action): Promise<Snapshot | undefined>;
  isTracking(snapshot: Snapshot): boolean;
  /** For a snapshot that it is tracking. Undefined if that must be finished in the ordinary way after all. Call it inside `withStore`. */
  end(snapshot: Snapshot): Promise<Ended | undefined>;
  close(): void;
}

function* batchesOf(entries: TreeEntry[]): Generator<TreeEntry[]> {
  let [batch, bytes] = [[] as TreeEntry[], 0];
  for (const entry of entries.filter(({ size }) => size <= BATCH_BYTES)) {
    bytes += entry.size;
    if (batch.push(entry) < BATCH_FILES && bytes < BATCH_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length) yield batch;
}

/** Where to look for contents that are saved already. Searching the whole tree is not worth it for a few files. */
function likelyCopies(entries: TreeEntry[], replaced: TreeEntry[], tree: FileTree): TreeEntry[] {
  const isMany = entries.filter((entry) => !entry.hash && hasContent(entry)).length > FEW_FILES;
  return isMany ? tree.entries.filter(({ hash }) => hash).concat(replaced) : replaced;
}

/** Saves what the action wrote, and returns its own part of the difference. */
function workOf(
  store: UndoStore,
  snapshot: Snapshot,
  before: TreeEntry[],
  after: TreeEntry[],
  all: FileTree,
): PathChange[] {
  saveNewContents(store, before, after, likelyCopies(after, before, snapshot.tree));
  // An entry may be given a place in the store that belongs to this change alone, so the live tree keeps its own.
  const changes = difference(before, after, all.entries).map((each) => ({
    ...each,
    after: each.after && { ...each.after },
  }));
  const paths = changesAmong(store, snapshot, changes);
  tellOthers(store.folder, paths, snapshot.base);
  return paths;
}

async function endAction(store: UndoStore, live: LiveTree, snapshot: Snapshot): Promise<Ended> {
  const { tree, before, after, isPartial } = await live.refresh();
  const paths = live.saving([], () => workOf(store, snapshot, before, after, tree));
  // It has ended, so other Tillers must leave no more paths to it.
  replaceFile(`${snapshot.base}.json`, JSON.stringify({ ...snapshot.pending, named: [], closed: true }));
  const isOwn = ({ after: { ctime } }: Rewritten): boolean =>
    ctime >= snapshot.tree.at - tickOf(ctime) && ctime < tree.at + 1;
  async function record(change: { id?: number }): Promise<Recorded> {
    const unreported = isPartial ? (await live.findUnreported()).filter(isOwn) : [];
    return withStore(store, () => {
      const sides = (side: keyof Rewritten): TreeEntry[] => unreported.map((each) => each[side]);
      const more = unreported.length ? workOf(store, snapshot, sides('before'), sides('after'), tree) : [];
      const recorded = recordStep(store, snapshot, more.length ? combine([paths, more]) : paths, change.id);
      change.id = recorded.id;
      discardSnapshot(store, snapshot.base);
      return recorded;
    });
  }
  return { paths, record };
}

/** Scans and saves the workspace. It yields wherever the store's lock may be given up. */
async function* preparation(
  store: UndoStore,
  live: LiveTree,
  mayGoOn: (tree: FileTree) => boolean,
): AsyncGenerator<void> {
  let scanned: Refreshed;
  do {
    live.followStore();
    scanned = await live.refresh({ budget: SLICE_ENTRIES });
    if (!mayGoOn(scanned.tree)) return;
    yield;
  } while (scanned.postponed.length);
  const { toSave } = surveyOf(store, [], scanned.tree, live.toPlan());
  if (toSave.reduce((sum, { size }) => sum + size, 0) > freeBytes() / 2) return;
  const known = likelyCopies(toSave, scanned.before, scanned.tree);
  for (const batch of batchesOf(toSave)) {
    if (!live.isCurrent()) return;
    live.saving(batch, () => saveContents(store.folder, batch, known));
    yield;
  }
  if (live.isCurrent()) live.updateIndex(INDEX_LAG.running);
}

/** The files for which `isCritical` is true are checked at once after an action, whether or not they were reported. */
export function openTracker(store: UndoStore, isCritical: (path: string) => boolean): Tracker {
  const { workspace, limits } = store;
  let live: LiveTree | undefined;
  /** The action whose before-state the live tree is. Nothing else may refresh it until that has ended. */
  let running: Snapshot | undefined;
  /** Counts up to stop the preparation that is under way. */
  let round = 0;
  let isClosed = false;

  function open(): LiveTree | undefined {
    if (live || isClosed || isCrowded(store)) return live;
    if (scan([{ path: workspace, deep: true }], { skip: ownFolders(), most: MIN_ENTRIES })) return undefined;
    live = openLiveTree(store, isCritical);
    process.on('exit', close);
    return live;
  }

  function drop(): void {
    round++;
    process.off('exit', close);
    live?.close();
    live = undefined;
  }

  function isWithinLimit({ entries }: FileTree): boolean {
    if (entries.length <= limits.files) return true;
    markCrowded(store);
    drop();
    return false;
  }

  async function prepare(): Promise<void> {
    const own = ++round;
    const current = running ? undefined : open();
    if (!current) return;
    const work = preparation(store, current, isWithinLimit);
    const slice = async (): Promise<boolean> => own === round && !running && !(await work.next()).done;
    do await sleep(1, undefined, { ref: false });
    while (own === round && (await withStore(store, slice)));
  }

  async function begin(scope: ActionScope, describe: (found: Survey) => Action): Promise<Snapshot | undefined> {
    const { named, wide, deletesOnly } = scope;
    const fits = wide && !deletesOnly && !running && named.every(({ path }) => isInside(workspace, path));
    const current = fits ? open() : undefined;
    if (!current) return undefined;
    round++;
    current.followStore();
    const suspects = named.map(({ path }) => path).filter((path) => statIfPresent(path)?.isFile());
    const { tree, before } = await current.refresh({ suspects });
    if (!isWithinLimit(tree)) return undefined;
    const plan = surveyOf(store, named, tree, current.toPlan());
    const found = { ...plan, known: likelyCopies(plan.toSave, before, tree) };
    const action = describe(found);
    const snapshot = current.saving(found.toSave, () => takeSnapshot(store, found, action, current.writeSnapshot));
    // A job runs beside later actions, and no one waits for its record.
    if (!action.isJob) running = snapshot;
    return snapshot;
  }

  async function end(snapshot: Snapshot): Promise<Ended | undefined> {
    running = undefined;
    return live?.isCurrent() ? endAction(store, live, snapshot) : undefined;
  }

  function close(): void {
    isClosed = true;
    try {
      const release = live && tryLock(join(store.folder, 'lock'));
      if (release && live?.isCurrent()) live.updateIndex(INDEX_LAG.closing);
      release?.();
    } catch {
      // The index only spares the next snapshot some reading.
    }
    drop();
  }

  return {
    prepare,
    check: async (signal) => void (await live?.findUnreported(signal)),
    begin,
    isTracking: (snapshot) => running === snapshot,
    end,
    close,
  };
}
