import type { FileWrite, WriteOutcome } from '../../gate/files.ts';
import { MASK } from '../../gate/secrets.ts';
import { anyText, certainText } from '../../system/encoding.ts';
import { TillerError } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import { fanOutOf } from '../format/plan.ts';
import type { Hash } from '../schedule/types.ts';
import { statOf } from './files.ts';
import { isPartial, samplePath } from './limited.ts';
import { outboxOf } from './outbox.ts';
import { inspectOutput, type OnDisk, ownerAfter, saveOwner } from './owner.ts';
import { nameOf, pathsOf } from './paths.ts';
import { hashOf, perRun, type RunContext, report, type StepJob } from './run-context.ts';
import { explained, Halt } from './stop.ts';

const UNDO_HINT = '`tiller undo` takes that back.';

const answers = perRun(() => new Map<string, Promise<boolean>>());
const listings = perRun(() => new Map<string, (path: string) => boolean>());
/** The steps of which an output could not be written. */
const unwritten = perRun(() => new Set<string>());

const whose = ({ owner }: OnDisk): string => (owner ? 'was edited by hand' : 'was not written by Tiller');

const givenText = ({ ctx, given }: StepJob, path: string): string | undefined => given?.get(pathsOf(ctx).landing(path));

/** Whether the role was given the file just as it is now. */
function wasGiven(job: StepJob, path: string, found: OnDisk): boolean {
  const text = givenText(job, path);
  return text !== undefined && text === certainText(found.bytes);
}

const isApproved = (job: StepJob, path: string, found: OnDisk): boolean =>
  job.ctx.run.force || Boolean(job.ctx.run.yes && wasGiven(job, path, found));

/** Asks once in a run whether a foreign file may be replaced. With no one to ask it may not. */
export async function mayOverwrite(job: StepJob, path: string, found: OnDisk): Promise<boolean> {
  const { ctx } = job;
  const ask = async (): Promise<boolean> =>
    !ctx.run.dry && Boolean(await ctx.confirm?.(`${nameOf(ctx.plan, path)} ${whose(found)}. Overwrite it?`));
  return isApproved(job, path, found) || memoized(answers(ctx), `${path} ${found.hash}`, ask);
}

export function keptMessage(job: StepJob, path: string, found: OnDisk): string {
  const flag = wasGiven(job, path, found) ? '--yes' : '--force';
  return `Kept ${nameOf(job.ctx.plan, path)}, which ${whose(found)}. ${flag} overwrites it.`;
}

/** Hands a write to the outbox. `written` is called once the file is as it says. */
function queueWrite(job: StepJob, path: string, write: FileWrite, written: () => Promise<void>): Promise<void> {
  const { ctx, step } = job;
  const name = nameOf(ctx.plan, path);
  async function done(outcome: WriteOutcome): Promise<void> {
    try {
      if (outcome.status === 'failed') throw outcome.error;
      if (outcome.status === 'written') await written();
      else ctx.emit({ type: 'notice', message: `Kept ${name}, which was changed during the run.` });
    } catch (error) {
      unwritten(ctx).add(step.name);
      const message = `Could not write ${name}. ${explained(error)}`;
      report(job, Date.now(), { status: 'failed', message, fatal: fanOutOf(ctx.plan, step.name) && true });
    }
  }
  return outboxOf(ctx).add({ ...write, step: step.name, done });
}

/** Waits until the step's outputs are on disk. False if one could not be written, which has been reported. */
export async function outputsWritten({ ctx, step }: StepJob): Promise<boolean> {
  await outboxOf(ctx).flush();
  return !unwritten(ctx).has(step.name);
}

/** The file, once any write that was waiting for it is done. */
async function inspectSettled(ctx: RunContext, path: string): Promise<OnDisk | undefined> {
  const outbox = outboxOf(ctx);
  if (outbox.waiting(pathsOf(ctx).landing(path))) await outbox.flush();
  return inspectOutput(ctx, path);
}

export interface Published {
  hash: Hash;
  /** What the file holds instead, if it was kept. */
  kept?: string;
  /** Where it went instead, if it is a partial result and the file holds a full one. */
  sample?: string;
}

async function mustKeep(job: StepJob, path: string, found: OnDisk, hash: Hash, quiet: boolean): Promise<boolean> {
  if (!found.foreign || isApproved(job, path, found)) return false;
  if (quiet) return true;
  const hasNews = found.owner?.hash !== hash;
  if (hasNews && (await mayOverwrite(job, path, found))) return false;
  job.ctx.emit({ type: 'notice', message: keptMessage(job, path, found) });
  return true;
}

