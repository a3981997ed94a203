// What the journals of earlier runs tell about costs.
import { memoized } from '../../system/memoized.ts';
import { estimateTokens } from '../../system/text.ts';
import { stepsToRun } from '../format/plan.ts';
import { type Total, totalOf } from '../report/totals.ts';
import { measureKey } from '../task/estimate.ts';
import type { Measured, RunContext, Store, TaskRecord } from '../task/run-context.ts';
import { type JournalEntry, listRuns, type RunStart, readJournal } from './journal.ts';

/** How far back a dry run looks, and how many of a step's messages it reads. */
const MAX_RUNS = 50;
const SAMPLE_SIZE = 200;

/** Empty if the run is another pipeline's. Costs are only for information, so a journal that can't be read is too. */
function entriesOf(folder: string, run: string, pipeline: string): JournalEntry[] {
  try {
    const entries = readJournal(folder, run);
    return (entries[0] as RunStart | undefined)?.pipeline === pipeline ? entries : [];
  } catch {
    return [];
  }
}

const paidTasks = (entries: JournalEntry[]): TaskRecord[] =>
  entries.filter((entry): entry is TaskRecord => entry.type === 'task' && Boolean(entry.calls));

/** What was spent by the runs that a resumed run goes on from: the same pipeline's runs just before it. */
export function spentBefore(folder: string, pipeline: string, run: string): Total {
  const earlier: TaskRecord[][] = [];
  for (const id of listRuns(folder).toReversed()) {
    const entries = id < run ? entriesOf(folder, id, pipeline) : [];
    earlier.push(paidTasks(entries));
    if (entries.length && !(entries[0] as RunStart).resumed) break;
  }
  return totalOf(earlier.flat());
}

/** Undefined if no task was answered with a count of its tokens. */
async function measure(store: Store, all: TaskRecord[], system: string): Promise<Measured | undefined> {
  const tasks = all.filter(({ status, input, usage }) => status === 'done' && input && usage?.input);
  if (!tasks.length) return undefined;
  const stride = Math.ceil(tasks.length / SAMPLE_SIZE);
  const sample = tasks.filter((_, index) => index % stride === 0);
  let estimated = 0;
  for (const { input = '' } of sample) estimated += estimateTokens(system) + estimateTokens(await store.get(input));
  const { input, output } = totalOf(tasks);
  const inputRatio = totalOf(sample).input / Math.max(1, estimated);
  return { input: input / tasks.length, output: output / tasks.length, inputRatio, tasks: all.length };
}

function byMeasureKey(entries: JournalEntry[]): Map<string, TaskRecord[]> {
  const groups = new Map<string, TaskRecord[]>();
  for (const entry of entries) if (entry.type === 'task') memoized(groups, measureKey(entry), () => []).push(entry);
  return groups;
}

/** What each role's tasks used, in the latest run in which that role worked in that step on the same model. */
export async function measuredUsage({ plan, models, store }: RunContext): Promise<Map<string, Measured>> {
  const wanted = new Set(
    stepsToRun(plan).flatMap(({ name, seats }) =>
      seats.map(({ role }) => measureKey({ step: name, role, model: models[role]?.id })),
    ),
  );
  const measured = new Map<string, Measured>();
  for (const run of listRuns(plan.folder).slice(-MAX_RUNS).reverse()) {
    if (!wanted.size) break;
    const entries = entriesOf(plan.folder, run, plan.name);
    for (const [key, tasks] of byMeasureKey(entries)) {
      const system = (entries[0] as RunStart).systemPrompts[tasks[0]?.role ?? ''] ?? '';
      const found = wanted.has(key) && (await measure(store, tasks, system));
      if (found && wanted.delete(key)) measured.set(key, found);
    }
  }
  return measured;
}
