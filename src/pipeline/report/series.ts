import { listRuns, readJournal } from '../local/journal.ts';
import { formatTotalCost, totalOf } from './totals.ts';
import type { RunReport } from './types.ts';

/** What a resumed run cost together with those that it resumes, which are the same pipeline's runs just before it. */
export function wholeCostOf(folder: string, { run, pipeline, resumed, total }: RunReport): number | undefined {
  if (!resumed) return undefined;
  let { cost } = total;
  for (const earlier of listRuns(folder)
    .filter((id) => id < run)
    .reverse()) {
    const entries = readJournal(folder, earlier);
    const [start] = entries;
    if (start?.type !== 'start' || start.pipeline !== pipeline) continue;
    cost += totalOf(entries.filter((entry) => entry.type === 'task')).cost;
    if (!start.resumed) break;
  }
  return cost;
}

/** What the cost in a report's heading covers. */
export function costNote({ total, wholeCost }: RunReport): string {
  if (!Number.isFinite(wholeCost ?? total.cost)) return 'a model has no known price';
  return wholeCost === undefined
    ? 'in this run'
    : `with the runs that it resumes; ${formatTotalCost(total.cost)} in this one`;
}
