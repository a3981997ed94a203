// Reads a run's journal into a report.
import { memoized } from '../../system/memoized.ts';
import { asText } from '../format/template.ts';
import type { JournalEntry, RunStart } from '../local/journal.ts';
import type { LocalStore } from '../local/store.ts';
import type { Hash } from '../schedule/types.ts';
import { digest, shorten } from '../task/digest.ts';
import { itemsOf, type Result, type StoreContext } from '../task/results.ts';
import type { RunEvent, Store, TaskRecord } from '../task/run-context.ts';
import { describeBatch, hideSecretLabels, type Mask } from './batch.ts';
import { findProblems } from './problems.ts';
import { byName, finalTasks, lineageOf, membersOf, type StepsByName } from './steps.ts';
import { totalOf, usageRow } from './totals.ts';
import type { RunReport, StepReport, TaskReport } from './types.ts';
import { upgradeJournal } from './upgrade.ts';

const FIELD_CHARACTERS = 300;
const MAX_FIELDS = 20;

type StepEvent = Exclude<RunEvent, { type: 'notice' }>;

/** A line for each field, so that a long one can't crowd out the verdict after it. */
function summaryOf(output: string, data: unknown): string {
  if (typeof data !== 'object' || data === null || Array.isArray(data)) return digest(output, [], data).summary;
  const lines = Object.entries(data).map(([name, value]) => `${name}: ${shorten(asText(value), FIELD_CHARACTERS)}`);
  return [...lines.slice(0, MAX_FIELDS), ...(lines.length > MAX_FIELDS ? ['…'] : [])].join('\n') || '{}';
}

async function withContent(store: Store, task: TaskRecord): Promise<TaskReport> {
  const input = task.input && (await store.get(task.input));
  const output = task.output && (await store.get(task.output));
  const refusedReply = task.refusedReply && (await store.get(task.refusedReply));
  const summary = output && task.role ? summaryOf(output, task.data) : undefined;
  const status = task.ok === false && task.status !== 'refused' ? 'failed' : task.status;
  return { ...task, status, approval: undefined, input, output, refusedReply, summary };
}

/** Adds the events of one step to it, in their order. */
async function replay(step: StepReport, events: StepEvent[], store: Store): Promise<void> {
  const latestByItem = new Map<string | undefined, TaskReport[]>();
  function supersede(item: string | undefined): void {
    for (const task of latestByItem.get(item) ?? []) task.superseded = true;
    latestByItem.delete(item);
  }
  function addTask(task: TaskReport): void {
    if (!task.unmet && latestByItem.get(task.item)?.[0]?.round !== task.round) supersede(task.item);
    memoized(latestByItem, task.item, () => []).push(task);
    step.tasks.push(task);
  }
  function end({ status, time }: Extract<StepEvent, { type: 'step_end' }>): void {
    const span = step.status === 'unfinished' && step.spans.at(-1);
    if (span) span.end = time;
    step.status = status;
  }
  for (const event of events) {
    if (event.type === 'task') addTask(await withContent(store, event));
    else if (event.type === 'step_end') end(event);
    else if (event.type === 'step_start') {
      [...latestByItem.keys()].forEach(supersede);
      step.status = 'unfinished';
      step.spans.push({ start: event.time, end: event.time });
    }
  }
}

/** An event's round is that of the innermost loop around it. A step starts before its own rounds do. */
function countRounds(steps: StepsByName, step: StepReport, events: StepEvent[]): void {
  const loopAround = (name: string | undefined): StepReport | undefined =>
    lineageOf(steps, name).find(({ loop }) => loop);
  const loops = { task: loopAround(step.name), step_start: loopAround(step.group) };
  for (const event of events) {
    if (event.type !== 'task' && event.type !== 'step_start') continue;
    const loop = loops[event.type];
    if (loop && event.round) loop.rounds = Math.max(loop.rounds ?? 0, event.round);
  }
}

/** To the scheduler a step is done if the run can go on. A reader must also learn of the failures in it. */
function statusOf(steps: StepsByName, step: StepReport): StepReport['status'] {
  if (step.status !== 'done') return step.status;
  const { counts, tasks } = totalOf(membersOf(steps, step).flatMap(finalTasks));
  if (counts.failed) return counts.failed === tasks ? 'failed' : 'partly failed';
  return (['cached', 'kept'] as const).find((status) => step.total.counts[status] === step.total.tasks) ?? 'done';
}

