// Brings the workers' results into the client's project. Their changes to files pass the gate here.
import { readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { applyWrite, type FileWrite, writeFiles } from '../../gate/files.ts';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import { restoreContent } from '../../gate/placeholders.ts';
import type { Gate } from '../../gate/types.ts';
import { MASK } from '../../masking/spans.ts';
import { memoized } from '../../system/memoized.ts';
import { displayPath, listPaths } from '../../system/paths.ts';
import { endSeries, type JournalEntry, openJournal, type RunStart } from '../local/journal.ts';
import { projectStatePath } from '../local/state.ts';
import type { Hash } from '../schedule/types.ts';
import { statOf } from '../task/files.ts';
import { spendingNote } from '../task/ledger.ts';
import { type FileOwner, fileNote } from '../task/owner.ts';
import { STATE_FOLDER } from '../task/paths.ts';
import { hashOf, type RunEvent } from '../task/run-context.ts';
import { asUploaded, bytesOf, hashOfEntry, receiveFile } from './files.ts';
import type { Project } from './index.ts';
import {
  applyEntry,
  type EndEntry,
  type Entry,
  type FileEntry,
  initialState,
  isIdle,
  type RunRequest,
  type RunState,
  taskKey,
} from './run-state.ts';

/** What workers did to a file in their copies. */
interface FileHistory {
  latest: FileEntry;
  /** The hashes that it has had in the run. */
  versions: (Hash | null)[];
  /** The versions that no later one was made from. There are several if workers changed it at the same time. */
  heads: Map<Hash | null, FileEntry>;
}

/** All that the client has read of a run. */
export interface Results {
  request: RunRequest;
  /** This user started it. Otherwise the request may have come with an untrusted project. */
  isOwn: boolean;
  state: RunState;
  passes: { start: RunStart; events: RunEvent[]; end?: EndEntry }[];
  files: Map<string, FileHistory>;
  overwritten: FileEntry[];
  apply(entry: Entry): void;
}

function addVersion({ files, request }: Results, entry: FileEntry): void {
  const versions = [request.upload.files[entry.name] ?? null];
  const file = memoized(files, entry.name, (): FileHistory => ({ latest: entry, versions, heads: new Map() }));
  const hash = hashOfEntry(entry);
  if (entry.replaces === undefined) file.heads.clear();
  else file.heads.delete(entry.replaces);
  file.heads.set(hash, entry);
  file.versions.push(hash);
  file.latest = entry;
}

export function openResults(request: RunRequest, isOwn: boolean): Results {
  const { start } = request;
  const results: Results = {
    request,
    isOwn,
    state: initialState(request),
    passes: [],
    files: new Map(),
    overwritten: [],
    apply,
  };
  const { state, passes, overwritten } = results;
  function apply(entry: Entry): void {
    applyEntry(state, entry);
    const pass = passes.at(-1);
    if (entry.type === 'start')
      passes.push({ start: { ...start, ...entry, resumed: start.resumed || !!pass }, events: [] });
    if (entry.type === 'event') pass?.events.push(entry.event);
    if (entry.type === 'end' && pass) pass.end ??= entry;
    if (entry.type === 'overwritten') overwritten.push(entry);
    if (entry.type === 'file') addVersion(results, entry);
  }
  return results;
}

/** A task that paused, and ran again in the same pass, counts once. */
export function journalOf({ start, events, end }: Results['passes'][number]): JournalEntry[] {
  const last = new Map(events.flatMap((event) => (event.type === 'task' ? [[taskKey(event), event]] : [])));
  const kept = events.filter(
    (event) => event.type !== 'task' || event.status !== 'paused' || last.get(taskKey(event)) === event,
  );
  return [start, ...kept, ...(end ? [{ type: end.type, status: end.status, time: end.time }] : [])];
}

const contentOf = (path: string): Buffer | undefined => (statOf(path)?.isFile() ? readFileSync(path) : undefined);
const changedHere = (name: string): string => `Kept ${name}, which was changed here during the run.`;

/** Returns the paths that had changed in the meantime, and were left alone. */
async function record(gate: Gate, { run }: RunRequest, writes: FileWrite[]): Promise<string[]> {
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

/** Writes the files from a bucket, except those that have been changed here since the run began. */
async function collectFiles({ files, request }: Results, project: Project): Promise<void> {
  const { gate, host, signal } = project;
  const paths = guardPaths(gate, [], signal);
  const context = join(paths.landing(gate.cwd), STATE_FOLDER, 'context');
  const writes = [...files].flatMap(([name, { latest, versions }]) => {
    const named = resolve(gate.cwd, name);
    const [path, before, after] = [paths.landing(named), contentOf(named), bytesOf(latest)];
    if (isDeepStrictEqual(before, after)) return [];
    const isKnown = !before || [before, asUploaded(gate, before)].some((bytes) => versions.includes(hashOf(bytes)));
    const concern = isWithin(gate.cwd, named) ? paths.concern(named) : 'outside the project';
    if (isWithin(context, path)) receiveFile(gate.cwd, latest);
    else if (concern) host.notice(`Left out ${name}, which is ${concern}.`);
    else if (!isKnown) host.notice(changedHere(name));
    else return withSecrets(project, { path, before, after, mode: latest.mode });
    return [];
  });
  const clashes = [...files].flatMap(([name, file]) => (keepOtherVersions(file, gate.cwd) ? join(gate.cwd, name) : []));
  if (clashes.length)
    host.notice(
      `Several workers changed ${listPaths(gate.cwd, clashes)} at once. The other versions are in ${STATE_FOLDER}/conflict-*. To avoid this, use a shared disk, or \`max_concurrency: 1\`.`,
    );
  for (const path of await record(gate, request, writes)) host.notice(changedHere(displayPath(gate.cwd, path)));
}

/** Reverts the writes that workers made on a shared disk and repeats them through the gate, so that undo records them. */
async function makeUndoable({ request, overwritten, isOwn }: Results, { gate, store, signal }: Project): Promise<void> {
  const note = `undoable ${request.run.id}`;
  const { landing, concern } = guardPaths(gate, isOwn ? [request.plan.outputDir.actual] : [], signal);
  const seen = new Set<string>();
  const writes: FileWrite[] = [];
  for (const entry of overwritten.slice((await store.recall<{ count: number }>(note))?.count)) {
    const path = landing(resolve(gate.cwd, entry.name));
    if (seen.has(path) || concern(path)) continue;
    seen.add(path);
    const [before, after] = [bytesOf(entry), contentOf(path)];
    // Undo must not remove a new file that someone has edited since.
    if (!before && !(after && hashOf(after) === (await store.recall<FileOwner>(fileNote(entry.name)))?.hash)) continue;
    writes.push({ path, before, after, mode: entry.mode ?? statOf(path)?.mode });
  }
  const reverted = writes.filter(
    (write) => applyWrite({ ...write, before: write.after, after: write.before }).status === 'written',
  );
  await record(gate, request, reverted).catch((error) => {
    reverted.forEach(applyWrite);
    throw error;
  });
  if (overwritten.length) await store.remember(note, { count: overwritten.length });
}

/** The contents and notes are in the project's store already. It is safe to repeat. */
export async function collect(results: Results, project: Project, fromBucket: boolean): Promise<void> {
  const { state, request, passes } = results;
  const { store, gate } = project;
  if (fromBucket) await collectFiles(results, project);
  else if (isIdle(state)) await makeUndoable(results, project);
  for (const [owner, spent] of Object.entries(state.spent))
    await store.remember(spendingNote(request.run.series, owner), spent);
  for (const pass of passes)
    if (/^[\d-]+$/.test(pass.start.run)) journalOf(pass).forEach(openJournal(gate.cwd, pass.start.run));
  if (state.ending)
    await endSeries(store, request.plan, state.ending.status, [...state.problems.values()], request.start.resumed);
}
