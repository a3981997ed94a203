// An action is recorded by a snapshot before it and a scan after it. Call these functions inside `withStore`.
import { renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder } from '../system/files.ts';
import { isAlive, processStamp } from '../system/lock.ts';
import { addStep } from './changes.ts';
import { difference, hasNewContent, type PathChange } from './difference.ts';
import { hasContent, identityOf, isHeld, type TreeEntry } from './entry.ts';
import { assignPlaces, holdFiles, holdTest, releaseFiles } from './holds.ts';
import { ignoredRoots } from './ignored.ts';
import { markUnknownOrigins } from './origin.ts';
import { ownWork, tellOthers } from './overlap.ts';
import { saveContents } from './packs.ts';
import { type Action, type Pending, pendingFolder, pendingNames, readPending, readPendingTree } from './pending.ts';
import { gitFolderOf } from './repository.ts';
import { scan } from './scan.ts';
import { replaceFile, type UndoStore } from './store.ts';
import { beyondBudget, indexPath, ownFolders, type Survey, touchedBy } from './survey.ts';
import { encodeTree, type FileTree } from './tree.ts';

export interface Snapshot {
  /** The start of its files' names in `pending/`. */
  base: string;
  pending: Pending;
  tree: FileTree;
}

export interface Recorded {
  /** The change that now holds the difference, if there is one. */
  id: number | undefined;
  paths: PathChange[];
}

/** How often a running action shows that its Tiller is alive. */
export const HEARTBEAT_MS = 250;

export function discardSnapshot(store: UndoStore, base: string): void {
  store.running.delete(base);
  for (const ending of ['.json', '.json.tmp', '.tree', '.newer', '.others']) rmSync(base + ending, { force: true });
}

/** `writeTree` writes the files that `readPendingTree` reads, where there is a cheaper way than encoding the tree. */
export function takeSnapshot(
  store: UndoStore,
  found: Survey,
  action: Action,
  writeTree?: (base: string) => void,
): Snapshot {
  const { tree, roots, whole } = found;
  const name = `${processStamp()}_${Math.random().toString(36).slice(2)}`;
  const base = join(makePrivateFolder(pendingFolder(store.folder)), name);
  const pending: Pending = { version: 1, ...action, roots, whole };
  try {
    saveContents(store.folder, [...found.toSave, ...holdFiles(store.folder, found.toHold)], found.known);
    if (writeTree) writeTree(base);
    else writeFileSync(`${base}.tree`, encodeTree(tree), { mode: 0o600 });
    replaceFile(`${base}.json`, JSON.stringify(pending));
  } catch (error) {
    releaseFiles(store.folder, found.toHold.filter(isHeld));
    discardSnapshot(store, base);
    throw error;
  }
  store.running.set(base, tree);
  return { base, pending, tree };
}

export function heartbeat({ base }: Snapshot): void {
  try {
    utimesSync(`${base}.json`, new Date(), new Date());
  } catch {
    // The command has deleted the store. Recording the change will say so.
  }
}

/** Saves what the action wrote, for a redo. Returns whether it was enough to be worth a new index. */
export function saveNewContents(
  { folder, limits }: UndoStore,
  before: TreeEntry[],
  after: TreeEntry[],
  known = before,
): boolean {
  const fresh = after.filter((entry) => !entry.hash && hasContent(entry));
  const unsavedBefore = new Set(fresh.length ? before.filter(({ hash }) => !hash) : []);
  const touched = fresh.filter((entry) => !unsavedBefore.has(entry));
  const beyond = beyondBudget(touched, limits.bytes);
  const toSave = touched.filter((entry) => !beyond.has(entry));
  saveContents(folder, toSave, known);
  return toSave.length >= 100 || toSave.some(({ size }) => size >= 100_000);
}

/** A new file that was too large to copy gets a place in the store, to which undo can move it. */
function makeRoomForLarge(store: string, paths: PathChange[]): void {
  const large = paths.filter((change) => hasNewContent(change) && !change.after?.hash);
  const moved = new Set(large.length ? paths.flatMap(({ before }) => (before ? identityOf(before) : [])) : []);
  const canHold = holdTest(store);
  const made = large.map(({ after }) => after as TreeEntry).filter((entry) => !moved.has(identityOf(entry)));
  assignPlaces(store, made.filter(canHold));
}

