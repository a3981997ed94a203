// Works out what an undo or a redo will do, against the files as they are now. It changes nothing.

import { dirname, join } from 'node:path';
import { memoized } from '../system/memoized.ts';
import { type Access, withAccess } from './access.ts';
import type { Change, ChangeStep } from './changes.ts';
import { ancestors, type PathChange } from './difference.ts';
import { hasContent, identityOf, isFile, isFolder, isHeld, isSaved, type TreeEntry } from './entry.ts';
import { presenceTest } from './holds.ts';
import { ignoredRoots } from './ignored.ts';
import { listFolder } from './names.ts';
import {
  type Candidate,
  candidatesOf,
  changesAnything,
  type Direction,
  discardedUnsaved,
  type KeepReason,
  keepsContent,
  type Operation,
  recordsToKeep,
  withoutKept,
} from './operations.ts';
import { withPartners } from './partners.ts';
import { lookAtPresent, type Present } from './present.ts';
import { counted, type Progress } from './progress.ts';
import { gitFolderOf, historyToKeep } from './repository.ts';
import { freeBytes, type UndoStore } from './store.ts';
import { coveredBy } from './survey.ts';
import { type Writer, writersOf } from './writers.ts';

export interface RestoreRequest {
  direction: Direction;
  /** Only this step of the change, counting from 1. */
  step?: number;
  /** Only these paths, what is below them, and what must go with them. */
  only?: string[];
  /** Leave the paths that would stop the restore, and restore the rest. */
  keepEdits?: boolean;
}

export type LeftReason = KeepReason | 'unsaved' | 'edited' | 'in-use' | 'ignored';

export interface RestorePlan {
  operations: Operation[];
  /** Paths that something else has changed since. While there are any, nothing may be touched. */
  conflicts: string[];
  /** Files that a process is writing to, which stop the restore too: its later writes would go to the replaced file. */
  inUse: Writer[];
  /** Paths that stay as they are. */
  left: { path: string; reason: LeftReason }[];
  /** The records that count as undone, or redone, afterwards. */
  settled: PathChange[];
}

/** What each stage of planning works with. */
interface Planning {
  store: UndoStore;
  change: Change;
  request: RestoreRequest;
  /** The steps asked for, with the records that are still to be restored. */
  steps: ChangeStep[];
  present: Present;
  access: Access;
  progress?: Progress;
}

const pathsOf = (steps: ChangeStep[]): PathChange[][] => steps.map(({ paths }) => paths);

/** Part of a repository is never restored without the rest. */
function withWholeRepositories(paths: Set<string>, records: PathChange[]): Set<string> {
  const repositories = new Set([...paths].flatMap((path) => gitFolderOf(`${path}/`) ?? []));
  for (const { path } of repositories.size ? records : [])
    if (repositories.has(gitFolderOf(`${path}/`) ?? '')) paths.add(path);
  return paths;
}

function narrowedTo(only: string[], steps: ChangeStep[], direction: Direction): ChangeStep[] {
  const records = pathsOf(steps).flat();
  const isAsked = coveredBy(only.map((path) => ({ path, deep: true })));
  const asked = records.map(({ path }) => path).filter(isAsked);
  const chosen = withWholeRepositories(withPartners(asked, pathsOf(steps)), records);
  const above = new Set([...chosen].flatMap(ancestors));
  const makesFolder = ({ before, after }: PathChange): boolean =>
    isFolder(before) !== isFolder(after) && isFolder(direction === 'undo' ? before : after);
  const isChosen = (record: PathChange): boolean =>
    chosen.has(record.path) || (above.has(record.path) && makesFolder(record));
  return steps.map((step) => ({ ...step, paths: step.paths.filter(isChosen) }));
}

/** The records that a restore in this direction has still to deal with. */
function stepsAskedFor({ steps }: Change, { direction, step }: RestoreRequest): ChangeStep[] {
  const isOpen = ({ undoneAt }: PathChange): boolean => !undoneAt === (direction === 'undo');
  return (step ? steps.slice(step - 1, step) : steps).map((each) => ({ ...each, paths: each.paths.filter(isOpen) }));
}

