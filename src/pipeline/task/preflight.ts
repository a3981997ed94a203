import { join } from 'node:path';
import type { Draft } from '../format/draft.ts';
import { stepsToRun } from '../format/plan.ts';
import { splitGlob, statOf } from './files.ts';
import { type Grounds, locate, pathsOf } from './paths.ts';

/** Asks about every risky path that is known before the run, so that no call is paid for and then wasted. */
export async function clearPaths(site: Grounds, drafts: Draft[]): Promise<void> {
  const { plan } = site;
  const { clear } = pathsOf(site);
  const running = new Set(stepsToRun(plan));
  const placeOf = (path: string): string =>
    locate(plan, statOf(locate(plan, path)) ? path : (splitGlob(path)?.[0] ?? path));
  await clear(join(plan.outputDir.actual, 'summary'), 'writes');
  for (const { paths, step } of drafts) {
    if (!running.has(step)) continue;
    for (const input of paths.inputs) await clear(placeOf(input), 'reads');
    if (paths.output) await clear(placeOf(paths.output), 'writes');
  }
}
