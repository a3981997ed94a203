import { join, relative } from 'node:path';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import { resolvePath } from '../../system/paths.ts';
import type { StepNode } from '../format/parse.ts';
import type { PipelinePlan } from '../format/plan.ts';
import { stepsToRun } from '../format/plan.ts';
import { splitGlob, statOf } from './files.ts';
import { perRun, type RunContext } from './run-context.ts';

export const STATE_FOLDER = '.tiller';

/** A path as the pipeline's file writes it, made absolute, and moved as `--output-dir` says. */
export function resolvePlanPath({ folder, outputDir: { declared, actual } }: PipelinePlan, written: string): string {
  const path = resolvePath(folder, written);
  return declared !== actual && isWithin(declared, path) ? actual + path.slice(declared.length) : path;
}

export const nameOf = ({ folder }: PipelinePlan, path: string): string =>
  isWithin(folder, path) ? path.slice(folder.length + 1) : relative(folder, path);

/** The name that a model is told. It ignores `--output-dir`, so that the flag does not change cache keys. */
export function declaredName(plan: PipelinePlan, path: string): string {
  const { declared, actual } = plan.outputDir;
  return nameOf(plan, declared !== actual && isWithin(actual, path) ? declared + path.slice(actual.length) : path);
}

export type PathContext = Pick<RunContext, 'gate' | 'plan' | 'signal'>;

export const pathsOf = perRun(({ gate, plan: { outputDir }, signal }: PathContext) =>
  guardPaths(gate, outputDir.actual === outputDir.declared ? [] : [outputDir.actual], signal),
);

/** Asks about every risky path that is known before the run, so that no call is paid for and then wasted. */
export async function clearPaths(ctx: PathContext, nodes: StepNode[]): Promise<void> {
  const { plan } = ctx;
  const { clear } = pathsOf(ctx);
  const running = new Set(stepsToRun(plan));
  const placeOf = (path: string): string =>
    resolvePlanPath(plan, statOf(resolvePlanPath(plan, path)) ? path : (splitGlob(path)?.[0] ?? path));
  await clear(join(plan.outputDir.actual, 'summary'), 'writes');
  for (const { paths, step } of nodes) {
    if (!running.has(step)) continue;
    for (const input of paths.inputs) await clear(placeOf(input), 'reads');
    if (paths.output) await clear(placeOf(paths.output), 'writes');
  }
}
