import { dirname, join } from 'node:path';
import { askGit, gitOutput } from '../system/git.ts';
import { memoized } from '../system/memoized.ts';
import { repositoryRoot } from '../system/paths.ts';
import type { Gate } from './types.ts';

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
