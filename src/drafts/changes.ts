// What a draft changed: its files compared with the base that was saved when it began.
import { hash } from 'node:crypto';
import { chmodSync, closeSync, existsSync, openSync, readFileSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isWithin } from '../gate/paths.ts';
import { readIgnoreFile } from '../system/gitignore.ts';
import { realPath } from '../system/links.ts';
import { entryOf, statIfPresent, type TreeEntry } from '../undo/entry.ts';
import { ignoredRoots } from '../undo/ignored.ts';
import { listFolder, native } from '../undo/names.ts';
import { type FileChange, summarize } from '../undo/summary.ts';
import { mountPointOf, scratchOf } from './layers.ts';
import { baseOf, type Draft, type DraftStore, filesOf } from './store.ts';

/** A file, folder or link, and where it can be read. */
export interface Item {
  file: string;
  stats: Stats;
}

export interface DraftChange {
  /** In the user's workspace. */
  path: string;
  before?: Item;
  after?: Item;
  /** The outermost folder above it that git ignores, or the path itself if only that is ignored. */
  ignoredRoot?: string;
}

export interface DraftChanges {
  /** Each folder comes before what it holds. */
  changes: DraftChange[];
  /** The `.git` of nested and new repositories that it changed. Their files are never applied. */
  repositories: string[];
}

const CHUNK_BYTES = 1 << 20;
/** Larger files are not shown as a diff, split into hunks or recognised as renamed. */
export const MAX_TEXT_BYTES = 1_000_000;
const GIT_FOLDER = /^(.*?(?:^|\/)\.git)(\/|$)/is;
const SUBMODULES = '.git/modules';

const repositoryOf = (path: string): string =>
  isWithin(SUBMODULES, path) ? SUBMODULES : (GIT_FOLDER.exec(path)?.[1] ?? '');

/** Pipes, sockets and devices count as absent. */
export function itemAt(file: string): Item | undefined {
  const stats = statIfPresent(file);
  return stats && (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink()) ? { file, stats } : undefined;
}

export const isFolder = (item: Item | undefined): boolean => item?.stats.isDirectory() ?? false;

/** A file's content, or a link's target. */
export const contentOf = ({ file, stats }: Item): Buffer =>
  stats.isSymbolicLink() ? readlinkSync(native(file), 'buffer') : readFileSync(native(file));

function sameBytes(a: Item, b: Item): boolean {
  if (a.stats.size <= CHUNK_BYTES) return contentOf(a).equals(contentOf(b));
  const sides = [a, b].map(({ file }) => ({
    descriptor: openSync(native(file), 'r'),
    bytes: Buffer.alloc(CHUNK_BYTES),
  }));
  try {
    for (;;) {
      const [one, other] = sides.map(({ descriptor, bytes }) => bytes.subarray(0, readSync(descriptor, bytes))) as [
        Buffer,
        Buffer,
      ];
      if (!one.length || !one.equals(other)) return one.equals(other);
    }
  } finally {
    for (const { descriptor } of sides) closeSync(descriptor);
  }
}

export const sameContent = (a: Item, b: Item): boolean => a.stats.size === b.stats.size && sameBytes(a, b);

/** Kind, mode and content. Times don't count, nor what a folder holds. */
export function sameItem(a: Item | undefined, b: Item | undefined): boolean {
  if (!a || !b) return a === b;
  return a.stats.mode === b.stats.mode && (isFolder(a) || sameContent(a, b));
}

/** The permissions that its owner lacks in order to read it. */
const missingAccess = ({ stats }: Item): number =>
  process.getuid?.() === 0 ? 0 : (stats.isDirectory() ? 0o500 : 0o400) & ~stats.mode;

const namesOf = (item: Item | undefined): string[] =>
  item && isFolder(item) && !missingAccess(item) ? listFolder(item.file) : [];

/** A test of permissions may leave a file unreadable in the draft, which would block the review of all the others. */
function madeReadable(item: Item | undefined): Item | undefined {
  if (!item || !missingAccess(item)) return item;
  chmodSync(native(item.file), (item.stats.mode | missingAccess(item)) & 0o7777);
  return itemAt(item.file);
}

/** Tells a file or link from any later state of it. A folder or a large file has none. */
export function fingerprint(path: string): string | undefined {
  const item = itemAt(path);
  if (!item) return 'absent';
  if (isFolder(item) || item.stats.size > MAX_TEXT_BYTES) return undefined;
  return `${item.stats.mode} ${hash('sha256', contentOf(item), 'base64url')}`;
}

interface Comparison {
  path: string;
  before?: Item;
  after?: Item;
  /** The path is in a layer. If the draft wrote to it, it is also here. */
  upper?: string;
  /** No folder above it can have been moved since the draft was ready. */
  settled: boolean;
}

