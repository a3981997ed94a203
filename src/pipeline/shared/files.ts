// With no shared disk, each worker has a copy of the project, and files are sent through the log.

import { readFileSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { replaceFile } from '../../gate/files.ts';
import { isWithin, type PathGuard } from '../../gate/paths.ts';
import { isSecretPath } from '../../review/secrets.ts';
import { TillerError, UsageError } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';
import type { Hash } from '../schedule/types.ts';
import { findFiles, statOf } from '../task/files.ts';
import { STATE_FOLDER } from '../task/paths.ts';
import { hashOf } from '../task/run-context.ts';
import type { SharedLog } from './log.ts';
import type { FileEntry, LogEntry } from './run-state.ts';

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

/** Attaches a file's content to the log, and returns the entry to post. `edit` may change what is sent. */
export function attachFile(
  log: SharedLog<LogEntry>,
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

/** Writes or removes the file directly, without the gate. */
export async function receiveFile(
  log: SharedLog<LogEntry>,
  folder: string,
  { name, hash, mode }: FileEntry,
): Promise<void> {
  const path = resolve(folder, name);
  if (!isWithin(folder, path)) throw new TillerError(`The shared store names ${name}, which is outside the project.`);
  if (hash) replaceFile(path, await bytesOf(log, name, hash), mode);
  else rmSync(path, { force: true });
}

export async function bytesOf(log: SharedLog<LogEntry>, name: string, hash: Hash): Promise<Buffer> {
  const bytes = Buffer.from((await log.attachment(keyOf(hash))) ?? '', 'base64');
  if (hashOf(bytes) !== hash) throw new TillerError(`${name} is damaged in the shared store.`);
  return bytes;
}

/** A sweep looks at every file, so the next waits this many times as long as it took. */
const REST_AFTER_SWEEP = 4;

/** A worker's copy of the project, kept in step with the others'. */
export interface ProjectCopy {
  receive(file: FileEntry): Promise<void>;
  send(path: string): void;
  /** Sends every changed file. Calls at about the same time share one scan. */
  sweep(): Promise<void>;
}

export function openCopy(log: SharedLog<LogEntry>, folder: string): ProjectCopy {
  const stamps = new Map<string, string | undefined>();
  let next: Promise<void> | undefined;
  let restUntil = 0;

  function stampOf(name: string): string | undefined {
    const stats = statOf(join(folder, name));
    return stats && `${stats.size} ${stats.ctimeMs}`;
  }
  function send(name: string): void {
    stamps.set(name, stampOf(name));
    log.enqueue(attachFile(log, folder, name));
  }
  async function sweep(): Promise<void> {
    await sleep(Math.max(0, restUntil - Date.now()));
    next = undefined;
    const start = Date.now();
    for (const name of new Set([...(await findFiles(folder)), ...stamps.keys()])) {
      const changed = stampOf(name) !== stamps.get(name);
      if (changed && !name.startsWith(STATE_FOLDER) && !isSecretPath(join(folder, name))) send(name);
    }
    restUntil = Date.now() + REST_AFTER_SWEEP * (Date.now() - start);
  }

  return {
    async receive(file) {
      await receiveFile(log, folder, file);
      stamps.set(file.name, stampOf(file.name));
    },
    send(path) {
      if (!isWithin(folder, path)) throw new TillerError("A bucket can't carry an output from outside the project.");
      send(relative(folder, path));
    },
    sweep: () => (next ??= sweep()),
  };
}
