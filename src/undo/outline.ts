// The one account of a change that people and the model get: source files, commits, and what git ignores.
import { type RepositoryChange, repositoryChanges } from './commits.ts';
import type { PathChange } from './difference.ts';
import { type Entry, hasContent, isSaved } from './entry.ts';
import { ignoredRoots } from './ignored.ts';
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

export function filesOf({ folder }: UndoStore, paths: PathChange[]): FileChange[] {
  return summarize(paths, (entry) => (isSaved(entry) ? () => contentOf(folder, entry) : undefined));
}

function savedText({ folder }: UndoStore, entry: Entry | undefined): string | undefined {
  return entry && hasContent(entry) && isSaved(entry) ? contentOf(folder, entry).toString() : undefined;
}

/** As `ignoredRoots`, with the `.gitignore` files that only the store still has. */
function ignoredIn(store: UndoStore, paths: PathChange[]): Map<string, string> {
  const saved = new Map(paths.filter(({ path }) => path.endsWith('.gitignore')).map((change) => [change.path, change]));
  return ignoredRoots(
    store.workspace,
    paths.map(({ path }) => path),
    (path) => savedText(store, saved.get(path)?.after ?? saved.get(path)?.before),
  );
}

export function outlineOf(store: UndoStore, paths: PathChange[]): Outline {
  const roots = ignoredIn(store, paths);
  const [sources, gitInternals]: [FileChange[], FileChange[]] = [[], []];
  const ignored = new Map<string, FileChange[]>();
  for (const file of filesOf(store, paths)) {
    // A source file that moves into an ignored folder, or out of one, is still a change to the sources.
    const root = file.from && !roots.has(file.from) ? undefined : roots.get(file.path);
    if (root) ignored.get(root)?.push(file) ?? ignored.set(root, [file]);
    else (isGitInternal(file) ? gitInternals : sources).push(file);
  }
  const groups = [...ignored].map(([path, files]) => ({ path, files }));
  const isFolder = ({ path, files }: IgnoredFolder): boolean => files.some((file) => file.folder || file.path !== path);
  return {
    sources,
    repositories: repositoryChanges(paths, (entry) => savedText(store, entry)),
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
