import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../shell/environment.ts';
import { askGit, gitOutput } from '../system/git.ts';
import { memoized } from '../system/memoized.ts';
import { repositoryRoot } from '../system/paths.ts';
import type { Gate } from './types.ts';

/** Settings that name a program, and without which git's answer would be different. */
const NAMES_A_PROGRAM =
  /^(diff\.external|diff\..+\.(command|textconv)|filter\..+\.(clean|smudge|process)|merge\..+\.driver|gpg\.(.+\.)?program|core\.alternaterefscommand|(man|browser)\..+\.(cmd|path)|trailer\..+\.(cmd|command)|tar\..+\.command|hook\..+\.command)$/i;
const GIT_LFS = /^git-lfs (clean -- %f|smudge (--skip )?-- %f|filter-process( --skip)?)$/;
const MAX_REPOSITORIES = 200;

/** The name of a setting by which the repository at `cwd`, or a submodule of it, would make git run a program. */
export function programInGitSettings(cwd: string, env: Environment): string | undefined {
  const repositories = [cwd];
  for (const folder of repositories) {
    const listing = askGit(folder, env, ['config', '--list', '--includes', '--show-scope', '-z']);
    const index = askGit(folder, env, ['ls-files', '--stage', '-z', ':/']);
    if (!listing || !index || repositories.length > MAX_REPOSITORIES) return 'they could not be read';
    for (let at = 0; at < listing.length; at += 2) {
      const [key = '', ...value] = (listing[at + 1] ?? '').split('\n');
      const own = listing[at] === 'local' || listing[at] === 'worktree';
      if (own && NAMES_A_PROGRAM.test(key) && !GIT_LFS.test(value.join('\n'))) return key;
    }
    const submodules = index.filter((entry) => entry.startsWith('160000 '));
    const paths = submodules.map((entry) => join(folder, entry.slice(entry.indexOf('\t') + 1)));
    repositories.push(...paths.filter((path) => existsSync(join(path, '.git')) && !repositories.includes(path)));
  }
  return undefined;
}

/** One spelling for the names that a Mac's disk takes as the same. */
const folded = (path: string): string => path.normalize().toLowerCase();

/** Tells whether git tracks a file, and asks each repository once. Where git can't say, the answer is yes. */
export function trackedByGit({ env }: Gate): (path: string) => boolean {
  const listings = new Map<string, Set<string> | undefined>();
  function list(root: string): Set<string> | undefined {
    const names = askGit(root, env, ['ls-files', '-z']);
    const answered = names && (names.length > 0 || gitOutput(root, env, ['rev-parse', '--git-dir']));
    return answered ? new Set(names.map((name) => folded(join(root, name)))) : undefined;
  }
  return (path) => {
    const root = repositoryRoot(dirname(path));
    return root ? (memoized(listings, root, () => list(root))?.has(folded(path)) ?? true) : false;
  };
}
