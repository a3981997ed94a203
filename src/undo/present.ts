import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { memoized } from '../system/memoized.ts';
import type { Access } from './access.ts';
import { entryOf, hasContent, isFolder, statIfPresent, type TreeEntry, typeOf } from './entry.ts';
import { native } from './names.ts';
import { contentOf, hashFile } from './packs.ts';
import { diskSpelling } from './spelling.ts';

/** The files as they are now. It remembers folders, so make a new one after changing any. */
export interface Present {
  /** Undefined if the path is missing, is spelt differently on the disk, or could only be reached through a link. */
  at(path: string): TreeEntry | undefined;
  /** On a disk that ignores letter case, the file that a write to this missing path would replace. */
  otherSpelling(path: string): string | undefined;
  /** Whether the path is as `wanted` has it, times apart. */
  matches(path: string, wanted: TreeEntry | undefined): boolean;
}

export function lookAtPresent(store: string, access: Access): Present {
  const folders = new Map<string, boolean>();
  const spell = diskSpelling();

  function at(path: string): TreeEntry | undefined {
    const parent = dirname(path);
    if (parent !== path && !memoized(folders, parent, () => isFolder(at(parent)))) return undefined;
    const stats = access.reach(parent, () => statIfPresent(path));
    if (!stats || spell(path) !== path) return undefined;
    return { ...entryOf(path, stats), mode: access.modeOf(path) ?? stats.mode };
  }

  function otherSpelling(path: string): string | undefined {
    return folders.get(dirname(path)) !== false && spell(path) !== path ? spell(path) : undefined;
  }

  function sameStaging(path: string, wanted: TreeEntry): boolean {
    const staged = stagedIn(contentOf(store, wanted));
    return staged !== undefined && staged === stagedIn(readFileSync(native(path)));
  }

  function matches(path: string, wanted: TreeEntry | undefined): boolean {
    const now = at(path);
    if (!now || !wanted) return now === wanted;
    if (typeOf(now) !== typeOf(wanted) || now.mode !== wanted.mode) return false;
    if (!hasContent(now)) return true;
    if (!wanted.hash) return now.size === wanted.size && Math.abs(now.mtime - wanted.mtime) < 1;
    if (now.size === wanted.size && hashFile(now, access) === wanted.hash) return true;
    return /[\\/]\.git[\\/]index$/.test(path) && sameStaging(path, wanted);
  }

  return { at, matches, otherSpelling };
}

const HEADER_BYTES = 12;
const STAT_BYTES = 40;
const HASH_BYTES = 20;

/**
 * What a git index says is staged, without its cache of file times. A mere `git status` rewrites that cache, which must
 * not count as a later edit. Undefined for a format other than the usual (versions 2 and 3, with SHA-1).
 */
export function stagedIn(index: Buffer): string | undefined {
  if (index.length < HEADER_BYTES || index.toString('latin1', 0, 4) !== 'DIRC' || index.readUInt32BE(4) > 3)
    return undefined;
  let staged = '';
  let at = HEADER_BYTES;
  for (let left = index.readUInt32BE(8); left > 0; left--) {
    const flags = at + STAT_BYTES + HASH_BYTES;
    const name = flags + ((index[flags] ?? 0) & 0x40 ? 4 : 2);
    const end = index.indexOf(0, name);
    if (end <= name) return undefined;
    staged += index.toString('latin1', at + 24, at + 28) + index.toString('latin1', at + STAT_BYTES, end + 1);
    at += (end - at + 8) & ~7;
  }
  return staged;
}
