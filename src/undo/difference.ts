import { dirname } from 'node:path';
import { CLOSED, isFile, isFolder, sameAttributes, sameContent, type TreeEntry } from './entry.ts';

export interface PathChange {
  path: string;
  before?: TreeEntry;
  after?: TreeEntry;
  /** Why `after` may be the only copy of something, so that undo must leave it. */
  keep?: 'unknown-origin' | 'after-kill' | 'during-job';
  undoneAt?: number;
}

/** The path has a file that it did not have before: a new one, or new content. */
export function hasNewContent({ before, after }: PathChange): boolean {
  return !!after && isFile(after) && after.size > 0 && !(before && sameContent(before, after));
}

/** The path no longer has the file that it had: it was deleted, moved or overwritten. */
export function lostContent({ before, after }: PathChange): boolean {
  return !!before && isFile(before) && !(after && sameContent(before, after));
}

export function differs(before: TreeEntry | undefined, after: TreeEntry | undefined): boolean {
  if (!before || !after) return before !== after;
  return (
    !sameContent(before, after) || !sameAttributes(before, after) || (!isFolder(before) && before.mtime !== after.mtime)
  );
}

export function ancestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...ancestors(parent)];
}

/** Folders come before what they hold. */
export const byPath = (a: { path: string }, b: { path: string }): number =>
  a.path < b.path ? -1 : Number(a.path > b.path);

function withTwins(changes: PathChange[], after: TreeEntry[]): PathChange[] {
  const linked = (entry: TreeEntry | undefined): entry is TreeEntry =>
    entry !== undefined && entry.links > 1 && !isFolder(entry);
  if (!changes.some((change) => linked(change.before) || linked(change.after))) return changes;
  const changed = new Set(changes.map(({ path }) => path));
  const twins = new Map(after.filter(({ path }) => !changed.has(path)).map(({ ino, path }) => [ino, path]));
  const named = (entry: TreeEntry | undefined): TreeEntry | undefined =>
    linked(entry) ? { ...entry, twin: twins.get(entry.ino) } : entry;
  return changes.map((change) => ({ ...change, before: named(change.before), after: named(change.after) }));
}

/** `before` and `after` may be the same part of two trees. Then `all` is the whole of the later one. */
export function difference(before: TreeEntry[], after: TreeEntry[], all = after): PathChange[] {
  // Most of a tree is the very same objects at its start and its end.
  let start = 0;
  const alike = (a: TreeEntry | undefined, b: TreeEntry | undefined): boolean =>
    a === b || (a?.path === b?.path && !differs(a, b) && a?.size === b?.size && a?.size !== CLOSED);
  const shorter = Math.min(before.length, after.length);
  while (start < shorter && alike(before[start], after[start])) start++;
  let end = 0;
  while (end < shorter - start && alike(before[before.length - 1 - end], after[after.length - 1 - end])) end++;

  const pairs = new Map<string, PathChange>();
  for (const entry of before.slice(start, before.length - end))
    pairs.set(entry.path, { path: entry.path, before: entry });
  for (const entry of after.slice(start, after.length - end)) {
    pairs.set(entry.path, { path: entry.path, before: pairs.get(entry.path)?.before, after: entry });
  }
  const isClosed = (path: string): boolean =>
    pairs.get(path)?.before?.size === CLOSED || pairs.get(path)?.after?.size === CLOSED;
  const anyClosed = [...pairs.keys()].some(isClosed);
  const changes = [...pairs.values()].filter(
    (pair) => differs(pair.before, pair.after) && !(anyClosed && ancestors(pair.path).some(isClosed)),
  );
  return withTwins(changes, all).sort(byPath);
}

/** Differences, one after the other, as one. */
export function combine(differences: PathChange[][]): PathChange[] {
  if (differences.length === 1) return differences[0] as PathChange[];
  const merged = new Map<string, PathChange>();
  for (const change of differences.flat()) {
    const earlier = merged.get(change.path);
    merged.set(change.path, earlier ? { ...earlier, after: change.after } : change);
  }
  return [...merged.values()].filter(({ before, after }) => differs(before, after)).sort(byPath);
}
