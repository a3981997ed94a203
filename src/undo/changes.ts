import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TillerError } from '../system/errors.ts';
import { namesIn, writeAtomic } from '../system/files.ts';
import { combine, type PathChange } from './difference.ts';
import { decodePaths, encodePaths, type PathRow } from './encoding.ts';
import { syncPacks } from './packs.ts';

const VERSION = 2;

/** What one command, or one write, did to the files. */
export interface ChangeStep {
  label: string;
  at: number;
  paths: PathChange[];
  /** The files and folders that it read. Once one of them is gone, what it made may be the only copy. */
  sources?: string[];
}

/** One command, or all the steps of one turn of the agent. */
export interface Change {
  /** Counts up from 1 in each workspace. */
  id: number;
  at: number;
  label: string;
  /** Where it was made from. */
  cwd: string;
  /** Set once it is undone as a whole. */
  undoneAt?: number;
  /** What else it did, or may have done, that undo does not take back. */
  uncovered: string[];
  steps: ChangeStep[];
}

type Heading = Omit<Change, 'steps'>;
type Stored =
  | (Heading & { version: 1; paths: PathChange[] })
  | (Heading & { version: 2; steps: (Omit<ChangeStep, 'paths'> & { paths: PathRow[] })[] });

export const changePath = (store: string, id: number): string => join(store, 'changes', `${id}.json`);

/** Newest first. */
export function changeIds(store: string): number[] {
  const names = namesIn(join(store, 'changes')).filter((name) => /^\d+\.json$/.test(name));
  return names.map((name) => Number.parseInt(name, 10)).sort((a, b) => b - a);
}

export function readChange(store: string, id: number): Change {
  const stored: Stored = JSON.parse(readFileSync(changePath(store, id), 'utf8'));
  if (stored.version > VERSION)
    throw new TillerError(`Change ${id} was recorded by a later version of Tiller.`, 'Upgrade Tiller.');
  const { at, label, cwd, undoneAt, uncovered } = stored;
  const steps =
    stored.version === 1
      ? [{ label, at, paths: stored.paths.map(({ path, before, after }) => ({ path, before, after, undoneAt })) }]
      : stored.steps.map((step) => ({ ...step, paths: decodePaths(step.paths) }));
  return { id, at, label, cwd, undoneAt, uncovered, steps };
}

/** Newest first, each read when it is reached. */
export function* allChanges(store: string): Generator<Change> {
  for (const id of changeIds(store)) yield readChange(store, id);
}

export function writeChange(store: string, change: Change, path = changePath(store, change.id)): void {
  const steps = change.steps.map((step) => ({ ...step, paths: encodePaths(step.paths) }));
  writeAtomic(path, JSON.stringify({ version: VERSION, ...change, steps } satisfies Stored));
}

export function removeChange(store: string, id: number): void {
  rmSync(changePath(store, id), { force: true });
}

/** What all the steps did together. */
export const netPaths = ({ steps }: Change): PathChange[] => combine(steps.map(({ paths }) => paths));

/** When some or all of the change was last undone. */
function lastUndoneAt({ steps, undoneAt = 0 }: Change): number | undefined {
  let latest = undoneAt;
  for (const { paths } of steps) for (const path of paths) latest = Math.max(latest, path.undoneAt ?? 0);
  return latest || undefined;
}

function packsOf(paths: PathChange[]): number[] {
  const packs = new Set<number>();
  for (const { before, after } of paths) packs.add(before?.pack ?? 0).add(after?.pack ?? 0);
  packs.delete(0);
  return [...packs];
}

/** Records a step: in the change `into` if that is the latest and still stands, else in a new one. Returns the id. */
export function addStep(
  store: string,
  step: ChangeStep,
  about: Pick<Change, 'label' | 'cwd' | 'uncovered'>,
  into?: number,
): number | undefined {
  if (!step.paths.length) return into;
  syncPacks(store, packsOf(step.paths));
  const ids = changeIds(store);
  const earlier = into !== undefined && into === ids[0] ? readChange(store, into) : undefined;
  const change: Change =
    earlier && !lastUndoneAt(earlier)
      ? {
          ...earlier,
          uncovered: [...new Set([...earlier.uncovered, ...about.uncovered])],
          steps: [...earlier.steps, step],
        }
      : { id: (ids[0] ?? 0) + 1, at: step.at, ...about, steps: [step] };
  if (!netPaths(change).length) return void removeChange(store, change.id);
  writeChange(store, change);
  return change.id;
}