/** Finds where each unsaved content is now. Returns the paths that need one that is nowhere, or have no room to save one. */
function findUnsaved(store: string, operations: Operation[]): string[] {
  const isInStore = presenceTest(store);
  const open = operations.filter((operation) => !keepsContent(operation));
  const needing = open.filter(
    ({ after }) => after && !isFolder(after) && !(isHeld(after) ? isInStore(after) : after.hash),
  );
  const places = new Map<string, string[]>();
  for (const { path, before } of needing.length ? open : [])
    if (before && hasContent(before)) memoized(places, identityOf(before), () => []).push(path);
  for (const operation of needing) operation.movedFrom = places.get(identityOf(operation.after as TreeEntry))?.pop();
  const destroying = discardedUnsaved(operations);
  const fits = !destroying.length || destroying.reduce((sum, { size }) => sum + size, 0) < freeBytes() / 2;
  return [...needing.filter(({ movedFrom }) => !movedFrom), ...(fits ? [] : destroying)].map(({ path }) => path);
}

/** Leaves out the candidates of `paths`, and those that could not then be done. */
function without(candidates: Candidate[], paths: Iterable<string>): Candidate[] {
  const out = new Set(paths);
  if (!out.size) return candidates;
  const operations = candidates.map(({ operation }) => operation);
  const staying = operations.filter(({ path }) => out.has(path));
  const occupied = new Set(staying.filter(({ before }) => before).flatMap(({ path }) => ancestors(path)));
  const neverFolders = new Set(staying.filter(({ before }) => !isFolder(before)).map(({ path }) => path));
  const more = operations.flatMap(({ path, after, movedFrom }) => {
    // A file that was not saved exists only where it is, so a move of it is done whole or not at all.
    if (movedFrom && out.has(path) !== out.has(movedFrom)) return [path, movedFrom];
    if (out.has(path)) return [];
    const isBlocked = (occupied.has(path) && !isFolder(after)) || ancestors(path).some((up) => neverFolders.has(up));
    return isBlocked ? path : [];
  });
  return more.length
    ? without(candidates, [...out, ...more])
    : candidates.filter(({ operation }) => !out.has(operation.path));
}

/** Whether the path is as the operation expects it. A restore may have given a held file the present time. */
function isAsRecorded({ operation: { path, before }, records }: Candidate, present: Present): boolean {
  const restoredAt = records[0]?.undoneAt;
  if (present.matches(path, before)) return true;
  return !!before && !!restoredAt && isHeld(before) && present.matches(path, { ...before, mtime: restoredAt });
}

/** Whether doing it would overwrite or remove something that no operation accounts for. */
function isObstructed(
  { path, before, after }: Operation,
  operationAt: Map<string, Operation>,
  { present, access }: Planning,
): boolean {
  const parent = dirname(path);
  if (after && !operationAt.has(parent) && !isFolder(present.at(parent))) return true;
  const sameName = after && !before ? present.otherSpelling(path) : undefined;
  if (sameName && (!operationAt.has(sameName) || operationAt.get(sameName)?.after)) return true;
  if (!isFolder(before) || isFolder(after)) return false;
  return access.reach(path, () => listFolder(path)).some((name) => !operationAt.has(join(path, name)));
}

/** Sorts the candidates into those to do and those in conflict. The rest are already in the wanted state. */
function check(candidates: Candidate[], planning: Planning): { due: Candidate[]; conflicts: string[] } {
  const operationAt = new Map(candidates.map(({ operation }) => [operation.path, operation]));
  const found = { due: [] as Candidate[], conflicts: [] as string[] };
  for (const candidate of counted(candidates, 'checking', planning.progress)) {
    const { path, after } = candidate.operation;
    // Git rewrites its own files at any time, and keeps what matters of them in its history.
    const isClear = !candidate.interrupted || gitFolderOf(path) !== undefined;
    const isDue = isClear && isAsRecorded(candidate, planning.present);
    if (isDue && !isObstructed(candidate.operation, operationAt, planning)) found.due.push(candidate);
    else if (!planning.present.matches(path, after)) found.conflicts.push(path);
  }
  return found;
}

/** A step is orphaned if something that it deleted stays deleted, or something that it read will be missing. */
function orphanTest(
  { steps, change, present }: Planning,
  leaving: Map<string, LeftReason>,
): (step: ChangeStep) => boolean {
  const isRecorded = (among: ChangeStep[], test: (record: PathChange) => boolean): boolean =>
    among.some(({ paths }) => paths.some(test));
  const isMissing = (source: string): boolean =>
    !present.at(source) &&
    !isRecorded(steps, ({ path }) => path === source && !leaving.has(path)) &&
    !isRecorded(change.steps, ({ path, before }) => path === source && !before);
  return ({ paths, sources = [] }) =>
    paths.some(({ before, after }) => !before && isFile(after)) &&
    (paths.some(({ path, before, after }) => isFile(before) && !after && leaving.has(path)) || sources.some(isMissing));
}

