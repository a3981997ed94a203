import type { Usage } from '../model/types.ts';
import { count, formatDollars } from '../system/text.ts';

export function formatCost(dollars: number | undefined): string {
  if (dollars === undefined || !Number.isFinite(dollars)) return 'cost unknown';
  return formatDollars(dollars);
}

export function usageLine({ input, output, cacheRead, cacheWrite, reasoning, cost }: Usage): string {
  const share = (parts: (string | 0 | undefined)[]): string =>
    parts.some(Boolean) ? ` (${parts.filter(Boolean).join(', ')})` : '';
  const cached = share([cacheRead && `${cacheRead} from the cache`, cacheWrite && `${cacheWrite} into the cache`]);
  return `${count(input, 'token')} in${cached}, ${output} out${share([reasoning && `${reasoning} reasoning`])}, ${formatCost(input ? cost : 0)}`;
}
