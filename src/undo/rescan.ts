// Brings an earlier scan of one folder up to date, looking only where it may be wrong.
import type { Stats } from 'node:fs';
import { errorCode } from '../system/errors.ts';
import { type Access, withAccess } from './access.ts';
import { ancestors } from './difference.ts';
import { CLOSED, entryOf, isFolder, statIfPresent, type TreeEntry } from './entry.ts';
import { listFolder } from './names.ts';
import { isUnchanged, UNLISTABLE } from './scan.ts';
import type { FileTree } from './tree.ts';

export interface RescanOptions {
  /** The paths to look at, each with all that is below it. The folders above them are listed again too. */
  stale: Set<string>;
  skip: string[];
  /** After about this many entries below stale paths, the remaining folders are postponed. */
  budget: number;
  /** Called before a folder that may be a new one is listed. */
  onFolder?(path: string): void;
}

export interface Rescan {
  tree: FileTree;
  /** The entries that were looked at, as they were and as they are. One that has not changed is the same object. */
  before: TreeEntry[];
  after: TreeEntry[];
  postponed: string[];
}

/** An entry of the earlier scan, at `index`, and what it held, which ends before `end`. */
interface Subtree {
  index: number;
  end: number;
}

/** How many entries each folder took up when it was last measured. It is only a guess, which is checked. */
const lengths = new WeakMap<TreeEntry, number>();

function subtreeAt(entries: TreeEntry[], index: number, limit: number): Subtree {
  const entry = entries[index] as TreeEntry;
  if (!isFolder(entry)) return { index, end: index + 1 };
  const prefix = `${entry.path}/`;
  const isBelow = (at: number): boolean => !!entries[at]?.path.startsWith(prefix);
  const guess = index + (lengths.get(entry) ?? 1);
  if (!isBelow(guess) && (guess === index + 1 || isBelow(guess - 1))) return { index, end: guess };
  let [low, high] = [index + 1, limit];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isBelow(middle)) low = middle + 1;
    else high = middle;
  }
  lengths.set(entry, low - index);
  return { index, end: low };
}

function childrenOf(entries: TreeEntry[], parent: Subtree | undefined): Map<string, Subtree> {
  const children = new Map<string, Subtree>();
  for (let index = (parent?.index ?? 0) + 1; parent && index < parent.end; ) {
    const child = subtreeAt(entries, index, parent.end);
    children.set((entries[index] as TreeEntry).path, child);
    index = child.end;
  }
  return children;
}

/** Many times faster than `flat`. The groups keep within the limit on arguments. */
function joined(runs: TreeEntry[][]): TreeEntry[] {
  let all: TreeEntry[] = [];
  for (let start = 0; start < runs.length; start += 10_000) all = all.concat(...runs.slice(start, start + 10_000));
  return all;
}

/** Undefined if the folder can't be listed. */
function listStats(
  folder: string,
  access: Access,
  beforeListing: () => void,
): [string, Stats | undefined][] | undefined {
  try {
    return access.reach(folder, () => {
      beforeListing();
      return listFolder(folder).map((name) => [`${folder}/${name}`, statIfPresent(`${folder}/${name}`)]);
    });
  } catch (error) {
    if (!UNLISTABLE.includes(errorCode(error) ?? '')) throw error;
    return undefined;
  }
}

/** Whether the earlier scan has no listing of this very folder. */
const isUnlisted = (folder: TreeEntry, old: TreeEntry | undefined): boolean =>
  !isFolder(old) || old?.ino !== folder.ino || old.size === CLOSED;

function walk(root: string, known: FileTree, options: RescanOptions, access: Access): Rescan {
  const { stale, skip, onFolder } = options;
  const at = Date.now();
  const above = new Set([...stale].flatMap(ancestors));
  const found = { before: [] as TreeEntry[], after: [] as TreeEntry[], postponed: [] as string[] };
  /** The new tree, in pieces. */
  const runs: TreeEntry[][] = [[]];
  let { budget } = options;

  function copy(into: TreeEntry[], start: number, end: number): void {
    for (let index = start; index < end; index++) into.push(known.entries[index] as TreeEntry);
  }
  function add(entry: TreeEntry, was: Subtree | undefined, below: 'kept' | 'gone' | 'follows'): void {
    runs.at(-1)?.push(entry);
    found.after.push(entry);
    if (was) copy(found.before, was.index, below === 'gone' ? was.end : was.index + 1);
    if (was && below === 'kept') runs.push(known.entries.slice(was.index + 1, was.end), []);
  }

  function descend(folder: TreeEntry, was: Subtree | undefined, isDeep: boolean): void {
    const listed = listStats(folder.path, access, () => isDeep && onFolder?.(folder.path));
    add(listed ? folder : { ...folder, size: CLOSED }, was, 'follows');
    if (isDeep) budget -= listed?.length ?? 0;
    const children = childrenOf(known.entries, was);
    for (const [path, stats] of listed ?? []) {
      if (!stats) continue;
      visit(path, stats, children.get(path), isDeep);
      children.delete(path);
    }
    for (const { index, end } of children.values()) copy(found.before, index, end);
  }

  function visit(path: string, stats: Stats, was: Subtree | undefined, isBelowStale: boolean): void {
    const old = was && known.entries[was.index];
    const entry = old && isUnchanged(old, stats, known.at) ? old : entryOf(path, stats);
    const isDeep = isBelowStale || isUnlisted(entry, old) || stale.has(path);
    if (!isFolder(entry) || skip.includes(path)) add(entry, was, 'gone');
    else if (isDeep && budget <= 0) {
      found.postponed.push(path);
      add(entry, was, 'kept');
    } else if (isDeep || entry !== old || above.has(path)) descend(entry, was, isDeep);
    else add(entry, was, 'kept');
  }

  const whole = known.entries.length ? { index: 0, end: known.entries.length } : undefined;
  const stats = access.reach(root, () => statIfPresent(root));
  if (stats) visit(root, stats, whole, false);
  else found.before = known.entries;
  return { ...found, tree: { at: found.postponed.length ? known.at : at, entries: joined(runs) } };
}

/** `known` holds `root` and what is below it, in the order of a scan, or nothing. */
export const rescan = (root: string, known: FileTree, options: RescanOptions): Rescan =>
  withAccess((access) => walk(root, known, options, access));
