// A fan-out's result as a table: a row for each item, with its own columns, the answer's fields, and the error.
import { isRecord } from '../../system/record.ts';
import type { Step } from '../format/plan.ts';
import { layoutNote } from './items.ts';
import { eachOutcome, type FanOutResult } from './results.ts';
import type { StepJob } from './run-context.ts';
import { keysOf, type TableLayout } from './table.ts';
import { tableBytes } from './table-file.ts';

/** A value that has no fields is one field, called `name`. */
const fieldsOf = (value: unknown, name: string): Record<string, unknown> => {
  if (isRecord(value)) return value;
  return value === null ? {} : { [name]: value };
};

const valuesAt = (record: Record<string, unknown>, keys: string[]): unknown[] =>
  keys.map((key) => (Object.hasOwn(record, key) ? record[key] : null));

/** In the schema's order, so that the columns don't depend on how a model ordered its answer. */
function answerFields({ schema, parallel, seats }: Step, answers: Record<string, unknown>[]): string[] {
  const declared = isRecord(schema?.properties) && !(parallel && seats.length > 1) ? [schema.properties] : [];
  return keysOf([...declared, ...answers]);
}

/** The item's own columns keep their names. An added one whose name is taken gets the step's name in front. */
function columnNames(step: string, own: string[], fields: string[]): string[] {
  const taken = new Set(own);
  function unique(wanted: string): string {
    let name = wanted;
    while (taken.has(name)) name = `${step}_${name}`;
    taken.add(name);
    return name;
  }
  const error = unique('error');
  return [...own, ...fields.map(unique), error];
}

/** The content of the file called `name`. */
export async function resultTable(job: StepJob, name: string, result: FanOutResult): Promise<Buffer> {
  const { ctx, step } = job;
  const layout = await ctx.store.recall<TableLayout>(layoutNote(result.list));
  const items: Record<string, unknown>[] = [];
  const answers: Record<string, unknown>[] = [];
  const errors: (string | null)[] = [];
  for await (const { outcome } of eachOutcome(ctx, result)) {
    items.push(fieldsOf(outcome.item, 'item'));
    answers.push(fieldsOf(outcome.answer, 'answer'));
    errors.push(outcome.error);
  }
  const own = layout?.columns ?? keysOf(items);
  const fields = answerFields(step, answers);
  // Rows are made as they are written, so that a large table is not held twice.
  const rows = {
    *[Symbol.iterator]() {
      for (const [at, item] of items.entries())
        yield [...valuesAt(item, own), ...valuesAt(answers[at] ?? {}, fields), errors[at]];
    },
  };
  return tableBytes(name, { ...layout, columns: columnNames(step.name, own, fields), rows });
}
