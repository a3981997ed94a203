// While an action runs, its snapshot lies in `pending/`: `NAME.tree`, `NAME.json`, and perhaps `NAME.others`. NAME
// starts with the stamp of its Tiller's process, so that the next Tiller can finish the record if that one is killed.
// If there is a `NAME.newer`, the tree is an earlier one, and that file holds the entries that have changed since.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../system/files.ts';
import type { TreeEntry } from './entry.ts';
import type { OutsideSource } from './origin.ts';
import type { Root } from './scan.ts';
import { loadTree } from './survey.ts';
import type { FileTree } from './tree.ts';

/** What is known of an action before it runs. */
export interface Action {
  /** Of the change, which may be a whole turn. */
  label: string;
  stepLabel?: string;
  cwd: string;
  uncovered: string[];
  /** The paths that its preview names. */
  named: Root[];
  /** It touches nothing but those. */
  closed?: boolean;
  deletesOnly?: boolean;
  /** It runs in the background, while the user goes on working. */
  isJob?: boolean;
  outsideSource?: OutsideSource;
  sources?: string[];
}

export interface Pending extends Action {
  version: 1;
  roots: Root[];
  /** The workspace is among the roots. */
  whole: boolean;
}

export const pendingFolder = (store: string): string => join(store, 'pending');

export function pendingNames(store: string): string[] {
  return [...new Set(namesIn(pendingFolder(store)).map((file) => file.replace(/\..*/, '')))];
}

/** How `NAME.newer` says that a path is gone. */
export const removalOf = (entry: TreeEntry): TreeEntry => ({ ...entry, mode: 0, hash: '', pack: 0 });

/** Undefined if its files are not whole. */
export function readPendingTree(base: string): FileTree | undefined {
  const tree = loadTree(`${base}.tree`);
  if (!tree || !existsSync(`${base}.newer`)) return tree;
  const newer = loadTree(`${base}.newer`);
  if (!newer) return undefined;
  const latest = new Map([...tree.entries, ...newer.entries].map((entry) => [entry.path, entry]));
  return { at: newer.at, entries: [...latest.values()].filter(({ mode }) => mode !== 0) };
}

/** Undefined if Tiller was killed before it had written the file. */
export function readPending(base: string): Pending | undefined {
  try {
    return JSON.parse(readFileSync(`${base}.json`, 'utf8'));
  } catch {
    return undefined;
  }
}
