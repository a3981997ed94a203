import { accessSync, constants, existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeAtomic } from '../system/files.ts';
import { cacheFolder, stateFolder } from '../system/folders.ts';
import { memoized } from '../system/memoized.ts';
import { ancestors, type PathChange } from './difference.ts';
import { CLOSED, hasContent, isFile, isFolder, type TreeEntry } from './entry.ts';
import { holdTest } from './holds.ts';
import { native } from './names.ts';
import { type Root, scan } from './scan.ts';
import { freeBytes, isHomeOrAbove, type UndoStore } from './store.ts';
import { decodeTree, type FileTree } from './tree.ts';
import { writersOf } from './writers.ts';

/** What an action is known, and suspected, to touch. */
export interface ActionScope {
  /** The paths that its preview names. */
  named: Root[];
  /** It may also touch anything in the workspace. */
  wide: boolean;
  /** It only deletes, so its files can be held and need not be copied. */
  deletesOnly?: boolean;
}

/** What a snapshot would hold, worked out without reading any content. */
export interface Survey {
  roots: Root[];
  tree: FileTree;
  /** The workspace is among the roots. */
  whole: boolean;
  /** Named paths that hold too many files to watch. */
  unwatched: string[];
  toSave: TreeEntry[];
  toHold: TreeEntry[];
  tooLarge: TreeEntry[];
  /** Files that can't be read, and pipes, sockets and devices. */
  unsavable: TreeEntry[];
  /** Folders that can't be listed. */
  closed: TreeEntry[];
  /** The last snapshot's entries. */
  known: TreeEntry[];
}

type Scanned = Pick<Survey, 'roots' | 'tree' | 'whole' | 'unwatched'>;
type Saving = Pick<Survey, 'toSave' | 'toHold' | 'tooLarge'>;

/** How long to remember that a workspace has too many files, since finding that out takes a second. */
const CROWDED_MS = 3_600_000;
/** A deletion copies nothing, so only the memory for its list of files limits it. */
const MAX_DELETED_ENTRIES = 1_000_000;

export const indexPath = (store: string): string => join(store, 'index');

export function loadTree(path: string): FileTree | undefined {
  return existsSync(path) ? decodeTree(readFileSync(path)) : undefined;
}

/** Tiller's own folders, which may lie inside a workspace. */
export function ownFolders(): string[] {
  return [stateFolder(), cacheFolder()].map((folder) => (existsSync(folder) ? realpathSync(folder) : folder));
}

/** Tells whether a path is one of the roots, or below a deep one. */
export function coveredBy(roots: Root[]): (path: string) => boolean {
  const all = new Set(roots.map(({ path }) => path));
  const deep = new Set(roots.filter((root) => root.deep).map(({ path }) => path));
  const folders = new Map<string, boolean>();
  function isBelowDeep(path: string): boolean {
    const parent = dirname(path);
    return parent !== path && memoized(folders, parent, () => deep.has(parent) || isBelowDeep(parent));
  }
  return (path) => all.has(path) || (deep.size > 0 && isBelowDeep(path));
}

/** Tells whether a change is to one of the roots, or makes a folder on the way to one. */
export function touchedBy(roots: Root[]): (change: PathChange) => boolean {
  const isCovered = coveredBy(roots);
  const onTheWay = new Set(roots.flatMap(({ path }) => ancestors(path)));
  return ({ path, after }) => isCovered(path) || (isFolder(after) && onTheWay.has(path));
}

function outermost(roots: Root[]): Root[] {
  const deep = new Set(roots.filter((root) => root.deep).map(({ path }) => path));
  const paths = [...new Set(roots.map(({ path }) => path))].sort();
  return paths
    .filter((path) => !ancestors(path).some((folder) => deep.has(folder)))
    .map((path) => ({ path, deep: deep.has(path) }));
}

/** The entries that do not fit in `bytes`, when the smallest are taken first. */
export function beyondBudget(entries: TreeEntry[], bytes: number): Set<TreeEntry> {
  let total = 0;
  for (const { size } of entries) total += size;
  if (total <= bytes) return new Set();
  const beyond = new Set<TreeEntry>();
  for (const entry of entries.toSorted((a, b) => b.size - a.size)) {
    if (total <= bytes) break;
    beyond.add(entry);
    total -= entry.size;
  }
  return beyond;
}

const crowdedMarker = ({ folder, limits }: UndoStore): string => join(folder, `crowded-${limits.files}`);
export const markCrowded = (store: UndoStore): void => writeAtomic(crowdedMarker(store), '');

