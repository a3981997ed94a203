// Paths of one step that must be restored together or not at all. Half of a rename would lose the file.

import { extname } from 'node:path';
import { memoized } from '../system/memoized.ts';
import { lostContent, type PathChange } from './difference.ts';
import { hasContent, identityOf, isFile, sameContent, type TreeEntry } from './entry.ts';

type Pair = [source: PathChange, result: PathChange];

const withoutExtension = (path: string): string => path.slice(0, path.length - extname(path).length);

/** A file that went and one that came, whose names differ by an extension, such as `a.log` and `a.log.gz`. */
export function compressedPairs(paths: PathChange[]): Pair[] {
  const came = paths.filter(({ before, after }) => !before && isFile(after));
  const went = came.length ? paths.filter(({ before, after }) => !after && isFile(before)) : [];
  const byName = new Map(went.map((change) => [change.path, change]));
  const byStem = new Map(went.map((change) => [withoutExtension(change.path), change]));
  return came.flatMap((result): Pair[] => {
    const source = byName.get(withoutExtension(result.path)) ?? byStem.get(result.path);
    return source ? [[source, result]] : [];
  });
}

function renamedPairs(paths: PathChange[]): Pair[] {
  // A move to another disk makes a new file, with the same content and time.
  const keysOf = (entry: TreeEntry): string[] =>
    entry.hash && entry.size ? [identityOf(entry), `${entry.hash} ${entry.mtime}`] : [identityOf(entry)];
  const results = paths.filter(
    ({ before, after }) => after && hasContent(after) && !(before && sameContent(before, after)),
  );
  const sources = new Map<string, PathChange>();
  for (const change of results.length ? paths : [])
    if (lostContent(change)) for (const key of keysOf(change.before as TreeEntry)) sources.set(key, change);
  return results.flatMap((result): Pair[] => {
    const [source] = keysOf(result.after as TreeEntry).flatMap((key) => sources.get(key) ?? []);
    return source ? [[source, result]] : [];
  });
}

/** An SQLite database is corrupt without the log that goes with it. */
function databasePairs(paths: PathChange[]): [string, string][] {
  return paths.flatMap(({ path }): [string, string][] => {
    const database = /^(.*)-(wal|shm|journal)$/.exec(path)?.[1];
    return database ? [[database, path]] : [];
  });
}

/** The given paths, with all that must go with them. */
export function withPartners(chosen: Iterable<string>, steps: PathChange[][]): Set<string> {
  const partners = new Map<string, string[]>();
  const link = (from: string, to: string): unknown => memoized(partners, from, () => []).push(to);
  for (const paths of steps) {
    const moves = [...renamedPairs(paths), ...compressedPairs(paths)].map(([a, b]) => [a.path, b.path] as const);
    for (const [a, b] of [...moves, ...databasePairs(paths)]) {
      link(a, b);
      link(b, a);
    }
  }
  const all = new Set(chosen);
  for (const path of all) for (const partner of partners.get(path) ?? []) all.add(partner);
  return all;
}
