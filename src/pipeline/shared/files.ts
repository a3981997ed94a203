// With no shared disk, each worker has a copy of the project, and files travel with the log.
import { readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { replaceFile } from '../../gate/files.ts';
import { isWithin, type PathGuard } from '../../gate/paths.ts';
import { TillerError, UsageError } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';
import type { Hash } from '../schedule/types.ts';
import { findFiles, statOf } from '../task/files.ts';
import { hashOf } from '../task/hash.ts';
import type { Entry, FileEntry } from './board.ts';
import type { Log } from './log.ts';

const MAX_FILE_BYTES = 100_000_000;
const MAX_PROJECT_BYTES = 1_000_000_000;

const keyOf = (hash: Hash): string => `file ${hash}`;
export const isFileKey = (key: string): boolean => key.startsWith(keyOf(''));

/** The project's files, without secrets, `.git`, `node_modules` and links that lead out. */
export async function filesToSend(folder: string, paths: PathGuard): Promise<string[]> {
  const names = (await findFiles(folder)).filter((name) => !paths.concern(join(folder, name)));
  let total = 0;
  for (const name of names) {
    const size = statOf(join(folder, name))?.size ?? 0;
    total += size;
    if (size <= MAX_FILE_BYTES && total <= MAX_PROJECT_BYTES) continue;
    const limits = `${formatBytes(MAX_PROJECT_BYTES)}, and ${formatBytes(MAX_FILE_BYTES)} a file`;
    throw new UsageError(
      `With ${name}, the project is too large to send: the limit is ${limits}.`,
      'Use a shared disk.',
    );
  }
  return names;
}

/** The file as it is now. `edit` may change the content that is sent. */
export function attachFile(
  log: Log<Entry>,
  folder: string,
  name: string,
  edit = (bytes: Buffer): Buffer => bytes,
): FileEntry {
  const path = join(folder, name);
  const stats = statOf(path);
  if (!stats) return { type: 'file', name };
  if (stats.size > MAX_FILE_BYTES) throw new TillerError(`${name} is over ${formatBytes(MAX_FILE_BYTES)}.`);
  const bytes = edit(readFileSync(path));
  const hash = hashOf(bytes);
  log.attach(keyOf(hash), bytes.toString('base64'));
  return { type: 'file', name, hash, mode: stats.mode & 0o777 };
}

/** Into a worker's own copy. */
export async function receiveFile(log: Log<Entry>, folder: string, { name, hash, mode }: FileEntry): Promise<void> {
  const path = resolve(folder, name);
  if (!isWithin(folder, path)) throw new TillerError(`The shared store names ${name}, which is outside the project.`);
  if (hash) replaceFile(path, await bytesOf(log, name, hash), mode);
  else rmSync(path, { force: true });
}

export async function bytesOf(log: Log<Entry>, name: string, hash: Hash): Promise<Buffer> {
  const bytes = Buffer.from((await log.attachment(keyOf(hash))) ?? '', 'base64');
  if (hashOf(bytes) !== hash) throw new TillerError(`${name} is damaged in the shared store.`);
  return bytes;
}
