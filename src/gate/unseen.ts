// What a rehearsal or a dry run can't see: mounts inside the workspace, and what git's hooks do.
import { join, resolve } from 'node:path';
import type { Part, Review } from '../review/types.ts';
import type { Environment } from '../shell/environment.ts';
import { readIfPresent } from '../system/files.ts';
import { askGit } from '../system/git.ts';
import { isInside, repositoryRoot } from '../system/paths.ts';
import { diskProbe } from './disk.ts';
import { gitRecords } from './predict.ts';

/** Linux only, as rehearsals are. */
export function mountsInside(workspace: string): string[] {
  const points = (readIfPresent('/proc/self/mountinfo') ?? '').split('\n').flatMap((line) => line.split(' ')[4] ?? []);
  return points
    .map((point) =>
      point.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8))),
    )
    .filter((point) => point !== workspace && isInside(workspace, point));
}

const MAKES_NO_COMMIT = /^(add|rm|mv|reset|restore|stash|checkout|switch|branch|tag)$/;
const RUNS_WITHOUT_COMMIT = /^(post-checkout|post-index-change|reference-transaction)$/;

function hookOf({ cwd = '', words }: Part, env: Environment): string | undefined {
  const verb = words[words[0] === '-C' ? 2 : 0] ?? '';
  const [root, records] = [repositoryRoot(cwd), gitRecords(cwd)];
  if (!root || !records || verb === 'clean') return undefined;
  // The last value is Tiller's own, which switches hooks off.
  const chosen = askGit(cwd, env, ['config', '-z', '--path', '--get-all', 'core.hooksPath'])?.at(-2);
  const hooks = diskProbe.list(chosen ? resolve(root, chosen) : join(records, 'hooks')) ?? [];
  return hooks.find((name) => (MAKES_NO_COMMIT.test(verb) ? RUNS_WITHOUT_COMMIT.test(name) : !name.includes('.')));
}

/** Says so if a git hook may run. */
export function hookDoubt({ parts }: Review, env: Environment): string | undefined {
  const changing = parts.filter(
    ({ program, cwd, effects }) => program === 'git' && cwd && effects.some(({ kind }) => kind === 'writes'),
  );
  const hook = changing.map((part) => hookOf(part, env)).find(Boolean);
  return hook && `git's ${hook} hook may change more`;
}
