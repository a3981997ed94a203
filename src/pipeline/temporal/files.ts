// With no shared disk, each worker has a copy of the project, and files travel in the records.
import { readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { replaceFile } from '../../gate/files.ts';
import { trackedByGit } from '../../gate/git.ts';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import { isSecretPath } from '../../review/secrets.ts';
import { certainText } from '../../system/encoding.ts';
import { TillerError, UsageError } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';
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

export function fileEntry(folder: string, name: string): FileEntry {
  const stats = statOf(join(folder, name));
  if (!stats) return { type: 'file', name };
  if (stats.size > MAX_BYTES.file) throw new TillerError(`${name} is over ${formatBytes(MAX_BYTES.file)}.`);
  return { type: 'file', name, data: readFileSync(join(folder, name), 'base64'), mode: stats.mode & 0o777 };
}

/** Writes or removes the file directly, without the gate. */
export function receiveFile(folder: string, entry: FileEntry): void {
  const [path, bytes] = [resolve(folder, entry.name), bytesOf(entry)];
  if (!isWithin(folder, path))
    throw new TillerError(`The run's store names ${entry.name}, which is outside the project.`);
  if (bytes) replaceFile(path, bytes, entry.mode);
  else rmSync(path, { force: true });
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

/** Uploads the project's files and its cache. Secrets are masked here, where they are known. */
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
    const text = certainText(bytesOf(entry) ?? Buffer.alloc(0)) ?? '';
    const masked = gate.secrets.mask(text);
    if (masked !== text) entry.data = Buffer.from(masked).toString('base64');
    upload.files[name] = hashOf(bytesOf(entry) ?? '');
    entries.push(entry);
    await added(entry.data?.length ?? 0);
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
  /** The next `sendChanges` looks through this folder. */
  mayHaveChanged(name: string): void;
  sendChanges(): Promise<void>;
}

export function openCopy(folder: string, add: (entry: FileEntry) => void): ProjectCopy {
  const stamps = new Map<string, string | undefined>();
  const suspects = new Set<string>();
  function stampOf(name: string): string | undefined {
    const stats = statOf(join(folder, name));
    return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  }
  function send(name: string): void {
    const stamp = stampOf(name);
    if (stamp !== stamps.get(name)) add(fileEntry(folder, name));
    stamps.set(name, stamp);
  }
  return {
    send,
    receive(entry) {
      receiveFile(folder, entry);
      stamps.set(entry.name, stampOf(entry.name));
    },
    mayHaveChanged: (name) => void suspects.add(name),
    async sendChanges() {
      for (const suspect of suspects) {
        suspects.delete(suspect);
        const found = (await findFiles(join(folder, suspect))).map((name) => join(suspect, name));
        // Only a command deletes files, and then the suspect is the whole project.
        const names = suspect === '.' ? new Set([...found, ...stamps.keys()]) : found;
        for (const name of names) if (!isSecretPath(join(folder, name))) send(name);
      }
    },
  };
}
