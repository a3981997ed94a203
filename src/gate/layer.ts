import { opendirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { OverlayRun } from '../shell/overlay.ts';
import { withAccess } from '../undo/access.ts';
import { byPath, differs, type PathChange } from '../undo/difference.ts';
import { CLOSED, entryOf, hasContent, isFolder, isLink, type TreeEntry } from '../undo/entry.ts';
import { listFolder, native } from '../undo/names.ts';
import { hashFile } from '../undo/packs.ts';
import { scan } from '../undo/scan.ts';
import { type FileChange, summarize } from '../undo/summary.ts';
import { peek } from './targets.ts';

const MAX_ENTRIES = 200_000;
/** Of content that is compared to find renames, and that is kept for diffs. */
const MAX_HASHED_BYTES = 200_000_000;
const MAX_KEPT_BYTES = 20_000_000;

/** Whether the command emptied the folder and made it anew: then what it held below is gone from the merged view. */
function wasReplaced(lower: string, upper: string, merged: string): boolean {
  const folder = opendirSync(native(lower), { bufferSize: 8 });
  try {
    for (let child = folder.readSync(); child; child = folder.readSync()) {
      const name = `/${child.name}`;
      if (!peek(upper + name) && peek(lower + name)) return !peek(merged + name);
    }
    return false;
  } finally {
    folder.closeSync();
  }
}

/** What an entry of the upper layer says of its path. `folders` are those that were folders before and still are. */
function changeAt(workspace: string, below: string, entry: TreeEntry, folders: Set<string>): PathChange {
  const path = workspace + below;
  // A path under what was a link or a file is new, whatever lies at the link's far end.
  const stats = !below || folders.has(join(path, '..')) ? peek(path) : undefined;
  const before = stats && entryOf(path, stats);
  // The top of the layer is Tiller's own folder, so only its mode is the command's doing.
  if (!below && before) return { path, before, after: { ...before, mode: entry.mode } };
  const marksDeletion = peek(entry.path)?.isCharacterDevice();
  return { path, before, after: marksDeletion ? undefined : { ...entry, path } };
}

function pathChanges(workspace: string, { upper, merged }: OverlayRun): PathChange[] | undefined {
  const layer = scan([{ path: upper, deep: true }], { skip: [], most: MAX_ENTRIES });
  if (!layer) return undefined;
  const changes = new Map<string, PathChange>();
  const folders = new Set([workspace]);
  function removeBelow(folder: string, kept: (name: string) => boolean): boolean {
    const roots = listFolder(folder)
      .filter((name) => !kept(name))
      .map((name) => ({ path: join(folder, name), deep: true }));
    const gone = scan(roots, { skip: [], most: MAX_ENTRIES });
    for (const before of gone?.entries ?? []) changes.set(before.path, { path: before.path, before });
    return gone !== undefined;
  }

  for (const entry of layer.entries) {
    const below = entry.path.slice(upper.length);
    const change = changeAt(workspace, below, entry, folders);
    const { path, before, after } = change;
    changes.set(path, change);
    if (!isFolder(before) || after?.size === CLOSED) continue;
    if (isFolder(after)) folders.add(path);
    const emptied = !isFolder(after) || wasReplaced(path, entry.path, merged + below);
    if (emptied && !removeBelow(path, (name) => isFolder(after) && !!peek(`${entry.path}/${name}`))) return undefined;
  }
  return [...changes.values()].sort(byPath);
}

/** What a rehearsed command changed. Undefined if it is too much to list. */
export function readLayer(workspace: string, run: OverlayRun): { files: FileChange[]; hardLinks: boolean } | undefined {
  const all = pathChanges(workspace, run);
  if (!all) return undefined;
  const made = new Set(all.map(({ after }) => after));
  const placeOf = (entry: TreeEntry): string =>
    made.has(entry) ? run.upper + entry.path.slice(workspace.length) : entry.path;
  const sizes = (side: 'before' | 'after'): Set<number | undefined> => new Set(all.map((change) => change[side]?.size));
  const [oldSizes, newSizes] = [sizes('before'), sizes('after')];
  let hashed = 0;
  withAccess((access) => {
    for (const entry of all.flatMap(({ before, after }) => [before, after])) {
      if (!entry || !hasContent(entry) || !oldSizes.has(entry.size) || !newSizes.has(entry.size)) continue;
      hashed += entry.size;
      if (hashed < MAX_HASHED_BYTES) entry.hash = hashFile(entry, access, undefined, placeOf(entry));
    }
  });

  const changes = all.filter(({ before, after }) => differs(before, after));
  const read = (entry: TreeEntry): Buffer =>
    isLink(entry) ? readlinkSync(native(placeOf(entry)), 'buffer') : readFileSync(native(placeOf(entry)));
  let kept = 0;
  const files = summarize(changes, (entry) => {
    if (!(entry.mode & 0o400)) return undefined;
    if (!made.has(entry)) return () => read(entry);
    // The layer is gone by the time that a diff is asked for.
    kept += entry.size;
    const content = kept < MAX_KEPT_BYTES ? read(entry) : undefined;
    return content && (() => content);
  });
  return {
    files,
    hardLinks: changes.some(({ before, after }) => before && after && !isFolder(before) && before.links > 1),
  };
}
