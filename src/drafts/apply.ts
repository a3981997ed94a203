// Applies all or part of a draft to the workspace.
import { constants, copyFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isWithin } from '../gate/paths.ts';
import { passTreeEdit, type TreeEdit } from '../gate/tree-edit.ts';
import type { Gate } from '../gate/types.ts';
import { TillerError } from '../system/errors.ts';
import { makePrivateFolder } from '../system/files.ts';
import { memoized } from '../system/memoized.ts';
import { listPaths } from '../system/paths.ts';
import { ancestors } from '../undo/difference.ts';
import { native } from '../undo/names.ts';
import { changesOf, type DraftChange, fingerprint, isFolder, itemAt } from './changes.ts';
import { type CommitPlan, planCommits } from './commits.ts';
import { hasMoved, mountPointOf, withFiles } from './layers.ts';
import { type Chosen, type MergePlan, planMerge } from './merge.ts';
import {
  allDrafts,
  type Draft,
  type DraftStore,
  draftFolder,
  EXPIRY_DAYS,
  filesOf,
  forgetDraft,
  saveDraft,
  tryLockDraft,
  withDraft,
} from './store.ts';

/** Adds the changes of the folders above the chosen ones, which are made or emptied along with them. */
export function withFoldersAbove(all: DraftChange[], chosen: Chosen[]): Chosen[] {
  const byPath = new Map(chosen.map((change) => [change.path, change]));
  const above = new Set(chosen.flatMap(({ path }) => ancestors(path)));
  const isNeeded = ({ path, after }: DraftChange): boolean => above.has(path) && (!after || isFolder(after));
  return all.flatMap((change) => byPath.get(change.path) ?? (isNeeded(change) ? change : []));
}

/** A layer that the draft moved still reads from the user's folder, which the edits remove. So it is copied first. */
function stageMovedLayers(store: DraftStore, draft: Draft, edits: TreeEdit[]): void {
  const files = filesOf(store, draft.id);
  const moved = draft.layers.flatMap((layer, index) => {
    const place = mountPointOf(files, layer, index);
    return place && place !== join(files, layer) ? join(store.workspace, relative(files, place)) : [];
  });
  for (const [index, { path, entry }] of edits.entries()) {
    if (entry?.kind !== 'copy' || !moved.some((folder) => isWithin(folder, path))) continue;
    const copy = join(makePrivateFolder(join(draftFolder(store, draft.id), 'staged')), String(index));
    rmSync(copy, { force: true });
    copyFileSync(native(entry.of), copy, constants.COPYFILE_FICLONE);
    entry.of = copy;
  }
}

/** The ignored folders, such as a large build, whose files undo has no room for. They must not keep the sources out. */
function beyondUndo({ noUndo, undo }: Gate, changes: Chosen[]): string[] {
  if (noUndo) return [];
  // The sources are under ''.
  const needs = new Map<string, { files: number; bytes: number }>();
  for (const { before, ignoredRoot = '' } of changes) {
    if (!before) continue;
    const need = memoized(needs, ignoredRoot, () => ({ files: 0, bytes: 0 }));
    need.files++;
    need.bytes += before.stats.isFile() ? before.stats.size : 0;
  }
  const sourcesThenSmallest = [...needs].sort(([a, x], [b, y]) => Number(!!a) - Number(!!b) || x.bytes - y.bytes);
  const room = { ...undo.limits };
  return sourcesThenSmallest.flatMap(([root, { files, bytes }]) => {
    if (root && (files > room.files || bytes > room.bytes)) return root;
    room.files -= files;
    room.bytes -= bytes;
    return [];
  });
}

/** Plans the merge, and throws at a conflict. */
export function requireNoConflict(gate: Gate, store: DraftStore, draft: Draft, changes: Chosen[]): MergePlan {
  const { workspace } = store;
  // A layer has no saved base, so it can be applied only while the user's folder is as it was.
  const unsafe = draft.layers
    .filter((layer) => changes.some(({ path }) => isWithin(join(workspace, layer), path)))
    .filter((layer) => hasMoved(store, draft, layer))
    .map((layer) => join(workspace, layer));
  // A file that is still as an earlier part of this draft left it holds no edit of the user's.
  const rebased = changes.map((change) => {
    const applied = change.hunks ? undefined : draft.applied?.[relative(workspace, change.path)];
    return applied && applied === fingerprint(change.path) ? { ...change, before: itemAt(change.path) } : change;
  });
  const plan = planMerge(workspace, rebased, [...new Set([...unsafe, ...beyondUndo(gate, changes)])]);
  if (!plan.conflicts.length) return plan;
  throw new TillerError(
    `Nothing was applied: you and draft #${draft.id} both changed ${listPaths(gate.cwd, plan.conflicts)}, in ways that conflict.`,
    `\`tiller drafts apply ${draft.id} --pick\` applies the files and hunks that you choose.`,
  );
}

/** Throws at a conflict, before anything is touched. */
export async function applyChanges(
  gate: Gate,
  store: DraftStore,
  draft: Draft,
  { changes, commits }: { changes: Chosen[]; commits?: CommitPlan },
  signal: AbortSignal,
): Promise<MergePlan> {
  const plan = requireNoConflict(gate, store, draft, changes);
  stageMovedLayers(store, draft, plan.edits);
  const label = `apply draft #${draft.id}: ${draft.task}`;
  if (plan.edits.length || commits) await passTreeEdit(gate, { label, edits: plan.edits, also: commits?.work }, signal);
  return plan;
}

/** Call it once a part of a draft has been applied, so that the draft's later edits of those files are no conflict. */
export function notePartApplied(store: DraftStore, draft: Draft, { edits, merged }: MergePlan): void {
  const own = edits.filter(({ path, entry }) => entry?.kind !== 'folder' && !merged.includes(path));
  const prints = own.map(({ path }) => [relative(store.workspace, path), fingerprint(path)]);
  saveDraft(store, { ...draft, applied: { ...draft.applied, ...Object.fromEntries(prints) } });
}

/** Drops a draft that holds nothing to apply, and says whether it did. */
export function dropIfUnchanged(store: DraftStore, draft: Draft): Promise<boolean> {
  function drop(root: string): boolean {
    const { changes, repositories } = changesOf(store, draft, root);
    if (changes.length || repositories.length || planCommits(store, draft)) return false;
    forgetDraft(store, draft.id);
    return true;
  }
  return withDraft(store, draft.id, async () => !draft.outcome?.files && withFiles(store, draft, drop));
}

/**
 * Call it once a whole draft has been applied. It is dropped, unless `keep` says that part of it did not arrive. What
 * remains of its task starts to expire, and is returned.
 */
export function settleTask(store: DraftStore, applied: Draft, keep: boolean): Draft[] {
  const expiresAt = Date.now() + EXPIRY_DAYS * 86_400_000;
  if (!keep) forgetDraft(store, applied.id);
  const expiring: Draft[] = [];
  for (const draft of allDrafts(store).filter(({ taskId }) => taskId === applied.taskId)) {
    // One that another Tiller is continuing is still wanted.
    const release = draft.id === applied.id ? () => {} : tryLockDraft(store, draft.id);
    if (!release) continue;
    saveDraft(store, { ...draft, expiresAt });
    expiring.push(draft);
    release();
  }
  return expiring;
}