/** Whether the workspace is known to be too large to save whole. */
export function isCrowded(store: UndoStore): boolean {
  const markedAt = statSync(crowdedMarker(store), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return isHomeOrAbove(store.workspace) || Date.now() - markedAt < CROWDED_MS;
}

function scanWhole(store: UndoStore, named: Root[], known?: FileTree): Pick<Survey, 'roots' | 'tree'> | undefined {
  if (isCrowded(store)) return undefined;
  const roots = outermost([{ path: store.workspace, deep: true }, ...named]);
  const tree = scan(roots, { known, skip: ownFolders(), most: store.limits.files });
  if (!tree && roots.length === 1) markCrowded(store);
  return tree && { roots, tree };
}

function scanNamed({ limits }: UndoStore, { named, deletesOnly }: ActionScope): Omit<Scanned, 'whole'> {
  const most = deletesOnly ? Math.max(limits.files, MAX_DELETED_ENTRIES) : limits.files;
  const skip = ownFolders();
  const isTooWide = ({ path, deep }: Root): boolean => deep && isHomeOrAbove(path);
  const all = outermost(named);
  const together = all.some(isTooWide) ? undefined : scan(all, { skip, most });
  if (together) return { roots: all, tree: together, unwatched: [] };
  const found = {
    roots: [] as Root[],
    tree: { at: Date.now(), entries: [] as TreeEntry[] },
    unwatched: [] as string[],
  };
  for (const root of all) {
    const part = isTooWide(root) ? undefined : scan([root], { skip, most: most - found.tree.entries.length });
    if (part) found.roots.push(root);
    else found.unwatched.push(root.path);
    for (const entry of part?.entries ?? []) found.tree.entries.push(entry);
  }
  return found;
}

function scanScope(store: UndoStore, scope: ActionScope, known?: FileTree): Scanned {
  const all = scope.wide ? scanWhole(store, scope.named, known) : undefined;
  if (all) return { ...all, whole: true, unwatched: [] };
  const named = scanNamed(store, scope);
  // It may have been a named path outside the workspace that was too much.
  const rest = scope.wide && named.unwatched.length ? scanWhole(store, named.roots, known) : undefined;
  return { ...named, ...rest, whole: rest !== undefined };
}

/** The unsaved contents that don't fit. What the action names has a budget of its own. */
function pastBudget(contents: TreeEntry[], named: Root[], bytes: number): Set<TreeEntry> {
  const beyond = beyondBudget(contents, bytes);
  const isNamed = coveredBy(named);
  const wanted = [...beyond].filter(({ path }) => isNamed(path));
  const stillBeyond = beyondBudget(wanted, bytes);
  for (const entry of wanted) if (!stillBeyond.has(entry)) beyond.delete(entry);
  return beyond;
}

/**
 * Before a deletion, files are held where they can be. One that has another name, or a writer, could still change in
 * the store, so it is copied if there is room.
 */
function planDeletion(store: UndoStore, contents: TreeEntry[]): Saving {
  const unsaved = contents.filter(({ hash }) => !hash);
  const canHold = holdTest(store.folder);
  const written = new Set(writersOf(unsaved.map(({ path }) => path)).map(({ path }) => path));
  const toCopy = new Set(unsaved.filter((entry) => entry.links > 1 || written.has(entry.path) || !canHold(entry)));
  const beyond = beyondBudget([...toCopy], Math.min(store.limits.bytes, freeBytes() * 0.9));
  return {
    toSave: [...toCopy].filter((entry) => !beyond.has(entry)),
    toHold: unsaved.filter((entry) => !toCopy.has(entry) || (beyond.has(entry) && canHold(entry))),
    tooLarge: [...beyond].filter((entry) => !canHold(entry)),
  };
}

function planCopies(store: UndoStore, contents: TreeEntry[], named: Root[]): Saving {
  const beyond = pastBudget(contents, named, store.limits.bytes);
  const unsaved = contents.filter(({ hash }) => !hash);
  return {
    toSave: unsaved.filter((entry) => !beyond.has(entry)),
    toHold: [],
    tooLarge: unsaved.filter((entry) => beyond.has(entry)),
  };
}

/** The user's own files can always be opened, whatever their mode. */
function isUnreadable(entry: TreeEntry): boolean {
  if (!isFile(entry) || entry.uid === process.getuid?.()) return false;
  try {
    accessSync(native(entry.path), constants.R_OK);
    return false;
  } catch {
    return true;
  }
}

function planSaving(store: UndoStore, scope: ActionScope, entries: TreeEntry[]): Omit<Survey, keyof Scanned | 'known'> {
  const contents = entries.filter(hasContent);
  const saving = scope.deletesOnly ? planDeletion(store, contents) : planCopies(store, contents, scope.named);
  const special = entries.filter((entry) => !hasContent(entry) && !isFolder(entry));
  const unsavable = [...saving.toSave.filter(isUnreadable), ...special];
  return { ...saving, unsavable, closed: entries.filter(({ size }) => size === CLOSED) };
}

export function survey(store: UndoStore, scope: ActionScope): Survey {
  const known = scope.wide ? loadTree(indexPath(store.folder)) : undefined;
  const found = scanScope(store, scope, known);
  return { ...found, ...planSaving(store, scope, found.tree.entries), known: known?.entries ?? [] };
}

/** The same from a tree of the workspace that is up to date, of whose entries only `toPlan` need a decision. */
export function surveyOf(store: UndoStore, named: Root[], tree: FileTree, toPlan: TreeEntry[]): Omit<Survey, 'known'> {
  const roots = [{ path: store.workspace, deep: true }];
  return { roots, tree, whole: true, unwatched: [], ...planSaving(store, { named, wide: true }, toPlan) };
}