function keptRecords(planning: Planning, leaving: Map<string, LeftReason>): Map<PathChange, KeepReason> {
  const { change, request, steps } = planning;
  if (request.direction === 'redo') return new Map();
  const asked = new Set(request.only || request.step ? pathsOf(steps).flat() : []);
  const kept = recordsToKeep(change.steps, orphanTest(planning, leaving));
  for (const record of kept.keys()) {
    // Naming a file is the one way to get its earlier content back.
    const isNamed = record.before && isSaved(record.before) && request.only?.includes(record.path);
    if (isNamed || record.undoneAt || ((request.only || request.step) && !asked.has(record))) kept.delete(record);
  }
  return kept;
}

/** The plan, if the paths in `leaving` stay as they are. */
function planLeaving(planning: Planning, leaving: Map<string, LeftReason>): RestorePlan {
  const { store, change, request, steps, present } = planning;
  const kept = keptRecords(planning, leaving);
  const all = candidatesOf(withoutKept(pathsOf(steps), kept), request.direction);
  const operations = all.filter(changesAnything).map(({ operation }) => operation);
  const left = new Map<string, LeftReason>([...kept].map(([{ path }, reason]) => [path, reason]));
  for (const path of findUnsaved(store.folder, operations)) left.set(path, 'unsaved');
  const partners = leaving.size ? withWholeRepositories(withPartners(leaving.keys(), pathsOf(steps)), operations) : [];
  const stuck = [...left].flatMap(([path, reason]) => (reason === 'unsaved' ? path : []));
  const feasible = without(all, [...stuck, ...partners]);
  for (const { path, before } of leaving.size ? operations : []) {
    const reason = leaving.get(path) ?? (isFile(before) && !gitFolderOf(path) ? 'only-copy' : undefined);
    if (reason && (partners as Set<string>).has(path)) left.set(path, reason);
  }

  const git = historyToKeep(store.folder, operations, change.undoneAt ?? change.at, present);
  const wanted = without(feasible, git.keep).filter(changesAnything);
  const { due, conflicts } = check(wanted, planning);
  const rolledBack = git.conflicts.filter((path) => wanted.some(({ operation }) => operation.path === path));
  const replaced = due.flatMap(({ operation }) =>
    isFile(operation.before) && !keepsContent(operation) ? operation.path : [],
  );
  return {
    operations: due.map(({ operation }) => operation),
    conflicts: [...new Set([...rolledBack, ...conflicts])],
    inUse: writersOf(replaced),
    left: [...left].map(([path, reason]) => ({ path, reason })),
    settled: feasible.flatMap(({ records }) => records),
  };
}

/** The obstacles that need not stop the restore: what git ignores, and with `keepEdits` all of them. */
function avoidable({ conflicts, inUse }: RestorePlan, { store, request, present }: Planning): [string, LeftReason][] {
  // A folder whose only new files are ignored ones, such as `__pycache__`, stays for their sake.
  const inside = (path: string): string[] =>
    isFolder(present.at(path)) ? listFolder(path).map((name) => join(path, name)) : [];
  const ignored = conflicts.length
    ? ignoredRoots(store.workspace, [...conflicts, ...conflicts.flatMap(inside)])
    : undefined;
  const edited = conflicts.flatMap((path): [string, LeftReason][] => {
    if (ignored?.has(path) || inside(path).some((child) => ignored?.has(child))) return [[path, 'ignored']];
    return request.keepEdits ? [[path, 'edited']] : [];
  });
  return [...edited, ...(request.keepEdits ? inUse : []).map(({ path }): [string, LeftReason] => [path, 'in-use'])];
}

export function planRestore(
  store: UndoStore,
  change: Change,
  request: RestoreRequest,
  progress?: Progress,
): RestorePlan {
  const open = stepsAskedFor(change, request);
  const steps = request.only ? narrowedTo(request.only, open, request.direction) : open;
  return withAccess((access) => {
    const planning = { store, change, request, steps, present: lookAtPresent(store.folder, access), access, progress };
    const leaving = new Map<string, LeftReason>();
    for (;;) {
      const plan = planLeaving(planning, leaving);
      const more = avoidable(plan, planning).filter(([path]) => !leaving.has(path));
      if (!more.length) return plan;
      for (const [path, reason] of more) leaving.set(path, reason);
    }
  });
}
