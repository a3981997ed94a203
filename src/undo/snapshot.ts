// An action is recorded by a snapshot before it and a scan after it. In between, the snapshot lies in `pending/`, so
// that if Tiller is killed the next one can still work out what the action did.
import { linkSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder, namesIn } from '../system/files.ts';
import { isAlive, lock, processStamp } from '../system/lock.ts';
import { addChange } from './changes.ts';
import { ancestors, difference, type PathChange } from './difference.ts';
import { hasContent, isFolder } from './entry.ts';
import { saveContents } from './packs.ts';
import { type Root, scan } from './scan.ts';
import type { UndoStore } from './store.ts';
import { beyondBudget, coveredBy, indexPath, ownFolders, readTree, type Survey } from './survey.ts';
import { encodeTree, type Tree } from './tree.ts';

interface Pending {
  version: 1;
  label: string;
  cwd: string;
  uncovered: string[];
  roots: Root[];
  named: Root[];
  whole: boolean;
}

export interface Snapshot {
  /** The start of its files' names in `pending/`. */
  base: string;
  pending: Pending;
  tree: Tree;
}

export interface Recorded {
  /** The change that now holds the difference, if there is one. */
  id: number | undefined;
  paths: PathChange[];
}

let taken = 0;

/** Runs `action` as the only Tiller at work on the store's files. */
export async function withStore<T>(store: UndoStore, action: () => T): Promise<T> {
  const release = await lock(join(store.folder, 'lock'));
  try {
    return action();
  } finally {
    release();
  }
}

/** These files are checked when read, and are of no use after a power cut, so they are not synced. */
function replace(path: string, write: (draft: string) => void): void {
  rmSync(`${path}.tmp`, { force: true });
  write(`${path}.tmp`);
  renameSync(`${path}.tmp`, path);
}

function discardSnapshot(base: string): void {
  for (const ending of ['.json', '.json.tmp', '.tree']) rmSync(base + ending, { force: true });
}

/** Call this, and the survey that it takes, inside `withStore`. */
export function takeSnapshot(
  store: UndoStore,
  found: Survey,
  about: Pick<Pending, 'label' | 'cwd' | 'uncovered' | 'named'>,
): Snapshot {
  const { tree, roots, whole } = found;
  const base = join(makePrivateFolder(join(store.folder, 'pending')), `${processStamp()}_${taken++}`);
  const pending: Pending = { version: 1, ...about, roots, whole };
  try {
    saveContents(store.folder, found.toSave, found.known);
    writeFileSync(`${base}.tree`, encodeTree(tree), { mode: 0o600 });
    replace(`${base}.json`, (draft) => writeFileSync(draft, JSON.stringify(pending), { mode: 0o600 }));
  } catch (error) {
    discardSnapshot(base);
    throw error;
  }
  return { base, pending, tree };
}

function markUnexpected(paths: PathChange[], named: Root[]): PathChange[] {
  const isNamed = coveredBy(named);
  const onTheWay = new Set(named.flatMap(({ path }) => ancestors(path)));
  const expected = ({ path, after }: PathChange): boolean => isNamed(path) || (isFolder(after) && onTheWay.has(path));
  return paths.map((change) => (expected(change) ? change : { ...change, unexpected: true }));
}

/** Scans again and records the difference. Call it inside `withStore`. */
export function finishSnapshot(store: UndoStore, { base, pending, tree: before }: Snapshot, into?: number): Recorded {
  const after = scan(pending.roots, { known: before, skip: ownFolders(), most: Number.POSITIVE_INFINITY }) as Tree;
  const fresh = after.entries.filter((entry) => !entry.hash && hasContent(entry));
  const unsavedBefore = new Set(fresh.length ? before.entries.filter(({ hash }) => !hash) : []);
  const touched = fresh.filter((entry) => !unsavedBefore.has(entry));
  const beyond = beyondBudget(touched, store.limits.bytes);
  const toSave = touched.filter((entry) => !beyond.has(entry));
  saveContents(store.folder, toSave, before.entries);

  const paths = markUnexpected(difference(before.entries, after.entries), pending.named);
  const id = addChange(
    store.folder,
    { label: pending.label, cwd: pending.cwd, uncovered: pending.uncovered, paths },
    into,
  );
  // The index only spares the next snapshot some reading. For a few files, encoding it again would cost more.
  if (pending.whole) {
    const few = toSave.length < 100 && toSave.every(({ size }) => size < 100_000);
    replace(indexPath(store.folder), (draft) =>
      few ? linkSync(`${base}.tree`, draft) : writeFileSync(draft, encodeTree(after), { mode: 0o600 }),
    );
  }
  discardSnapshot(base);
  return { id, paths };
}

/** Records the actions of Tillers that died before they could. Call it inside `withStore`. */
export function finishOrphans(store: UndoStore): void {
  const folder = join(store.folder, 'pending');
  const names = namesIn(folder);
  for (const name of new Set(names.map((file) => file.replace(/\..*/, '')))) {
    if (isAlive(name)) continue;
    const base = join(folder, name);
    const tree = names.includes(`${name}.json`) ? readTree(`${base}.tree`) : undefined;
    const text = tree && readFileSync(`${base}.json`, 'utf8');
    if (!tree || !text) {
      discardSnapshot(base);
      continue;
    }
    const pending: Pending = JSON.parse(text);
    finishSnapshot(store, {
      base,
      tree,
      pending: { ...pending, label: `${pending.label} (Tiller was killed; later edits may be included)` },
    });
  }
}
