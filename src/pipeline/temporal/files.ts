// With no shared disk, each worker has a copy of the project, and files travel in the records.
import { readFileSync, rmSync, type Stats } from 'node:fs';
import { join, resolve } from 'node:path';
import { replaceFile } from '../../gate/files.ts';
import { trackedByGit } from '../../gate/git.ts';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import type { Gate } from '../../gate/types.ts';
import { isSecretPath } from '../../review/secrets.ts';
import { certainText } from '../../system/encoding.ts';
import { errorMessage, TillerError, UsageError } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';
import { statIfPresent } from '../../undo/entry.ts';
import type { Hash } from '../schedule/types.ts';
import { findFiles, statOf } from '../task/files.ts';
import { type FileOwner, fileNote } from '../task/owner.ts';
import { hashOf } from '../task/run-context.ts';
import type { Project } from './index.ts';
import { type ObjectStore, putObject } from './objects.ts';
import type { Entry, FileEntry, RunRequest } from './run-state.ts';

const MAX_BYTES = { file: 100_000_000, project: 1_000_000_000 };
const RECORD_CHARACTERS = 1_000_000;

export const bytesOf = ({ data }: FileEntry): Buffer | undefined =>
  data === undefined ? data : Buffer.from(data, 'base64');

export const hashOfEntry = (entry: FileEntry): Hash | null =>
  entry.data === undefined ? null : hashOf(bytesOf(entry) as Buffer);

const modeOf = ({ mode }: Stats): number => mode & 0o777;

export function fileEntry(folder: string, name: string): FileEntry {
  const stats = statOf(join(folder, name));
  if (!stats?.isFile()) return { type: 'file', name };
  if (stats.size > MAX_BYTES.file) throw new TillerError(`${name} is over ${formatBytes(MAX_BYTES.file)}.`);
  return { type: 'file', name, data: readFileSync(join(folder, name), 'base64'), mode: modeOf(stats) };
}

/** Writes or removes the file directly, without the gate. */
export function receiveFile(folder: string, entry: FileEntry): void {
  const [path, bytes] = [resolve(folder, entry.name), bytesOf(entry)];
  if (!isWithin(folder, path))
    throw new TillerError(`The run's store names ${entry.name}, which is outside the project.`);
  if (bytes) replaceFile(path, bytes, entry.mode);
  else if (statIfPresent(path)?.isDirectory() === false) rmSync(path);
}

/** The project's files, without secrets, `.git`, `node_modules` and links that lead out. */
async function filesToSend({ gate, signal }: Project): Promise<string[]> {
  const { concern } = guardPaths(gate, [], signal);
  const names = (await findFiles(gate.cwd)).filter((name) => !concern(join(gate.cwd, name)));
  let total = 0;
  for (const name of names) {
    const size = statOf(join(gate.cwd, name))?.size ?? 0;
    total += size;
    if (size <= MAX_BYTES.file && total <= MAX_BYTES.project) continue;
    const limits = `${formatBytes(MAX_BYTES.project)}, and ${formatBytes(MAX_BYTES.file)} a file`;
    throw new UsageError(
      `With ${name}, the project is too large to send: the limit is ${limits}.`,
      'Use a shared disk.',
    );
  }
  return names;
}

/** Secrets are masked on the client, where they are known. */
export function asUploaded({ secrets }: Gate, bytes: Buffer): Buffer {
  const text = certainText(bytes) ?? '';
  const masked = secrets.mask(text);
  return masked === text ? bytes : Buffer.from(masked);
}

