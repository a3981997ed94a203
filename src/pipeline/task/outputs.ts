import type { FileWrite, WriteOutcome } from '../../gate/files.ts';
import { MASK } from '../../gate/secrets.ts';
import { TillerError } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import { utf8Text } from '../../system/text.ts';
import type { Hash } from '../schedule/types.ts';
import { statOf } from './files.ts';
import { hashOf } from './hash.ts';
import { outboxOf } from './outbox.ts';
import { inspect, type OnDisk, own, ownerAfter } from './owner.ts';
import { nameOf, pathsOf } from './paths.ts';
import { type Job, perSite, report, type Site } from './site.ts';
import { explained, Halt } from './stop.ts';

const UNDO_HINT = '`tiller undo` takes that back.';

const answers = perSite(() => new Map<string, Promise<boolean>>());
const listings = perSite(() => new Map<string, (path: string) => boolean>());
/** The steps of which an output could not be written. */
const unwritten = perSite(() => new Set<string>());

const whose = ({ owner }: OnDisk): string => (owner ? 'was edited by hand' : 'was not written by Tiller');

const givenText = ({ site, given }: Job, path: string): string | undefined => given?.get(pathsOf(site).landing(path));

/** Whether the role was given the file just as it is now. */
function wasGiven(job: Job, path: string, found: OnDisk): boolean {
  const text = givenText(job, path);
  return text !== undefined && text === utf8Text(found.bytes);
}

const isApproved = (job: Job, path: string, found: OnDisk): boolean =>
  job.site.run.force || Boolean(job.site.run.yes && wasGiven(job, path, found));

/** Asks once in a run whether a foreign file may be replaced. With no one to ask it may not. */
export async function mayOverwrite(job: Job, path: string, found: OnDisk): Promise<boolean> {
  const { site } = job;
  const ask = async (): Promise<boolean> =>
    !site.run.dry && Boolean(await site.confirm?.(`${nameOf(site.plan, path)} ${whose(found)}. Overwrite it?`));
  return isApproved(job, path, found) || memoized(answers(site), `${path} ${found.hash}`, ask);
}

export function keptMessage(job: Job, path: string, found: OnDisk): string {
  const flag = wasGiven(job, path, found) ? '--yes' : '--force';
  return `Kept ${nameOf(job.site.plan, path)}, which ${whose(found)}. ${flag} overwrites it.`;
}

/** Hands a write to the outbox. `written` is called once the file is as it says. */
function queueWrite(job: Job, path: string, write: FileWrite, written: () => Promise<void>): Promise<void> {
  const { site, step } = job;
  const name = nameOf(site.plan, path);
  async function done(outcome: WriteOutcome): Promise<void> {
    try {
      if (outcome.status === 'failed') throw outcome.error;
      if (outcome.status === 'written') await written();
      else site.emit({ type: 'notice', message: `Kept ${name}, which was changed during the run.` });
    } catch (error) {
      unwritten(site).add(step.name);
      report(job, Date.now(), { status: 'failed', message: `Could not write ${name}. ${explained(error)}` });
    }
  }
  return outboxOf(site).add({ ...write, step: step.name, done });
}

/** Waits until the step's outputs are on disk. False if one could not be written, which has been reported. */
export async function outputsWritten({ site, step }: Job): Promise<boolean> {
  await outboxOf(site).flush();
  return !unwritten(site).has(step.name);
}

/** The file, once any write that was waiting for it is done. */
async function inspectSettled(site: Site, path: string): Promise<OnDisk | undefined> {
  const outbox = outboxOf(site);
  if (outbox.waiting(pathsOf(site).landing(path))) await outbox.flush();
  return inspect(site, path);
}

export interface Published {
  hash: Hash;
  /** What the file holds instead, if it was kept. */
  kept?: string;
}

async function mustKeep(job: Job, path: string, found: OnDisk, hash: Hash, quiet: boolean): Promise<boolean> {
  if (!found.foreign || isApproved(job, path, found)) return false;
  if (quiet) return true;
  const hasNews = found.owner?.hash !== hash;
  if (hasNews && (await mayOverwrite(job, path, found))) return false;
  job.site.emit({ type: 'notice', message: keptMessage(job, path, found) });
  return true;
}

/** A role sees secrets masked. In its version of a file, each returns to its place. */
async function withSecrets({ site }: Job, path: string, before: Buffer | undefined, text: string): Promise<Buffer> {
  if (!text.includes(MASK)) return Buffer.from(text);
  const restored = (await import('../../gate/placeholders.ts')).restoreContent(site.gate, before, Buffer.from(text));
  if (restored.ok) return restored.content;
  throw new TillerError(
    `${nameOf(site.plan, path)} was not written: ${restored.reason}.`,
    'Tell the role to refer to secrets by name.',
  );
}

/** Writes an output, unless that would lose someone's work. A `quiet` one is never asked or told about. */
export async function publish(job: Job, path: string, text: string, quiet = false): Promise<Published> {
  const { site } = job;
  const real = await pathsOf(site).clear(path, 'writes');
  const found = await inspectSettled(site, path);
  const after = quiet ? Buffer.from(text) : await withSecrets(job, path, found?.bytes, text);
  const hash = hashOf(after);
  if (found?.hash === hash) {
    if (found.foreign || found.owner?.previous) await own(site, path, await ownerAfter(job, hash, found));
    return { hash };
  }
  if (found && (await mustKeep(job, path, found, hash, quiet)))
    return { hash: found.hash, kept: new TextDecoder().decode(found.bytes) };
  if (site.run.dry) throw new Halt('planned', `${nameOf(site.plan, path)} would be written from the cache`);
  const write = { path: real, before: found?.bytes, after };
  const owner = await ownerAfter(job, hash, found);
  await own(site, path, { ...owner, previous: found?.foreign ? undefined : found?.hash });
  await queueWrite(job, path, write, async () => {
    if (found) await own(site, path, owner);
    if (found?.foreign && !quiet)
      site.emit({ type: 'notice', message: `Overwrote ${nameOf(site.plan, path)}. ${UNDO_HINT}` });
  });
  return { hash };
}

/**
 * Removes a file that an earlier answer held and this one does not, if it is the step's alone. A role that was given
 * the file and says nothing of it means it to stay.
 */
export async function retire(job: Job, path: string): Promise<void> {
  const { site, step } = job;
  if (site.run.dry || !statOf(path)?.isFile() || givenText(job, path) !== undefined) return;
  const found = await inspectSettled(site, path);
  if (!found?.owner?.created || found.foreign) return;
  if (found.owner.step !== step.name || found.owner.pipeline !== site.plan.name) return;
  const real = await pathsOf(site).clear(path, 'writes');
  const { trackedByGit } = await import('../../gate/tracked.ts');
  if (memoized(listings(site), step.name, () => trackedByGit(site.gate))(real)) return;
  const message = `Removed ${nameOf(site.plan, path)}, which ${step.name} no longer gives. ${UNDO_HINT}`;
  const write = { path: real, before: found.bytes, after: undefined };
  await queueWrite(job, path, write, async () => site.emit({ type: 'notice', message }));
}
