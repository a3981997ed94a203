// A restore moves git's branches back like any other file, but takes nothing out of git's history: the commits keep
// their objects and their lines in the reflog.
import { spawnSync } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readEdge } from '../system/files.ts';
import type { PathChange } from './difference.ts';
import { isFile, isFolder } from './entry.ts';
import { listFolder } from './names.ts';
import { contentOf } from './packs.ts';
import type { Present } from './present.ts';
import { scan } from './scan.ts';

const MAX_ENTRIES = 100_000;
const OBJECTS = /^\/(modules\/.+\/)?(lfs\/)?objects(\/|$)/;
/** The stash's log is the list of stashes, so it is restored with the stash. */
const REFLOG = /^\/((modules|worktrees)\/.+\/)?logs\/(HEAD$|refs\/(?!stash$))/;
const REFS = /^\/((modules|worktrees)\/.+\/)?(HEAD$|packed-refs$|(refs|logs|reftable)\/)/;

/** The `.git` folder that holds the path, if any. */
export function gitFolderOf(path: string): string | undefined {
  return path.includes('.git') ? /^(.*?[\\/]\.git)[\\/]/.exec(path)?.[1] : undefined;
}

/** The files, objects apart, that git has written since `time` and that no operation accounts for. */
function writtenSince(git: string, time: number, accounted: Set<string>): string[] {
  const names = listFolder(git).filter((name) => name !== 'objects' && name !== 'lfs' && name !== 'index');
  const roots = names.map((name) => ({ path: join(git, name), deep: true }));
  const tree = scan(roots, { skip: [], most: MAX_ENTRIES });
  if (!tree) return [git];
  return tree.entries
    .filter((entry) => !isFolder(entry) && entry.mtime > time && !accounted.has(entry.path))
    .map(({ path }) => path);
}

/** Whether restoring the log would only take lines off its end. */
function hasOnlyGrown(store: string, { path, after }: PathChange, present: Present): boolean {
  if (!isFile(present.at(path)) || (after && !after.hash)) return false;
  return !after || readFileSync(path).subarray(0, after.size).equals(contentOf(store, after));
}

/** For repositories that remain after the restore: the paths to keep, and the index files that later commits depend on. */
export function historyToKeep(
  store: string,
  operations: PathChange[],
  time: number,
  present: Present,
): { keep: string[]; conflicts: string[] } {
  const found = { keep: [] as string[], conflicts: [] as string[] };
  for (const git of new Set(operations.flatMap(({ path }) => gitFolderOf(path) ?? []))) {
    const goes = operations.some(({ path, after }) => path === git && !after);
    if (!isFolder(present.at(git))) continue;
    const own = operations.filter(({ path }) => gitFolderOf(path) === git);
    const paths = new Set(own.map(({ path }) => path));
    const later = writtenSince(git, time, paths);
    const isIn = (part: RegExp, { path }: PathChange): boolean => part.test(path.slice(git.length));
    if (goes || !(later.length || own.some((operation) => isIn(REFS, operation)))) continue;
    const stays = (operation: PathChange): boolean =>
      (isIn(OBJECTS, operation) && !operation.after) ||
      (isIn(REFLOG, operation) && hasOnlyGrown(store, operation, present));
    for (const { path } of own.filter(stays)) found.keep.push(path);
    const headMoved = later.some((path) => path === join(git, 'HEAD') || path.startsWith(join(git, 'refs', 'heads')));
    if (headMoved && paths.has(join(git, 'index'))) found.conflicts.push(join(git, 'index'));
  }
  return found;
}

/** Adds a line to the reflog of each HEAD that the restore moved, so that `HEAD@{1}` is where it was. */
export function noteInReflogs(records: PathChange[], message: string): void {
  const logs = records.map(({ path }) => path).filter((path) => path.endsWith('/logs/HEAD') && gitFolderOf(path));
  for (const log of new Set(logs)) {
    const logged = readEdge(log, 'end', 65_536).toString().trimEnd().split('\n').at(-1)?.split(' ')[1];
    const query = ['--git-dir', join(log, '..', '..'), 'rev-parse', '--quiet', '--verify', 'HEAD'];
    const head = logged && spawnSync('git', query, { encoding: 'utf8' }).stdout?.trim();
    const when = `${Math.floor(Date.now() / 1000)} +0000`;
    if (head && head !== logged) appendFileSync(log, `${logged} ${head} Tiller <> ${when}\t${message}\n`);
  }
}
