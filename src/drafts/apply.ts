// Applies all or part of a draft to the workspace.
import { constants, copyFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isWithin } from '../gate/paths.ts';
import { passTreeEdit, type TreeEdit } from '../gate/tree-edit.ts';
import type { Gate } from '../gate/types.ts';
import { TillerError } from '../system/errors.ts';
import { makePrivateFolder } from '../system/files.ts';
import { listPaths } from '../system/paths.ts';
import { ancestors } from '../undo/difference.ts';
import { native } from '../undo/names.ts';
import { type DraftChange, isFolder } from './changes.ts';
import type { CommitPlan } from './commits.ts';
import { hasMoved, mountPointOf } from './layers.ts';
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

/** Throws at a conflict, before anything is touched. */
export async function applyChanges(
  gate: Gate,
  store: DraftStore,
  draft: Draft,
  { changes, commits }: { changes: Chosen[]; commits?: CommitPlan },
  signal: AbortSignal,
): Promise<MergePlan> {
  // A layer has no saved base, so it can be applied only while the user's folder is as it was.
  const unsafe = draft.layers
    .filter((layer) => changes.some(({ path }) => isWithin(join(store.workspace, layer), path)))
    .filter((layer) => hasMoved(store, draft, layer))
    .map((layer) => join(store.workspace, layer));
  const plan = planMerge(store.workspace, changes, unsafe);
  if (plan.conflicts.length)
    throw new TillerError(
      `Nothing was applied: you and draft #${draft.id} both changed ${listPaths(gate.cwd, plan.conflicts)}, in ways that conflict.`,
      `\`tiller drafts apply ${draft.id} --pick\` applies the files and hunks that you choose.`,
    );
  stageMovedLayers(store, draft, plan.edits);
  const label = `apply draft #${draft.id}: ${draft.task}`;
  if (plan.edits.length || commits) await passTreeEdit(gate, { label, edits: plan.edits, also: commits?.work }, signal);
  return plan;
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
