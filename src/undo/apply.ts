// A restore first writes every new file beside its place, which is the part that can fail. Only then does it touch
// what is there, by removing and renaming, and that part can be run again after a crash.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { makePrivateFolder } from '../system/files.ts';
import { type Access, withAccess } from './access.ts';
import { ancestors } from './difference.ts';
import { isFolder, isHeld, isLink, isSaved, permissions, sameContent, type TreeEntry } from './entry.ts';
import { native } from './names.ts';
import { keepsContent, type Operation } from './operations.ts';
import { contentOf, readContent, writeContent } from './packs.ts';
import { lookAtPresent, type Present } from './present.ts';
import { counted, type Progress } from './progress.ts';
import { gitFolderOf } from './repository.ts';
import { heldPath } from './store.ts';

export interface StagedOperation extends Operation {
  /** Where its new file waits, unless that is held in the store. */
  draft?: string;
}

/** One restore in progress. */
export interface Restoring {
  store: string;
  operations: StagedOperation[];
  /** The present time, as files get it. */
  now: number;
  progress?: Progress;
}

/** The file has other names, which may lie outside the snapshot: to write it in place restores those too. */
function writesInPlace({ before, after }: Operation): boolean {
  return (
    !!before?.hash &&
    !!after?.hash &&
    !isLink(before) &&
    !isLink(after) &&
    before.ino === after.ino &&
    before.links + after.links > 2
  );
}

const comesFromHold = (operation: Operation): boolean =>
  isHeld(operation.after) && !operation.movedFrom && !keepsContent(operation);

/** Gives each operation that needs a new file a place for it: the nearest folder that is there before and after. */
export function withDrafts(operations: Operation[]): StagedOperation[] {
  const unsteady = new Set(
    operations.filter(({ before, after }) => isFolder(before) !== isFolder(after)).map(({ path }) => path),
  );
  return operations.map((operation, index) => {
    const { path, after } = operation;
    if (!after || isFolder(after) || keepsContent(operation) || comesFromHold(operation)) return operation;
    const folder = ancestors(path).find((above) => !unsteady.has(above)) as string;
    return { ...operation, draft: join(folder, `.tiller-undo-${process.pid}-${index}`) };
  });
}

/**
 * A file whose content is replaced gets the present time, so that build tools such as `make` see the change. Git's own files
 * keep theirs, which tell what was done later; so does an unsaved file, which is recognised by its time.
 */
function timeFor({ path, before, after }: Operation, now: number): number {
  const entry = after as TreeEntry;
  return before && !sameContent(before, entry) && isSaved(entry) && !gitFolderOf(path) ? now : entry.mtime;
}

const setTime = (path: string, time: number): void =>
  fs.lutimesSync(native(path), Date.now() / 1000, String(time / 1000));

/** Returns the mode that the path has. */
function setOwnerAndTime(path: string, entry: TreeEntry, time: number): number {
  const { uid, gid, mode } = fs.lstatSync(native(path));
  try {
    if (uid !== entry.uid || gid !== entry.gid) fs.lchownSync(native(path), entry.uid, entry.gid);
  } catch (error) {
    // Only root can give a file away. The content matters more.
    if (errorCode(error) !== 'EPERM') throw error;
  }
  setTime(path, time);
  return mode;
}

function writeDraft(store: string, draft: string, entry: TreeEntry, time: number): void {
  if (isLink(entry)) fs.symlinkSync(contentOf(store, entry), native(draft));
  else writeContent(store, entry, draft);
  const mode = setOwnerAndTime(draft, entry, time);
  // Some disks have one mode for all files, and refuse to set any.
  if (!isLink(entry) && mode !== entry.mode) fs.chmodSync(native(draft), permissions(entry));
}

/** Finds a folder that can't be changed while nothing has been touched yet. */
function checkFoldersWritable(operations: Operation[], present: Present, access: Access): void {
  for (const folder of new Set(operations.filter((each) => !keepsContent(each)).map(({ path }) => dirname(path))))
    if (isFolder(present.at(folder))) access.reach(folder, () => fs.accessSync(native(folder), fs.constants.W_OK));
}

export function writeDrafts({ store, operations, now, progress }: Restoring): void {
  withAccess((access) => {
    const present = lookAtPresent(store, access);
    // Paths that were hard links to one file become hard links again.
    const family = ({ ino, hash }: TreeEntry): string => `${ino} ${hash}`;
    const staying = operations.filter((each) => !isFolder(each.after) && (writesInPlace(each) || keepsContent(each)));
    const firstOf = new Map(staying.map(({ path, after }) => [family(after as TreeEntry), path]));
    const otherName = (entry: TreeEntry): string | undefined =>
      entry.twin && present.matches(entry.twin, entry) ? entry.twin : firstOf.get(family(entry));
    const drafted = operations.filter(({ draft, movedFrom }) => draft && !movedFrom);
    for (const operation of counted(drafted, 'writing', progress)) {
      const { draft, after } = operation as { draft: string; after: TreeEntry };
      const source = after.links > 1 && !writesInPlace(operation) ? otherName(after) : undefined;
      if (source) access.reach(dirname(source), () => fs.lstatSync(native(source)));
      access.reach(dirname(draft), () =>
        source ? fs.linkSync(native(source), native(draft)) : writeDraft(store, draft, after, timeFor(operation, now)),
      );
      if (!firstOf.has(family(after))) firstOf.set(family(after), draft);
    }
    checkFoldersWritable(operations, present, access);
  }, true);
}

