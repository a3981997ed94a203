import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../gate/files.ts';
import { isWithin } from '../../gate/paths.ts';
import { TillerError } from '../../system/errors.ts';
import type { Hash } from '../schedule/types.ts';
import { slug } from './deliver.ts';
import { digest } from './digest.ts';
import { statOf } from './files.ts';
import { isPartial } from './limited.ts';
import { publish } from './outputs.ts';
import { pathsOf, STATE_FOLDER } from './paths.ts';
import { loadStart, sections } from './results.ts';
import type { StepJob } from './run-context.ts';

const noteFor = ({ ctx, step }: StepJob): string => `step ${JSON.stringify([ctx.plan.name, step.name])}`;

/** What the step gave when it last had a result. */
export const lastResult = (job: StepJob): Promise<{ result: Hash; ok: boolean; number: number } | undefined> =>
  job.ctx.store.recall(noteFor(job));

/** Leaves each role's output, structure and summary in `.tiller/context/`, and the step's summary among the outputs. */
export async function leaveContext(job: StepJob, result: Hash, ok: boolean): Promise<void> {
  // A later `--from` must not take a partial result for the step's.
  if (await isPartial(job)) return;
  const { ctx, step } = job;
  const { plan } = ctx;
  const prefix = `step-${String(step.number).padStart(3, '0')}`;
  const summaryFile = join(plan.outputDir.actual, 'summary', `${prefix}-${slug(step.name)}.md`);
  const before = await lastResult(job);
  if (before?.result === result && before.number === step.number && statOf(summaryFile)) return;

  const { answers, files, partial } = await loadStart(ctx, result);
  const { landing } = pathsOf(ctx);
  const state = join(landing(plan.folder), STATE_FOLDER);
  const summaries: [string, string][] = [];
  for (const { by, text, data } of answers) {
    const folder = landing(join(state, 'context', `${prefix}-${slug(by)}`));
    if (!isWithin(state, folder))
      throw new TillerError(`A link in ${STATE_FOLDER}/context leads out of it.`, 'Remove it.');
    const { summary, structure } = digest(text, files, step.schema && data);
    const extracts = {
      'raw-output.md': partial
        ? `${text}\n(The later items are left out here. \`tiller report\` has them all.)\n`
        : text,
      'structured.json': `${JSON.stringify({ version: 1, ...structure }, null, 2)}\n`,
      'summary.txt': `${summary}\n`,
    };
    // Plain writes are safe in a new folder: it has no links, and after a crash the missing note causes a rewrite.
    const write = mkdirSync(folder, { recursive: true }) ? writeFileSync : replaceFile;
    for (const [name, content] of Object.entries(extracts)) write(join(folder, name), content);
    summaries.push([by, summary]);
  }
  if (summaries.length) await publish(job, summaryFile, `# ${step.name}\n\n${sections(summaries)}`, true);
  await ctx.store.remember(noteFor(job), { result, ok, number: step.number });
}
