import { TillerError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { asText, isTemplate, renderTemplate, valueTemplate } from '../format/template.ts';
import { shorten } from './digest.ts';
import { isBinary, readNamed } from './files.ts';
import { isOutputOf, listInputFiles } from './inputs.ts';
import { outboxOf } from './outbox.ts';
import { nameOf, pathsOf, resolvePlanPath } from './paths.ts';
import type { Item, StepJob } from './run-context.ts';

const MAX_ITEMS = 200_000;
const MAX_TABLE_BYTES = 100_000_000;
const LABEL_LENGTH = 120;

async function filesOf(job: StepJob, glob: string): Promise<string[]> {
  await outboxOf(job.ctx).flush();
  const files = (await listInputFiles(job, glob, isOutputOf)).filter((path) => !isBinary(path));
  return files.map((path) => nameOf(job.ctx.plan, path));
}

async function valuesOf(job: StepJob): Promise<unknown[]> {
  const { ctx, step, bindings } = job;
  const source = step.for_each ?? [];
  if (Array.isArray(source)) {
    return Promise.all(
      source.map((value) => (typeof value === 'string' && isTemplate(value) ? renderTemplate(value, bindings) : value)),
    );
  }
  if (typeof source === 'object') {
    const name = await renderTemplate(source.rows, bindings);
    const path = await pathsOf(ctx).clear(resolvePlanPath(ctx.plan, name), 'reads');
    await outboxOf(ctx).flushFor(job, path);
    const text = readNamed(path, name, MAX_TABLE_BYTES);
    const notice = (message: string): void => ctx.emit({ type: 'notice', message });
    return (await import('./rows.ts')).parseRows(name, text, { asIs: source.as_is, most: MAX_ITEMS, notice });
  }
  const template = valueTemplate(source);
  if (!template) return filesOf(job, await renderTemplate(source, bindings));
  const value: unknown = JSON.parse((await renderTemplate(template, bindings)) || 'null');
  if (Array.isArray(value)) return value;
  if (typeof value === 'string' && /\bvars\b/.test(source)) return filesOf(job, value);
  throw new TillerError(`\`for_each\` needs a list, and ${source} is ${asText(value).slice(0, 80) || 'empty'}.`);
}

function labelOf(value: unknown): string {
  const fields = typeof value === 'object' && value ? Object.values(value) : [value];
  return shorten(fields.map(asText).join(', ').replace(/\s+/g, ' '), LABEL_LENGTH);
}

/** A step's items, each with a label that no other has. */
export async function listItems(job: StepJob): Promise<Item[]> {
  const values = await valuesOf(job);
  if (values.length > MAX_ITEMS) {
    throw new TillerError(`\`for_each\` has more than ${count(MAX_ITEMS, 'item')}, which is the limit.`);
  }
  const seen = new Map<string, number>();
  return values.map((value) => {
    const label = labelOf(value);
    const times = (seen.get(label) ?? 0) + 1;
    seen.set(label, times);
    return { value, label: times > 1 ? `${label} (${times})` : label };
  });
}
