import { memoized } from '../../system/memoized.ts';
import { isProblem, type JournalEntry, type RunStart, type RunStatus } from '../local/journal.ts';
import { digest } from '../task/digest.ts';
import type { Store, TaskRecord } from '../task/run-context.ts';
import { type Total, totalOf, usageRow } from './totals.ts';

/** A task with its content in place of the hashes. */
export interface TaskReport extends TaskRecord {
  summary?: string;
}

export interface StepReport extends Readonly<RunStart['steps'][number]> {
  status: TaskRecord['status'] | 'unfinished' | 'not run';
  /** When it was under way, once for each round. */
  spans: { start: number; end: number }[];
  ms: number;
  total: Total;
  tasks: TaskReport[];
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
  roles: { role: string; model: string; system: string; total: Total }[];
  steps: StepReport[];
}

async function withContent(store: Store, task: TaskRecord): Promise<TaskReport> {
  const input = task.input && (await store.get(task.input));
  const output = task.output && (await store.get(task.output));
  const summary = output && task.role ? digest(output, []).summary : undefined;
  return { ...task, approval: undefined, input, output, summary };
}

/** Adds an entry to its step. `latest` is the latest time in the journal so far. */
async function addEntry(step: StepReport, entry: JournalEntry, latest: number, store: Store): Promise<void> {
  if (entry.type === 'task') step.tasks.push(await withContent(store, entry));
  if (entry.type === 'step_start') {
    step.status = 'unfinished';
    step.spans.push({ start: entry.time, end: entry.time });
  }
  const span = step.status === 'unfinished' && step.spans.at(-1);
  if (span) span.end = latest;
  if (entry.type === 'step_end') step.status = entry.status;
}

function addTotals(step: StepReport): void {
  step.total = totalOf(step.tasks);
  step.ms = step.spans.reduce((sum, span) => sum + span.end - span.start, 0);
  const [only, other] = Object.keys(step.total.counts);
  if (step.status === 'done' && !other && (only === 'cached' || only === 'kept')) step.status = only;
}

export async function describeRun(entries: JournalEntry[], store: Store): Promise<RunReport> {
  const start = entries[0] as RunStart;
  const steps = new Map<string, StepReport>();
  for (const step of start.steps) {
    steps.set(step.name, { ...step, status: 'not run', spans: [], ms: 0, total: totalOf([]), tasks: [] });
  }
  const byRole = new Map<string, TaskRecord[]>();
  let latest = start.time;
  for (const entry of entries) {
    if ('time' in entry) latest = Math.max(latest, entry.time);
    const step = 'step' in entry && steps.get(entry.step);
    if (!step) continue;
    if (entry.type === 'task') {
      latest = Math.max(latest, entry.start + entry.ms);
      if (entry.role) memoized(byRole, entry.role, () => []).push(entry);
    }
    await addEntry(step, entry, latest, store);
  }
  steps.forEach(addTotals);
  const last = entries.at(-1);
  return {
    version: 1,
    run: start.run,
    pipeline: start.pipeline,
    status: last?.type === 'end' ? last.status : 'unfinished',
    resumed: start.resumed,
    start: start.time,
    ms: latest - start.time,
    total: totalOf([...steps.values()].flatMap((step) => step.tasks)),
    roles: [...byRole].map(([role, tasks]) => ({
      role,
      model: tasks[0]?.model ?? '',
      system: start.systemPrompts[role] ?? '',
      total: totalOf(tasks),
    })),
    steps: [...steps.values()],
  };
}

export const taskTitle = ({ role, item, round }: TaskRecord): string =>
  [item, role, round && `round ${round}`].filter(Boolean).join(' · ');

export const problemsOf = ({ steps }: RunReport): TaskReport[] => steps.flatMap(({ tasks }) => tasks.filter(isProblem));

/** The summaries that a report opens with, by time. Of a fan-out only the first few are among them. */
export function openingSummaries({ steps }: RunReport): TaskReport[] {
  const first = ({ tasks }: StepReport): TaskReport[] => {
    const summarised = tasks.filter(({ summary }) => summary);
    return summarised[0]?.item === undefined ? summarised : summarised.slice(0, 3);
  };
  return steps.flatMap(first).sort((a, b) => a.start - b.start);
}

export const usageRows = ({ roles, total }: RunReport): string[][] => [
  ...roles.map((role) => usageRow(role.role, role.model, role.total)),
  usageRow('Total', '', total),
];

export const formatMoment = (time: number): string =>
  `${new Date(time).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
