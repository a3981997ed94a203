// A repository's files depend on one another: a later commit or tag may rest on objects that the change created.
import { join } from 'node:path';
import type { PathChange } from './difference.ts';
import { isFolder } from './entry.ts';
import { listFolder } from './names.ts';
import { scan } from './scan.ts';

const MAX_ENTRIES = 100_000;
const STORES_OBJECTS = /^\/(modules\/.+\/)?(lfs\/)?objects(\/|$)/;

/** The `.git` folder that holds the path, if any. */
export function gitFolderOf(path: string): string | undefined {
  return /^(.*?[\\/]\.git)[\\/]/.exec(path)?.[1];
}

/** The files, objects apart, that git has written since `time` and that the steps do not account for. */
function writtenSince(git: string, time: number, steps: Set<string>): string[] {
  let names: string[];
  try {
    names = listFolder(git).filter((name) => name !== 'objects' && name !== 'lfs');
  } catch {
    return [];
  }
  const tree = scan(
    names.map((name) => ({ path: join(git, name), deep: true })),
    { skip: [], most: MAX_ENTRIES },
  );
  if (!tree) return [git];
  return tree.entries
    .filter((entry) => !isFolder(entry) && entry.mtime > time && !steps.has(entry.path))
    .map(({ path }) => path);
}

/** For repositories that were used after `time`: the objects that must stay, and indexes that must not be rolled back. */
export function laterGitWork(steps: PathChange[], time: number): { keep: string[]; conflicts: string[] } {
  const paths = new Set(steps.map(({ path }) => path));
  const found = { keep: [] as string[], conflicts: [] as string[] };
  for (const git of new Set(steps.flatMap(({ path }) => gitFolderOf(path) ?? []))) {
    const later = writtenSince(git, time, paths).filter((path) => path !== join(git, 'index'));
    if (!later.length) continue;
    for (const { path, after } of steps) {
      if (!after && path.startsWith(git) && STORES_OBJECTS.test(path.slice(git.length))) found.keep.push(path);
    }
    const headMoved = later.includes(join(git, 'logs', 'HEAD')) || later.includes(join(git, 'HEAD'));
    if (headMoved && paths.has(join(git, 'index'))) found.conflicts.push(join(git, 'index'));
  }
  return found;
}
