import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isWithin } from '../../gate/paths.ts';
import { anyText, certainText } from '../../system/encoding.ts';
import { TillerError } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';
import { fixedPart, renderTemplate } from '../format/template.ts';
import {
  findFiles,
  isBinary,
  isListed,
  MAX_INPUT_BYTES,
  readNamed,
  readNamedBytes,
  splitGlob,
  statOf,
} from './files.ts';
import { outboxOf } from './outbox.ts';
import { type FileOwner, firstWriteFrom, inspectOutput, ownerOf } from './owner.ts';
import { declaredName, pathsOf, resolvePlanPath } from './paths.ts';
import { hashOf, itemLabel, type StepJob } from './run-context.ts';

const REWRITES_ITEM = /^\{\{\s*item\s*\}\}$/;

export interface Attachment {
  /** Absent for text that the pipeline's file holds. */
  name?: string;
  text: string;
  path?: string;
  /** It was found in a folder or by a glob. */
  listed?: boolean;
}

/** Whether the file is there only because this step, or one after it, made it. */
function madeLater(job: StepJob, owner: FileOwner | undefined): owner is FileOwner {
  const write = owner && firstWriteFrom(job, owner);
  return !!write && !write.replaced && !REWRITES_ITEM.test(job.ctx.plan.steps[write.step]?.output ?? '');
}

/** Whether a `for_each` must skip a file as its own output, which would otherwise make every next run stale. */
export async function isOutputOf(job: StepJob, path: string): Promise<boolean> {
  const owner = await ownerOf(job.ctx, path);
  // An output still counts as one after it has been edited and then overwritten.
  const first = owner?.generated && owner.writes?.[0];
  return madeLater(job, first ? { ...owner, writes: [{ ...first, replaced: undefined }] } : owner);
}

/** A role is not sent what the step's other items made. A command is not fed what it or a later step made. */
async function isLeftOut(job: StepJob, path: string): Promise<boolean> {
  const isRole = job.step.kind === 'roles';
  if (isRole && !job.items.length) return false;
  const owner = await ownerOf(job.ctx, path);
  if (!madeLater(job, owner)) return false;
  if (!isRole) return true;
  return owner.item !== undefined && owner.item !== itemLabel(job) && !(await inspectOutput(job.ctx, path))?.foreign;
}

/** The attachments as they were before this step and later ones wrote to them. Undefined if that is no different. */
export async function beforeOwnWrites(job: StepJob, attachments: Attachment[]): Promise<Attachment[] | undefined> {
  const earlier: Attachment[] = [];
  let differs = false;
  for (const attachment of attachments) {
    const { path, text, listed } = attachment;
    const owner = path ? await ownerOf(job.ctx, path) : undefined;
    const write = owner && firstWriteFrom(job, owner);
    const untouched =
      write && [owner.hash, owner.previous].some((hash) => hash === hashOf(text) || hash === hashOf(`\uFEFF${text}`));
    if (untouched && write.replaced) earlier.push({ ...attachment, text: await job.ctx.store.get(write.replaced) });
    else if (!(untouched && listed && madeLater(job, owner))) earlier.push(attachment);
    differs ||= earlier.at(-1) !== attachment;
  }
  return differs ? earlier : undefined;
}

/** The files below a folder, as they will be once the waiting writes are done. */
async function namesIn({ ctx }: StepJob, folder: string): Promise<string[]> {
  const waiting = outboxOf(ctx).below(folder);
  const names = new Set(await findFiles(folder));
  for (const { path, after } of waiting) {
    const name = path.slice(folder.length + 1);
    if (after && isListed(name)) names.add(name);
    else names.delete(name);
  }
  return [...names].sort();
}

/** What a file will hold, if a write to it is waiting. */
const waitingContent = ({ ctx }: StepJob, path: string): Buffer | undefined =>
  outboxOf(ctx).waiting(pathsOf(ctx).landing(path))?.after;

/** The files in a folder or a glob, sorted. Secrets, links that lead out and the steps' summaries are left out. */
export async function listInputFiles(job: StepJob, written: string, skips?: typeof isOutputOf): Promise<string[]> {
  const { ctx } = job;
  const { plan } = ctx;
  const glob = statOf(resolvePlanPath(plan, written)) ? undefined : splitGlob(written);
  const folder = resolvePlanPath(plan, glob?.[0] ?? written);
  const paths = pathsOf(ctx);
  const real = await paths.clear(folder, 'reads');
  if (glob) await outboxOf(ctx).flushFor(job, real);
  if (statOf(folder)?.isFile()) return [folder];
  const summaries = join(plan.outputDir.actual, 'summary');
  const ofFolder = paths.concern(folder);
  const files: string[] = [];
  for (const name of glob ? await findFiles(folder, glob[1]) : await namesIn(job, real)) {
    const path = join(folder, name);
    const leaves = ofFolder !== undefined && !isWithin(real, paths.landing(path));
    if (leaves || paths.concern(path) !== ofFolder || (isWithin(summaries, path) && !isWithin(summaries, folder)))
      continue;
    if (!(await skips?.(job, path))) files.push(path);
  }
  return files;
}

