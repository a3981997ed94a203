import { extname, isAbsolute, join, resolve } from 'node:path';
import { isWithin } from '../../gate/paths.ts';
import { checkStructured } from '../../model/structured.ts';
import { TillerError } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import { count } from '../../system/text.ts';
import { fixedPart, namesItem, renderTemplate } from '../format/template.ts';
import { statOf } from './files.ts';
import { publish, removeStaleOutput } from './outputs.ts';
import { nameOf, pathsOf, resolvePlanPath } from './paths.ts';
import type { JobResult } from './results.ts';
import { hashOf, itemLabel, jobName, perRun, type StepJob } from './run-context.ts';
import { type Extracted, filesIn, isSourceFile, sourceIn } from './sources.ts';

const MAX_FILES = 2000;

export interface OutputTarget {
  path: string;
  isFolder: boolean;
}

/** Makes a name safe as one part of a path. If that changes it, a hash is added to keep it unique. */
export function slug(name: string): string {
  const safe = name
    .replace(/[^\p{L}\p{N}_.-]+/gu, '-')
    .replace(/^[.-]+/, '')
    .slice(0, 60)
    .toWellFormed();
  return safe === name ? name : `${safe}-${hashOf(name).slice(0, 6)}`;
}

const writers = perRun(() => new Map<string, string>());

/** Two items of one step must not write one file, for the later would silently replace the earlier. */
function claimPath(job: StepJob, path: string): void {
  if (!job.items.length) return;
  const label = itemLabel(job);
  const { ctx } = job;
  const name = nameOf(ctx.plan, path);
  const key = `${job.step.name}\n${job.scope.rounds}\n${name}`;
  const first = memoized(writers(ctx), key, () => label);
  if (first !== label) throw new TillerError(`The item "${first}" writes ${name} too.`, 'Give each its own output.');
}

/** Whether a step's items go, as sections, into one file. */
export const isSharedFile = (output: string | undefined): output is string =>
  output !== undefined && !namesItem(output) && !output.endsWith('/');

/** Where a job's output goes, if it has a place of its own. */
export async function targetOf(job: StepJob): Promise<OutputTarget | undefined> {
  const { ctx, step, items, bindings } = job;
  const { output } = step;
  if (output === undefined || (items.length && isSharedFile(output))) return undefined;
  const written = await renderTemplate(output, bindings);
  let path = resolvePlanPath(ctx.plan, written);
  const fixed = fixedPart(output);
  if (fixed && fixed !== output && !isWithin(resolvePlanPath(ctx.plan, fixed), path)) {
    throw new TillerError(`The output ${written} leaves the folder ${fixed}.`);
  }
  const isFolder = written.endsWith('/') || (!items.length && Boolean(statOf(path)?.isDirectory()));
  if (isFolder && !namesItem(output)) path = join(path, ...items.map(({ label }) => slug(label)));
  if (!isFolder) claimPath(job, path);
  await pathsOf(ctx).clear(path, 'writes');
  return { path, isFolder };
}

/** What goes into a file: data as JSON, the code alone for a source file, and else the whole answer. */
export function contentFor(path: string, text: string, data: unknown): string {
  const extension = extname(path).toLowerCase();
  if (extension === '.json' && data !== undefined) return `${JSON.stringify(data, null, 2)}\n`;
  return isSourceFile(path) ? (sourceIn(text, path).value ?? text) : text;
}

/** The files that an answer holds for a folder, by the names that it gives them. */
export function filesFor({ ctx, given }: StepJob, folder: string, text: string): Extracted<Map<string, string>> {
  const real = pathsOf(ctx).landing(folder);
  const isEditing = [...(given?.keys() ?? [])].some((path) => isWithin(real, path) && isSourceFile(path));
  return filesIn(text, isEditing);
}

/** The files of an answer, by absolute path. Throws if one would leave the folder. */
export function unpack(job: StepJob, folder: string, role: string, text: string): Map<string, string> {
  const { ctx } = job;
  const { value: files, doubt } = filesFor(job, folder, text);
  if (!files) throw new TillerError(doubt);
  if (!files.size) files.set(`${slug(role)}.md`, text);
  if (files.size > MAX_FILES)
    throw new TillerError(`The answer holds more than ${count(MAX_FILES, 'file')}, which is the limit.`);
  const { landing } = pathsOf(ctx);
  // Models often repeat the output folder's own name in front of a path.
  const repeated = `${nameOf(ctx.plan, folder)}/`;
  return new Map(
    [...files].map(([name, code]) => {
      const given = name.replaceAll('\\', '/').replace(/^\.\//, '');
      const path = resolve(folder, given.startsWith(repeated) ? given.slice(repeated.length) : given);
      if (isAbsolute(name) || /^~[\\/]/.test(name) || path === folder || !isWithin(landing(folder), landing(path))) {
        throw new TillerError(`The answer names the file ${name}, which is outside the output folder.`);
      }
      return [path, code];
    }),
  );
}

/** Writes one role's files, and removes those of its last answer that it no longer gives. */
export async function publishFolder(
  job: StepJob,
  folder: string,
  role: string,
  text: string,
): Promise<JobResult['files']> {
  const { ctx, scope } = job;
  const { plan, store } = ctx;
  const wanted = unpack(job, folder, role, text);
  const note = `made ${jobName(job)} ${nameOf(plan, folder)}`;
  const before = (await store.recall<string[]>(note)) ?? [];
  const names = [...wanted.keys()].map((path) => nameOf(plan, path));
  const both = [...new Set([...before, ...names])];
  await store.remember(note, both);
  // A later round may give only the files that it changes.
  if (scope.rounds.every((round) => round === 1)) {
    const inside = before.map((name) => resolve(plan.folder, name)).filter((path) => isWithin(folder, path));
    for (const path of inside) if (!wanted.has(path)) await removeStaleOutput(job, path);
    await store.remember(note, names);
  }
  const files: JobResult['files'] = {};
  const paths = pathsOf(ctx);
  for (const [path, code] of wanted) {
    const concern = paths.concern(path);
    if (concern && concern !== paths.concern(folder)) {
      ctx.emit({ type: 'notice', message: `Left out ${nameOf(plan, path)}, which is ${concern}.` });
      continue;
    }
    claimPath(job, path);
    files[nameOf(plan, path)] = (await publish(job, path, code)).hash;
  }
  return files;
}

/** The result of a step whose existing output file is kept. */
export async function resultOfFile(job: StepJob, path: string, text: string): Promise<JobResult> {
  const { ctx, step } = job;
  const name = nameOf(ctx.plan, path);
  const checked = step.schema && !step.parallel ? checkStructured(text, step.schema) : undefined;
  if (checked && !checked.ok)
    throw new TillerError(`${name} does not match the step's schema.`, 'Mend it, or use --force.');
  const hash = await ctx.store.put(ctx.gate.secrets.mask(text));
  const by = step.seats.at(-1)?.role ?? step.name;
  return { text: hash, answers: [{ by, text: hash }], data: checked?.value, files: { [name]: hash } };
}
