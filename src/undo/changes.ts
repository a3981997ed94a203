import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TillerError } from '../system/errors.ts';
import { namesIn, writeAtomic } from '../system/files.ts';
import { combine, type PathChange } from './difference.ts';
import { syncPacks } from './packs.ts';

const VERSION = 1;

/** What one command, or one turn of the agent, did to the files. */
export interface Change {
  version: number;
  /** Counts up from 1 in each workspace. */
  id: number;
  at: number;
  label: string;
  /** Where it was made from. */
  cwd: string;
  undoneAt?: number;
  /** What else it did, or may have done, that undo does not take back. */
  uncovered: string[];
  paths: PathChange[];
}

const changePath = (store: string, id: number): string => join(store, 'changes', `${id}.json`);

/** Newest first. */
export function changeIds(store: string): number[] {
  const names = namesIn(join(store, 'changes')).filter((name) => /^\d+\.json$/.test(name));
  return names.map((name) => Number.parseInt(name, 10)).sort((a, b) => b - a);
}

export function readChange(store: string, id: number): Change {
  const change: Change = JSON.parse(readFileSync(changePath(store, id), 'utf8'));
  if (change.version > VERSION)
    throw new TillerError(`Change ${id} was recorded by a later version of Tiller.`, 'Upgrade Tiller.');
  return change;
}

/** Newest first, each read when it is reached. */
export function* allChanges(store: string): Generator<Change> {
  for (const id of changeIds(store)) yield readChange(store, id);
}

export function writeChange(store: string, change: Change): void {
  writeAtomic(changePath(store, change.id), JSON.stringify(change));
}

export function removeChange(store: string, id: number): void {
  rmSync(changePath(store, id), { force: true });
}

export function packsOf(paths: PathChange[]): number[] {
  return [...new Set(paths.flatMap(({ before, after }) => [before?.pack || [], after?.pack || []].flat()))];
}

/** Records a difference: as part of the change `into` if that still stands, else as a new one. Returns the id. */
export function addChange(
  store: string,
  made: Pick<Change, 'label' | 'cwd' | 'uncovered' | 'paths'>,
  into?: number,
): number | undefined {
  if (!made.paths.length) return into;
  syncPacks(store, packsOf(made.paths));
  const ids = changeIds(store);
  const earlier = into !== undefined && into === ids[0] ? readChange(store, into) : undefined;
  const change: Change =
    earlier && !earlier.undoneAt
      ? {
          ...earlier,
          uncovered: [...new Set([...earlier.uncovered, ...made.uncovered])],
          paths: combine(earlier.paths, made.paths),
        }
      : { version: VERSION, id: (ids[0] ?? 0) + 1, at: Date.now(), ...made };
  if (!change.paths.length) return void removeChange(store, change.id);
  writeChange(store, change);
  return change.id;
}
