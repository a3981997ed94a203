import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomic } from '../system/files.ts';
import { cacheFolder, stateFolder } from '../system/folders.ts';
import { ancestors } from './difference.ts';
import { type Entry, hasContent } from './entry.ts';
import { type Root, scan } from './scan.ts';
import { isVast, type UndoStore } from './store.ts';
import { decodeTree, type Tree } from './tree.ts';

/** What an action is known, and suspected, to touch. */
export interface Scope {
  /** The paths that its preview names. */
  named: Root[];
  /** It may also touch anything in the workspace. */
  wide: boolean;
}

/** What a snapshot would hold, worked out without reading any content. */
export interface Survey {
  roots: Root[];
  tree: Tree;
  /** The workspace is among the roots. */
  whole: boolean;
  /** Named paths that hold too many files to watch. */
  unwatched: string[];
  toSave: Entry[];
  tooLarge: Entry[];
  /** The last snapshot's entries. */
  known: Entry[];
}

/** How long to remember that a workspace has too many files, since finding that out takes a second. */
const CROWDED_MS = 3_600_000;

export const indexPath = (store: string): string => join(store, 'index');

export function readTree(path: string): Tree | undefined {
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
  return (path) => all.has(path) || (deep.size > 0 && ancestors(path).some((folder) => deep.has(folder)));
}

function outermost(roots: Root[]): Root[] {
  const deep = new Set(roots.filter((root) => root.deep).map(({ path }) => path));
  const paths = [...new Set(roots.map(({ path }) => path))].sort();
  return paths
    .filter((path) => !ancestors(path).some((folder) => deep.has(folder)))
    .map((path) => ({ path, deep: deep.has(path) }));
}

/** The entries that do not fit in `bytes`, when the smallest are taken first. */
export function beyondBudget(entries: Entry[], bytes: number): Set<Entry> {
  let total = 0;
  for (const { size } of entries) total += size;
  if (total <= bytes) return new Set();
  const beyond = new Set<Entry>();
  for (const entry of entries.toSorted((a, b) => b.size - a.size)) {
    if (total <= bytes) break;
    beyond.add(entry);
    total -= entry.size;
  }
  return beyond;
}

function scanWhole(store: UndoStore, named: Root[], known: Tree | undefined): [Root[], Tree] | undefined {
  const marker = join(store.folder, `crowded-${store.limits.files}`);
  if (isVast(store.workspace) || Date.now() - (statSync(marker, { throwIfNoEntry: false })?.mtimeMs ?? 0) < CROWDED_MS)
    return undefined;
  const roots = outermost([{ path: store.workspace, deep: true }, ...named]);
  const tree = scan(roots, { known, skip: ownFolders(), most: store.limits.files });
  if (!tree && roots.length === 1) writeAtomic(marker, '');
  return tree && [roots, tree];
}

export function survey(store: UndoStore, scope: Scope): Survey {
  const { files, bytes } = store.limits;
  const skip = ownFolders();
  const known = scope.wide ? readTree(indexPath(store.folder)) : undefined;
  let found = scope.wide ? scanWhole(store, scope.named, known) : undefined;
  let whole = found !== undefined;
  const unwatched: string[] = [];
  if (!found) {
    const roots: Root[] = [];
    const tree: Tree = { at: Date.now(), entries: [] };
    for (const root of outermost(scope.named)) {
      const part =
        root.deep && isVast(root.path) ? undefined : scan([root], { skip, most: files - tree.entries.length });
      if (part) roots.push(root);
      else unwatched.push(root.path);
      for (const entry of part?.entries ?? []) tree.entries.push(entry);
    }
    // It may have been a named path outside the workspace that was too much.
    found = scope.wide && unwatched.length ? scanWhole(store, roots, known) : undefined;
    whole = found !== undefined;
    found ??= [roots, tree];
  }

  const [roots, tree] = found;
  const contents = tree.entries.filter(hasContent);
  const beyond = beyondBudget(contents, bytes);
  if (beyond.size) {
    // What the action names has a budget of its own.
    const isNamed = coveredBy(scope.named);
    const named = [...beyond].filter(({ path }) => isNamed(path));
    const stillBeyond = beyondBudget(named, bytes);
    for (const entry of named) if (!stillBeyond.has(entry)) beyond.delete(entry);
  }
  const unsaved = contents.filter(({ hash }) => !hash);
  const [toSave, tooLarge] = [
    unsaved.filter((entry) => !beyond.has(entry)),
    unsaved.filter((entry) => beyond.has(entry)),
  ];
  return { roots, tree, whole, unwatched, toSave, tooLarge, known: known?.entries ?? [] };
}
