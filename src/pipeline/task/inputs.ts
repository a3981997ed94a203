import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TillerError } from '../../system/errors.ts';
import { formatBytes, utf8Text } from '../../system/text.ts';
import { type Step, upstreamOf } from '../format/plan.ts';
import { fixedPart, render } from '../format/template.ts';
import { findFiles, isBinary, MAX_INPUT_BYTES, readNamed, splitGlob, statOf } from './files.ts';
import { ownerOf } from './outputs.ts';
import { declaredName, isWithin, locate, pathsOf } from './paths.ts';
import type { Job, Site } from './site.ts';

const REWRITES_ITEM = /^\{\{\s*item\s*\}\}$/;

export interface Attachment {
  /** Absent for text that the pipeline's file holds. */
  name?: string;
  text: string;
}

/** Whether this step, or one after it, made the file. To read such a file would make each run outdate the next. */
async function madeLater(site: Site, step: Step, path: string): Promise<boolean> {
  const owner = await ownerOf(site, path);
  const maker = owner?.pipeline === site.plan.name ? site.plan.steps[owner.step] : undefined;
  if (!maker || maker.number < step.number || REWRITES_ITEM.test(maker.output ?? '')) return false;
  return maker === step || !upstreamOf(site.plan.steps, step.name).has(maker.name);
}

/** The files in a folder or a glob, sorted, without secrets and without what no one means by it. */
export async function listFiles(site: Site, reader: Step | undefined, written: string): Promise<string[]> {
  const { plan } = site;
  const glob = statOf(locate(plan, written)) ? undefined : splitGlob(written);
  const folder = locate(plan, glob?.[0] ?? written);
  const paths = pathsOf(site);
  const real = await paths.clear(folder, 'reads');
  if (statOf(folder)?.isFile()) return [folder];
  const summaries = join(plan.outputDir.actual, 'summary');
  const ofFolder = paths.concern(folder);
  const files: string[] = [];
  for (const name of await findFiles(folder, glob?.[1])) {
    const path = join(folder, name);
    const leaves = ofFolder !== undefined && !isWithin(real, paths.landing(path));
    if (leaves || paths.concern(path) !== ofFolder || (isWithin(summaries, path) && !isWithin(summaries, folder)))
      continue;
    if (!reader || !(await madeLater(site, reader, path))) files.push(path);
  }
  return files;
}

/** A step that was skipped blocks nothing, so its output is simply not there to be read. */
function comesFromSkipped({ site: { plan }, scope }: Job, path: string): boolean {
  return Object.entries(scope.steps).some(([name, { status }]) => {
    const output = fixedPart(plan.steps[name]?.output ?? '');
    return status === 'skipped' && output && isWithin(locate(plan, output), path);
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

async function readSource(job: Job, written: string): Promise<Attachment[]> {
  const { site, step } = job;
  const path = locate(site.plan, written);
  const label = (file: string): string => declaredName(site.plan, file);
  const stats = statOf(path);
  if (!stats && comesFromSkipped(job, path)) return [];
  if (stats ? !stats.isDirectory() : !splitGlob(written)) {
    const real = await pathsOf(site).clear(path, 'reads');
    return [{ name: label(path), text: readNamed(real, written) }];
  }
  const files = await listFiles(site, step, written);
  const found: Attachment[] = [];
  let total = 0;
  for (const file of files) {
    if (isBinary(file)) continue;
    total += statOf(file)?.size ?? 0;
    if (total > MAX_INPUT_BYTES) {
      const sizes = largest(files.map((each) => ({ name: label(each), size: statOf(each)?.size ?? 0 })));
      throw new TillerError(
        `${written} holds more than ${formatBytes(MAX_INPUT_BYTES)} of text. The largest files: ${sizes}.`,
      );
    }
    const text = utf8Text(readFileSync(file));
    if (text === undefined) site.emit({ type: 'notice', message: `Left out ${label(file)}, which is not UTF-8 text.` });
    else found.push({ name: label(file), text });
  }
  if (!found.length && !stats) throw new TillerError(`No text file matches ${written}.`);
  return found;
}

export async function readInputs(job: Job): Promise<Attachment[]> {
  let all: Attachment[] = [];
  let characters = 0;
  for (const source of job.step.input) {
    const more = typeof source === 'string' ? await readSource(job, await render(source, job.bindings)) : [source];
    all = all.concat(more);
    for (const { text } of more) characters += text.length;
    if (characters > MAX_INPUT_BYTES) throw tooLarge(`The input is over ${formatBytes(MAX_INPUT_BYTES)} in all.`, all);
  }
  return all;
}
