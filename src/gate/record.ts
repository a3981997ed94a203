import { join } from 'node:path';
import { isSecretPath } from '../review/secrets.ts';
import { errorCode, errorMessage, TillerError } from '../system/errors.ts';
import { lock, type Release } from '../system/lock.ts';
import type { PathChange } from '../undo/difference.ts';
import { expire } from '../undo/expire.ts';
import { recover } from '../undo/restore.ts';
import type { Root } from '../undo/scan.ts';
import { finishSnapshot, type Snapshot, takeSnapshot, withStore } from '../undo/snapshot.ts';
import { type Scope, type Survey, survey } from '../undo/survey.ts';
import { firstMissing, landingOf, placeOf } from './targets.ts';
import type { Gate } from './types.ts';

export interface Recording {
  label: string;
  scope: Scope;
  /** A change anywhere else is marked as unexpected. */
  expected: Root[];
  /** Ends the wait for another Tiller. */
  signal?: AbortSignal;
  /** Told what the snapshot holds, just before the action. Returns what undo won't cover. */
  onSurvey?(found: Survey): string[];
}

/** Tillers in one folder take turns, so that each records only its own doing; but none waits long behind a server. */
const TURN_MS = 10_000;
const LABEL_CHARACTERS = 2000;
let acting = 0;

async function takeTurn(gate: Gate, signal: AbortSignal | undefined): Promise<Release | undefined> {
  if (acting++) return undefined;
  const waiting = (): void => gate.approver.warn?.('Waiting for another Tiller that is changing this folder.');
  const deadline = AbortSignal.timeout(TURN_MS);
  try {
    return await lock(join(gate.undo.folder, 'turn'), signal ? AbortSignal.any([signal, deadline]) : deadline, waiting);
  } catch {
    if (deadline.aborted)
      gate.approver.warn?.(`Going ahead after ${TURN_MS / 1000} s: each one's change may include the other's work.`);
    return undefined;
  }
}

const cause = (error: unknown): string => (errorCode(error) === 'ENOSPC' ? 'the disk is full' : errorMessage(error));

async function begin(gate: Gate, { label, scope, expected, onSurvey }: Recording): Promise<Snapshot> {
  try {
    return await withStore(gate.undo, () => {
      recover(gate.undo);
      const found = survey(gate.undo, scope);
      const about = {
        label: gate.secrets.maskTyped(gate.changeSet?.label ?? label).slice(0, LABEL_CHARACTERS),
        cwd: gate.cwd,
        uncovered: onSurvey?.(found) ?? [],
        named: expected,
      };
      return takeSnapshot(gate.undo, found, about);
    });
  } catch (error) {
    throw new TillerError(
      `Nothing was run, because the snapshot for undo failed: ${cause(error)}.`,
      `Snapshots go to ${gate.undo.folder}.`,
    );
  }
}

function tidy({ undo, approver }: Gate): void {
  try {
    expire(undo.folder, undo.limits);
  } catch (error) {
    approver.warn?.(`Old changes could not be dropped: ${cause(error)}.`);
  }
}

async function finish(gate: Gate, snapshot: Snapshot): Promise<PathChange[]> {
  try {
    const { id, paths } = await withStore(gate.undo, () => finishSnapshot(gate.undo, snapshot, gate.changeSet?.id));
    if (gate.changeSet) gate.changeSet.id = id;
    tidy(gate);
    return paths;
  } catch (error) {
    gate.approver.warn?.(
      `The change could not be recorded: ${cause(error)}. The snapshot is kept, and \`tiller undo\` will try again.`,
    );
    return [];
  }
}

/** Takes a snapshot, acts, and records the difference, also if the action fails. With no snapshot there is no action. */
export async function recorded<T>(
  gate: Gate,
  recording: Recording,
  action: () => Promise<T>,
): Promise<{ value: T; paths: PathChange[] }> {
  const release = await takeTurn(gate, recording.signal);
  try {
    recording.signal?.throwIfAborted();
    const snapshot = await begin(gate, recording);
    const [outcome] = await Promise.allSettled([action()]);
    const paths = await finish(gate, snapshot);
    if ((recording.scope.wide && !snapshot.pending.whole) || paths.some(({ path }) => isSecretPath(path)))
      gate.secrets.rescan();
    if (outcome.status === 'rejected') throw outcome.reason;
    return { value: outcome.value, paths };
  } finally {
    acting--;
    release?.();
  }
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
    .flatMap((path) => [placeOf(path), landingOf(path)])
    .map((path) => ({ path: firstMissing(path), deep: true }));
  return (await recorded(gate, { label, scope: { named, wide: false }, expected: named, signal }, action)).value;
}
