import { formatTotalCost } from './totals.ts';
import type { RunReport } from './types.ts';

/** What the cost in a report's heading covers. */
export function costNote({ total, wholeCost }: RunReport): string {
  if (!Number.isFinite(wholeCost ?? total.cost)) return 'a model has no known price';
  return wholeCost === undefined
    ? 'in this run'
    : `with the runs that it resumes; ${formatTotalCost(total.cost)} in this one`;
}
