import { constants, lstatSync, type Stats } from 'node:fs';
import { errorCode } from '../system/errors.ts';
import { native } from './names.ts';

/** The state of one file, folder or link when it was scanned. */
export interface TreeEntry {
  path: string;
  mode: number;
  /** For a folder, 0, or `CLOSED`. */
  size: number;
  mtime: number;
  ctime: number;
  ino: number;
  links: number;
  uid: number;
  gid: number;
  /** Of a file's content or a link's target. Empty if that was not copied to the store. */
  hash: string;
  /** Where the store has the content. */
  pack: number;
  offset: number;
  /** Another name of the same file, which the change left alone. */
  twin?: string;
}

/** The size of a folder that could not be listed: nothing is known of what it holds. */
export const CLOSED = -1;

const { S_IFMT, S_IFDIR, S_IFREG, S_IFLNK } = constants;
export const typeOf = ({ mode }: TreeEntry): number => mode & S_IFMT;
export const isFolder = (entry: TreeEntry | undefined): boolean => entry !== undefined && typeOf(entry) === S_IFDIR;
export const isLink = (entry: TreeEntry): boolean => typeOf(entry) === S_IFLNK;
export const isFile = (entry: TreeEntry | undefined): boolean => entry !== undefined && typeOf(entry) === S_IFREG;
export const hasContent = (entry: TreeEntry): boolean => typeOf(entry) === S_IFREG || isLink(entry);
/** The store keeps the file itself, not a copy: see `holds.ts`. */
export const isHeld = (entry: TreeEntry | undefined): boolean => entry !== undefined && !entry.hash && entry.pack !== 0;
export const isSaved = (entry: TreeEntry): boolean => entry.hash !== '' || entry.pack !== 0;
/** Stays the same when a file is renamed. */
export const identityOf = ({ ino, size, mtime }: TreeEntry): string => `${ino} ${size} ${mtime}`;
export const permissions = ({ mode }: TreeEntry): number => mode & 0o7777;

export function entryOf(path: string, stats: Stats): TreeEntry {
  const { mode, mtimeMs: mtime, ctimeMs: ctime, ino, nlink: links, uid, gid } = stats;
  const size = (mode & S_IFMT) === S_IFDIR ? 0 : stats.size;
  return { path, mode, size, mtime, ctime, ino, links, uid, gid, hash: '', pack: 0, offset: 0 };
}

const QUIET = { throwIfNoEntry: false };

export function statIfPresent(path: string): Stats | undefined {
  try {
    return lstatSync(native(path), QUIET);
  } catch (error) {
    if (errorCode(error) === 'ENOTDIR' || errorCode(error) === 'ENAMETOOLONG') return undefined;
    throw error;
  }
}

/** Where a content was not saved, it is taken to be the same if it is the same file, at the same size and time. */
export function sameContent(a: TreeEntry, b: TreeEntry): boolean {
  if (typeOf(a) !== typeOf(b)) return false;
  if (!hasContent(a)) return true;
  return a.hash && b.hash ? a.hash === b.hash : a.ino === b.ino && a.size === b.size && a.mtime === b.mtime;
}

export function sameAttributes(a: TreeEntry, b: TreeEntry): boolean {
  return a.mode === b.mode && a.uid === b.uid && a.gid === b.gid;
}

/** Whether a path has the same content and attributes in both, times apart. */
export function sameState(a: TreeEntry | undefined, b: TreeEntry | undefined): boolean {
  return a && b ? sameContent(a, b) && sameAttributes(a, b) : a === b;
}

/** How far a file's time may lag the clock. Some file systems count in steps of two seconds. */
export const tickOf = (time: number): number => (time % 1000 === 0 ? 2000 : 20);
