import { NotRunError } from '../../system/errors.ts';
import { listPaths } from '../../system/paths.ts';
import { count } from '../../system/text.ts';
import { changeHeading } from '../../terminal/files.ts';
import { canAsk } from '../../terminal/host.ts';
import { repositoryLines, restoreLines } from '../../terminal/outline.ts';
import { indented } from '../../terminal/proposal.ts';
import { withRestoreProgress } from '../../terminal/restore.ts';
import { exactLine } from '../../terminal/safe.ts';
import { notice, say } from '../../terminal/status.ts';
import { canDraw } from '../../terminal/style.ts';
import { type Change, writeChange } from '../../undo/changes.ts';
import type { Direction } from '../../undo/operations.ts';
import { briefPaths, type Outline, outlineOf } from '../../undo/outline.ts';
import { type LeftReason, planRestore, type RestorePlan, type RestoreRequest } from '../../undo/plan.ts';
import type { Progress } from '../../undo/progress.ts';
import { restore } from '../../undo/restore.ts';
import type { UndoStore } from '../../undo/store.ts';
import { type ChangeSelection, changeToRestore, covers, pendingPaths } from './find.ts';
import { type ChangeTail, JOINED_ID, joinChanges, refuseOthersGitWork, splitJoined } from './joined.ts';
import { hasChoices, pickPaths } from './pick.ts';
import { recoverStore } from './recover.ts';

export interface ReverseOptions extends ChangeSelection {
  cwd: string;
  yes?: boolean;
  /** A change made since this time is restored without a question, if paths are named or it is small. */
  trustSince?: number;
  dryRun?: boolean;
  /** Go straight to the list of files. */
  pick?: boolean;
  keepEdits?: boolean;
  signal: AbortSignal;
}

/** What an undo or a redo did, or would do. */
export interface Reversal {
  change: Change;
  plan: RestorePlan;
  outline: Outline;
}

interface Attempt {
  store: UndoStore;
  change: Change;
  request: RestoreRequest;
  cwd: string;
}

const LISTED = 10;
const FEW_FILES = 3;
const TITLES: Record<Direction, string> = { undo: 'Undo', redo: 'Redo' };

const LEFT_BECAUSE: Record<LeftReason, string> = {
  unsaved: 'Not restored, since their content was not saved',
  'only-copy': "Left, since they may hold all that remains of something that can't be put back",
  'unknown-origin': 'Left, since they may have been moved in from elsewhere, and so be the only copy',
  'during-job': 'Left, since they were written while a job ran, perhaps by you',
  'after-kill': 'Left, since they were written after Tiller was killed',
  edited: 'Kept, with their later changes',
  'in-use': 'Left, since a running program has them open',
  ignored: 'Left, since git ignores them and they were changed again later',
};

const pathList = (store: UndoStore, cwd: string, paths: string[]): string =>
  exactLine(listPaths(cwd, briefPaths(store, paths), LISTED));

/** A sentence for each reason why paths stay as they are. */
export function leftLines(store: UndoStore, { left }: RestorePlan, cwd: string): string[] {
  return Object.entries(LEFT_BECAUSE).flatMap(([reason, words]) => {
    const paths = left.filter((each) => each.reason === reason).map(({ path }) => path);
    return paths.length ? `${words}: ${pathList(store, cwd, paths)}.` : [];
  });
}

function refuseBlocked({ store, request, cwd }: Attempt, { conflicts, inUse }: RestorePlan): void {
  const keepEdits = '--keep-edits leaves those as they are, and restores the rest.';
  const holders = [...new Map(inUse.map(({ pid, program }) => [pid, program]))].map(([pid, program]) => {
    const paths = inUse.filter((each) => each.pid === pid).map(({ path }) => path);
    return `${exactLine(program)} (process ${pid}) has ${pathList(store, cwd, paths)} open`;
  });
  const reasons = [
    ...holders,
    ...(conflicts.length ? [`of later changes to: ${pathList(store, cwd, conflicts)}`] : []),
  ];
  if (!reasons.length) return;
  throw new NotRunError(
    `Nothing was touched, because ${reasons.join(', and because ')}.`,
    holders.length
      ? `Stop ${holders.length > 1 ? 'them' : 'it'}, and ${request.direction} again. Or ${keepEdits}`
      : `With the same command, ${keepEdits}`,
  );
}

function showPlan({ store, change, request, cwd }: Attempt, { plan, outline }: Reversal): void {
  const isJoined = change.id === JOINED_ID;
  say(`${TITLES[request.direction]} ${isJoined ? change.label : changeHeading(change, request.step)}`);
  const lines = restoreLines(outline, {
    cwd,
    most: LISTED,
    how: isJoined ? 'tiller changes' : `tiller changes ${change.id}`,
  });
  if (lines.length) say(indented(lines.map((line) => `  ${line}`)));
  for (const line of leftLines(store, plan, cwd)) notice(`  ${line}`);
  if (change.uncovered.length) notice(`  Not covered: ${change.uncovered.join('; ')}.`);
}

/** Throws if the plan can't be carried out. */
function checkPlan(attempt: Attempt, plan: RestorePlan): Reversal {
  refuseBlocked(attempt, plan);
  return { change: attempt.change, plan, outline: outlineOf(attempt.store, plan.operations) };
}

