// Several changes undone as one, so that a conflict in any of them touches nothing. The store restores one change at a
// time, so their steps are joined in a temporary change, whose result is then copied to the changes that they came from.
import { existsSync } from 'node:fs';
import { NotRunError } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import { listPaths } from '../../system/paths.ts';
import { exactLine } from '../../terminal/safe.ts';
import { type Change, type ChangeStep, changePath, readChange, removeChange, writeChange } from '../../undo/changes.ts';
import { candidatesOf } from '../../undo/operations.ts';
import type { UndoStore } from '../../undo/store.ts';

/** Real ids start at 1. */
export const JOINED_ID = 0;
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

/** Undo overlooks git's own rewrites between steps. Between turns, a moved branch is someone else's commit. */
export function refuseOthersCommits({ steps, cwd }: Change): void {
  const refs = steps.map(({ paths }) => paths.filter(({ path, undoneAt }) => !undoneAt && GIT_REF.test(path)));
  const moved = candidatesOf(refs, 'undo').flatMap(({ interrupted, operation }) => (interrupted ? operation.path : []));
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
