// Batches and comparisons as tables of text, for the page and for Markdown alike.
import { count, formatNumber } from '../../system/text.ts';
import { shorten } from '../task/digest.ts';
import { formatMoment } from './run.ts';
import { formatTime, formatTotalCost, statusWord } from './totals.ts';
import type { BatchReport, Comparison, RowChange, RunFigures, StepComparison, StepReport } from './types.ts';

/** A longer answer is cut in the grid. Its task has all of it. */
const ANSWER_CHARACTERS = 2000;
const MAX_CATEGORIES = 100;
/** So few different values are categories even if none repeats. */
const FEW_CATEGORIES = 5;
const CATEGORY_CHARACTERS = 60;

export interface Grid {
  /** `source` marks an item's own column. The values of an `answer` are counted, if they are categories. */
  columns: { name: string; kind: 'number' | 'source' | 'answer' | 'status' }[];
  rows: { cells: string[]; failed?: boolean; notes?: { title: string; text: string }[] }[];
}

export interface Categories {
  column: number;
  name: string;
  /** The commonest first. */
  counts: [value: string, rows: number][];
}

const columnsOf = (kind: Grid['columns'][number]['kind'], names: string[]): Grid['columns'] =>
  names.map((name) => ({ name, kind }));

const cut = (answer: string): string => shorten(answer, ANSWER_CHARACTERS);

export function batchGrid({ columns, fields, rows }: BatchReport): Grid {
  return {
    columns: [
      ...columnsOf('number', ['#']),
      ...columnsOf('source', columns),
      ...columnsOf('answer', fields),
      ...columnsOf('status', ['status']),
    ],
    rows: rows.map(({ cells, answer, status, error, refusedReply }, index) => ({
      cells: [String(index + 1), ...cells, ...answer.map(cut), statusWord(status)],
      failed: status === 'failed',
      notes: [
        ...(error ? [{ title: 'Cause', text: error }] : []),
        ...(refusedReply ? [{ title: 'Refused reply', text: cut(refusedReply) }] : []),
      ],
    })),
  };
}

function changedValues({ before, after }: RowChange): string[] {
  if (!before || !after) return (before ?? after ?? []).map(cut);
  const shown = (value: string | undefined): string => cut(value || '(none)');
  return after.map((value, at) => (value === before[at] ? cut(value) : `${shown(before[at])} → ${shown(value)}`));
}

export function changesGrid({ columns, fields, changes }: StepComparison): Grid {
  return {
    columns: [...columnsOf('status', ['change']), ...columnsOf('source', columns), ...columnsOf('answer', fields)],
    rows: changes.map((row) => ({ cells: [row.change, ...row.cells, ...changedValues(row)] })),
  };
}

/** The columns that hold a few short values, with the number of rows for each. Empty cells are not counted. */
export function categoriesOf({ columns, rows }: Grid): Categories[] {
  const most = Math.min(MAX_CATEGORIES, Math.max(FEW_CATEGORIES, rows.length / 2));
  return columns.flatMap(({ name, kind }, column) => {
    if (rows.length < 2 || kind === 'number' || kind === 'source') return [];
    const counts = new Map<string, number>();
    for (const { cells } of rows) {
      const value = cells[column];
      if (!value) continue;
      counts.set(value, (counts.get(value) ?? 0) + 1);
      if (counts.size > most || value.length > CATEGORY_CHARACTERS) return [];
    }
    return counts.size ? { column, name, counts: [...counts].sort((a, b) => b[1] - a[1]) } : [];
  });
}

/** Such as `2 changed, 1 added, 297 the same`. */
export function formatChanges({ changes, unchanged, columns }: StepComparison): string {
  if (!columns.length) return changes.map(({ change }) => change).join(', ') || 'the same';
  const kinds = ['changed', 'added', 'removed'].flatMap((kind) => {
    const rows = changes.filter(({ change }) => change === kind).length;
    return rows ? `${formatNumber(rows)} ${kind}` : [];
  });
  return [...kinds, `${formatNumber(unchanged)} the same`].join(', ');
}

/** Such as `300 rows → result.csv`. Where each item has a file of its own, it gives the pattern of their names. */
export function formatBatch({ batch, files, output }: StepReport): string {
  const ownFiles = output && /\{[{%][^}]*\bitem\b|\/$/.test(output) ? output : '';
  return [count(batch?.rows.length ?? 0, 'row'), files.join(', ') || ownFiles].filter(Boolean).join(' → ');
}

export const COMPARISON_HEADINGS = ['Figure', 'Before', 'After', 'Difference'];

export function comparisonRows({ before, after }: Comparison): string[][] {
  const text = (name: string, read: (run: RunFigures) => string): string[] => [name, read(before), read(after), ''];
  function amount(name: string, read: (run: RunFigures) => number, format: (value: number) => string): string[] {
    const more = read(after) - read(before);
    const sign = more > 0 ? '+' : more < 0 ? '−' : '';
    return [name, format(read(before)), format(read(after)), sign + format(Math.abs(more))];
  }
  const whole = amount('With resumed runs', ({ total, wholeCost }) => wholeCost ?? total.cost, formatTotalCost);
  return [
    amount('Cost', ({ total }) => total.cost, formatTotalCost),
    ...((before.wholeCost ?? after.wholeCost) === undefined ? [] : [whole]),
    amount('Model calls', ({ total }) => total.calls, formatNumber),
    amount('Cached tasks', ({ total }) => total.counts.cached ?? 0, formatNumber),
    amount('Failed tasks', ({ total }) => total.counts.failed ?? 0, formatNumber),
    amount('Tokens', ({ total }) => total.input + total.output, formatNumber),
    amount('Time', ({ ms }) => ms, formatTime),
    text('Models', ({ models }) => models.join(', ')),
    text('Status', ({ status }) => status),
    text('Started', ({ start }) => formatMoment(start)),
  ];
}
