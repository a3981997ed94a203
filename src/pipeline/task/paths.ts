import { relative } from 'node:path';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import { resolvePath } from '../../system/paths.ts';
import type { Plan } from '../format/plan.ts';
import { perSite, type Site } from './site.ts';

export const STATE_FOLDER = '.tiller';

/** A path as the pipeline's file writes it, made absolute, and moved as `--output-dir` says. */
export function locate({ folder, outputDir: { declared, actual } }: Plan, written: string): string {
  const path = resolvePath(folder, written);
  return declared !== actual && isWithin(declared, path) ? actual + path.slice(declared.length) : path;
}

export const nameOf = ({ folder }: Plan, path: string): string =>
  isWithin(folder, path) ? path.slice(folder.length + 1) : relative(folder, path);

/** The name that a model is told. It stays the same wherever `--output-dir` puts the file, as the cache key then does. */
export function declaredName(plan: Plan, path: string): string {
  const { declared, actual } = plan.outputDir;
  return nameOf(plan, declared !== actual && isWithin(actual, path) ? declared + path.slice(actual.length) : path);
}

export type Grounds = Pick<Site, 'gate' | 'plan' | 'signal'>;

export const pathsOf = perSite(({ gate, plan: { outputDir }, signal }: Grounds) =>
  guardPaths(gate, outputDir.actual === outputDir.declared ? [] : [outputDir.actual], signal),
);
