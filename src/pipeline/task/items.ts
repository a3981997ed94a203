import { isWithin } from '../../gate/paths.ts';
import { TillerError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { type PipelinePlan, type Step, stepsToRun, upstreamOf } from '../format/plan.ts';
import { asText, type Bindings, fixedPart, isTemplate, renderTemplate, valueTemplate } from '../format/template.ts';
import type { Hash } from '../schedule/types.ts';
import { shorten } from './digest.ts';
import { isBinary, readNamedBytes } from './files.ts';
import { isOutputOf, listInputFiles } from './inputs.ts';
import { withinLimit } from './limited.ts';
import { outboxOf } from './outbox.ts';
import { nameOf, type PathContext, pathsOf, resolvePlanPath } from './paths.ts';
import type { Rows } from './rows.ts';
import type { Item, StepJob } from './run-context.ts';
import type { TableLayout } from './table.ts';

const MAX_ITEMS = 200_000;
const MAX_TABLE_BYTES = 100_000_000;
const LABEL_LENGTH = 120;

type TableSource = Extract<Step['for_each'], { rows: string }>;

const isTable = (source: Step['for_each']): source is TableSource =>
  typeof source === 'object' && !Array.isArray(source);

/** The note that holds the layout of the table that a list came from. */
export const layoutNote = (list: Hash): string => `layout ${list}`;

/** Reads a step's table, and checks that it has the columns that the step uses. */
async function readTable(
  ctx: PathContext,
  step: Step,
  source: TableSource,
  bindings: Bindings,
  notice: (message: string) => void,
): Promise<Rows> {
  const name = await renderTemplate(source.rows, bindings);
  const path = await pathsOf(ctx).clear(resolvePlanPath(ctx.plan, name), 'reads');
  const filled = async (text?: string | number): Promise<string | undefined> =>
    text === undefined ? text : renderTemplate(String(text), bindings);
  const options = { asIs: source.as_is, sheet: await filled(source.sheet), encoding: await filled(source.encoding) };
  const [{ parseRows }, { checkColumns }] = await Promise.all([import('./rows.ts'), import('./columns.ts')]);
  const rows = await parseRows(name, readNamedBytes(path, name, MAX_TABLE_BYTES), {
    ...options,
    most: MAX_ITEMS,
    notice,
  });
  if (rows.layout) for (const warning of await checkColumns(ctx.plan, step, name, rows.layout.columns)) notice(warning);
  return rows;
}

const mayWrite = (plan: PipelinePlan, { kind, seats, output }: Step, path: string): boolean =>
  kind === 'run' ||
  seats.some(({ role }) => plan.roles[role]?.tools.length) ||
  (output !== undefined && isWithin(resolvePlanPath(plan, fixedPart(output)), path));

/**
 * Reads ahead each table that is already as its step will find it, so that a fault in one shows before other steps are
 * paid for. Every step checks its own table again when it starts.
 */
export async function checkTables(ctx: PathContext): Promise<void> {
  const { plan } = ctx;
  const steps = stepsToRun(plan);
  const bindings = { vars: plan.vars };
  for (const step of steps) {
    const source = step.for_each;
    if (!isTable(source) || step.if || step.group) continue;
    const templates = Object.values(source).map((text) => renderTemplate(String(text), bindings));
    if ((await Promise.allSettled(templates)).some(({ status }) => status === 'rejected')) continue;
    const path = resolvePlanPath(plan, await renderTemplate(source.rows, bindings));
    const isWithinStep = ({ name, group }: Step): boolean =>
      name === step.name || (group !== undefined && isWithinStep(plan.steps[group] as Step));
    const earlier = steps.filter((other) => !isWithinStep(other) && !upstreamOf(plan.steps, other.name).has(step.name));
    if (!earlier.length || earlier.some((other) => mayWrite(plan, other, path))) continue;
    await readTable(ctx, step, source, bindings, () => {});
  }
}

async function rowsOf(job: StepJob, source: TableSource): Promise<Rows> {
  const { ctx, step, bindings } = job;
  const path = resolvePlanPath(ctx.plan, await renderTemplate(source.rows, bindings));
  await outboxOf(ctx).flushFor(job, pathsOf(ctx).landing(path));
  return readTable(ctx, step, source, bindings, (message) => ctx.emit({ type: 'notice', message }));
}

async function filesOf(job: StepJob, glob: string): Promise<string[]> {
  await outboxOf(job.ctx).flush();
  const files = (await listInputFiles(job, glob, isOutputOf)).filter((path) => !isBinary(path));
  return files.map((path) => nameOf(job.ctx.plan, path));
}

async function valuesOf(job: StepJob, source: string | unknown[]): Promise<unknown[]> {
  const { bindings } = job;
  if (Array.isArray(source)) {
    return Promise.all(
      source.map((value) => (typeof value === 'string' && isTemplate(value) ? renderTemplate(value, bindings) : value)),
    );
  }
  const template = valueTemplate(source);
  if (!template) return filesOf(job, await renderTemplate(source, bindings));
  const value: unknown = JSON.parse((await renderTemplate(template, bindings)) || 'null');
  if (Array.isArray(value)) return value;
  if (typeof value === 'string' && /\bvars\b/.test(source)) return filesOf(job, value);
  throw new TillerError(`\`for_each\` needs a list, and ${source} is ${asText(value).slice(0, 80) || 'empty'}.`);
}

/** A label goes into the journal and the run's events, so it is masked. */
function labelOf({ ctx }: StepJob, value: unknown): string {
  const fields = typeof value === 'object' && value ? Object.values(value) : [value];
  return shorten(ctx.gate.secrets.mask(fields.map(asText).join(', ')).replace(/\s+/g, ' '), LABEL_LENGTH);
}

/** A step's items, each with a label that no other has. */
export async function listItems(job: StepJob): Promise<{ items: Item[]; layout?: TableLayout }> {
  const source = job.step.for_each ?? [];
  const { values, layout }: Rows = isTable(source)
    ? await rowsOf(job, source)
    : { values: await valuesOf(job, source) };
  if (values.length > MAX_ITEMS) {
    throw new TillerError(`\`for_each\` has more than ${count(MAX_ITEMS, 'item')}, which is the limit.`);
  }
  const seen = new Map<string, number>();
  const items = (await withinLimit(job, values)).map((value) => {
    const label = labelOf(job, value);
    const times = (seen.get(label) ?? 0) + 1;
    seen.set(label, times);
    return { value, label: times > 1 ? `${label} (${times})` : label };
  });
  return { items, layout };
}
