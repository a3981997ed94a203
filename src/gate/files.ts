// The one way in which Tiller itself writes or removes a file of the user's, once that is approved.

import { hash } from 'node:crypto';
import {
  closeSync,
  constants,
  copyFileSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { makePrivateFolder } from '../system/files.ts';
import { stateFolder } from '../system/folders.ts';
import { displayPath } from '../system/paths.ts';
import type { Gate } from './types.ts';

export interface FileWrite {
  /** With its links resolved. */
  path: string;
  /** What the new content was made from. If the file is no longer so, it is left alone. */
  before: Buffer | undefined;
  /** Undefined removes the file. */
  after: Buffer | undefined;
  /** By default the file keeps its own. */
  mode?: number;
  /** Keeps the file's owner and attributes. Otherwise it is replaced whole, so that a crash leaves no half of it. */
  inPlace?: boolean;
}

export type WriteOutcome = { status: 'written' | 'outdated' } | { status: 'failed'; error: unknown };

/** In place, so that its links, owner and attributes stay. It grows first, so that a full disk leaves it as it was. */
function overwrite(path: string, oldSize: number, content: Buffer): void {
  const descriptor = openSync(path, 'r+');
  const writeRange = (start: number, end: number): void => {
    for (let at = start; at < end; ) at += writeSync(descriptor, content, at, end - at, at);
  };
  let size = oldSize;
  try {
    writeRange(oldSize, content.length);
    size = content.length;
    writeRange(0, Math.min(oldSize, size));
  } finally {
    ftruncateSync(descriptor, size);
    closeSync(descriptor);
  }
}

/** Replaces a file whole. The draft has a fixed name, so one that a crash left behind goes when the run resumes. */
export function replaceFile(path: string, text: string | Uint8Array, mode?: number): void {
  const draft = join(dirname(path), `.${hash('sha256', path, 'base64url').slice(0, 10)}.tiller-draft`);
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

/** Writes with no record for undo. That is for a worker, whose client makes the record. */
export function applyWrite({ path, before, after, mode, inPlace }: FileWrite): WriteOutcome {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (before ? !stats?.isFile() || !readFileSync(path).equals(before) : stats) return { status: 'outdated' };
    if (!after) rmSync(path, { force: true });
    else if (stats && (inPlace || stats.nlink > 1)) overwrite(path, stats.size, after);
    else if (inPlace) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, after, { flag: 'wx', mode });
    } else replaceFile(path, after, mode ?? stats?.mode);
    return { status: 'written' };
  } catch (error) {
    return { status: 'failed', error };
  }
}

/** Splits the writes into as few lists as the limits of one snapshot allow. */
function batches({ undo: { limits } }: Gate, writes: FileWrite[]): FileWrite[][] {
  const all: FileWrite[][] = [];
  let bytes = 0;
  for (const write of writes) {
    const size = Math.max(write.before?.length ?? 0, write.after?.length ?? 0);
    const last = all.at(-1);
    bytes += size;
    if (last && last.length < limits.files && bytes <= limits.bytes) last.push(write);
    else {
      all.push([write]);
      bytes = size;
    }
  }
  return all;
}

async function writeBatch(
  gate: Gate,
  label: string,
  batch: FileWrite[],
  signal?: AbortSignal,
): Promise<WriteOutcome[]> {
  const { undoably } = await import('./record.ts');
  const paths = batch.map(({ path }) => path);
  for (const { path, before } of batch) {
    if (before && before.length > gate.undo.limits.bytes)
      gate.approver.warn?.(`Undo won't cover ${displayPath(gate.cwd, path)}, which is past the size budget.`);
  }
  try {
    return await undoably(gate, label, paths, async () => batch.map(applyWrite), signal);
  } catch (error) {
    signal?.throwIfAborted();
    // With no snapshot nothing is replaced, but a new file loses nothing.
    if (batch.some(({ before }) => !before))
      gate.approver.warn?.(`Undo won't cover the new files: no snapshot could be saved in ${gate.undo.folder}.`);
    return batch.map((write) => (write.before ? { status: 'failed', error } : applyWrite(write)));
  }
}

/** Writes and removes files so that `tiller undo` can take it back. The outcomes are in the order of the writes. */
export async function writeFiles(
  gate: Gate,
  label: string,
  writes: FileWrite[],
  signal?: AbortSignal,
): Promise<WriteOutcome[]> {
  const outcomes: WriteOutcome[][] = [];
  for (const batch of batches(gate, writes)) outcomes.push(await writeBatch(gate, label, batch, signal));
  return outcomes.flat();
}

/** Copies a file to an unused name beside it, or, where that is not allowed, in the state folder. */
export function backUp(path: string, stem = path, number = 0): string {
  const copy = `${stem}.bak${number || ''}`;
  try {
    copyFileSync(path, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    return copy;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return backUp(path, stem, number + 1);
    if (errorCode(error) !== 'EACCES' || stem !== path || !statSync(path).isFile()) throw error;
    return backUp(path, join(makePrivateFolder(join(stateFolder(), 'backups')), basename(path)));
  }
}