/** The paths are relative. */
function compare(store: DraftStore, draft: Draft, root: string): DraftChange[] {
  const files = filesOf(store, draft.id);
  const uppers = new Map<string, string>();
  for (const [index, layer] of draft.layers.entries())
    if (mountPointOf(files, layer, index) === join(files, layer))
      uppers.set(layer, join(scratchOf(store, draft.id, index), 'upper'));
  const changes: DraftChange[] = [];
  const base = baseOf(store, draft.taskId);
  const baseFile = (path: string): string =>
    join(draft.layers.some((layer) => isWithin(layer, path)) ? store.workspace : base, path);

  function visit({ path, before, after: found, upper, settled }: Comparison): void {
    if (upper && before && found && !statIfPresent(upper)) return;
    const isOld = settled && !!found && found.stats.ctimeMs < draft.readyAt;
    const after = isOld ? found : madeReadable(found);
    if (!(isOld && before) && !sameItem(before, after)) changes.push({ path, before, after });
    descend({ path, before, after, upper, settled: isOld });
  }

  function descend({ path: folder, before, after, upper, settled }: Comparison): void {
    const [old, now] = [new Set(namesOf(before)), new Set(namesOf(after))];
    // The workspace's own repository is compared by its refs, and only its submodules by their files.
    const names = folder === '.git' && before ? ['modules'] : [...new Set([...old, ...now])].sort();
    for (const name of names) {
      const path = join(folder, name);
      visit({
        path,
        before: old.has(name) ? itemAt(baseFile(path)) : undefined,
        after: now.has(name) ? itemAt(join(root, path)) : undefined,
        upper: upper ? join(upper, name) : uppers.get(path),
        settled: settled && !draft.layers.includes(path),
      });
    }
  }

  descend({ path: '', before: itemAt(base), after: itemAt(root), settled: true });
  return changes;
}

/** The files that were applied as a part of the draft, and which it has since put back as they are in the base. */
function takenBack(store: DraftStore, draft: Draft, changes: DraftChange[]): DraftChange[] {
  const changed = new Set(changes.map(({ path }) => path));
  return Object.entries(draft.applied ?? {}).flatMap(([path, print]) => {
    if (changed.has(path) || draft.layers.some((layer) => isWithin(layer, path))) return [];
    const [real, saved] = [join(store.workspace, path), join(baseOf(store, draft.taskId), path)];
    const [before, after] = [itemAt(real), realPath(dirname(saved)) === dirname(saved) ? itemAt(saved) : undefined];
    return fingerprint(real) === print && !isFolder(after) && !sameItem(before, after) ? { path, before, after } : [];
  });
}

/** `root` is where the draft's files can be seen. The user's own rules say what is ignored, so a draft can't hide a file. */
export function changesOf(store: DraftStore, draft: Draft, root: string): DraftChanges {
  const { workspace } = store;
  const sinceBase = compare(store, draft, root);
  const all = [...sinceBase, ...takenBack(store, draft, sinceBase)];
  const inGit = all.filter(({ path }) => GIT_FOLDER.test(path) && basename(path) !== 'index');
  const changes = all
    .filter(({ path }) => !GIT_FOLDER.test(path))
    .map((change) => ({ ...change, path: join(workspace, change.path) }));
  // A new cache or virtual environment brings its own rule.
  const readNew = (file: string): string | undefined =>
    existsSync(join(file, '..')) ? undefined : readIgnoreFile(join(root, relative(workspace, file)));
  const roots = ignoredRoots(
    workspace,
    changes.map(({ path }) => path),
    readNew,
  );
  return {
    changes: changes.map((change) => ({ ...change, ignoredRoot: roots.get(change.path) })),
    repositories: [...new Set(inGit.map(({ path }) => join(workspace, repositoryOf(path))))],
  };
}

/** The changes as lines to show, with renames found. A folder that only holds other changes is left out. */
export function describeChanges(changes: DraftChange[]): FileChange[] {
  const items = new Map<TreeEntry, Item>();
  function entryFor(path: string, item: Item | undefined): TreeEntry | undefined {
    if (!item) return undefined;
    const isSmall = !isFolder(item) && item.stats.size <= MAX_TEXT_BYTES;
    const entry = { ...entryOf(path, item.stats), hash: isSmall ? hash('sha256', contentOf(item)) : item.file };
    items.set(entry, item);
    return entry;
  }
  const holders = new Set(changes.map(({ path }) => join(path, '..')));
  const paths = changes
    .filter(({ path, before, after }) => (before && after) || !holders.has(path))
    .map(({ path, before, after }) => ({ path, before: entryFor(path, before), after: entryFor(path, after) }));
  return summarize(paths, (entry) => () => contentOf(items.get(entry) as Item));
}