/** What is new since Tiller was last seen alive may be the user's own work. What the preview named gets more time. */
function markLateWork(paths: PathChange[], { named }: Pending, lastAlive: number): void {
  const isNamed = touchedBy(named);
  for (const change of paths.filter((each) => hasNewContent(each) && !gitFolderOf(each.path))) {
    const deadline = lastAlive + (isNamed(change) ? 4 * HEARTBEAT_MS : 0);
    if ((change.after as TreeEntry).ctime > deadline) change.keep = 'after-kill';
  }
}

/** What a job wrote can't be told from what the user saved meanwhile, except inside a folder that git ignores. */
function markJobWork(workspace: string, paths: PathChange[]): void {
  const written = paths.filter((change) => hasNewContent(change) && !gitFolderOf(change.path));
  const ignored = ignoredRoots(
    workspace,
    written.map(({ path }) => path),
  );
  for (const change of written)
    if (!ignored.has(change.path) || ignored.get(change.path) === change.path) change.keep = 'during-job';
}

function deletionsIn(store: UndoStore, snapshot: Snapshot, after: FileTree): PathChange[] {
  const { base, pending, tree } = snapshot;
  // Any other difference is someone else's doing.
  const deleted = difference(tree.entries, after.entries).filter((change) => !change.after);
  const paths = ownWork(store, base, pending, deleted);
  const gone = new Set(paths.map(({ before }) => before?.path));
  const survivors = tree.entries.filter((entry) => isHeld(entry) && !gone.has(entry.path));
  releaseFiles(store.folder, survivors);
  return paths;
}

/** The differences that are the action's own, with what undo must know of each. */
export function changesAmong(
  store: UndoStore,
  { base, pending, tree }: Snapshot,
  differences: PathChange[],
): PathChange[] {
  const paths = ownWork(store, base, pending, differences);
  markUnknownOrigins(paths, tree, pending.outsideSource ?? 'possible');
  makeRoomForLarge(store.folder, paths);
  return paths;
}

/** Records `paths` as a step of the change `into`, if that can take one, and else as a new change. */
export function recordStep(store: UndoStore, { pending }: Snapshot, paths: PathChange[], into?: number): Recorded {
  const { label, stepLabel = label, cwd, uncovered, sources } = pending;
  const step = { label: stepLabel, at: Date.now(), paths, sources };
  return { id: addStep(store.folder, step, { label, cwd, uncovered }, into), paths };
}

/** Scans again, and records the difference. */
export function finishSnapshot(store: UndoStore, snapshot: Snapshot, into?: number, lastAlive?: number): Recorded {
  const { base, pending, tree } = snapshot;
  const after = scan(pending.roots, { known: tree, skip: ownFolders(), most: Number.POSITIVE_INFINITY }) as FileTree;
  const savedMuch = !pending.deletesOnly && saveNewContents(store, tree.entries, after.entries);
  // The index only spares the next snapshot some reading. For a few files, encoding it again would cost more.
  if (pending.whole && savedMuch) replaceFile(indexPath(store.folder), encodeTree(after));
  const paths = pending.deletesOnly
    ? deletionsIn(store, snapshot, after)
    : changesAmong(store, snapshot, difference(tree.entries, after.entries));
  if (pending.isJob) markJobWork(store.workspace, paths);
  if (lastAlive) markLateWork(paths, pending, lastAlive);
  const recorded = recordStep(store, snapshot, paths, into);
  if (pending.whole && !pending.deletesOnly && !savedMuch) renameSync(`${base}.tree`, indexPath(store.folder));
  discardSnapshot(store, base);
  tellOthers(store.folder, paths);
  return recorded;
}

/** Records the actions of Tillers that died before they could. */
export function finishOrphans(store: UndoStore): void {
  for (const name of pendingNames(store.folder).filter((each) => !isAlive(each))) {
    const base = join(pendingFolder(store.folder), name);
    const pending = readPending(base);
    const tree = pending && readPendingTree(base);
    if (!tree) {
      discardSnapshot(store, base);
      continue;
    }
    const label = `${pending.label} (Tiller was killed; later edits may be included)`;
    finishSnapshot(store, { base, tree, pending: { ...pending, label } }, undefined, statSync(`${base}.json`).mtimeMs);
  }
}