async function filesOf(store: Store, events: StepEvent[]): Promise<string[]> {
  const result = events.findLast((event) => event.type === 'step_end')?.result;
  return result ? Object.keys((JSON.parse(await store.get(result)) as Result).files) : [];
}

/** The list of a step's items, unless it lies in several fan-outs at once. */
function listOf(lineage: StepReport[], eventsOf: (step: StepReport) => StepEvent[]): Hash | undefined {
  const lists = lineage.flatMap((step) => eventsOf(step).findLast((event) => event.type === 'items') ?? []);
  return lists.length === 1 ? lists[0]?.list : undefined;
}

async function describeSteps(
  entries: JournalEntry[],
  ctx: StoreContext,
  end: number,
  mask: Mask,
): Promise<StepReport[]> {
  const events = new Map<string, StepEvent[]>();
  for (const entry of entries) if ('step' in entry) memoized(events, entry.step, () => []).push(entry);
  const eventsOf = ({ name }: StepReport): StepEvent[] => events.get(name) ?? [];
  const all = (entries[0] as RunStart).steps.map(
    (step): StepReport => ({ ...step, status: 'not run', spans: [], ms: 0, total: totalOf([]), tasks: [], files: [] }),
  );
  const steps = byName(all);
  for (const step of all) {
    await replay(step, eventsOf(step), ctx.store);
    countRounds(steps, step, eventsOf(step));
    const open = step.status === 'unfinished' && step.spans.at(-1);
    if (open) open.end = end;
    step.total = totalOf(step.tasks);
    step.ms = step.spans.reduce((sum, span) => sum + span.end - span.start, 0);
    step.files = await filesOf(ctx.store, eventsOf(step));
    const list = listOf(lineageOf(steps, step.name), eventsOf);
    step.batch = describeBatch(step, list ? await itemsOf(ctx, list) : undefined, mask);
  }
  for (const step of all) step.status = statusOf(steps, step);
  hideSecretLabels(all);
  return all;
}

const timeOf = (entry: JournalEntry): number =>
  entry.type === 'task' ? entry.start + entry.ms : 'time' in entry ? entry.time : 0;

export async function describeRun(journal: JournalEntry[], store: LocalStore, mask: Mask): Promise<RunReport> {
  const entries = upgradeJournal(journal, store);
  const start = entries[0] as RunStart;
  const end = entries.reduce((latest, entry) => Math.max(latest, timeOf(entry)), start.time);
  const steps = await describeSteps(entries, { store }, end, mask);
  const tasks = steps.flatMap((step) => step.tasks);
  const byRole = new Map<string, TaskRecord[]>();
  for (const task of tasks) if (task.role) memoized(byRole, task.role, () => []).push(task);
  const last = entries.at(-1);
  const status = last?.type === 'end' ? last.status : 'unfinished';
  return {
    version: 1,
    run: start.run,
    pipeline: start.pipeline,
    status,
    resumed: start.resumed,
    start: start.time,
    ms: end - start.time,
    total: totalOf(tasks),
    problems: findProblems(status, steps, start.args ?? []),
    notices: [...new Set(entries.flatMap((entry) => (entry.type === 'notice' ? entry.message : [])))].map(mask),
    roles: [...byRole].map(([role, own]) => ({
      role,
      model: own[0]?.model ?? '',
      system: start.systemPrompts[role] ?? '',
      total: totalOf(own),
    })),
    steps,
  };
}

/** Each role's last answer, by time. A fan-out has its grid instead. */
export const openingSummaries = ({ steps }: RunReport): TaskReport[] =>
  steps
    .flatMap((step) => finalTasks(step).filter(({ summary, item }) => summary && item === undefined))
    .sort((a, b) => a.start - b.start);

/** The run's status for a heading. */
export const verdictOf = ({ status, problems }: RunReport): string =>
  status === 'done' && problems.length ? 'done, with failures' : status;

export const usageRows = ({ roles, total }: RunReport): string[][] => [
  ...roles.map((role) => usageRow(role.role, role.model, role.total)),
  usageRow('Total', '', total),
];

export const formatMoment = (time: number): string =>
  `${new Date(time).toISOString().slice(0, 19).replace('T', ' ')} UTC`;
