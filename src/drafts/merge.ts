// Plans how a draft's changes join the workspace as it is now: a three-way merge of base, draft and workspace.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isWithin } from '../gate/paths.ts';
import type { NewEntry, TreeEdit } from '../gate/tree-edit.ts';
import { inScratchFolder } from '../system/files.ts';
import { memoized } from '../system/memoized.ts';
import { statIfPresent } from '../undo/entry.ts';
import { listFolder } from '../undo/names.ts';
import { contentOf, type DraftChange, type Item, isFolder, itemAt, sameContent, sameItem } from './changes.ts';
import { type Hunk, withHunks } from './hunks.ts';

const MAX_MERGE_BYTES = 50_000_000;

/** A change to apply: all of it, or only these hunks. */
export type Chosen = DraftChange & { hunks?: Hunk[] };

export interface MergePlan {
  edits: TreeEdit[];
  /** The files in which edits of the user's were joined with the draft's. */
  merged: string[];
  /** While there are any, nothing may be applied. */
  conflicts: string[];
  /** Ignored files and folders that both sides changed, or that undo can't hold. The user's stay. */
  left: string[];
}

type Step = { kind: 'nothing' | 'conflict' } | { kind: 'edit'; entry?: NewEntry; isMerged?: boolean };

/** Undefined if the edits overlap, or the content is not text. */
function mergeText(ours: Buffer, base: Buffer, theirs: Buffer): Buffer | undefined {
  return inScratchFolder((cwd) => {
    for (const [name, bytes] of Object.entries({ ours, base, theirs })) writeFileSync(join(cwd, name), bytes);
    const { status, stdout } = spawnSync('git', ['merge-file', '-p', 'ours', 'base', 'theirs'], {
      cwd,
      maxBuffer: 3 * MAX_MERGE_BYTES,
    });
    return status === 0 ? stdout : undefined;
  });
}

function entryOf(item: Item): NewEntry {
  const { mode } = item.stats;
  if (isFolder(item)) return { kind: 'folder', mode };
  return item.stats.isFile() ? { kind: 'copy', of: item.file, mode } : { kind: 'link', target: contentOf(item) };
}

function mergeFile(before: Item, after: Item, now: Item, hunks: Hunk[] | undefined): Step {
  const [baseMode, theirMode, ourMode] = [before.stats.mode, after.stats.mode, now.stats.mode];
  // Each permission goes by the side that changed it.
  const mode = baseMode ^ ((baseMode ^ theirMode) | (baseMode ^ ourMode));
  const keepOurs: Step =
    mode === ourMode ? { kind: 'nothing' } : { kind: 'edit', entry: { kind: 'copy', of: now.file, mode } };
  if (sameContent(after, before) || sameContent(after, now)) return keepOurs;
  const isUntouched = sameContent(now, before);
  if (isUntouched && !hunks) return { kind: 'edit', entry: { kind: 'copy', of: after.file, mode } };
  if ([before, after, now].some(({ stats }) => stats.size > MAX_MERGE_BYTES)) return { kind: 'conflict' };
  const [base, ours] = [contentOf(before), contentOf(now)];
  const theirs = hunks ? withHunks(base, hunks) : contentOf(after);
  const bytes = isUntouched ? theirs : mergeText(ours, base, theirs);
  if (!bytes) return { kind: 'conflict' };
  return bytes.equals(ours)
    ? keepOurs
    : { kind: 'edit', entry: { kind: 'bytes', bytes, mode }, isMerged: !isUntouched };
}

function stepFor({ before, after, hunks }: Chosen, now: Item | undefined): Step {
  if (before?.stats.isFile() && after?.stats.isFile() && now?.stats.isFile())
    return mergeFile(before, after, now, hunks);
  if (sameItem(now, after)) return { kind: 'nothing' };
  // To put a file in a folder's place, or the reverse, starts with a deletion, which has been done already.
  const isHalfway = !now && isFolder(before) !== isFolder(after);
  if (isHalfway || sameItem(now, before)) return { kind: 'edit', entry: after && entryOf(after) };
  return { kind: isFolder(now) && isFolder(after) ? 'nothing' : 'conflict' };
}

