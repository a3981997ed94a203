import { formatDollars, formatNumber } from '../../system/text.ts';
import type { TaskRecord } from '../task/run-context.ts';

export interface Total {
  tasks: number;
  calls: number;
  input: number;
  output: number;
  /** US dollars. NaN if any price is unknown. */
  cost: number;
  counts: Partial<Record<TaskRecord['status'], number>>;
}

export const emptyTotal = (): Total => ({ tasks: 0, calls: 0, input: 0, output: 0, cost: 0, counts: {} });

export function addTask(total: Total, { status, calls = 0, usage }: TaskRecord): Total {
  total.tasks++;
  total.calls += calls;
  total.counts[status] = (total.counts[status] ?? 0) + 1;
  total.input += usage?.input ?? 0;
  total.output += usage?.output ?? 0;
  // JSON stores NaN as null.
  if (usage?.cost !== undefined) total.cost += usage.cost ?? Number.NaN;
  return total;
}

export const totalOf = (tasks: TaskRecord[]): Total => tasks.reduce(addTask, emptyTotal());

export function formatTotalCost(usd: number): string {
  return Number.isFinite(usd) ? formatDollars(usd) : 'unknown';
}

export function formatTime(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export const statusWord = (status: string): string =>
  ({ cached: 'up to date', blocked: 'skipped: a step that it needs has no result', planned: 'would run' })[status] ??
  status;

/** Such as `3 done, 97 up to date`. */
export function formatCounts({ counts }: Total): string {
  return Object.entries(counts)
    .map(([status, tasks]) => `${formatNumber(tasks)} ${statusWord(status)}`)
    .join(', ');
}

export const USAGE_HEADINGS = ['Role', 'Model', 'Calls', 'Cached', 'Tokens in', 'Tokens out', 'Cost'];

export function usageRow(role: string, model: string, { calls, counts, input, output, cost }: Total): string[] {
  return [role, model, ...[calls, counts.cached ?? 0, input, output].map(formatNumber), formatTotalCost(cost)];
}
