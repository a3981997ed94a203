import { memoized } from '../../system/memoized.ts';
import { isProblem, type RunStatus } from '../local/journal.ts';
import type { Hash } from '../schedule/types.ts';
import { type Ledger, openLedger } from '../task/ledger.ts';
import type { CallClaim, Grant, RunEvent, Spending, TaskRecord } from '../task/run-context.ts';
import type { RunRequest } from './run-store.ts';

/** The author of the log entries that upload the project. They need not be fetched back. */
export const PROJECT = 'project';

export interface RunEnding {
  type: 'end';
  status: RunStatus;
  time: number;
  /** The workflow stays open, waiting for an approval. */
  waits?: boolean;
  /** The result that is printed. */
  answer?: Hash;
  /** Why a worker turned the run down, and the exit status that this has on one machine. */
  refusal?: { message: string; exit: number };
}

/** What a file holds now, or held before it was overwritten. With no hash, it is gone. */
export interface FileEntry {
  type: 'file' | 'overwritten';
  name: string;
  hash?: Hash;
  mode?: number;
}

/** What a run's processes tell each other. */
export type LogEntry =
  | { type: 'note'; name: string; note: object }
  | { type: 'event'; event: RunEvent }
  | FileEntry
  | { type: 'start'; run: string; time: number }
  | RunEnding
  | { type: 'answered' | 'cancel' | 'alive' }
  | { type: 'lost'; who: string; time: number }
  | { type: 'hold' | 'free'; key: string }
  | { type: 'first'; key: string; value: unknown }
  | { type: 'reserve'; id: string; claim: CallClaim; time: number }
  | { type: 'settle'; id: string; used: Spending; pauseMs: number; time: number };

/** The state of a run. Every process derives it from the same log, so all agree. */
export interface RunState {
  notes: Map<string, object>;
  /** The first value that was given for each key. */
  firsts: Map<string, unknown>;
  /** The worker that holds the lock on each key. */
  holds: Map<string, string>;
  grants: Map<string, { by: string; grant: Grant }>;
  ledger: Ledger;
  /** The failed, paused and refused tasks of the latest pass. Answering an approval starts a new pass. */
  problems: TaskRecord[];
  ending?: RunEnding;
  /** An approval has been answered since that pass began. */
  answered: boolean;
  cancelled: boolean;
}

export const initialRunState = ({ spent }: RunRequest): RunState => ({
  notes: new Map(),
  firsts: new Map(),
  holds: new Map(),
  grants: new Map(),
  ledger: openLedger((owner) => spent[owner]),
  problems: [],
  answered: false,
  cancelled: false,
});

export const isOver = ({ ending }: RunState): boolean => ending !== undefined && !ending.waits;

/** The workers ended the run. If it was stopped from outside they may still have to read that in the log. */
export const endedNormally = (state: RunState): boolean =>
  isOver(state) && state.ending?.status !== 'interrupted' && !state.ending?.refusal;

/** Nothing more will happen unless a person acts. */
export const isIdle = (state: RunState): boolean => isOver(state) || (state.ending !== undefined && !state.answered);

/** Frees a dead worker's locks. Each of its calls counts as having cost all that was reserved. */
function releaseLostWorker({ holds, grants, ledger }: RunState, who: string, time: number): void {
  for (const [key, by] of holds) if (by === who) holds.delete(key);
  for (const [id, { by, grant }] of grants) {
    if (by !== who) continue;
    ledger.settle(grant, grant.reserved, 0, time);
    grants.delete(id);
  }
}

export function applyEntry(state: RunState, entry: LogEntry, by: string): unknown {
  const { holds, grants, ledger } = state;
  switch (entry.type) {
    case 'note':
      return void state.notes.set(entry.name, entry.note);
    case 'event':
      if (entry.event.type === 'task' && isProblem(entry.event)) state.problems.push(entry.event);
      return;
    case 'start':
      if (!isOver(state)) Object.assign(state, { problems: [], ending: undefined, answered: false });
      return;
    case 'end':
      if (!isOver(state)) state.ending = entry;
      return;
    case 'answered':
      state.answered = true;
      return;
    case 'cancel':
      state.cancelled = true;
      return;
    case 'lost':
      return releaseLostWorker(state, entry.who, entry.time);
    case 'hold':
      return !holds.has(entry.key) && Boolean(holds.set(entry.key, by));
    case 'free':
      return holds.get(entry.key) === by && holds.delete(entry.key);
    case 'first':
      // The result also releases the lock, so a worker has nothing left to write once it has replied to Temporal.
      holds.delete(entry.key);
      return memoized(state.firsts, entry.key, () => entry.value);
    case 'reserve': {
      const decision = ledger.take(entry.claim, entry.time);
      if ('reserved' in decision) grants.set(entry.id, { by, grant: decision });
      return decision;
    }
    case 'settle': {
      const held = grants.get(entry.id);
      if (held) ledger.settle(held.grant, entry.used, entry.pauseMs, entry.time);
      return grants.delete(entry.id);
    }
    default:
      return;
  }
}
