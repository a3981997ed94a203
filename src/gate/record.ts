import { setTimeout as sleep } from 'node:timers/promises';
import { isSecretPath } from '../review/secrets.ts';
import { errorCode, errorMessage, TillerError } from '../system/errors.ts';
import { followFolderLinks, followLinks } from '../system/links.ts';
import { formatBytes } from '../system/text.ts';
import type { PathChange } from '../undo/difference.ts';
import { isHeld } from '../undo/entry.ts';
import { expire } from '../undo/expire.ts';
import type { Action } from '../undo/pending.ts';
import { recover } from '../undo/restore.ts';
import {
  finishSnapshot,
  HEARTBEAT_MS,
  heartbeat,
  type Recorded,
  type Snapshot,
  takeSnapshot,
} from '../undo/snapshot.ts';
import { withStore } from '../undo/store.ts';
import { type ActionScope, type Survey, survey } from '../undo/survey.ts';
import { firstMissing } from './targets.ts';
import type { Gate } from './types.ts';

export interface Recording {
  label: string;
  scope: ActionScope;
  signal?: AbortSignal;
  /** The action is already running, so its snapshot waits for nothing. */
  isJob?: boolean;
  /** Told what the snapshot holds, just before the action. */
  describe(found: Survey): Omit<Action, 'label' | 'cwd'>;
}

/** Thrown by `describe` to call an action off before anything is saved. */
export class PastLimits extends Error {}

const RECORD_DELAY_MS = 10;
const LABEL_CHARACTERS = 2000;
/** From this size, someone who deletes files may be waiting for the space. */
const NOTICEABLE_BYTES = 5_000_000;

const cause = (error: unknown): string => (errorCode(error) === 'ENOSPC' ? 'the disk is full' : errorMessage(error));

async function begin(gate: Gate, { label, scope, isJob, describe }: Recording): Promise<Snapshot> {
  const masked = (text: string): string => gate.secrets.maskTyped(text).slice(0, LABEL_CHARACTERS);
  try {
    const { undo, ahead, cwd } = gate;
    if (ahead) ahead.hasActed ||= scope.wide;
    if (!isJob) await ahead?.busy;
    const labels = { label: masked(gate.changeSet?.label ?? label), stepLabel: masked(label) };
    const actionFor = (found: Survey): Action => ({ ...describe(found), ...labels, cwd, isJob });
    return await withStore(undo, async () => {
      recover(undo);
      const tracked = await ahead?.tracker?.begin(scope, actionFor);
      if (tracked) return tracked;
      const found = survey(undo, scope);
      return takeSnapshot(undo, found, actionFor(found));
    });
  } catch (error) {
    if (error instanceof PastLimits) throw error;
    throw new TillerError(
      `Nothing was run, because the snapshot for undo failed: ${cause(error)}.`,
      `Snapshots go to ${gate.undo.folder}. With --no-undo, Tiller takes none.`,
    );
  }
}

function dropOldChanges({ undo, approver }: Gate): void {
  try {
    for (const { id, label } of expire(undo))
      approver.warn?.(`To stay within undo_store_mb, change ${id} (${label.slice(0, 60)}) can no longer be undone.`);
  } catch (error) {
    approver.warn?.(`Old changes could not be dropped: ${cause(error)}.`);
  }
}

function tellOfHeldSpace({ undo, approver }: Gate, { id, paths }: Recorded): void {
  const bytes = paths.reduce((sum, { before }) => sum + (before && isHeld(before) ? before.size : 0), 0);
  if (bytes < NOTICEABLE_BYTES) return;
  approver.warn?.(
    `The deleted files (${formatBytes(bytes)}) are kept for undo, so the space returns in ${undo.limits.days} days at most. \`tiller changes drop ${id}\` frees it now.`,
  );
}

function warnUnrecorded({ approver }: Gate, error: unknown): PathChange[] {
  approver.warn?.(
    `The change could not be recorded: ${cause(error)}. The snapshot is kept, and \`tiller undo\` will try again.`,
  );
  return [];
}

function conclude(gate: Gate, recorded: Recorded): PathChange[] {
  tellOfHeldSpace(gate, recorded);
  dropOldChanges(gate);
  return recorded.paths;
}

/** Leaves the record to be written while the model thinks. Undefined if the snapshot is not of that kind. */
async function finishLater(gate: Gate, snapshot: Snapshot): Promise<PathChange[] | undefined> {
  const { ahead, changeSet = { id: undefined } } = gate;
  const tracker = ahead?.tracker;
  const ended = tracker?.isTracking(snapshot) && (await withStore(gate.undo, () => tracker.end(snapshot)));
  if (!ahead || !ended) return undefined;
  const write = async (): Promise<void> => {
    // The action's result goes out first.
    if (ahead.turns) await sleep(RECORD_DELAY_MS);
    conclude(gate, await ended.record(changeSet));
  };
  ahead.busy = ahead.busy.then(write).catch((error) => void warnUnrecorded(gate, error));
  if (!ahead.turns) await ahead.busy;
  return ended.paths;
}

async function finishNow(gate: Gate, snapshot: Snapshot): Promise<PathChange[]> {
  const { undo, changeSet } = gate;
  await gate.ahead?.busy;
  const recorded = await withStore(undo, () => {
    const result = finishSnapshot(undo, snapshot, changeSet?.id);
    if (changeSet) changeSet.id = result.id;
    return result;
  });
  return conclude(gate, recorded);
}

async function finish(gate: Gate, snapshot: Snapshot): Promise<PathChange[]> {
  try {
    return (await finishLater(gate, snapshot)) ?? (await finishNow(gate, snapshot));
  } catch (error) {
    return warnUnrecorded(gate, error);
  }
}

/** Takes a snapshot, acts, and records the difference, also if the action fails. With no snapshot there is no action. */
export async function recorded<T>(
  gate: Gate,
  recording: Recording,
  action: () => Promise<T>,
): Promise<{ value: T; paths: PathChange[] }> {
  recording.signal?.throwIfAborted();
  if (gate.noUndo) return { value: await action().finally(gate.secrets.rescan), paths: [] };
  const snapshot = await begin(gate, recording);
  const timer = setInterval(heartbeat, HEARTBEAT_MS, snapshot).unref();
  const [outcome] = await Promise.allSettled([action()]);
  clearInterval(timer);
  heartbeat(snapshot);
  const paths = await finish(gate, snapshot);
  const mayHaveNewSecrets = paths.some(({ path, after }) => after && isSecretPath(path));
  if (mayHaveNewSecrets || (recording.scope.wide && !snapshot.pending.whole)) gate.secrets.rescan();
  if (outcome.status === 'rejected') throw outcome.reason;
  return { value: outcome.value, paths };
}

/** Records an action that touches only `paths`. */
export async function undoably<T>(
  gate: Gate,
  label: string,
  paths: string[],
  action: () => Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const named = paths
    .flatMap((path) => [followFolderLinks(path), followLinks(path)])
    .map((path) => ({ path: firstMissing(path), deep: true }));
  const describe: Recording['describe'] = () => ({ uncovered: [], named, closed: true, outsideSource: 'none' });
  return (await recorded(gate, { label, scope: { named, wide: false }, signal, describe }, action)).value;
}
