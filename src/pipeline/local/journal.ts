import { appendFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TillerError, UsageError } from '../../system/errors.ts';
import { namesIn } from '../../system/files.ts';
import { type PipelinePlan, type Step, stepsInOrder } from '../format/plan.ts';
import { conditionOf } from '../format/template.ts';
import type { RunEvent, RunStatus, Store, TaskRecord } from '../task/run-context.ts';
import { openToAppend, projectStatePath } from './state.ts';

const VERSION = 1;
const BUFFER_CHARACTERS = 64_000;

export interface RecordedStep extends Pick<Step, 'name' | 'kind' | 'group' | 'after' | 'output' | 'allow_failure'> {
  roles: string[];
  /** Set if it repeats: its `until` as written, and the steps that it reads. */
  loop?: { until?: string; reads: string[] };
}

export interface RunStart {
  type: 'start';
  version: number;
  run: string;
  pipeline: string;
  time: number;
  resumed: boolean;
  /** The arguments of the `tiller` command that started it. Version 0.1.0 did not record them. */
  args?: string[];
  steps: RecordedStep[];
  /** By role. */
  systemPrompts: Record<string, string>;
}

export type JournalEntry = RunStart | RunEvent | { type: 'end'; status: RunStatus; time: number };

/** Ids sort by time. */
export const newRunId = (): string => new Date().toISOString().replace(/[-:Z]/g, '').replace(/[T.]/g, '-');

export const isProblem = ({ status }: TaskRecord): boolean => ['failed', 'paused', 'refused'].includes(status);

export function runStatusOf(plan: PipelinePlan, problems: TaskRecord[]): RunStatus {
  const counted = problems.filter(
    ({ status, step, fatal }) => status !== 'failed' || fatal || !plan.steps[step]?.allow_failure,
  );
  const worstFirst = ['failed', 'paused', 'refused'] as const;
  return worstFirst.find((worst) => counted.some(({ status }) => status === worst)) ?? 'done';
}

export function startOf(
  plan: PipelinePlan,
  run: string,
  resumed: boolean,
  mask: (text: string) => string,
  args: string[],
): RunStart {
  const steps = stepsInOrder(plan).map(({ name, kind, group, after, output, allow_failure, seats, until, reads }) => ({
    ...{ name, kind, group, after, output, allow_failure },
    loop: until === undefined ? undefined : { until: mask(conditionOf(until)), reads },
    roles: seats.map(({ role }) => role),
  }));
  const systemPrompts = Object.fromEntries(Object.values(plan.roles).map(({ name, system }) => [name, mask(system)]));
  return {
    type: 'start',
    version: VERSION,
    run,
    pipeline: plan.name,
    time: Date.now(),
    resumed,
    args: args.map(mask),
    steps,
    systemPrompts,
  };
}

/** Opens a run's journal, which only reports read. Cached tasks are buffered, since resuming does not need them. */
export function openJournal(folder: string, run: string): (entry: JournalEntry) => void {
  const runs = projectStatePath(folder, 'runs');
  mkdirSync(runs, { recursive: true });
  const path = join(runs, `${run}.jsonl`);
  // The journal of a run on Temporal is rewritten each time its results are fetched.
  rmSync(path, { force: true });
  const file = openToAppend(path);
  let pending = '';
  return (entry) => {
    pending += `${JSON.stringify(entry)}\n`;
    if (entry.type === 'task' && entry.status === 'cached' && pending.length < BUFFER_CHARACTERS) return;
    appendFileSync(file, pending);
    pending = '';
  };
}

/** Oldest first. */
export function listRuns(folder: string): string[] {
  const runs = projectStatePath(folder, 'runs');
  const names = namesIn(runs);
  return names.flatMap((name) => /^([\d-]+)\.jsonl$/.exec(name)?.[1] ?? []).sort();
}

/** A run's entries, without any line that a crash or a full disk cut short. Empty if it never began. */
export function readJournal(folder: string, run: string): JournalEntry[] {
  const lines = readFileSync(join(projectStatePath(folder, 'runs'), `${run}.jsonl`), 'utf8').split('\n');
  const entries: JournalEntry[] = lines.flatMap((line) => {
    try {
      return JSON.parse(line) ?? [];
    } catch {
      return [];
    }
  });
  const [start] = entries;
  if (start && (start.type !== 'start' || start.version !== VERSION)) {
    throw new TillerError(`Another version of Tiller recorded the run ${run}.`);
  }
  return entries;
}

/** The journal of the latest run whose id starts with `wanted` and that `accepts` takes. Else it throws `missing`. */
export function findRun(
  folder: string,
  wanted: string,
  accepts: (start: RunStart) => boolean,
  missing = 'There is no such run in this folder.',
): JournalEntry[] {
  const runs = listRuns(folder);
  if (!runs.length) throw new UsageError('Nothing has been run in this folder yet.', '`tiller run` starts a run.');
  for (const run of runs.toReversed()) {
    const entries = run.startsWith(wanted) ? readJournal(folder, run) : [];
    if (entries[0]?.type === 'start' && accepts(entries[0])) return entries;
  }
  throw new UsageError(missing, '`tiller report --list` lists the runs, and `tiller report` describes the latest.');
}

// A series is a run and those that resume it. They share a budget, and the results of commands and tools.

const unfinished = (plan: PipelinePlan): string => `unfinished ${JSON.stringify(plan.name)}`;

/** Names a new run. Unless it is forced, it resumes the pipeline's unfinished series if there is one. */
export async function newRun(
  store: Store,
  plan: PipelinePlan,
  force: boolean,
): Promise<{ id: string; series: string }> {
  const id = newRunId();
  const resumed = force ? undefined : await store.recall<{ series?: string }>(unfinished(plan));
  return { id, series: resumed?.series || id };
}

export const beginSeries = (store: Store, plan: PipelinePlan, series: string): Promise<void> =>
  store.remember(unfinished(plan), { series });

/** A run that a model's failure stopped can be resumed. After a failed command or `until`, the next starts afresh. */
export async function endSeries(
  store: Store,
  plan: PipelinePlan,
  status: RunStatus,
  problems: TaskRecord[],
  resumed: boolean,
): Promise<void> {
  // A trial of a few items does not finish the run that it was made in the middle of.
  if (plan.limit && resumed) return;
  const isVerdict = status === 'failed' && problems.some((task) => task.status === 'failed' && !task.role);
  if (status === 'done' || isVerdict) await store.remember(unfinished(plan), {});
}
