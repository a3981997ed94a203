// What is remembered of each file that a pipeline wrote.

import { readFileSync } from 'node:fs';
import { anyText } from '../../system/encoding.ts';
import { TillerError } from '../../system/errors.ts';
import { upstreamOf } from '../format/plan.ts';
import type { Hash } from '../schedule/types.ts';
import { statOf } from './files.ts';
import { isPartial } from './limited.ts';
import { nameOf } from './paths.ts';
import { hashOf, itemLabel, type RunContext, type StepJob } from './run-context.ts';

interface Write {
  step: string;
  round?: number;
  /** The text that it replaced, in the store. Absent if there was no file. */
  replaced?: Hash;
}

export interface FileOwner {
  pipeline: string;
  step: string;
  item?: string;
  hash: Hash;
  /** Set while it is being replaced, so that after a crash either content is known as Tiller's. */
  previous?: Hash;
  /** Tiller made the file, and no one else has edited it. Absent if that is unknown. */
  created?: boolean;
  /** The file began as an output, whoever has edited it since. Absent where that is not known. */
  generated?: boolean;
  /** It holds the result of only some items, from a run with `--limit`. */
  partial?: boolean;
  /** The steps that have written it since anyone else did, in their order. */
  writes?: Write[];
}

export interface OnDisk {
  bytes: Buffer;
  hash: Hash;
  owner?: FileOwner;
  /** Someone else wrote it, or has edited it. */
  foreign: boolean;
}

export const fileNote = (name: string): string => `file ${name}`;
const noteFor = (ctx: RunContext, path: string): string => fileNote(nameOf(ctx.plan, path));
export const ownerOf = (ctx: RunContext, path: string): Promise<FileOwner | undefined> =>
  ctx.store.recall(noteFor(ctx, path));

export async function inspectOutput(ctx: RunContext, path: string): Promise<OnDisk | undefined> {
  const stats = statOf(path);
  if (!stats) return undefined;
  if (!stats.isFile()) {
    throw new TillerError(`The output ${nameOf(ctx.plan, path)} is not a file.`, "A folder's name must end in /.");
  }
  const bytes = readFileSync(path);
  const hash = hashOf(bytes);
  const owner = await ownerOf(ctx, path);
  return { bytes, hash, owner, foreign: hash !== owner?.hash && hash !== owner?.previous };
}

export const saveOwner = (ctx: RunContext, path: string, owner: FileOwner): Promise<void> =>
  ctx.store.remember(noteFor(ctx, path), owner);

/** The first write that is the job's own, or that comes after the job in a run. */
export function firstWriteFrom({ ctx: { plan }, step, scope }: StepJob, owner: FileOwner): Write | undefined {
  if (owner.pipeline !== plan.name) return undefined;
  return (owner.writes ?? [{ step: owner.step }]).find((write) => {
    const writer = plan.steps[write.step];
    if (write.round && write.round < (scope.rounds.at(-1) ?? 0)) return false;
    if (write.round && write.round > (scope.rounds.at(-1) ?? write.round)) return true;
    if (!writer || writer.number < step.number) return false;
    return writer === step || !upstreamOf(plan.steps, step.name).has(writer.name);
  });
}

/** The record of a file once the job has written `hash` over what was `found`. */
export async function ownerAfter(job: StepJob, hash: Hash, found: OnDisk | undefined): Promise<FileOwner> {
  const { ctx, step, scope } = job;
  const owner = found?.foreign ? undefined : found?.owner;
  const redone = owner && firstWriteFrom(job, owner);
  const writes = (owner?.pipeline === ctx.plan.name && owner.writes) || [];
  const replaced = redone
    ? redone.replaced
    : found && (await ctx.store.put(ctx.gate.secrets.mask(anyText(found.bytes))));
  return {
    pipeline: ctx.plan.name,
    step: step.name,
    item: job.items.length ? itemLabel(job) : undefined,
    hash,
    created: found ? (found.foreign ? false : owner?.created) : true,
    generated: found ? (found.owner ? found.owner.generated : false) : true,
    partial: (await isPartial(job)) || undefined,
    writes: [
      ...(redone ? writes.slice(0, writes.indexOf(redone)) : writes).filter((write) => ctx.plan.steps[write.step]),
      { step: step.name, round: scope.rounds.at(-1), replaced },
    ],
  };
}
