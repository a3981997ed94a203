import { NotRunError, TillerError } from '../../system/errors.ts';
import { listPaths } from '../../system/paths.ts';
import { count } from '../../system/text.ts';
import { changeHeading, fileLines, gitRecordsLine, isGitInternal } from '../../terminal/files.ts';
import { canAsk } from '../../terminal/host.ts';
import { indented } from '../../terminal/proposal.ts';
import { withRestoreProgress } from '../../terminal/restore.ts';
import { exactLine } from '../../terminal/safe.ts';
import { notice, say } from '../../terminal/status.ts';
import { allChanges, type Change } from '../../undo/changes.ts';
import { planRestore, type RestorePlan } from '../../undo/plan.ts';
import type { Progress } from '../../undo/progress.ts';
import { restore } from '../../undo/restore.ts';
import type { UndoStore } from '../../undo/store.ts';
import type { FileChange } from '../../undo/summary.ts';
import { changeById, filesOf } from './find.ts';

export type Direction = 'undo' | 'redo';

export interface ReverseOptions {
  cwd: string;
  id?: string;
  yes?: boolean;
  /** For a change made since this time, the request itself is the answer, unless some paths may be someone else's. */
  trustSince?: number;
  dryRun?: boolean;
  keepEdits?: boolean;
  signal: AbortSignal;
}

const LISTED = 10;

function pick(store: UndoStore, direction: Direction, id: string | undefined): Change {
  if (id !== undefined) {
    const change = changeById(store, id);
    if (!change.undoneAt === (direction === 'undo')) return change;
    throw new TillerError(`Change ${id} is ${change.undoneAt ? 'already' : 'not'} undone.`);
  }
  let found: Change | undefined;
  for (const change of allChanges(store.folder)) {
    if (direction === 'undo' && !change.undoneAt) return change;
    if (direction === 'redo' && (change.undoneAt ?? 0) > (found?.undoneAt ?? 0)) found = change;
  }
  if (!found) throw new TillerError(`There is nothing to ${direction} in this folder.`);
  return found;
}

const pathList = (cwd: string, paths: string[]): string => exactLine(listPaths(cwd, paths, LISTED));

function refuseConflicts({ conflicts, inUse }: RestorePlan, direction: Direction, cwd: string): void {
  if (inUse[0]) throw new NotRunError(`Nothing was touched: ${inUse[0].program} (${inUse[0].pid}) is writing.`);
  if (!conflicts.length) return;
  throw new NotRunError(
    `Nothing was touched, because of later changes to: ${pathList(cwd, conflicts)}.`,
    `\`tiller ${direction} --keep-edits\` leaves those as they are, and restores the rest.`,
  );
}

function showPlan(store: UndoStore, change: Change, plan: RestorePlan, direction: Direction, cwd: string): void {
  const all = filesOf(store, plan.operations);
  const files = all.filter((file) => !isGitInternal(file));
  const [named, unnamed] = [files.filter((file) => !file.unexpected), files.filter((file) => file.unexpected)];
  say(`${direction === 'undo' ? 'Undo' : 'Redo'} ${changeHeading(change)}`);
  if (named.length) say(indented(fileLines(named, cwd, LISTED, `tiller changes ${change.id}`)));
  if (unnamed.length) {
    say("  Not named by the preview, so perhaps someone else's edits at the same time:");
    say(indented(fileLines(unnamed, cwd, LISTED, `tiller changes ${change.id}`)));
  }
  if (files.length < all.length) say(`    ${gitRecordsLine(all.length - files.length)}`);
  for (const { path, reason } of plan.left) notice(`  Left (${reason}): ${pathList(cwd, [path])}.`);
  if (change.uncovered.length) notice(`  Not covered: ${change.uncovered.join('; ')}.`);
}

async function confirmPlan({ at }: Change, options: ReverseOptions): Promise<void> {
  if (options.yes || at >= (options.trustSince ?? Number.POSITIVE_INFINITY)) return;
  if (!canAsk())
    throw new NotRunError('Nothing was touched: there is no terminal to ask on.', 'Pass --yes to go ahead.');
  const { choose } = await import('../../terminal/keyboard.ts');
  if ((await choose('Go ahead?', ['yes', 'no'], options.signal)) === 'n') throw new NotRunError('Nothing was touched.');
}

function restored(all: FileChange[]): string {
  const own = all.filter((file) => !isGitInternal(file));
  if (all.length && !own.length) return "git's own records";
  const files = own.filter((file) => !file.folder).length;
  return files || !own.length ? count(files, 'file') : count(own.length, 'folder');
}

async function carryOut(
  store: UndoStore,
  direction: Direction,
  options: ReverseOptions,
  progress: Progress,
): Promise<string[]> {
  const { cwd } = options;
  const change = pick(store, direction, options.id);
  const request = { direction, keepEdits: options.keepEdits };
  const plan = planRestore(store, change, request, progress);
  refuseConflicts(plan, direction, cwd);
  showPlan(store, change, plan, direction, cwd);
  if (options.dryRun) return plan.operations.map(({ path }) => path);
  await confirmPlan(change, options);
  const done = await restore(store, change, request, { progress });
  refuseConflicts(done, direction, cwd);
  say(`  Restored ${restored(filesOf(store, done.operations))}.`);
  return done.operations.map(({ path }) => path);
}

/** Shows what an undo or a redo will do, asks, and does it. Returns the paths that it restored, or would. */
export function reverse(store: UndoStore, direction: Direction, options: ReverseOptions): Promise<string[]> {
  return withRestoreProgress((progress) => carryOut(store, direction, options, progress));
}
