// What is remembered of each file that a pipeline wrote.
import { readFileSync } from 'node:fs';
import { TillerError } from '../../system/errors.ts';
import { upstreamOf } from '../format/plan.ts';
import type { Hash } from '../schedule/types.ts';
import { statOf } from './files.ts';
import { hashOf } from './hash.ts';
import { nameOf } from './paths.ts';
import { itemLabel, type Job, type Site } from './site.ts';

interface Write {
  step: string;
  round?: number;
  /** The text that it replaced, in the store. Absent if there was no file. */
  replaced?: Hash;
}

export interface Owner {
  pipeline: string;
  step: string;
  item?: string;
  hash: Hash;
  /** Set while it is being replaced, so that after a crash either content is known as Tiller's. */
  previous?: Hash;
  /** Tiller made the file, and no one else has had a hand in it. Absent where that is not known. */
  created?: boolean;
  /** The file began as an output, whoever has edited it since. Absent where that is not known. */
  generated?: boolean;
  /** The steps that have written it since anyone else did, in their order. */
  writes?: Write[];
}

export interface OnDisk {
  bytes: Buffer;
  hash: Hash;
  owner?: Owner;
  /** Someone else wrote it, or has edited it. */
  foreign: boolean;
}

export const fileNote = (name: string): string => `file ${name}`;
const noteFor = (site: Site, path: string): string => fileNote(nameOf(site.plan, path));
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

export const own = (site: Site, path: string, owner: Owner): Promise<void> =>
  site.store.remember(noteFor(site, path), owner);

/** The first write that is the job's own, or that comes after the job in a run. */
export function firstWriteFrom({ site: { plan }, step, scope }: Job, owner: Owner): Write | undefined {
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
export async function ownerAfter(job: Job, hash: Hash, found: OnDisk | undefined): Promise<Owner> {
  const { site, step, scope } = job;
  const owner = found?.foreign ? undefined : found?.owner;
  const redone = owner && firstWriteFrom(job, owner);
  const writes = (owner?.pipeline === site.plan.name && owner.writes) || [];
  const replaced = redone
    ? redone.replaced
    : found && (await site.store.put(site.gate.secrets.mask(new TextDecoder().decode(found.bytes))));
  return {
    pipeline: site.plan.name,
    step: step.name,
    item: job.items.length ? itemLabel(job) : undefined,
    hash,
    created: found ? (found.foreign ? false : owner?.created) : true,
    generated: found ? (found.owner ? found.owner.generated : false) : true,
    writes: [
      ...(redone ? writes.slice(0, writes.indexOf(redone)) : writes).filter((write) => site.plan.steps[write.step]),
      { step: step.name, round: scope.rounds.at(-1), replaced },
    ],
  };
}
