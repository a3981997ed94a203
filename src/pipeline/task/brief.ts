import { resolve } from 'node:path';
import { schemaInstruction } from '../../model/structured.ts';
import { memoized } from '../../system/memoized.ts';
import type { StepRole } from '../format/plan.ts';
import { asText, renderTemplate } from '../format/template.ts';
import type { Hash } from '../schedule/types.ts';
import type { OutputTarget } from './deliver.ts';
import { digest } from './digest.ts';
import { type Attachment, beforeOwnWrites } from './inputs.ts';
import { declaredName } from './paths.ts';
import { loadShared, loadStart } from './results.ts';
import { perRun, type RunContext, type StepJob } from './run-context.ts';

const FILES_INSTRUCTION =
  'Put each file in a fenced code block of its own, with its relative path on the fence, like this: ```js path=src/main.js';

/** The parts of a role's message. They are kept apart so that a run can say which of them changed. */
export interface Brief {
  context: string;
  input: string;
  /** The input without what this step and later ones wrote. The cache key uses it. */
  basis: string;
  prompt: string;
  attachments: Attachment[];
}

export const tagged = (tag: string, name: string, text: string): string =>
  `<${tag} name=${JSON.stringify(name)}>\n${text.trimEnd()}\n</${tag}>`;

export const paragraphs = (parts: (string | false | undefined)[]): string => parts.filter(Boolean).join('\n\n');

export const showAttachments = (attachments: Attachment[]): string =>
  paragraphs(attachments.map(({ name, text }) => (name === undefined ? text.trimEnd() : tagged('file', name, text))));

async function describe(ctx: RunContext, step: string, result: Hash, full: boolean): Promise<string> {
  const { text, files, data } = await (full ? loadShared : loadStart)(ctx, result);
  if (!text.trim()) return '';
  if (full) return tagged('earlier_step', step, text);
  const names = files.map((path) => declaredName(ctx.plan, resolve(ctx.plan.folder, path)));
  const { summary, structure } = digest(text, names, ctx.plan.steps[step]?.schema && data);
  const known = Object.entries(structure).filter(([, value]) => value.length && value !== summary);
  const details = known.length ? JSON.stringify(Object.fromEntries(known)) : '';
  return tagged('earlier_step', step, `Summary: ${summary}\n${details}`);
}

const described = perRun(() => new Map<string, Promise<string>>());

async function contextFor({ ctx, scope }: StepJob, { steps, full }: StepRole['context']): Promise<string> {
  const parts: string[] = [];
  for (const step of steps) {
    const result = scope.steps[step]?.result;
    const make = (): Promise<string> => describe(ctx, step, result as Hash, full);
    if (result) parts.push(await (full ? make() : memoized(described(ctx), `${step} ${result}`, make)));
  }
  return paragraphs(parts);
}

/** Fills in a job's prompt once, and gives the brief for each of its roles. */
export async function briefing(
  job: StepJob,
  target: OutputTarget | undefined,
  attachments: Attachment[],
): Promise<(stepRole: StepRole) => Promise<Brief>> {
  const { step, items, bindings } = job;
  const item = items.at(-1);
  const inputOf = (files: Attachment[]): string =>
    paragraphs([showAttachments(files), item && !step.namesItem && `<item>\n${asText(item.value)}\n</item>`]);
  const input = inputOf(attachments);
  const earlier = await beforeOwnWrites(job, attachments);
  const basis = earlier ? inputOf(earlier) : input;
  const prompt = paragraphs([
    (await renderTemplate(step.prompt, bindings)).trim(),
    step.schema ? schemaInstruction(step.schema) : target?.isFolder && FILES_INSTRUCTION,
  ]);
  return async (stepRole) => ({ context: await contextFor(job, stepRole.context), input, basis, prompt, attachments });
}