/** A step that was skipped blocks nothing, so its output is simply not there to be read. */
function comesFromSkipped({ ctx: { plan }, scope }: StepJob, path: string): boolean {
  return Object.entries(scope.steps).some(([name, { status }]) => {
    const output = fixedPart(plan.steps[name]?.output ?? '');
    return status === 'skipped' && output && isWithin(resolvePlanPath(plan, output), path);
  });
}

function largest(attachments: { name?: string; size: number }[]): string {
  const top = attachments.toSorted((a, b) => b.size - a.size).slice(0, 5);
  return top.map(({ name, size }) => `${name ?? 'text'} (${formatBytes(size)})`).join(', ');
}

export function tooLarge(problem: string, attachments: Attachment[]): TillerError {
  const sized = attachments.map(({ name, text }) => ({ name, size: Buffer.byteLength(text) }));
  const hint = 'Send less, or take one file at a time with `for_each`.';
  return new TillerError(sized.length ? `${problem} The largest inputs: ${largest(sized)}.` : problem, hint);
}

async function readSource(job: StepJob, written: string): Promise<Attachment[]> {
  const { ctx } = job;
  const path = resolvePlanPath(ctx.plan, written);
  const label = (file: string): string => declaredName(ctx.plan, file);
  const waiting = waitingContent(job, path);
  const isWorkbook = /\.xlsx$/i.test(path);
  if (waiting && !isWorkbook && waiting.length <= MAX_INPUT_BYTES && !pathsOf(ctx).concern(path))
    return [{ name: label(path), path, text: anyText(waiting) }];
  const place = pathsOf(ctx).landing(path);
  if (outboxOf(ctx).waiting(place)) await outboxOf(ctx).flush();
  if (!statOf(path)?.isFile() && outboxOf(ctx).below(place).length) return readListed(job, written);
  const stats = statOf(path);
  if (!stats && comesFromSkipped(job, path)) return [];
  if (stats ? !stats.isDirectory() : !splitGlob(written)) {
    const real = await pathsOf(ctx).clear(path, 'reads');
    if (!isWorkbook) return [{ name: label(path), path, text: readNamed(real, written) }];
    const { workbookText } = await import('./rows.ts');
    return [{ name: label(path), text: await workbookText(written, readNamedBytes(real, written)) }];
  }
  const found = await readListed(job, written);
  if (!found.length && !stats) throw new TillerError(`No text file matches ${written}.`);
  return found;
}

async function readListed(job: StepJob, written: string): Promise<Attachment[]> {
  const { ctx } = job;
  const label = (file: string): string => declaredName(ctx.plan, file);
  const files = await listInputFiles(job, written, isLeftOut);
  const found: Attachment[] = [];
  let total = 0;
  for (const file of files) {
    const waiting = waitingContent(job, file);
    if (waiting ? waiting.includes(0) : isBinary(file)) continue;
    total += waiting?.length ?? statOf(file)?.size ?? 0;
    if (total > MAX_INPUT_BYTES) {
      const sizes = largest(files.map((each) => ({ name: label(each), size: statOf(each)?.size ?? 0 })));
      throw new TillerError(
        `${written} holds more than ${formatBytes(MAX_INPUT_BYTES)} of text. The largest files: ${sizes}.`,
      );
    }
    const text = certainText(waiting ?? readFileSync(file));
    if (text === undefined) ctx.emit({ type: 'notice', message: `Left out ${label(file)}, which is not UTF-8 text.` });
    else found.push({ name: label(file), path: file, listed: true, text });
  }
  return found;
}

export async function readInputs(job: StepJob): Promise<Attachment[]> {
  let all: Attachment[] = [];
  let characters = 0;
  for (const source of job.step.input) {
    const more =
      typeof source === 'string' ? await readSource(job, await renderTemplate(source, job.bindings)) : [source];
    all = all.concat(more);
    for (const { text } of more) characters += text.length;
    if (characters > MAX_INPUT_BYTES) throw tooLarge(`The input is over ${formatBytes(MAX_INPUT_BYTES)} in all.`, all);
  }
  return all;
}