/** The text in the encoding, and with the BOM and the line ends, of the file that it replaces. */
async function contentFor(job: StepJob, path: string, before: Buffer | undefined, text: string): Promise<Buffer> {
  const format = before && (await import('../../gate/file-format.ts')).fileFormat(nameOf(job.ctx.plan, path), before);
  const content = await withSecrets(job, path, format?.utf8, text);
  return format ? format.encode(content) : content;
}

/** A role sees secrets masked, so they are put back into its version of a file. */
async function withSecrets({ ctx }: StepJob, path: string, before: Buffer | undefined, text: string): Promise<Buffer> {
  if (!text.includes(MASK)) return Buffer.from(text);
  const restored = (await import('../../gate/placeholders.ts')).restoreContent(ctx.gate, before, Buffer.from(text));
  if (restored.ok) return restored.content;
  throw new TillerError(
    `${nameOf(ctx.plan, path)} was not written: ${restored.reason}.`,
    'Tell the role to refer to secrets by name.',
  );
}

/** Brings up to date the record of a file that already holds what the job would write. */
async function confirmOwner(job: StepJob, path: string, found: OnDisk): Promise<void> {
  if (found.foreign || found.owner?.previous || found.owner?.partial)
    await saveOwner(job.ctx, path, await ownerAfter(job, found.hash, found));
}

const wouldLoseFullResult = async (job: StepJob, { foreign, owner }: OnDisk): Promise<boolean> =>
  (foreign || !owner?.partial) && isPartial(job);

async function publishSample(job: StepJob, path: string, content: string | Buffer): Promise<Published> {
  const { plan, emit } = job.ctx;
  const sample = samplePath(path);
  emit({ type: 'notice', message: `Kept ${nameOf(plan, path)}. The --limit result goes to ${nameOf(plan, sample)}.` });
  return { sample, ...(await publish(job, sample, content)) };
}

/**
 * Writes an output, unless that would lose someone's work. Bytes are written as they are, and text in the format of the
 * file that it replaces. With `quiet` there are no questions or notices.
 */
export async function publish(job: StepJob, path: string, content: string | Buffer, quiet = false): Promise<Published> {
  const { ctx } = job;
  const real = await pathsOf(ctx).clear(path, 'writes');
  const found = await inspectSettled(ctx, path);
  const after =
    quiet || typeof content !== 'string' ? Buffer.from(content) : await contentFor(job, path, found?.bytes, content);
  const hash = hashOf(after);
  if (found?.hash === hash) {
    await confirmOwner(job, path, found);
    return { hash };
  }
  if (found && (await wouldLoseFullResult(job, found))) return publishSample(job, path, content);
  if (found && (await mustKeep(job, path, found, hash, quiet))) return { hash: found.hash, kept: anyText(found.bytes) };
  if (ctx.run.dry) throw new Halt('planned', `${nameOf(ctx.plan, path)} would be written from the cache`);
  const write = { path: real, before: found?.bytes, after };
  const owner = await ownerAfter(job, hash, found);
  await saveOwner(ctx, path, { ...owner, previous: found?.foreign ? undefined : found?.hash });
  await queueWrite(job, path, write, async () => {
    if (found) await saveOwner(ctx, path, owner);
    if (found?.foreign && !quiet)
      ctx.emit({ type: 'notice', message: `Overwrote ${nameOf(ctx.plan, path)}. ${UNDO_HINT}` });
  });
  return { hash };
}

/**
 * Removes a file that the step's last answer had and this one lacks, if no one else has touched it. A file that was in
 * the role's input stays, since a role need not repeat what it leaves unchanged.
 */
export async function removeStaleOutput(job: StepJob, path: string): Promise<void> {
  const { ctx, step } = job;
  if (ctx.run.dry || !statOf(path)?.isFile() || givenText(job, path) !== undefined) return;
  const found = await inspectSettled(ctx, path);
  if (!found?.owner?.created || found.foreign || (await wouldLoseFullResult(job, found))) return;
  if (found.owner.step !== step.name || found.owner.pipeline !== ctx.plan.name) return;
  const real = await pathsOf(ctx).clear(path, 'writes');
  const { trackedByGit } = await import('../../gate/git.ts');
  if (memoized(listings(ctx), step.name, () => trackedByGit(ctx.gate))(real)) return;
  const message = `Removed ${nameOf(ctx.plan, path)}, which ${step.name} no longer gives. ${UNDO_HINT}`;
  const write = { path: real, before: found.bytes, after: undefined };
  await queueWrite(job, path, write, async () => ctx.emit({ type: 'notice', message }));
}