/** A few source files, and nothing else. */
function isSmall({ sources, gitInternals, ignoredFiles, ignoredFolders }: Outline): boolean {
  const others = gitInternals.length + ignoredFiles.length + ignoredFolders.length;
  return !others && sources.filter(({ folder }) => !folder).length <= FEW_FILES;
}

async function ask({ change, outline }: Reversal, options: ReverseOptions): Promise<'y' | 'n' | 'p'> {
  const { only, pick, trustSince = Number.POSITIVE_INFINITY, signal } = options;
  if (pick && canAsk() && canDraw(1)) return 'p';
  if (pick) throw new NotRunError('Nothing was touched: --pick needs a terminal.', 'Name the paths after --.');
  if (change.at >= trustSince && !outline.repositories.length && (only || isSmall(outline))) return 'y';
  if (!canAsk())
    throw new NotRunError('Nothing was touched: there is no terminal to ask on.', 'Pass --yes to go ahead.');
  const { choose } = await import('../../terminal/keyboard.ts');
  const canPick = canDraw(1) && hasChoices(outline);
  return (await choose('Go ahead?', ['yes', 'no', ...(canPick ? ['pick'] : [])], signal)) as 'y' | 'n' | 'p';
}

/** Returns the paths that the user picked, if they did. */
async function confirm(
  planned: Reversal,
  direction: Direction,
  options: ReverseOptions,
): Promise<string[] | undefined> {
  const { cwd, signal } = options;
  const key = await ask(planned, options);
  if (key === 'y') return undefined;
  const picked = key === 'p' ? await pickPaths(planned.outline, `${TITLES[direction]} which`, cwd, signal) : [];
  if (!picked.length) throw new NotRunError('Nothing was touched.');
  return picked;
}

function restored({ sources, ignoredFiles, ignoredFolders, gitInternals }: Outline): string {
  const listed = [...sources, ...ignoredFiles];
  const files = listed.filter((file) => !file.folder).length;
  const parts = [
    listed.length && (files ? count(files, 'file') : count(listed.length, 'folder')),
    ignoredFolders.length && count(ignoredFolders.length, 'ignored folder'),
  ];
  return parts.filter(Boolean).join(' and ') || (gitInternals.length ? "git's own records" : 'nothing');
}

function noteUntouched({ change, request, cwd }: Attempt): void {
  if (!request.only) return;
  const pending = pendingPaths(change, request.direction, request);
  const untouched = request.only.filter((folder) => !pending.some(({ path }) => covers(folder, path)));
  if (untouched.length)
    notice(`Change ${change.id} has nothing to ${request.direction} in ${exactLine(listPaths(cwd, untouched))}.`);
}

/** The paths are checked again here. With `show`, the plan is shown before anything is touched. */
async function carryOut(attempt: Attempt, show: boolean, progress: Progress): Promise<Reversal> {
  const { store, change, request, cwd } = attempt;
  let reviewed: Reversal | undefined;
  const onPlan = (plan: RestorePlan): void => {
    reviewed = checkPlan(attempt, plan);
    if (show) showPlan(attempt, reviewed);
    if (change.id !== JOINED_ID) return;
    splitJoined(store);
    // If Tiller is killed, the recovery reads the change from the store.
    writeChange(store.folder, change);
  };
  const plan = await restore(store, change, request, { progress, onPlan });
  const done = reviewed ?? checkPlan(attempt, plan);
  const commits = repositoryLines(done.outline.repositories, { cwd, most: LISTED }, 'restore');
  say(indented([`Restored ${restored(done.outline)}.`, ...commits]));
  return done;
}

/** Shows what an undo or a redo will do, asks, and does it. */
export function reverse(store: UndoStore, direction: Direction, options: ReverseOptions): Promise<Reversal> {
  const { cwd, step, only, keepEdits } = options;
  const change = changeToRestore(store, direction, options, cwd);
  const request = { direction, step, only, keepEdits };
  const attempt = { store, change, request, cwd };
  noteUntouched(attempt);
  return withRestoreProgress(async (progress) => {
    if (options.yes && !options.dryRun && !options.pick) return carryOut(attempt, true, progress);
    const planned = checkPlan(attempt, planRestore(store, change, request, progress));
    showPlan(attempt, planned);
    if (options.dryRun) return planned;
    const picked = await confirm(planned, direction, options);
    return carryOut({ ...attempt, request: { ...request, only: picked ?? only } }, picked !== undefined, progress);
  });
}

/** Undoes several changes, given oldest first, as one: it shows them, asks, and takes back all or none. */
export async function undoTogether(
  store: UndoStore,
  tails: ChangeTail[],
  { cwd, keepEdits, yes, signal }: ReverseOptions,
): Promise<Reversal> {
  const names = tails.map(({ change, firstStep }) => `#${change.id}${firstStep ? ` from step ${firstStep + 1}` : ''}`);
  const change = joinChanges(tails, names.reverse().join(', '), cwd);
  refuseOthersGitWork(store, change);
  const attempt: Attempt = { store, change, request: { direction: 'undo', keepEdits }, cwd };
  return withRestoreProgress(async (progress) => {
    if (!yes) {
      showPlan(attempt, checkPlan(attempt, planRestore(store, change, attempt.request, progress)));
      const { choose } = await import('../../terminal/keyboard.ts');
      if ((await choose('Go ahead?', ['yes', 'no'], signal)) !== 'y') throw new NotRunError('Nothing was touched.');
    }
    const done = await carryOut(attempt, !!yes, progress);
    await recoverStore(store);
    return done;
  });
}
