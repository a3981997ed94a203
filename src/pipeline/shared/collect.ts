// Brings the workers' results into the client's project. Their changes to files pass the gate here.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { applyWrite, type FileWrite, writeFiles } from '../../gate/files.ts';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import { restoreContent } from '../../gate/placeholders.ts';
import type { Gate } from '../../gate/types.ts';
import { MASK } from '../../masking/spans.ts';
import { displayPath } from '../../system/paths.ts';
import { budgetOwners } from '../format/plan.ts';
import { endSeries, type JournalEntry, openJournal } from '../local/journal.ts';
import type { LocalStore } from '../local/store.ts';
import { statOf } from '../task/files.ts';
import { spendingNote } from '../task/ledger.ts';
import { type FileOwner, fileNote } from '../task/owner.ts';
import { STATE_FOLDER } from '../task/paths.ts';
import { hashOf } from '../task/run-context.ts';
import { bytesOf, isFileKey, receiveFile } from './files.ts';
import { type FileEntry, isIdle, PROJECT } from './run-state.ts';
import type { RunRequest } from './run-store.ts';
import type { RunWatch } from './watch.ts';

type Notice = (text: string) => void;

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
function withSecrets(gate: Gate, write: FileWrite, notice: Notice): FileWrite[] {
  const { path, before, after } = write;
  if (!after?.includes(MASK) || !before || !gate.secrets.find(before.toString()).length) return [write];
  const restored = restoreContent(gate, before, after);
  if (restored.ok) return [{ ...write, after: restored.content }];
  notice(`Kept ${displayPath(gate.cwd, path)}: ${restored.reason}.`);
  return [];
}

/** Writes the files from a bucket, except those that have been changed here since the run began. */
async function collectFiles({ log, files, request }: RunWatch, gate: Gate, notice: Notice): Promise<void> {
  const folder = gate.cwd;
  const paths = guardPaths(gate, [], new AbortController().signal);
  const context = join(paths.landing(folder), STATE_FOLDER, 'context');
  const writes: FileWrite[] = [];
  async function collectFile(latest: FileEntry, known: Set<string | undefined>): Promise<void> {
    const { name, hash, mode } = latest;
    const named = resolve(folder, name);
    const before = contentOf(named);
    const here = before && hashOf(before);
    if (here === hash) return;
    const path = paths.landing(named);
    if (isWithin(context, path)) return receiveFile(log, folder, latest);
    const concern = isWithin(folder, named) ? paths.concern(named) : 'outside the project';
    if (concern) return notice(`Left out ${name}, which is ${concern}.`);
    if (!known.has(here)) return notice(changedHere(name));
    const after = hash ? await bytesOf(log, name, hash) : undefined;
    writes.push(...withSecrets(gate, { path, before, after, mode }, notice));
  }
  for (const { latest, known } of files.values()) if (latest) await collectFile(latest, known);
  for (const path of await record(gate, request, writes)) notice(changedHere(displayPath(folder, path)));
}

/** Reverts writes that workers made on a shared disk and repeats them through the gate, so that undo records them. */
async function repeatThroughGate(gate: Gate, request: RunRequest, writes: FileWrite[]): Promise<void> {
  const reverted = writes.filter(
    (write) => applyWrite({ ...write, before: write.after, after: write.before }).status === 'written',
  );
  await record(gate, request, reverted).catch((error) => {
    for (const write of reverted) applyWrite(write);
    throw error;
  });
}

async function makeUndoable(watch: RunWatch, store: LocalStore, gate: Gate): Promise<void> {
  const { log, request, state, overwritten, own } = watch;
  const note = `undoable ${request.run.id}`;
  const allowed = own ? [request.plan.outputDir.actual] : [];
  const { landing, concern } = guardPaths(gate, allowed, new AbortController().signal);
  const writes: FileWrite[] = [];
  const seen = new Set<string>();
  for (const { name, hash, mode } of overwritten.slice((await store.recall<{ count: number }>(note))?.count)) {
    const path = landing(resolve(gate.cwd, name));
    if (seen.has(path) || concern(path)) continue;
    seen.add(path);
    const after = contentOf(path);
    const owner = state.notes.get(fileNote(name)) as FileOwner | undefined;
    // Undo must not remove a new file that someone has edited since.
    if (!hash && !(after && hashOf(after) === owner?.hash)) continue;
    const before = hash ? await bytesOf(log, name, hash) : undefined;
    writes.push({ path, before, after, mode: mode ?? statOf(path)?.mode });
  }
  if (!writes.length) return;
  await repeatThroughGate(gate, request, writes);
  await store.remember(note, { count: overwritten.length });
}

function writeJournal(folder: string, entries: JournalEntry[]): void {
  const [start] = entries;
  if (start?.type === 'start' && /^[\d-]+$/.test(start.run)) entries.forEach(openJournal(folder, start.run));
}

/** Leaves the project as if the run so far had been made on this machine. It is safe to repeat. */
export async function collect(watch: RunWatch, store: LocalStore, gate: Gate, notice: Notice): Promise<void> {
  const { log, state, request, passes } = watch;
  for (const [key, { by }] of log.attachments) {
    if (by !== PROJECT && !isFileKey(key)) await store.put((await log.attachment(key)) ?? '');
  }
  if (!watch.runStore.sharesFiles) await collectFiles(watch, gate, notice);
  if (isIdle(state)) await makeUndoable(watch, store, gate);
  for (const [name, note] of state.notes) await store.remember(name, note);
  for (const owner of budgetOwners(request.plan)) {
    await store.remember(spendingNote(request.run.series, owner), state.ledger.spent(owner));
  }
  for (const entries of passes) writeJournal(gate.cwd, entries);
  if (state.ending) await endSeries(store, request.plan, state.ending.status, state.problems, request.start.resumed);
}
