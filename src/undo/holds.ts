// To hold a file is to keep the file itself in the store, which takes no space and no time that depends on its size.
// Before a command that only deletes, each file gets a hard link there; undo moves it back, and redo moves it in again.
// Before any other command a link would be wrong: a write in place would reach the saved file too.

import { linkSync, lstatSync, renameSync, rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { makePrivateFolder, namesIn } from '../system/files.ts';
import { memoized } from '../system/memoized.ts';
import { isFile, type TreeEntry } from './entry.ts';
import { native } from './names.ts';
import { heldPath, newPack, packPath } from './store.ts';

function hasHardLinks(store: string): boolean {
  const [first, second] = [1, 2].map((number) => join(store, `probe-${process.pid}-${number}`)) as [string, string];
  try {
    writeFileSync(first, '', { mode: 0o600 });
    linkSync(first, second);
    return true;
  } catch (error) {
    return errorCode(error) === 'ENOSPC';
  } finally {
    for (const path of [first, second]) rmSync(path, { force: true });
  }
}

/** Two mounts of one disk look alike to `stat`. Linux refuses a rename between them before it looks for the file. */
function sharesMount(store: string, folder: string): boolean {
  const missing = `.tiller-missing-${process.pid}`;
  try {
    if (lstatSync(native(folder)).dev !== lstatSync(store).dev) return false;
    renameSync(native(join(folder, missing)), join(store, missing));
    return true;
  } catch (error) {
    return errorCode(error) === 'ENOENT';
  }
}

/** Returns a function that tells whether the store can hold a file. It touches none of the user's. */
export function holdTest(store: string): (entry: TreeEntry) => boolean {
  const user = process.getuid?.();
  const folders = new Map<string, boolean>();
  let linkable: boolean | undefined;
  return (entry) => {
    if (!isFile(entry) || (user !== 0 && entry.uid !== user)) return false;
    linkable ??= hasHardLinks(makePrivateFolder(store));
    const folder = entry.path.slice(0, entry.path.lastIndexOf('/') + 1);
    return memoized(folders, folder, () => !!linkable && sharesMount(store, folder));
  };
}

/** Gives each entry a place in a new pack, where its file may be put. */
export function assignPlaces(store: string, entries: TreeEntry[]): void {
  const pack = entries.length ? newPack(store) : 0;
  for (const [offset, entry] of entries.entries()) Object.assign(entry, { pack, offset });
}

/** Links each file into the store. Returns those that could not be linked. */
export function holdFiles(store: string, entries: TreeEntry[]): TreeEntry[] {
  assignPlaces(store, entries);
  const folder = entries[0] && makePrivateFolder(packPath(store, entries[0].pack));
  return entries.filter((entry) => {
    try {
      linkSync(native(entry.path), `${folder}/${entry.offset}`);
      return false;
    } catch {
      entry.pack = 0;
      return true;
    }
  });
}

/** Drops the links to files that were not deleted after all. */
export function releaseFiles(store: string, entries: TreeEntry[]): void {
  for (const entry of entries) {
    try {
      unlinkSync(heldPath(store, entry));
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
    }
  }
}

/** Returns a function that tells whether a held entry's file is in the store now. */
export function presenceTest(store: string): (entry: TreeEntry) => boolean {
  const packs = new Map<number, Set<number>>();
  return ({ pack, offset }) =>
    memoized(packs, pack, () => new Set(namesIn(packPath(store, pack)).map(Number))).has(offset);
}
