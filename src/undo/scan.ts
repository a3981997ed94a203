import type { Stats } from 'node:fs';
import { sep } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { type Access, withAccess } from './access.ts';
import { CLOSED, entryOf, isFolder, statIfPresent, type TreeEntry, tickOf } from './entry.ts';
import { listFolder } from './names.ts';
import { diskSpelling } from './spelling.ts';
import type { FileTree } from './tree.ts';

/** A path to watch. With `deep`, all that is below it too. */
export interface Root {
  path: string;
  deep: boolean;
}

export interface ScanOptions {
  /** An earlier scan. An entry that has not changed is that scan's own object, with its content already saved. */
  known?: FileTree;
  skip: string[];
  /** Past this many entries the scan gives up. */
  most: number;
}

export const UNLISTABLE = ['EACCES', 'EPERM', 'ENOENT', 'ENOTDIR'];

/** A file written again within one tick of the clock keeps its times, so a very recent one never counts as unchanged. */
export function isUnchanged(old: TreeEntry, stats: Stats, scannedAt: number): boolean {
  return (
    old.ctime === stats.ctimeMs &&
    old.mtime === stats.mtimeMs &&
    old.size === (isFolder(old) ? 0 : stats.size) &&
    old.ino === stats.ino &&
    old.mode === stats.mode &&
    old.ctime < scannedAt - tickOf(old.ctime)
  );
}

/** Finds a path's earlier entry. Scans go in the same order, so it is nearly always the next one. */
function finder(entries: TreeEntry[]): (path: string) => TreeEntry | undefined {
  let next = 0;
  let positions: Map<string, number> | undefined;
  return (path) => {
    if (entries[next]?.path === path) return entries[next++];
    positions ??= new Map(entries.map((entry, index) => [entry.path, index]));
    const index = positions.get(path);
    if (index === undefined) return undefined;
    next = index + 1;
    return entries[index];
  };
}

function walk(roots: Root[], { known, skip, most }: ScanOptions, access: Access): TreeEntry[] | undefined {
  const entries: TreeEntry[] = [];
  const find = finder(known?.entries ?? []);
  const scannedAt = known?.at ?? 0;

  function record(path: string, stats: Stats): TreeEntry {
    const old = find(path);
    const entry = old && !isFolder(old) && isUnchanged(old, stats, scannedAt) ? old : entryOf(path, stats);
    entries.push(entry);
    return entry;
  }

  function descend(folder: TreeEntry): void {
    const start = entries.length;
    const prefix = folder.path.endsWith(sep) ? folder.path : folder.path + sep;
    try {
      access.reach(folder.path, () => {
        entries.length = start;
        for (const name of listFolder(folder.path)) {
          if (entries.length > most) return;
          const stats = statIfPresent(prefix + name);
          const entry = stats && record(prefix + name, stats);
          if (entry && isFolder(entry) && !skip.includes(entry.path)) descend(entry);
        }
      });
    } catch (error) {
      if (!UNLISTABLE.includes(errorCode(error) ?? '')) throw error;
      entries.length = start;
      folder.size = CLOSED;
    }
  }

  const spell = diskSpelling();
  const deepAt = new Map<string, boolean>();
  for (const root of roots) deepAt.set(spell(root.path), root.deep || !!deepAt.get(spell(root.path)));
  for (const [path, deep] of deepAt) {
    const stats = access.reach(path, () => statIfPresent(path));
    const entry = stats && record(path, stats);
    if (entry && deep && isFolder(entry)) descend(entry);
  }
  return entries.length > most ? undefined : entries;
}

/** Reads no content, and follows no link. Undefined if there is too much. */
export function scan(roots: Root[], options: ScanOptions): FileTree | undefined {
  const at = Date.now();
  const entries = withAccess((access) => walk(roots, options, access));
  return entries && { at, entries };
}
