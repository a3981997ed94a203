// Path changes as JSON rows. With a name on every field, the record of a large deletion would be twice the size.
import type { PathChange } from './difference.ts';
import type { Entry } from './entry.ts';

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

/** The last item has any further fields. */
export type PathRow = [path: string, before: EntryRow | 0, after: EntryRow | 0, rest?: object];

function encodeEntry(entry: Entry | undefined): EntryRow | 0 {
  if (!entry) return 0;
  const { mode, size, mtime, ino, links, uid, gid, hash, pack, offset, twin } = entry;
  const row: EntryRow = [mode, size, mtime, ino, links, uid, gid, hash, pack, offset];
  if (twin) row.push(twin);
  return row;
}

function decodeEntry(path: string, row: EntryRow | 0): Entry | undefined {
  if (!row) return undefined;
  const [mode, size, mtime, ino, links, uid, gid, hash, pack, offset, twin] = row;
  return { path, mode, size, mtime, ctime: 0, ino, links, uid, gid, hash, pack, offset, twin };
}

export function encodePaths(changes: PathChange[]): PathRow[] {
  return changes.map(({ path, before, after, ...rest }) => {
    const row: PathRow = [path, encodeEntry(before), encodeEntry(after)];
    if (Object.values(rest).some((value) => value !== undefined)) row.push(rest);
    return row;
  });
}

export function decodePaths<Decoded extends PathChange>(rows: PathRow[]): Decoded[] {
  return rows.map(
    ([path, before, after, rest]) =>
      ({ path, before: decodeEntry(path, before), after: decodeEntry(path, after), ...rest }) as Decoded,
  );
}
