// What a run's records hold, and what they add up to.
import type { PipelinePlan } from '../format/plan.ts';
import { isProblem, type RunStart } from '../local/journal.ts';
import type { Hash } from '../schedule/types.ts';
import type { RunContext, RunEvent, RunStatus, Spending, TaskRecord } from '../task/run-context.ts';

/** Of the request, the records and the workflows' arguments. */
export const PROTOCOL_VERSION = 2;

/** What the workers are asked to do. */
export interface RunRequest {
  version: number;
  plan: PipelinePlan;
  /** The name of the YAML file, in the plan's folder. */
  file: string;
  run: RunContext['run'];
  start: RunStart;
  /** By a budget's owner: what the runs that this one resumes have spent. */
  spent: Record<string, Spending>;
  flags: { model?: string; thinking?: string; auto?: boolean };
  /** With a bucket: the records that carry the project and its cache, and the hash of each file. */
  upload: { records: Hash[]; files: Record<string, Hash> };
}

export interface EndEntry {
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

/** What a file holds now, or held before it was overwritten, in base64. With no `data`, it is absent. */
export interface FileEntry {
  type: 'file' | 'overwritten';
  name: string;
  data?: string;
  mode?: number;
  /** The hash of what the worker's copy held before. Null if it had no such file. */
  replaces?: Hash | null;
}

export type Entry =
  | { type: 'start'; run: string; time: number }
  | { type: 'note'; name: string; note: object }
  | { type: 'event'; event: RunEvent }
  | ({ type: 'spent'; owners: string[] } & Spending)
  | FileEntry
  | EndEntry;

export interface RunState {
  spent: RunRequest['spent'];
  /** The failed, paused and refused tasks of the latest pass, by `taskKey`. */
  problems: Map<string, TaskRecord>;
  /** The approvals that have been answered. */
  answered: Set<string | undefined>;
  ending?: EndEntry;
}

export const initialState = ({ spent }: RunRequest): RunState => ({
  spent: { ...spent },
  problems: new Map(),
  answered: new Set(),
});
export const taskKey = ({ step, item, role, round }: TaskRecord): string => JSON.stringify([step, item, role, round]);
export const isOver = ({ ending }: RunState): boolean => ending !== undefined && !ending.waits;
export const waitingTasks = ({ problems }: RunState): TaskRecord[] =>
  [...problems.values()].filter(({ status, approval }) => status === 'paused' && approval);

/** Nothing more will happen unless a person acts. */
export const isIdle = (state: RunState): boolean =>
  isOver(state) || (!!state.ending && !waitingTasks(state).some(({ approval }) => state.answered.has(approval)));

function addTask({ problems }: RunState, task: TaskRecord): void {
  const key = taskKey(task);
  // A task runs again after an approval, and then its latest outcome counts.
  if (problems.get(key)?.fatal) return;
  if (isProblem(task)) problems.set(key, task);
  else if (task.status !== 'cancelled') problems.delete(key);
}

export function applyEntry(state: RunState, entry: Entry): void {
  if (entry.type === 'start' && !isOver(state)) Object.assign(state, { problems: new Map(), ending: undefined });
  if (entry.type === 'end' && !isOver(state)) state.ending = entry;
  if (entry.type === 'event' && entry.event.type === 'task') addTask(state, entry.event);
  if (entry.type === 'note' && 'approved' in entry.note) state.answered.add(entry.name);
  if (entry.type !== 'spent') return;
  for (const owner of entry.owners) {
    const { tokens = 0, usd = 0 } = state.spent[owner] ?? {};
    state.spent[owner] = { tokens: tokens + entry.tokens, usd: usd + entry.usd };
  }
}
