import { MASK } from '../../masking/spans.ts';
import { memoized } from '../../system/memoized.ts';
import { isRecord } from '../../system/record.ts';
import { withoutThinking } from '../../system/text.ts';
import { asText } from '../format/template.ts';
import { isProblem } from '../local/journal.ts';
import type { Item } from '../task/run-context.ts';
import { finalTasks } from './steps.ts';
import type { BatchReport, BatchRow, StepReport, TaskReport } from './types.ts';

/** Values with more names than this between them get one column, since each row would have a cell for every name. */
const MAX_COLUMNS = 100;

export type Mask = (text: string) => string;

/** Lays values out as a table. A record has a column for each key, and any other value goes under `plainName`. */
function tabulate(values: unknown[], plainName: string): { names: string[]; cells: string[][] } {
  const records = values.map((value) => (isRecord(value) ? value : value === undefined ? {} : { [plainName]: value }));
  const keys = new Set<string>();
  for (const record of records) for (const key of Object.keys(record)) keys.add(key);
  if (keys.size > MAX_COLUMNS) return { names: [plainName], cells: values.map((value) => [asText(value)]) };
  const names = [...keys];
  const cellsOf = (record: Record<string, unknown>): string[] =>
    names.map((name) => (Object.hasOwn(record, name) ? asText(record[name]) : ''));
  return { names, cells: records.map(cellsOf) };
}

/** What a task answered: the accepted JSON, or else its text. */
export const answerOf = ({ data, output }: TaskReport): unknown =>
  data !== undefined ? data : output && withoutThinking(output).trim();

/** The answers of each role, or of the command, side by side. */
export function tabulateAnswers(step: StepReport, tasksByRow: TaskReport[][]): { names: string[]; cells: string[][] } {
  const authors = step.roles.length ? [...new Set(step.roles)] : [undefined];
  const tables = authors.map((author) => {
    const answers = tasksByRow.map((tasks) => {
      const task = tasks.findLast(({ role, output }) => (role ?? author) === author && output !== undefined);
      return task && answerOf(task);
    });
    const { names, cells } = tabulate(answers, 'answer');
    return { names: authors.length > 1 ? names.map((name) => `${author}: ${name}`) : names, cells };
  });
  return {
    names: tables.flatMap(({ names }) => names),
    cells: tasksByRow.map((_, row) => tables.flatMap(({ cells }) => cells[row] ?? [])),
  };
}

function outcomeOf(tasks: TaskReport[]): Pick<BatchRow, 'status' | 'error' | 'refusedReply'> {
  const problem = tasks.find(isProblem);
  if (problem) return { status: problem.status, error: problem.message, refusedReply: problem.refusedReply };
  return { status: (tasks.find(({ status }) => status !== 'cached') ?? tasks[0])?.status ?? 'not run' };
}

/** Items are stored as they were read, and may hold secrets. A column's name can be what gives one away. */
function maskRows(names: string[], rows: string[][], mask: Mask): string[][] {
  const named = (cells: string[]): string[] => cells.map((cell, column) => `${names[column]}: ${cell}`);
  const whole = rows.flatMap(named).join('\n');
  // A call costs much more than a cell does, so halves are searched until a row with a secret is left.
  if (mask(whole) === whole) return rows;
  const half = Math.floor(rows.length / 2);
  if (half) return [rows.slice(0, half), rows.slice(half)].flatMap((part) => maskRows(names, part, mask));
  return rows.map((cells) => named(cells).map((text, column) => mask(text).slice(mask(`${names[column]}: `).length)));
}

/** Without `items`, as for nested fan-outs, the rows are the tasks' labels in the order that they started. */
export function describeBatch(step: StepReport, items: Item[] | undefined, mask: Mask): BatchReport | undefined {
  const byLabel = new Map<string, TaskReport[]>();
  for (const task of finalTasks(step).sort((a, b) => a.start - b.start)) {
    if (task.item !== undefined) memoized(byLabel, task.item, () => []).push(task);
  }
  if (!byLabel.size || step.kind === 'steps') return undefined;
  const listed = items ?? [...byLabel.keys()].map((label) => ({ label, value: label }));
  const tasksByRow = listed.map(({ label }) => byLabel.get(label) ?? []);
  const own = tabulate(
    listed.map(({ value }) => value),
    'item',
  );
  const masked = maskRows(own.names, own.cells, mask);
  const answers = tabulateAnswers(step, tasksByRow);
  const rows = listed.map(({ label }, row): BatchRow => {
    const cells = masked[row] ?? [];
    return { label, cells, answer: answers.cells[row] ?? [], ...outcomeOf(tasksByRow[row] ?? []) };
  });
  return { columns: own.names, fields: answers.names, rows };
}

/** An item's label is made of its values. Where one of those was masked, this puts the row's number in its place. */
export function hideSecretLabels(steps: StepReport[]): void {
  const replaced = new Map<string | undefined, string>();
  for (const { batch } of steps) {
    for (const [index, row] of batch?.rows.entries() ?? []) {
      if (!row.cells.some((cell) => cell.includes(MASK))) continue;
      row.label = memoized(replaced, row.label, () => `row ${index + 1}`);
    }
  }
  for (const task of steps.flatMap(({ tasks }) => tasks)) task.item = replaced.get(task.item) ?? task.item;
}
