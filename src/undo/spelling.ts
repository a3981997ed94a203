// On a disk that ignores letter case, as a Mac's does by default, `a.jpg` opens `A.JPG`. Snapshots and restores go by
// the names that the disk lists, so that a rename of case alone is a change like any other.

import { basename, dirname, join } from 'node:path';
import { memoized } from '../system/memoized.ts';
import { statIfPresent } from './entry.ts';
import { listFolder } from './names.ts';

const fold = (name: string): string => name.normalize('NFC').toUpperCase();

/** Whether the disk may have found the file under another spelling than the one given. It spares most listings. */
function mayBeRespelt(folder: string, name: string): boolean {
  if (/[^\0-\x7f]/.test(name)) return true;
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  return other !== name && statIfPresent(join(folder, other)) !== undefined;
}

/** Returns a function that spells a path as the disk does. It remembers what it saw, so make a new one after a change. */
export function diskSpelling(): (path: string) => string {
  const spelt = new Map<string, string>();
  const listings = new Map<string, { exact: Set<string>; folded: Map<string, string> }>();

  function listedName(folder: string, name: string): string {
    if (!mayBeRespelt(folder, name) || !statIfPresent(join(folder, name))) return name;
    const listing = memoized(listings, folder, () => {
      const names = listFolder(folder);
      return { exact: new Set(names), folded: new Map(names.map((listed) => [fold(listed), listed])) };
    });
    return listing.exact.has(name) ? name : (listing.folded.get(fold(name)) ?? name);
  }

  function spell(path: string): string {
    const known = spelt.get(path);
    if (known || dirname(path) === path) return known ?? path;
    const folder = spell(dirname(path));
    let name = basename(path);
    try {
      name = listedName(folder, name);
    } catch {
      // The folder can't be listed, so the given spelling is all there is.
    }
    spelt.set(path, join(folder, name));
    return join(folder, name);
  }

  return spell;
}
