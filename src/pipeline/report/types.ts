// What a report says, in any format. `--format json` prints a `RunReport`.
import type { RecordedStep } from '../local/journal.ts';
import type { RunStatus, TaskRecord } from '../task/run-context.ts';
import type { Total } from './totals.ts';

/** A task with its content in place of the hashes. It counts as `failed` even if `allow_failure` let the run go on. */
export interface TaskReport extends TaskRecord {
  summary?: string;
  /** A later round took its place. */
  superseded?: boolean;
}

export interface BatchRow {
  /** The item's own values, one for each of the batch's `columns`. */
  cells: string[];
  /** One for each of the batch's `fields`. */
  answer: string[];
  /** The item's name in messages. */
  label: string;
  status: StepReport['status'];
  error?: string;
  refusedReply?: string;
}

/** The items of a `for_each` in their order, each with its last answer. */
export interface BatchReport {
  columns: string[];
  fields: string[];
  rows: BatchRow[];
}

export interface StepReport extends Readonly<RecordedStep> {
  status: TaskRecord['status'] | 'partly failed' | 'unfinished' | 'not run';
  /** When it was under way, once for each round. */
  spans: { start: number; end: number }[];
  ms: number;
  total: Total;
  tasks: TaskReport[];
  /** The most rounds that its `until` took. */
  rounds?: number;
  /** The files that it gave as a whole. */
  files: string[];
  batch?: BatchReport;
}

/** Something that kept the run from ending well. Items that failed for one cause share one. */
export interface Problem {
  /** Absent if it concerns the whole run. */
  step?: string;
  role?: string;
  status: TaskRecord['status'] | 'interrupted' | 'unfinished';
  message: string;
  /** The labels of its items. */
  items: string[];
  /** The `until` that was not met. */
  condition?: string;
  /** What shows the cause: a refused reply, or the results that a loop's last round was judged by. */
  evidence: { title: string; text: string }[];
  /** `allow_failure` let the run go on. */
  allowed: boolean;
  next: { advice: string; commands: string[] };
}

export interface RowChange {
  change: 'changed' | 'added' | 'removed';
  cells: string[];
  /** One for each of the comparison's `fields`. Absent where that run lacks the row. */
  before?: string[];
  after?: string[];
}

export interface StepComparison {
  step: string;
  columns: string[];
  fields: string[];
  unchanged: number;
  changes: RowChange[];
}

export type RunFigures = Pick<RunReport, 'run' | 'status' | 'start' | 'ms' | 'total' | 'wholeCost'> & {
  models: string[];
};

export interface Comparison {
  before: RunFigures;
  after: RunFigures;
  steps: StepComparison[];
}

export interface RunReport {
  version: 1;
  run: string;
  pipeline: string;
  status: RunStatus | 'unfinished';
  resumed: boolean;
  start: number;
  ms: number;
  total: Total;
  /** If it was resumed: US dollars, with the runs that it resumes. */
  wholeCost?: number;
  problems: Problem[];
  notices: string[];
  roles: { role: string; model: string; system: string; total: Total }[];
  steps: StepReport[];
  comparison?: Comparison;
}