/** Looks at the workspace by exact names, and through no link. */
function workspaceReader(workspace: string): { at(path: string): Item | undefined; names(path: string): Set<string> } {
  const items = new Map<string, Item | undefined>([[workspace, itemAt(workspace)]]);
  const listings = new Map<string, Set<string>>();
  const names = (path: string): Set<string> =>
    memoized(listings, path, () => new Set(isFolder(at(path)) ? listFolder(path) : []));
  const at = (path: string): Item | undefined =>
    memoized(items, path, () => (names(dirname(path)).has(basename(path)) ? itemAt(path) : undefined));
  return { at, names };
}

/** `changes` have each folder before what it holds. */
function planAll(
  workspace: string,
  changes: Chosen[],
): Omit<MergePlan, 'left' | 'conflicts'> & { conflicts: Chosen[] } {
  const present = workspaceReader(workspace);
  const edits = new Map<string, TreeEdit>();
  const removed = new Set<number>();
  const merged: string[] = [];
  const conflicts: Chosen[] = [];
  const steps = changes.map((change) => ({ change, step: stepFor(change, present.at(change.path)) }));

  /** A folder that still holds something of the user's stays. */
  function remove(path: string, found: Item): boolean {
    const isGone = (name: string): boolean => edits.has(join(path, name)) && !edits.get(join(path, name))?.entry;
    if (![...present.names(path)].every(isGone)) return false;
    edits.set(path, { path, found: found.stats });
    removed.add(found.stats.ino);
    return true;
  }
  /** Whether the path will be a folder. One that the user deleted is made again. */
  function provideFolder(path: string): boolean {
    if (edits.has(path)) return edits.get(path)?.entry?.kind === 'folder';
    if (present.at(path)) return isFolder(present.at(path));
    return put(path, { kind: 'folder', mode: present.at(workspace)?.stats.mode ?? 0o755 });
  }
  function put(path: string, entry: NewEntry): boolean {
    const found = present.at(path);
    if (!provideFolder(dirname(path))) return false;
    if (found && isFolder(found) && entry.kind !== 'folder' && !remove(path, found)) return false;
    // A socket has the name, or on a disk that ignores case, a file that is spelt another way.
    const other = !found && isFolder(present.at(dirname(path))) && statIfPresent(path);
    if (other && !removed.has(other.ino)) return false;
    edits.set(path, { path, found: found?.stats, entry });
    return true;
  }

  for (const { change, step } of steps.toReversed())
    if (step.kind === 'edit' && !step.entry) remove(change.path, present.at(change.path) as Item);
  for (const { change, step } of steps) {
    if (step.kind === 'conflict' || (step.kind === 'edit' && step.entry && !put(change.path, step.entry)))
      conflicts.push(change);
    else if (step.kind === 'edit' && step.isMerged) merged.push(change.path);
  }
  return { edits: [...edits.values()], merged, conflicts };
}

/** `unsafe` are ignored folders that are left whatever they hold. */
export function planMerge(workspace: string, changes: Chosen[], unsafe: string[]): MergePlan {
  const without = (roots: string[]): Chosen[] =>
    changes.filter(({ path }) => !roots.some((root) => isWithin(root, path)));
  const first = planAll(workspace, without(unsafe));
  // Half of one install and half of another would be neither, so an ignored folder is applied whole or not at all.
  const left = [...new Set([...unsafe, ...first.conflicts.flatMap(({ ignoredRoot }) => ignoredRoot ?? [])])];
  const { edits, merged, conflicts } = left.length > unsafe.length ? planAll(workspace, without(left)) : first;
  // Sources are written last, so that no build output passes for newer than a source that was merged.
  const ignored = new Set(changes.flatMap(({ path, ignoredRoot }) => (ignoredRoot ? path : [])));
  edits.sort((a, b) => Number(ignored.has(b.path)) - Number(ignored.has(a.path)));
  return { edits, merged, left, conflicts: conflicts.map(({ path }) => path) };
}
