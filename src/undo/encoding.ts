// Path changes as JSON rows. With a name on every field, the record of a large deletion would be twice the size.
import type { PathChange } from './difference.ts';
import type { TreeEntry } from './entry.ts';

type EntryRow = [
  mode: number,
  size: number,
  mtime: number,
  ino: number,
  links: number,
  uid: number,
  gid: number,
  hash: string,
  pack: number,
  offset: number,
  twin?: string,
];

/** The fields that few paths have. The last two are a restore's. */
interface Extras extends Pick<PathChange, 'keep' | 'undoneAt'> {
  draft?: string;
  movedFrom?: string;
}

export type PathRow = [path: string, before: EntryRow | 0, after: EntryRow | 0, rest?: Extras];

function encodeEntry(entry: TreeEntry | undefined): EntryRow | 0 {
  if (!entry) return 0;
  const { mode, size, mtime, ino, links, uid, gid, hash, pack, offset, twin } = entry;
  const row: EntryRow = [mode, size, mtime, ino, links, uid, gid, hash, pack, offset];
  if (twin) row.push(twin);
  return row;
}

function decodeEntry(path: string, row: EntryRow | 0): TreeEntry | undefined {
  if (!row) return undefined;
  const [mode, size, mtime, ino, links, uid, gid, hash, pack, offset, twin] = row;
  return { path, mode, size, mtime, ctime: 0, ino, links, uid, gid, hash, pack, offset, twin };
}

function encodePath(change: PathChange & Extras): PathRow {
  const row: PathRow = [change.path, encodeEntry(change.before), encodeEntry(change.after)];
  const { keep, undoneAt, draft, movedFrom } = change;
  if (keep || undoneAt || draft || movedFrom) row.push({ keep, undoneAt, draft, movedFrom });
  return row;
}

export const encodePaths = (changes: PathChange[]): PathRow[] => changes.map(encodePath);

export function decodePaths(rows: PathRow[]): (PathChange & Extras)[] {
  return rows.map(([path, before, after, rest]) => {
    const change = { path, before: decodeEntry(path, before), after: decodeEntry(path, after) };
    return rest ? Object.assign(change, rest) : change;
  });
}
