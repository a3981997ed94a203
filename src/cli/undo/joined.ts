// Several changes undone as one, so that a conflict in any of them touches nothing. The store restores one change at a
// time, so their steps are joined in a temporary change, whose result is then copied to the changes that they came from.
import { existsSync } from 'node:fs';
import { NotRunError } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import { listPaths } from '../../system/paths.ts';
import { exactLine } from '../../terminal/safe.ts';
import { type Change, type ChangeStep, changePath, readChange, removeChange, writeChange } from '../../undo/changes.ts';
import type { TreeEntry } from '../../undo/entry.ts';
import { type Candidate, candidatesOf } from '../../undo/operations.ts';
import { contentOf } from '../../undo/packs.ts';
import { stagedIn } from '../../undo/present.ts';
import type { UndoStore } from '../../undo/store.ts';

/** Real ids start at 1. */
export const JOINED_ID = 0;
const GIT_INDEX = /[\\/]\.git[\\/]index$/;
const GIT_REF = /[\\/]\.git[\\/](HEAD|packed-refs|config|refs[\\/].*)$/;

/** A change from one of its steps on, counting from 0. */
export interface ChangeTail {
  change: Change;
  firstStep: number;
}

interface JoinedStep extends ChangeStep {
  origin: { id: number; step: number };
}

/** `tails` are oldest first, and there is at least one. */
export function joinChanges(tails: ChangeTail[], label: string, cwd: string): Change {
  const steps = tails.flatMap(({ change: { id, steps: all }, firstStep }) =>
    all.map((each, step): JoinedStep => ({ ...each, origin: { id, step } })).slice(firstStep),
  );
  const uncovered = [...new Set(tails.flatMap(({ change }) => change.uncovered))];
  return { id: JOINED_ID, at: steps[0]?.at ?? Date.now(), label, cwd, uncovered, steps };
}

/** Git rewrites its index at any time, so only what is staged is compared. */
function wasRestaged(store: string, { operation, records }: Candidate): boolean {
  const staged = (entry?: TreeEntry): string | undefined => (entry?.hash ? stagedIn(contentOf(store, entry)) : '');
  return (
    GIT_INDEX.test(operation.path) &&
    records.some(({ before }, at) => at > 0 && staged(before) !== staged(records[at - 1]?.after))
  );
}

/** Undo overlooks changes in `.git` between steps. Between turns, they are someone else's commits or staged work. */
export function refuseOthersGitWork({ folder }: UndoStore, { steps, cwd }: Change): void {
  const open = steps.map(({ paths }) => paths.filter(({ undoneAt }) => !undoneAt));
  const moved = candidatesOf(open, 'undo')
    .filter((each) => each.interrupted && (GIT_REF.test(each.operation.path) || wasRestaged(folder, each)))
    .map(({ operation }) => operation.path);
  if (!moved.length) return;
  throw new NotRunError(
    `Nothing was touched, because git was used outside this conversation in between: ${exactLine(listPaths(cwd, moved))}.`,
    'Pick a later message, or take back only the conversation.',
  );
}

/** Marks what the temporary change undid in the real ones, and removes it. Call it inside `withStore`, after `recover`. */
export function splitJoined({ folder }: UndoStore): void {
  if (!existsSync(changePath(folder, JOINED_ID))) return;
  const { steps, undoneAt } = readChange(folder, JOINED_ID);
  const byChange = new Map<number, JoinedStep[]>();
  for (const step of undoneAt ? (steps as JoinedStep[]) : []) memoized(byChange, step.origin.id, () => []).push(step);
  for (const [id, undone] of byChange) {
    if (!existsSync(changePath(folder, id))) continue;
    const change = readChange(folder, id);
    for (const { origin, ...step } of undone)
      if (change.steps[origin.step]?.at === step.at) change.steps[origin.step] = step;
    writeChange(folder, undone.length === change.steps.length ? { ...change, undoneAt } : change);
  }
  removeChange(folder, JOINED_ID);
}
