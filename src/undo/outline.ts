// Groups a change for showing to people and to the model: source files, commits, and what git ignores.

import { constants, readFileSync } from 'node:fs';
import { memoized } from '../system/memoized.ts';
import { type RepositoryChange, repositoryChanges } from './commits.ts';
import type { PathChange } from './difference.ts';
import { entryOf, hasContent, isHeld, isSaved, sameContent, statIfPresent, type TreeEntry } from './entry.ts';
import { presenceTest } from './holds.ts';
import { ignoredRoots } from './ignored.ts';
import { native } from './names.ts';
import { contentOf } from './packs.ts';
import type { UndoStore } from './store.ts';
import { type FileChange, isGitInternal, summarize } from './summary.ts';

export interface IgnoredFolder {
  path: string;
  files: FileChange[];
}

export interface Outline {
  /** All that is not ignored, with git's hooks and settings. */
  sources: FileChange[];
  repositories: RepositoryChange[];
  /** Ignored files that are in no ignored folder, such as `.env`. */
  ignoredFiles: FileChange[];
  ignoredFolders: IgnoredFolder[];
  /** Git's own records, which are never listed. */
  gitInternals: FileChange[];
}

type Reader = (entry: TreeEntry) => (() => Buffer) | undefined;

/** A deleted file that the store kept whole leaves it when the deletion is undone. It is then read in its place. */
function readerOf({ folder }: UndoStore): Reader {
  const isInStore = presenceTest(folder);
  return (entry) => {
    if (!isSaved(entry)) return undefined;
    if (!isHeld(entry) || isInStore(entry)) return () => contentOf(folder, entry);
    const stats = statIfPresent(entry.path);
    const isBack = stats?.isFile() && stats.mode & constants.S_IRUSR && sameContent(entry, entryOf(entry.path, stats));
    return isBack ? () => readFileSync(native(entry.path)) : undefined;
  };
}

export const filesOf = (store: UndoStore, paths: PathChange[]): FileChange[] => summarize(paths, readerOf(store));

/** As `ignoredRoots`, with the `.gitignore` files that only the store still has. */
function ignoredIn(
  workspace: string,
  paths: PathChange[],
  textOf: (entry?: TreeEntry) => string | undefined,
): Map<string, string> {
  const saved = new Map(paths.filter(({ path }) => path.endsWith('.gitignore')).map((change) => [change.path, change]));
  return ignoredRoots(
    workspace,
    paths.map(({ path }) => path),
    (path) => textOf(saved.get(path)?.after ?? saved.get(path)?.before),
  );
}

export function outlineOf(store: UndoStore, paths: PathChange[]): Outline {
  const reader = readerOf(store);
  const textOf = (entry?: TreeEntry): string | undefined =>
    entry && hasContent(entry) ? reader(entry)?.().toString() : undefined;
  const roots = ignoredIn(store.workspace, paths, textOf);
  const isInIgnoredFolder = ({ path }: TreeEntry): boolean => (roots.get(path) ?? path) !== path;
  const [sources, gitInternals]: [FileChange[], FileChange[]] = [[], []];
  const ignored = new Map<string, FileChange[]>();
  for (const file of summarize(paths, (entry) => (isInIgnoredFolder(entry) ? undefined : reader(entry)))) {
    // A source file that moves into an ignored folder, or out of one, is still a change to the sources.
    const root = file.from && !roots.has(file.from) ? undefined : roots.get(file.path);
    if (root) memoized(ignored, root, () => []).push(file);
    else (isGitInternal(file) ? gitInternals : sources).push(file);
  }
  const groups = [...ignored].map(([path, files]) => ({ path, files }));
  const isFolder = ({ path, files }: IgnoredFolder): boolean => files.some((file) => file.folder || file.path !== path);
  return {
    sources,
    repositories: repositoryChanges(paths, textOf),
    ignoredFiles: groups.filter((group) => !isFolder(group)).flatMap(({ files }) => files),
    ignoredFolders: groups.filter(isFolder),
    gitInternals,
  };
}

/** The paths as a person would name them: the sources, then each ignored folder and each `.git` once. */
export function briefPaths(store: UndoStore, paths: string[]): string[] {
  const roots = ignoredRoots(store.workspace, paths);
  const groupOf = (path: string): string | undefined =>
    isGitInternal({ path }) ? path.replace(/(?<=[\\/]\.git)[\\/].*/s, '') : roots.get(path);
  return [...new Set([...paths.filter((path) => !groupOf(path)), ...paths.flatMap((path) => groupOf(path) ?? [])])];
}