/** Uploads the project's files and its cache. */
export async function uploadProject(project: Project, objects: ObjectStore): Promise<RunRequest['upload']> {
  const { gate, store } = project;
  const upload: RunRequest['upload'] = { records: [], files: {} };
  const isTracked = trackedByGit(gate);
  let [contents, entries, size]: [string[], Entry[], number] = [[], [], 0];
  async function added(characters: number): Promise<void> {
    size += characters;
    if (size < RECORD_CHARACTERS) return;
    upload.records.push(await putObject(objects, { after: [], contents, entries }));
    [contents, entries, size] = [[], [], 0];
  }
  for (const name of await filesToSend(project)) {
    // A worker's copy has no `.git`, so the notes must say which outputs are not Tiller's to remove.
    const owner = await store.recall<FileOwner>(fileNote(name));
    if (owner?.created && isTracked(join(gate.cwd, name)))
      await store.remember(fileNote(name), { ...owner, created: false });
    const entry = fileEntry(gate.cwd, name);
    const bytes = asUploaded(gate, bytesOf(entry) ?? Buffer.alloc(0));
    upload.files[name] = hashOf(bytes);
    entries.push({ ...entry, data: bytes.toString('base64') });
    await added(bytes.length);
  }
  for (const stored of store.list()) {
    if ('hash' in stored) contents.push(await store.get(stored.hash));
    else entries.push({ type: 'note', ...stored });
    await added('hash' in stored ? (contents.at(-1) as string).length : stored.name.length);
  }
  await added(RECORD_CHARACTERS);
  return upload;
}

/** A worker's copy of the project. Names are relative to it. */
export interface ProjectCopy {
  receive(entry: FileEntry): void;
  send(name: string): void;
  /** The next `sendChanges` looks through this folder. If a file can't be sent, the step fails. */
  mayHaveChanged(name: string, step: string): void;
  sendChanges(): Promise<void>;
}

/** Changes whenever the file does. Undefined if there is no file. */
const stampOf = (stats: Stats | undefined): string | undefined =>
  stats && !stats.isDirectory() ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : undefined;

export function openCopy(folder: string, add: (entry: Entry) => void): ProjectCopy {
  const known = new Map<string, { stamp?: string; hash: Hash | null; mode?: number }>();
  const suspects = new Map<string, string>();
  function send(name: string): void {
    const [before, stamp] = [known.get(name), stampOf(statIfPresent(join(folder, name)))];
    if (stamp === before?.stamp) return;
    const replaces = before?.hash ?? null;
    // A file that can't be sent fails only once.
    known.set(name, { stamp, hash: replaces });
    const entry: FileEntry = stamp ? fileEntry(folder, name) : { type: 'file', name };
    const hash = hashOfEntry(entry);
    known.set(name, { stamp, hash, mode: entry.mode });
    // Sending a file that was merely touched would take back another worker's change.
    if (hash !== replaces || entry.mode !== before?.mode) add({ ...entry, replaces });
  }
  /** A command that is still running has changed it, and that version is sent when the command ends. */
  function hasUnsentChange(name: string, stats: Stats | undefined): boolean {
    const { stamp, hash = null } = known.get(name) ?? {};
    return stampOf(stats) !== stamp && hashOfEntry(fileEntry(folder, name)) !== hash;
  }
  function sendOrFail(name: string, step: string): void {
    try {
      if (!isSecretPath(join(folder, name))) send(name);
    } catch (error) {
      const message = `A bucket can't carry this file: ${errorMessage(error)}`;
      add({
        type: 'event',
        event: { type: 'task', step, status: 'failed', fatal: true, message, start: Date.now(), ms: 0 },
      });
    }
  }
  return {
    send,
    receive(entry) {
      const path = resolve(folder, entry.name);
      if (isWithin(folder, path)) {
        const before = statIfPresent(path);
        if (hasUnsentChange(entry.name, before)) return;
        if (entry.data !== undefined && before?.isDirectory()) rmSync(path, { recursive: true });
      }
      receiveFile(folder, entry);
      const after = statIfPresent(path);
      known.set(entry.name, { stamp: stampOf(after), hash: hashOfEntry(entry), mode: after && modeOf(after) });
    },
    mayHaveChanged: (name, step) => void suspects.set(name, step),
    async sendChanges() {
      for (const [suspect, step] of suspects) {
        suspects.delete(suspect);
        const found = new Set((await findFiles(join(folder, suspect))).map((name) => join(suspect, name)));
        // Only a command deletes files, and then the suspect is the whole project. They go first, to free their names.
        const missing = suspect === '.' ? [...known.keys()].filter((name) => !found.has(name)) : [];
        for (const name of [...missing, ...found]) sendOrFail(name, step);
      }
    },
  };
}
