import { memoized } from '../../system/memoized.ts';
import { tabulateAnswers } from './batch.ts';
import { byName, finalTasks } from './steps.ts';
import type {
  BatchReport,
  BatchRow,
  Comparison,
  RowChange,
  RunFigures,
  RunReport,
  StepComparison,
  StepReport,
} from './types.ts';

const NO_ROWS: BatchReport = { columns: [], fields: [], rows: [] };

/** A step that is no fan-out is compared as a batch of one row. */
function batchOf(step: StepReport | undefined): BatchReport {
  if (!step || step.batch) return step?.batch ?? NO_ROWS;
  const tasks = finalTasks(step);
  if (!tasks.length) return NO_ROWS;
  const { names, cells } = tabulateAnswers(step, [tasks]);
  return { columns: [], fields: names, rows: [{ label: '', cells: [], answer: cells[0] ?? [], status: step.status }] };
}

/** Returns a function that takes the values for `wanted` out of those for `names`. */
function picker(names: string[], wanted: string[]): (values: string[]) => string[] {
  const places = wanted.map((name) => names.indexOf(name));
  return (values) => places.map((place) => values[place] ?? '');
}

/** Rows are told apart by their values in `columns`, wherever they stand. Equal rows are paired in their order. */
function keyed(batch: BatchReport, columns: string[]): Map<string, BatchRow> {
  const pick = picker(batch.columns, columns);
  const seen = new Map<string, { times: number }>();
  return new Map(
    batch.rows.map((row) => {
      const key = columns.length ? JSON.stringify(pick(row.cells)) : row.label;
      return [`${memoized(seen, key, () => ({ times: 0 })).times++} ${key}`, row];
    }),
  );
}

/** An answer from the cache is as good as a new one. */
const outcomeOf = ({ status }: BatchRow): string => (status === 'cached' || status === 'kept' ? 'done' : status);

function compareBatches(step: string, earlier: BatchReport, later: BatchReport): StepComparison {
  const shared = later.columns.filter((name) => earlier.columns.includes(name));
  const columns = [...new Set([...later.columns, ...earlier.columns])];
  const fields = [...new Set([...later.fields, ...earlier.fields])];
  const reader = (batch: BatchReport): ((row: BatchRow) => { cells: string[]; values: string[] }) => {
    const [cellsOf, answerOf] = [picker(batch.columns, columns), picker(batch.fields, fields)];
    return (row) => ({ cells: cellsOf(row.cells), values: [...answerOf(row.answer), outcomeOf(row)] });
  };
  const [readEarlier, readLater] = [reader(earlier), reader(later)];
  const unmatched = keyed(earlier, shared);
  const changes: RowChange[] = [];
  for (const [key, row] of keyed(later, shared)) {
    const match = unmatched.get(key);
    unmatched.delete(key);
    const { cells, values: after } = readLater(row);
    const before = match && readEarlier(match).values;
    if (!before) changes.push({ change: 'added', cells, after });
    else if (before.some((value, at) => value !== after[at])) changes.push({ change: 'changed', cells, before, after });
  }
  const unchanged = later.rows.length - changes.length;
  for (const row of unmatched.values()) {
    const { cells, values: before } = readEarlier(row);
    changes.push({ change: 'removed', cells, before });
  }
  return { step, columns, fields: [...fields, 'status'], unchanged, changes };
}

function figuresOf({ run, status, start, ms, total, wholeCost, roles }: RunReport): RunFigures {
  return { run, status, start, ms, total, wholeCost, models: [...new Set(roles.map(({ model }) => model))] };
}

export function compareRuns(before: RunReport, after: RunReport): Comparison {
  const [earlier, later] = [byName(before.steps), byName(after.steps)];
  const steps = [...new Set([...later.keys(), ...earlier.keys()])]
    .filter((name) => (later.get(name) ?? earlier.get(name))?.kind !== 'steps')
    .map((name) => compareBatches(name, batchOf(earlier.get(name)), batchOf(later.get(name))))
    .filter(({ unchanged, changes }) => unchanged || changes.length);
  return { before: figuresOf(before), after: figuresOf(after), steps };
}
