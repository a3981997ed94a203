// A file that a command brought in from a place that Tiller did not watch may be the only copy of it. Such files are
// marked when the change is recorded, and undo leaves them.
import { hasNewContent, type PathChange } from './difference.ts';
import { identityOf, isSaved, statIfPresent, type TreeEntry } from './entry.ts';
import { compressedPairs } from './partners.ts';
import { gitFolderOf } from './repository.ts';
import type { FileTree } from './tree.ts';

/**
 * Whether an action can take files from a place that is not watched. `possible` is a program that Tiller does not
 * know. `likely` is one that is known to remove files, where Tiller could not tell which.
 */
export type OutsideSource = 'none' | 'possible' | 'likely';

/** File times come from a coarser clock than `Date.now()`. */
const CLOCK_LAG_MS = 20;

/** The new contents that are neither a copy of, nor compressed from, something that was there before. */
export function unexplained(paths: PathChange[], earlier: TreeEntry[]): PathChange[] {
  const made = paths.filter((change) => hasNewContent(change) && !gitFolderOf(change.path));
  if (!made.length) return made;
  const sizes = new Set(made.map(({ after }) => after?.size));
  const known = new Set(
    earlier.filter(({ size }) => sizes.has(size)).flatMap((entry) => [identityOf(entry), entry.hash || []].flat()),
  );
  const compressed = new Set(
    compressedPairs(paths).flatMap(([source, result]) => (isSaved(source.before as TreeEntry) ? result : [])),
  );
  return made.filter((change) => {
    const after = change.after as TreeEntry;
    return !known.has(after.hash) && !known.has(identityOf(after)) && !compressed.has(change);
  });
}

/** A move keeps a file's time of last change, and within one disk its time of creation too. */
function isOlderThan(start: number, { path, before, after }: PathChange, knownInodes: Set<number>): boolean {
  const { mtime, ino, links } = after as TreeEntry;
  if (links > 1 && !before) return false;
  const born = knownInodes.has(ino) ? undefined : statIfPresent(path)?.birthtimeMs;
  // Where the disk counts whole seconds, this takes a new file for an old one rather than the reverse.
  return Math.min(mtime, born || start) < start - CLOCK_LAG_MS;
}

/** The files of repositories that the action made, and committed to. What went into those commits is not known. */
function newHistories(paths: PathChange[]): PathChange[] {
  const committed = new Set(paths.flatMap(({ path }) => (path.endsWith('/logs/HEAD') && gitFolderOf(path)) || []));
  const made = new Set(paths.filter(({ path, before }) => !before && committed.has(path)).map(({ path }) => path));
  return made.size ? paths.filter(({ path }) => made.has(gitFolderOf(path) ?? '')) : [];
}

export function markUnknownOrigins(paths: PathChange[], before: FileTree, source: OutsideSource): void {
  if (source === 'none') return;
  for (const change of newHistories(paths)) change.keep = 'unknown-origin';
  const suspects = unexplained(paths, before.entries);
  const knownInodes = new Set(suspects.length ? before.entries.map(({ ino }) => ino) : []);
  for (const change of suspects)
    if (source === 'likely' || isOlderThan(before.at, change, knownInodes)) change.keep = 'unknown-origin';
}
