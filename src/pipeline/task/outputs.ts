import { constants, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode, TillerError } from '../../system/errors.ts';
import { memoized } from '../memoized.ts';
import type { Hash } from '../schedule/types.ts';
import { statOf } from './files.ts';
import { hashOf } from './hash.ts';
import { nameOf, pathsOf } from './paths.ts';
import { type Job, perSite, type Site } from './site.ts';
import { Halt } from './stop.ts';

/** The record that Tiller wrote a file. */
interface Owner {
  pipeline: string;
  step: string;
  hash: Hash;
  /** Set while it is being replaced, so that after a crash either content is known as Tiller's. */
  previous?: Hash;
}

interface OnDisk {
  bytes: Buffer;
  hash: Hash;
  owner?: Owner;
  /** Someone else wrote it, or has edited it. */
  foreign: boolean;
}

const noteFor = (site: Site, path: string): string => `file ${nameOf(site.plan, path)}`;
export const ownerOf = (site: Site, path: string): Promise<Owner | undefined> => site.store.recall(noteFor(site, path));

export async function inspect(site: Site, path: string): Promise<OnDisk | undefined> {
  const stats = statOf(path);
  if (!stats) return undefined;
  if (!stats.isFile()) {
    throw new TillerError(`The output ${nameOf(site.plan, path)} is not a file.`, "A folder's name must end in /.");
  }
  const bytes = readFileSync(path);
  const hash = hashOf(bytes);
  const owner = await ownerOf(site, path);
  return { bytes, hash, owner, foreign: hash !== owner?.hash && hash !== owner?.previous };
}

/** Replaces a file whole. The draft has a fixed name, so one that a crash left behind goes when the run resumes. */
export function replaceFile(path: string, text: string | Uint8Array, mode?: number): void {
  const draft = join(dirname(path), `.${hashOf(path).slice(0, 10)}.tiller-draft`);
  const flag = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | constants.O_NOFOLLOW;
  const write = (): void => writeFileSync(draft, text, { mode, flag: flag as never });
  try {
    write();
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error;
    mkdirSync(dirname(path), { recursive: true });
    write();
  }
  renameSync(draft, path);
}

export function own({ site, step }: Job, path: string, hash: Hash, previous?: Hash): Promise<void> {
  return site.store.remember(noteFor(site, path), { pipeline: site.plan.name, step: step.name, hash, previous });
}

const answers = perSite(() => new Map<string, Promise<boolean>>());

const whose = ({ owner }: OnDisk): string => (owner ? 'was edited by hand' : 'was not written by Tiller');

/** Asks once in a run whether a foreign file may be replaced. With no one to ask it may not. */
export function mayOverwrite({ site }: Job, path: string, found: OnDisk): Promise<boolean> {
  return memoized(answers(site), `${path} ${found.hash}`, async () => {
    if (site.run.force) return true;
    return !site.run.dry && Boolean(await site.confirm?.(`${nameOf(site.plan, path)} ${whose(found)}. Overwrite it?`));
  });
}

export function keptMessage({ site }: Job, path: string, found: OnDisk): string {
  return `Kept ${nameOf(site.plan, path)}, which ${whose(found)}. --force overwrites it.`;
}

export interface Published {
  hash: Hash;
  /** What the file holds instead, if it was kept. */
  kept?: string;
}

/** Writes an output, unless that would lose someone's work. A `quiet` one is never asked or told about. */
export async function publish(job: Job, path: string, text: string, quiet = false): Promise<Published> {
  const { site } = job;
  const real = await pathsOf(site).clear(path, 'writes');
  const hash = hashOf(text);
  const found = await inspect(site, path);
  if (found?.hash === hash) {
    if (found.foreign || found.owner?.previous) await own(job, path, hash);
    return { hash };
  }
  if (found?.foreign && !site.run.force) {
    const hasNews = found.owner?.hash !== hash;
    if (quiet || !hasNews || !(await mayOverwrite(job, path, found))) {
      if (!quiet) site.emit({ type: 'notice', message: keptMessage(job, path, found) });
      return { hash: found.hash, kept: new TextDecoder().decode(found.bytes) };
    }
  }
  if (site.run.dry) throw new Halt('planned', `${nameOf(site.plan, path)} would be written from the cache`);
  await own(job, path, hash, found?.foreign ? undefined : found?.hash);
  const write = async (): Promise<void> => replaceFile(real, text, found && statSync(real).mode);
  // What a fan-out overwrites of its own is in the store, and a snapshot for each item would be slow.
  const undoable = found && (found.foreign || (site.run.force && !job.items.length));
  if (undoable) await site.peers?.preserve(path);
  if (undoable && !site.peers) {
    const { undoably } = await import('../../gate/record.ts');
    await undoably(site.gate, `tiller run: ${nameOf(site.plan, path)}`, [real], write, site.signal);
  } else await write();
  site.peers?.changed(path);
  if (found) await own(job, path, hash);
  return { hash };
}

/** Removes a file that an earlier answer held and this one does not, if no one has touched it. */
export async function retire({ site, step }: Job, path: string): Promise<void> {
  if (site.run.dry || !statOf(path)?.isFile()) return;
  const found = await inspect(site, path);
  if (!found || found.foreign || found.owner?.step !== step.name) return;
  rmSync(await pathsOf(site).clear(path, 'writes'));
  site.peers?.changed(path);
}
