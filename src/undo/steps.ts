import { dirname, join } from 'node:path';
import { withAccess } from './access.ts';
import type { Change } from './changes.ts';
import { ancestors, type PathChange } from './difference.ts';
import { type Entry, hasContent, isFolder, sameContent } from './entry.ts';
import { listFolder } from './names.ts';
import { lookAtPresent } from './present.ts';
import { counted, type Progress } from './progress.ts';
import { gitFolderOf, laterGitWork } from './repository.ts';

/** One path going from `before`, where it should be now, to `after`. */
export interface Step extends PathChange {
  /** For a content that was too large to save: the path where the same file now is. */
  movedFrom?: string;
}

export interface RestorePlan {
  steps: Step[];
  /** Paths that were changed again later. While there are any, nothing may be touched. */
  conflicts: string[];
  /** Paths that stay as they are, because a content of theirs was not saved. */
  unsaved: string[];
}

const identity = ({ ino, size, mtime }: Entry): string => `${ino} ${size} ${mtime}`;

/** Only its mode, owner or time changes. */
export function keepsContent({ before, after }: Step): boolean {
  return (
    before !== undefined &&
    after !== undefined &&
    sameContent(before, after) &&
    (isFolder(after) || before.ino === after.ino)
  );
}

/** Leaves out the steps of `paths`, and those that could not then be done. */
function without(steps: Step[], paths: string[]): Step[] {
  if (!paths.length) return steps;
  const kept = new Set(paths);
  const holders = new Set(
    steps.filter(({ path, before }) => kept.has(path) && before).flatMap(({ path }) => ancestors(path)),
  );
  for (const { path, after } of steps) if (holders.has(path) && !isFolder(after)) kept.add(path);
  const neverFolders = new Set(
    steps.filter(({ path, before }) => kept.has(path) && !isFolder(before)).map(({ path }) => path),
  );
  const rest = steps.filter(
    ({ path }) => !kept.has(path) && !ancestors(path).some((folder) => neverFolders.has(folder)),
  );
  // A file that was not saved exists only where it is, so a move of it is done whole or not at all.
  const left = new Set(rest.map(({ path }) => path));
  const halves = steps.flatMap(({ path, movedFrom }) =>
    movedFrom && left.has(path) !== left.has(movedFrom) ? [path, movedFrom] : [],
  );
  return without(rest, halves);
}

/** Finds moves of unsaved files, and the steps that would need, or destroy, a content that is nowhere else. */
function linkUnsaved(steps: Step[]): string[] {
  const lacks = (entry: Entry | undefined): entry is Entry => entry !== undefined && !isFolder(entry) && !entry.hash;
  const places = new Map(
    steps.flatMap(({ path, before }) => (before && hasContent(before) ? [[identity(before), path]] : [])),
  );
  const open = steps.filter((step) => !keepsContent(step));
  for (const step of open) if (lacks(step.after)) step.movedFrom = places.get(identity(step.after));
  const wanted = new Set(steps.flatMap(({ after }) => (after ? [identity(after)] : [])));
  const stuck = ({ before, after, movedFrom }: Step): boolean =>
    (lacks(after) && !movedFrom) || (lacks(before) && hasContent(before) && !wanted.has(identity(before)));
  return open.filter(stuck).map(({ path }) => path);
}

/** What undoing the change would do; or redoing it, if it is undone. The paths in `leave` stay as they are. */
export function planRestore(store: string, change: Change, leave: string[] = [], progress?: Progress): RestorePlan {
  const all: Step[] = change.paths.map((step) =>
    change.undoneAt ? { ...step } : { ...step, before: step.after, after: step.before },
  );
  const unsaved = linkUnsaved(all);
  const git = laterGitWork(all, change.undoneAt ?? change.at);
  // Part of a repository is never restored without the rest.
  const leftAlone = new Set(leave.flatMap((path) => gitFolderOf(`${path}/`) ?? []));
  const withThem = all.flatMap(({ path }) => (leftAlone.has(gitFolderOf(path) ?? '') ? path : []));
  const wanted = without(all, [...unsaved, ...leave, ...git.keep, ...withThem]);
  const stepAt = new Map(wanted.map((step) => [step.path, step]));

  return withAccess((access) => {
    const present = lookAtPresent(store, access);
    const steps: Step[] = [];
    const conflicts = git.conflicts.filter((path) => stepAt.has(path));
    for (const step of counted(wanted, 'checking', progress)) {
      const { path, before, after } = step;
      const parent = dirname(path);
      const hasPlace = !after || stepAt.has(parent) || isFolder(present.at(parent));
      if (!hasPlace || !present.matches(path, before)) {
        if (!present.matches(path, after)) conflicts.push(path);
        continue;
      }
      const names = isFolder(before) && !isFolder(after) ? access.reach(path, () => listFolder(path)) : [];
      if (names.every((name) => stepAt.has(join(path, name)))) steps.push(step);
      else conflicts.push(path);
    }
    return { steps, conflicts: [...new Set(conflicts)], unsaved };
  });
}