/** A moved file's draft is the file itself, and is never removed. */
export function removeDrafts({ operations, progress }: Restoring): void {
  const drafts = operations.flatMap(({ draft, movedFrom }) => (draft && !movedFrom ? draft : []));
  withAccess((access) => {
    for (const draft of counted(drafts, 'tidying', progress))
      access.reach(dirname(draft), () => fs.rmSync(native(draft), { force: true }));
  }, true);
}

function move(from: string, to: string, access: Access): void {
  try {
    fs.renameSync(native(from), native(to));
  } catch (error) {
    if (errorCode(error) !== 'EACCES') throw error;
    for (const folder of [dirname(from), dirname(to)])
      access.reach(folder, () => fs.accessSync(native(folder), fs.constants.W_OK | fs.constants.X_OK));
    fs.renameSync(native(from), native(to));
  }
  access.forget(to);
}

/** Takes the files that exist nowhere else out of the way: to their drafts if they move, else into the store. */
function setAside(
  { store, operations }: Restoring,
  isThere: (path: string, entry: TreeEntry) => boolean,
  access: Access,
): void {
  const moved = new Set<string>();
  for (const { movedFrom, draft, after } of operations) {
    if (!movedFrom || !draft || !after) continue;
    moved.add(movedFrom);
    if (isThere(movedFrom, after)) move(movedFrom, draft, access);
  }
  const packs = new Set<number>();
  for (const operation of operations) {
    const { path, before } = operation;
    if (!before || !isHeld(before) || keepsContent(operation) || moved.has(path) || !isThere(path, before)) continue;
    const place = heldPath(store, before);
    if (!packs.has(before.pack)) makePrivateFolder(dirname(place));
    packs.add(before.pack);
    move(path, place, access);
  }
}

function remove({ path, before }: Operation, access: Access): void {
  try {
    access.reach(dirname(path), () => (isFolder(before) ? fs.rmdirSync : fs.unlinkSync)(native(path)));
    access.forget(path);
  } catch (error) {
    if (errorCode(error) !== 'ENOTEMPTY' && errorCode(error) !== 'ENOENT') throw error;
  }
}

function overwrite(store: string, path: string, entry: TreeEntry, access: Access): void {
  const descriptor = access.reach(path, () => fs.openSync(native(path), 'r+'));
  readContent(store, entry, (bytes) => fs.writeFileSync(descriptor, bytes));
  fs.ftruncateSync(descriptor, entry.size);
  fs.closeSync(descriptor);
}

function put({ store, now }: Restoring, operation: StagedOperation, access: Access): void {
  const { path, draft, before } = operation;
  const after = operation.after as TreeEntry;
  if (isFolder(after)) access.reach(dirname(path), () => fs.mkdirSync(native(path), { recursive: true, mode: 0o700 }));
  else if (comesFromHold(operation)) {
    move(heldPath(store, after), path, access);
    if (!before) return;
  } else if (draft && writesInPlace(operation)) overwrite(store, path, after, access);
  else if (draft) {
    move(draft, path, access);
    if (!operation.movedFrom) return;
  }
  access.reach(dirname(path), () => setOwnerAndTime(path, after, timeFor(operation, now)));
  if (!isLink(after)) access.leave(path, after.mode);
}

/** After a crash, some operations are done already, and a path that someone has changed since is left alone. */
function isStillDue(store: string, operation: StagedOperation, present: Present): boolean {
  const { path, draft, before, after } = operation;
  const waiting = comesFromHold(operation) ? heldPath(store, after as TreeEntry) : draft;
  if (waiting && !fs.lstatSync(native(waiting), { throwIfNoEntry: false })) return false;
  const now = present.at(path);
  if (!now) return after !== undefined && !keepsContent(operation) && !writesInPlace(operation);
  if (isFolder(now)) return isFolder(before) || isFolder(after);
  return writesInPlace(operation) || present.matches(path, before);
}

export function applyOperations(restoring: Restoring, resuming: boolean): void {
  const { store, operations, progress } = restoring;
  withAccess((access) => {
    const earlier = lookAtPresent(store, access);
    setAside(restoring, (path, { ino }) => !resuming || earlier.at(path)?.ino === ino, access);
    const present = lookAtPresent(store, access);
    const due = resuming ? operations.filter((operation) => isStillDue(store, operation, present)) : operations;
    // All removals come first: on a disk that ignores case, a name that goes may be the same as one that comes.
    const going = due.filter(({ before, after }) => before && (!after || isFolder(before) !== isFolder(after)));
    for (const operation of counted(going.reverse(), 'removing', progress)) {
      if (!resuming || isFolder(present.at(operation.path)) === isFolder(operation.before)) remove(operation, access);
    }
    for (const operation of counted(due, 'placing', progress)) if (operation.after) put(restoring, operation, access);
  }, true);
  removeDrafts(restoring);
}
