// A restore first writes every new file beside its place, which is the part that can fail. Only then does it touch
// what is there, by removing and renaming, and that part can be run again after a crash.
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { type Access, withAccess } from './access.ts';
import { ancestors } from './difference.ts';
import { type Entry, isFolder, isLink, permissions } from './entry.ts';
import { native } from './names.ts';
import { contentOf, readContent } from './packs.ts';
import { lookAtPresent } from './present.ts';
import { counted, type Progress } from './progress.ts';
import { keepsContent, type Step } from './steps.ts';

export interface StagedStep extends Step {
  /** Where its new file waits. */
  draft?: string;
}

/** The file has other names, which may lie outside the snapshot: to write it in place restores those too. */
function writesInPlace({ before, after }: Step): boolean {
  return (
    !!before?.hash &&
    !!after?.hash &&
    !isLink(before) &&
    !isLink(after) &&
    before.ino === after.ino &&
    before.links + after.links > 2
  );
}

/** Gives each step that needs a new file a place for it: the nearest folder that is there both before and after. */
export function withDrafts(steps: Step[]): StagedStep[] {
  const unsteady = new Set(
    steps.filter(({ before, after }) => !isFolder(before) || !isFolder(after)).map(({ path }) => path),
  );
  return steps.map((step, index) => {
    if (!step.after || isFolder(step.after) || keepsContent(step)) return step;
    const folder = ancestors(step.path).find((path) => !unsteady.has(path)) as string;
    return { ...step, draft: join(folder, `.tiller-undo-${process.pid}-${index}`) };
  });
}

function setOwnerAndTime(path: string, entry: Entry): void {
  const { uid, gid } = fs.lstatSync(native(path));
  try {
    if (uid !== entry.uid || gid !== entry.gid) fs.lchownSync(native(path), entry.uid, entry.gid);
  } catch (error) {
    // Only root can give a file away. The content matters more.
    if (errorCode(error) !== 'EPERM') throw error;
  }
  fs.lutimesSync(native(path), Date.now() / 1000, String(entry.mtime / 1000));
}

function setAttributes(path: string, entry: Entry): void {
  setOwnerAndTime(path, entry);
  if (!isLink(entry)) fs.chmodSync(native(path), permissions(entry));
}

function writeDraft(store: string, draft: string, entry: Entry): void {
  if (isLink(entry)) fs.symlinkSync(contentOf(store, entry), native(draft));
  else {
    const descriptor = fs.openSync(native(draft), 'wx', 0o600);
    try {
      readContent(store, entry, (bytes) => fs.writeFileSync(descriptor, bytes));
    } finally {
      fs.closeSync(descriptor);
    }
  }
  setAttributes(draft, entry);
}

export function writeDrafts(store: string, steps: StagedStep[], progress?: Progress): void {
  withAccess((access) => {
    const present = lookAtPresent(store, access);
    // Names of one file are linked to one another again.
    const family = ({ ino, hash }: Entry): string => `${ino} ${hash}`;
    const staying = steps.filter(
      (step) => step.after && !isFolder(step.after) && (writesInPlace(step) || keepsContent(step)),
    );
    const firstOf = new Map(staying.map(({ path, after }) => [family(after as Entry), path]));
    for (const step of counted(steps, 'writing', progress)) {
      const { draft, after, movedFrom } = step;
      if (!draft || !after) continue;
      const twin = after.twin && present.matches(after.twin, after) ? after.twin : undefined;
      const source =
        movedFrom ?? (after.links > 1 && !writesInPlace(step) ? (twin ?? firstOf.get(family(after))) : undefined);
      if (source) access.reach(dirname(source), () => fs.lstatSync(native(source)));
      access.reach(dirname(draft), () =>
        source ? fs.linkSync(native(source), native(draft)) : writeDraft(store, draft, after),
      );
      if (!firstOf.has(family(after))) firstOf.set(family(after), draft);
    }
    // Nothing has been touched yet, so this is the time to find a folder that can't be changed.
    for (const folder of new Set(steps.filter((step) => !keepsContent(step)).map(({ path }) => dirname(path)))) {
      if (isFolder(present.at(folder))) access.reach(folder, () => fs.accessSync(native(folder), fs.constants.W_OK));
    }
  }, true);
}

export function removeDrafts(steps: StagedStep[], progress?: Progress): void {
  withAccess((access) => {
    for (const { draft } of counted(steps, 'tidying', progress))
      if (draft) access.reach(dirname(draft), () => fs.rmSync(native(draft), { force: true }));
  }, true);
}

function remove({ path, before }: Step, access: Access): void {
  try {
    access.reach(dirname(path), () => (isFolder(before) ? fs.rmdirSync : fs.unlinkSync)(native(path)));
    access.forget(path);
  } catch (error) {
    if (errorCode(error) !== 'ENOTEMPTY' && errorCode(error) !== 'ENOENT') throw error;
  }
}

function put(store: string, step: StagedStep, after: Entry, access: Access): void {
  const { path, draft } = step;
  if (isFolder(after)) access.reach(dirname(path), () => fs.mkdirSync(native(path), { recursive: true, mode: 0o700 }));
  else if (draft && writesInPlace(step)) {
    const descriptor = access.reach(path, () => fs.openSync(native(path), 'r+'));
    readContent(store, after, (bytes) => fs.writeFileSync(descriptor, bytes));
    fs.ftruncateSync(descriptor, after.size);
    fs.closeSync(descriptor);
  } else if (draft) {
    access.reach(dirname(path), () => fs.renameSync(native(draft), native(path)));
    access.forget(path);
    if (!step.movedFrom) return;
  }
  access.reach(dirname(path), () => setOwnerAndTime(path, after));
  if (!isLink(after)) access.leave(path, after.mode);
}

/** With `resuming`, some steps are done already, and a path that someone has changed since the crash is left alone. */
export function applySteps(store: string, steps: StagedStep[], resuming: boolean, progress?: Progress): void {
  withAccess((access) => {
    const present = lookAtPresent(store, access);
    const isDue = (step: StagedStep): boolean => {
      if (step.draft && !present.at(step.draft)) return false;
      const now = present.at(step.path);
      if (!now) return step.after !== undefined && !keepsContent(step) && !writesInPlace(step);
      if (isFolder(now)) return isFolder(step.before) || isFolder(step.after);
      return writesInPlace(step) || present.matches(step.path, step.before);
    };
    const due = resuming ? steps.filter(isDue) : steps;
    const going = due.filter(({ before, after }) => before && (!after || isFolder(before) !== isFolder(after)));
    for (const step of counted(going.reverse(), 'removing', progress)) {
      if (!resuming || isFolder(present.at(step.path)) === isFolder(step.before)) remove(step, access);
    }
    for (const step of counted(due, 'placing', progress)) if (step.after) put(store, step, step.after, access);
  }, true);
  removeDrafts(steps, progress);
}
