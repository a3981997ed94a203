import { basename } from 'node:path';
import { memoized } from '../system/memoized.ts';
import type { PathChange } from './difference.ts';
import { hasContent, isFolder, isLink, permissions, sameContent, type TreeEntry } from './entry.ts';

/** One line of a preview, or of a change's listing. */
export interface FileChange {
  /** `overwritten` and `moved` come only from predictions. */
  kind: 'created' | 'changed' | 'overwritten' | 'deleted' | 'renamed' | 'moved';
  path: string;
  /** The old name, for `renamed`. */
  from?: string;
  folder: boolean;
  bytes: number;
  /** What changed, if it was not the content. */
  note?: string;
  /** The content before and after, where both are at hand and small enough to compare. */
  contents?: () => [before: Buffer, after: Buffer];
}

/** Git's own records, which are not listed. Its hooks and settings can run programs, so they are. */
export function isGitInternal({ path }: { path: string }): boolean {
  return path.includes('.git') && /[\\/]\.git[\\/](?!config$|hooks[\\/][^.]+$)/.test(path);
}

const MAX_DIFF_BYTES = 1_000_000;

function noteOn(before: TreeEntry, after: TreeEntry): string | undefined {
  const notes = [
    isFolder(before) !== isFolder(after) && `now a ${isFolder(after) ? 'folder' : 'file'}`,
    !isLink(before) && isLink(after) && 'now a link',
    sameContent(before, after) &&
      before.mode !== after.mode &&
      `mode ${permissions(before).toString(8)} to ${permissions(after).toString(8)}`,
    (before.uid !== after.uid || before.gid !== after.gid) && 'owner',
  ];
  return notes.filter(Boolean).join(', ') || (sameContent(before, after) ? 'time only' : undefined);
}

/** Pairs each new path with a deleted one that had the same content; of several, the one with the same name. */
function findRenames(changes: PathChange[]): Map<PathChange, PathChange> {
  const keysOf = (entry: TreeEntry): [string, string] => {
    const content = entry.hash || `${entry.size} ${entry.mtime}`;
    return [`${content}/${basename(entry.path)}`, entry.size ? content : `${content} ${entry.mtime}`];
  };
  const gone = new Map<string, PathChange[]>();
  for (const change of changes.filter(({ before, after }) => !after && before && hasContent(before)))
    for (const key of keysOf(change.before as TreeEntry)) memoized(gone, key, () => []).push(change);
  const taken = new Set<PathChange>();
  const takeSource = (key: string): PathChange | undefined => {
    const sources = gone.get(key) ?? [];
    while (taken.has(sources.at(-1) as PathChange)) sources.pop();
    return sources.pop();
  };
  const renames = new Map<PathChange, PathChange>();
  const made = gone.size ? changes.filter(({ before, after }) => !before && after && hasContent(after)) : [];
  for (const change of made.reverse()) {
    const [sameName, anyName] = keysOf(change.after as TreeEntry);
    const source = takeSource(sameName) ?? takeSource(anyName);
    if (!source) continue;
    taken.add(source);
    renames.set(change, source);
  }
  return renames;
}

/** Turns path changes into lines to show. `reader` gives a way to get an entry's content, if there is one. */
export function summarize(
  changes: PathChange[],
  reader: (entry: TreeEntry) => (() => Buffer) | undefined,
): FileChange[] {
  const renames = findRenames(changes);
  const renamed = new Set(renames.values());
  const readerOf = (entry: TreeEntry | undefined): (() => Buffer) | undefined => {
    if (!entry) return () => Buffer.alloc(0);
    return hasContent(entry) && entry.size <= MAX_DIFF_BYTES ? reader(entry) : undefined;
  };
  function describe(change: PathChange): FileChange {
    const { path, before, after } = change;
    const entry = (after ?? before) as TreeEntry;
    // Whole literals, since spreading common fields is slow for tens of thousands of files.
    const folder = isFolder(entry);
    const bytes = Math.max(0, entry.size);
    const from = renames.get(change)?.path;
    if (from) return { path, folder, bytes, kind: 'renamed', from };
    const old = readerOf(before);
    const now = readerOf(after);
    const contents = old && now && ((): [Buffer, Buffer] => [old(), now()]);
    if (before && after) return { path, folder, bytes, kind: 'changed', note: noteOn(before, after), contents };
    return { path, folder, bytes, kind: after ? 'created' : 'deleted', contents };
  }
  return changes.filter((change) => !renamed.has(change)).map(describe);
}
