// A file that a command brought in from a place that Tiller did not watch may be the only copy of it. Such files are
// marked when the change is recorded, and undo leaves them.
import { hasNewContent, type PathChange } from './difference.ts';
import { type Entry, identityOf, isSaved, statIfPresent, tickOf } from './entry.ts';
import { compressedPairs } from './partners.ts';
import { gitFolderOf } from './repository.ts';
import type { Tree } from './tree.ts';

/**
 * Whether an action can take files from a place that is not watched. `possible` is a program that Tiller does not
 * know. `likely` is one that is known to remove files, where Tiller could not tell which.
 */
export type OutsideSource = 'none' | 'possible' | 'likely';

/** The new contents that are neither a copy of, nor compressed from, something that was there before. */
export function unexplained(paths: PathChange[], earlier: Entry[]): PathChange[] {
  const made = paths.filter((change) => hasNewContent(change) && !gitFolderOf(change.path));
  if (!made.length) return made;
  const sizes = new Set(made.map(({ after }) => after?.size));
  const known = new Set(
    earlier.filter(({ size }) => sizes.has(size)).flatMap((entry) => [identityOf(entry), entry.hash || []].flat()),
  );
  const compressed = new Set(
    compressedPairs(paths).flatMap(([source, result]) => (isSaved(source.before as Entry) ? result : [])),
  );
  return made.filter((change) => {
    const after = change.after as Entry;
    return !known.has(after.hash) && !known.has(identityOf(after)) && !compressed.has(change);
  });
}

/** A move keeps a file's time of last change, and within one disk its time of creation too. */
function isOlderThan(start: number, { path, before, after }: PathChange, knownInodes: Set<number>): boolean {
  const { mtime, ino, links } = after as Entry;
  if (links > 1 && !before) return false;
  const born = knownInodes.has(ino) ? undefined : statIfPresent(path)?.birthtimeMs;
  return [mtime, born || start].some((time) => time < start - tickOf(time));
}

export function markUnknownOrigins(paths: PathChange[], before: Tree, source: OutsideSource): void {
  const suspects = source === 'none' ? [] : unexplained(paths, before.entries);
  const knownInodes = new Set(suspects.length ? before.entries.map(({ ino }) => ino) : []);
  for (const change of suspects)
    if (source === 'likely' || isOlderThan(before.at, change, knownInodes)) change.keep = 'unknown-origin';
}
