// Actions in one workspace may overlap, as when one Tiller runs a server while another edits. None waits for another.
// A scan sees the work of all, so each action takes out of its record what belongs to the others.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { readIfPresent } from '../system/files.ts';
import type { PathChange } from './difference.ts';
import { decodePaths, encodePaths } from './encoding.ts';
import { isHeld, sameState, type TreeEntry } from './entry.ts';
import { type Pending, pendingFolder, pendingNames, readPending, readPendingTree } from './pending.ts';
import type { UndoStore } from './store.ts';
import { coveredBy, touchedBy } from './survey.ts';

function othersRunning(store: string, own?: string): string[] {
  return pendingNames(store)
    .map((name) => join(pendingFolder(store), name))
    .filter((base) => base !== own);
}

/** Tells each action that is still running what has just been recorded, or restored. */
export function tellOthers(store: string, paths: PathChange[], own?: string): void {
  for (const base of paths.length ? othersRunning(store, own) : [])
    appendFileSync(`${base}.others`, `${JSON.stringify(encodePaths(paths))}\n`, { mode: 0o600 });
}

/** A held file belongs to one change alone. */
const borrowed = (entry: TreeEntry | undefined): TreeEntry | undefined =>
  entry && isHeld(entry) ? { ...entry, pack: 0 } : entry;

function withoutRecorded(paths: PathChange[], base: string): PathChange[] {
  // The last line is empty, or was cut short by a crash.
  const lines = (readIfPresent(`${base}.others`) ?? '').split('\n').slice(0, -1);
  const theirs = new Map<string, PathChange>();
  for (const change of lines.flatMap((line) => decodePaths(JSON.parse(line))))
    theirs.set(change.path, { ...(theirs.get(change.path) ?? change), after: change.after });
  if (!theirs.size) return paths;
  return paths.flatMap((change) => {
    const other = theirs.get(change.path);
    if (!other) return change;
    const cameFirst = sameState(other.after, change.after);
    const own = cameFirst ? { ...change, after: borrowed(other.before) } : { ...change, before: borrowed(other.after) };
    return sameState(own.before, own.after) ? [] : own;
  });
}

/** Leaves to a running action the paths that it will record, and that this one is not expected to have touched. */
function withoutClaimed(store: UndoStore, paths: PathChange[], own: Pending, base: string): PathChange[] {
  const other = readPending(base);
  if (!other) return paths;
  const [isMine, isTheirs, isWatched] = [touchedBy(own.named), touchedBy(other.named), coveredBy(other.roots)];
  const isClaimed = (change: PathChange): boolean =>
    !isMine(change) && isWatched(change.path) && (isTheirs(change) || (!!own.closed && !other.closed));
  const claimed = new Set(paths.filter(isClaimed).map(({ path }) => path));
  const tree = claimed.size ? (store.running.get(base) ?? readPendingTree(base)) : undefined;
  if (!tree) return paths;
  const seen = new Map(tree.entries.filter(({ path }) => claimed.has(path)).map((entry) => [entry.path, entry]));
  return paths.filter((change) => !claimed.has(change.path) || !sameState(seen.get(change.path), change.before));
}

/** The part of a difference that is this action's own work, as far as can be told. */
export function ownWork(store: UndoStore, base: string, pending: Pending, paths: PathChange[]): PathChange[] {
  return othersRunning(store.folder, base).reduce(
    (rest, other) => withoutClaimed(store, rest, pending, other),
    withoutRecorded(paths, base),
  );
}
