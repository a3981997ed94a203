import { diffLines } from 'diff';
import type { FileChange } from './summary.ts';

const TIMEOUT_MS = 100;

export interface LineCounts {
  added: number;
  removed: number;
}

/** Undefined for a file that is binary, or too large or too different to compare. */
export function countLines(file: FileChange): LineCounts | undefined {
  const [before, after] = file.contents?.() ?? [];
  if (!before || !after || before.includes(0) || after.includes(0)) return undefined;
  const runs = diffLines(String(before), String(after), { timeout: TIMEOUT_MS });
  if (!runs) return undefined;
  const sum = (side: keyof LineCounts): number => runs.reduce((total, run) => total + (run[side] ? run.count : 0), 0);
  return { added: sum('added'), removed: sum('removed') };
}
