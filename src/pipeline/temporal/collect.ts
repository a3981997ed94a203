// Brings the workers' results into the client's project.
import { resolve } from 'node:path';
import { applyWrite, type FileWrite } from '../../gate/files.ts';
import { guardPaths } from '../../gate/paths.ts';
import { endSeries, type JournalEntry, openJournal, type RunStart } from '../local/journal.ts';
import { statOf } from '../task/files.ts';
import { spendingNote } from '../task/ledger.ts';
import { type FileOwner, fileNote } from '../task/owner.ts';
import { hashOf, type RunEvent } from '../task/run-context.ts';
import { addVersion, type ChangedFiles, collectFiles, contentOf, record } from './changed-files.ts';
import { bytesOf } from './files.ts';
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

/** All that the client has read of a run. */
export interface Results extends ChangedFiles {
  /** This user started it. Otherwise the request may have come with an untrusted project. */
  isOwn: boolean;
  state: RunState;
  passes: { start: RunStart; events: RunEvent[]; end?: EndEntry }[];
  overwritten: FileEntry[];
  apply(entry: Entry): void;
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
