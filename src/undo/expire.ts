import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../system/files.ts';
import { isAlive, type Release, tryLock } from '../system/lock.ts';
import { allChanges, packsOf, removeChange } from './changes.ts';
import { packPath } from './packs.ts';
import { journalPath, storesFolder, type UndoLimits } from './store.ts';
import { indexPath, readTree } from './survey.ts';

const DAY_MS = 86_400_000;
const SWEEP_MS = 3_600_000;

/** Something that keeps packs alive: a change, or a workspace's index. */
interface Holder {
  at: number;
  packs: string[];
  drop(): void;
}

const stat = (path: string): { size: number; mtimeMs: number } | undefined => statSync(path, { throwIfNoEntry: false });
const packsIn = (store: string): string[] => namesIn(join(store, 'packs')).map((name) => join(store, 'packs', name));

function holdersIn(store: string): Holder[] {
  const paths = (packs: number[]): string[] => packs.map((pack) => packPath(store, pack));
  const holders: Holder[] = [];
  for (const { id, at, undoneAt, paths: changed } of allChanges(store)) {
    holders.push({ at: undoneAt ?? at, packs: paths(packsOf(changed)), drop: () => removeChange(store, id) });
  }
  for (const path of [
    indexPath(store),
    ...namesIn(join(store, 'pending')).map((name) => join(store, 'pending', name)),
  ]) {
    const tree = readTree(path);
    const packs = paths([...new Set(tree?.entries.map(({ pack }) => pack))]);
    if (tree) holders.push({ at: tree.at, packs, drop: () => rmSync(path) });
  }
  return holders;
}

function sweep(stores: string[], limits: UndoLimits): void {
  const all = stores.flatMap(holdersIn).sort((a, b) => b.at - a.at);
  const kept = new Set<string>();
  let bytes = 0;
  for (const [index, holder] of all.entries()) {
    const more = holder.packs.filter((pack) => !kept.has(pack));
    const size = more.reduce((sum, pack) => sum + (stat(pack)?.size ?? 0), 0);
    // The newest is kept whatever its size: the user has just been told that it can be undone.
    if (Date.now() - holder.at > limits.days * DAY_MS || (index > 0 && bytes + size > limits.storeBytes)) holder.drop();
    else {
      bytes += size;
      for (const pack of more) kept.add(pack);
    }
  }
  for (const pack of stores.flatMap(packsIn)) if (!kept.has(pack)) rmSync(pack);
}

/** Drops the oldest changes, of every workspace, past the limits of age and size. It seldom has to look. */
export function expire(current: string, limits: UndoLimits): void {
  const marker = join(storesFolder(), 'swept');
  const sweptAt = stat(marker)?.mtimeMs ?? 0;
  const added = packsIn(current)
    .flatMap((pack) => stat(pack) ?? [])
    .filter(({ mtimeMs }) => mtimeMs >= sweptAt);
  const grown = added.reduce((sum, { size }) => sum + size, 0) > limits.storeBytes / 20;
  if (!grown && Date.now() - sweptAt < SWEEP_MS) return;
  writeFileSync(marker, '');
  if (!grown && !sweptAt) return;

  const held = new Map<string, Release>();
  try {
    for (const store of namesIn(storesFolder()).map((name) => join(storesFolder(), name))) {
      const release = store === marker ? undefined : tryLock(join(store, 'lock'));
      if (release) held.set(store, release);
    }
    const isIdle = (store: string): boolean =>
      !stat(journalPath(store)) && !namesIn(join(store, 'pending')).some(isAlive);
    sweep([...held.keys()].filter(isIdle), limits);
  } finally {
    for (const release of held.values()) release();
  }
}
