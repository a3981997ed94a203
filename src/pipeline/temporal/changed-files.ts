// Writes the files that workers changed into the client's project, through the gate.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type FileWrite, writeFiles } from '../../gate/files.ts';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import { restoreContent } from '../../gate/placeholders.ts';
import { undoably } from '../../gate/record.ts';
import type { Gate } from '../../gate/types.ts';
import { MASK } from '../../masking/spans.ts';
import { memoized } from '../../system/memoized.ts';
import { displayPath, listPaths } from '../../system/paths.ts';
import { projectStatePath } from '../local/state.ts';
import type { Hash } from '../schedule/types.ts';
import { statOf } from '../task/files.ts';
import { STATE_FOLDER } from '../task/paths.ts';
import { hashOf } from '../task/run-context.ts';
import { asUploaded, bytesOf, hashOfEntry, receiveFile } from './files.ts';
import type { Project } from './index.ts';
import type { FileEntry, RunRequest } from './run-state.ts';

/** What workers did to a file in their copies. */
interface FileHistory {
  latest: FileEntry;
  /** The hashes that it has had in the run. */
  versions: (Hash | null)[];
  /** The versions that no later one was made from. There are several if workers changed it at the same time. */
  heads: Map<Hash | null, FileEntry>;
}

export interface ChangedFiles {
  request: RunRequest;
  files: Map<string, FileHistory>;
}

export function addVersion({ files, request }: ChangedFiles, entry: FileEntry): void {
  const versions = [request.upload.files[entry.name] ?? null];
  const file = memoized(files, entry.name, (): FileHistory => ({ latest: entry, versions, heads: new Map() }));
  const hash = hashOfEntry(entry);
  if (entry.replaces === undefined) file.heads.clear();
  else file.heads.delete(entry.replaces);
  file.heads.set(hash, entry);
  file.versions.push(hash);
  file.latest = entry;
}

export const contentOf = (path: string): Buffer | undefined =>
  statOf(path)?.isFile() ? readFileSync(path) : undefined;
const isExecutable = (mode = 0): boolean => (mode & 0o100) !== 0;
const changedHere = (name: string): string => `Kept ${name}, which was changed here during the run.`;

/** Returns the paths that had changed in the meantime, and were left alone. */
export async function record(gate: Gate, { run }: RunRequest, writes: FileWrite[]): Promise<string[]> {
  const label = run.force ? 'tiller run --force' : 'tiller run';
  gate.changeSet ??= { label };
  const outcomes = await writeFiles(gate, label, writes);
  for (const outcome of outcomes) if (outcome.status === 'failed') throw outcome.error;
  return writes.filter((_, index) => outcomes[index]?.status === 'outdated').map(({ path }) => path);
}

/** A worker does not know all of this machine's secrets, so a file that holds one is checked again here. */
function withSecrets({ gate, host }: Project, write: FileWrite): FileWrite[] {
  const { path, before, after } = write;
  if (!after?.includes(MASK) || !before || !gate.secrets.find(before.toString()).length) return [write];
  const restored = restoreContent(gate, before, after);
  if (restored.ok) return [{ ...write, after: restored.content }];
  host.notice(`Kept ${displayPath(gate.cwd, path)}: ${restored.reason}.`);
  return [];
}

/** Saves the versions of a file that its latest one does not build on. Returns whether there are any. */
function keepOtherVersions({ latest, heads }: FileHistory, folder: string): boolean {
  const others = [...heads].filter(([hash, entry]) => hash && entry !== latest);
  for (const [hash, entry] of others) {
    const name = projectStatePath(folder, `conflict-${hash?.slice(0, 8)}-${basename(entry.name).slice(-60)}`);
    receiveFile(folder, { ...entry, name });
  }
  return others.length > 0;
}

/** Frees the name for a file, if the folder holds nothing but empty folders. */
async function removeIfEmpty(gate: Gate, path: string): Promise<void> {
  if (!statOf(path)?.isDirectory()) return;
  if (readdirSync(path, { recursive: true, withFileTypes: true }).every((entry) => entry.isDirectory()))
    await undoably(gate, 'tiller run', [path], async () => rmSync(path, { recursive: true }));
}

/** Writes files from a bucket, except those that have been changed here since the run began. */
async function writeReceived(files: FileHistory[], request: RunRequest, project: Project): Promise<void> {
  const { gate, host, signal } = project;
  const paths = guardPaths(gate, [], signal);
  const context = join(paths.landing(gate.cwd), STATE_FOLDER, 'context');
  const writes = files.flatMap(({ latest, versions }) => {
    const { name, mode } = latest;
    const named = resolve(gate.cwd, name);
    const [before, after] = [contentOf(named), bytesOf(latest)];
    if (isDeepStrictEqual(before, after) && (!after || isExecutable(mode) === isExecutable(statOf(named)?.mode)))
      return [];
    const path = paths.landing(named);
    const isKnown = !before || [before, asUploaded(gate, before)].some((bytes) => versions.includes(hashOf(bytes)));
    const concern = isWithin(gate.cwd, named) ? paths.concern(named) : 'outside the project';
    if (isWithin(context, path)) receiveFile(gate.cwd, latest);
    else if (concern) host.notice(`Left out ${name}, which is ${concern}.`);
    else if (!isKnown) host.notice(changedHere(name));
    else return withSecrets(project, { path, before, after, mode });
    return [];
  });
  for (const { path, before } of writes) if (!before) await removeIfEmpty(gate, path);
  for (const path of await record(gate, request, writes)) host.notice(changedHere(displayPath(gate.cwd, path)));
}

export async function collectFiles({ files, request }: ChangedFiles, project: Project): Promise<void> {
  const { cwd } = project.gate;
  const deleted = [...files.values()].filter(({ latest }) => latest.data === undefined);
  const written = [...files.values()].filter(({ latest }) => latest.data !== undefined);
  // A file may take the name of a folder, or the other way round, so what was deleted goes first.
  await writeReceived(deleted, request, project);
  await writeReceived(written, request, project);
  const clashes = [...files].flatMap(([name, file]) => (keepOtherVersions(file, cwd) ? join(cwd, name) : []));
  if (clashes.length)
    project.host.notice(
      `Several workers changed ${listPaths(cwd, clashes)} at once. The other versions are in ${STATE_FOLDER}/conflict-*. To avoid this, use a shared disk, or \`max_concurrency: 1\`.`,
    );
}
