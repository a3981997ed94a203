// What workers did to the project's files passes the gate here, on the machine of whoever started the run.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { applyWrite, type FileWrite, writeFiles } from '../../gate/files.ts';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import { restoreContent } from '../../gate/placeholders.ts';
import type { Gate } from '../../gate/types.ts';
import { MASK } from '../../masking/spans.ts';
import { displayPath } from '../../system/paths.ts';
import type { LocalStore } from '../local/store.ts';
import { statOf } from '../task/files.ts';
import { type FileOwner, fileNote } from '../task/owner.ts';
import { STATE_FOLDER } from '../task/paths.ts';
import { hashOf } from '../task/run-context.ts';
import { bytesOf, receiveFile } from './files.ts';
import type { RunRequest } from './run-store.ts';
import type { RunWatch } from './watch.ts';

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
function withSecrets(gate: Gate, write: FileWrite, notice: (text: string) => void): FileWrite[] {
  const { path, before, after } = write;
  if (!after?.includes(MASK) || !before || !gate.secrets.find(before.toString()).length) return [write];
  const restored = restoreContent(gate, before, after);
  if (restored.ok) return [{ ...write, after: restored.content }];
  notice(`Kept ${displayPath(gate.cwd, path)}: ${restored.reason}.`);
  return [];
}

/** Writes the files from a bucket, but over none that has been changed here since the run began. */
export async function collectFiles(
  { log, files, request }: RunWatch,
  gate: Gate,
  notice: (text: string) => void,
): Promise<void> {
  const folder = gate.cwd;
  const paths = guardPaths(gate, [], new AbortController().signal);
  const context = join(paths.landing(folder), STATE_FOLDER, 'context');
  const writes: FileWrite[] = [];
  for (const [name, { latest, known }] of files) {
    const named = resolve(folder, name);
    const before = latest && contentOf(named);
    const here = before && hashOf(before);
    if (!latest || here === latest.hash) continue;
    const path = paths.landing(named);
    const concern = isWithin(folder, named) ? paths.concern(named) : 'outside the project';
    if (isWithin(context, path)) await receiveFile(log, folder, latest);
    else if (concern) notice(`Left out ${name}, which is ${concern}.`);
    else if (!known.has(here)) notice(changedHere(name));
    else {
      const after = latest.hash ? await bytesOf(log, name, latest.hash) : undefined;
      writes.push(...withSecrets(gate, { path, before, after, mode: latest.mode }, notice));
    }
  }
  for (const path of await record(gate, request, writes)) notice(changedHere(displayPath(folder, path)));
}

/** Undo knows only what it saw happen here. So what workers did on a shared disk is taken back, and done once more. */
export async function makeUndoable(
  { log, request, state, overwritten, own }: RunWatch,
  store: LocalStore,
  gate: Gate,
): Promise<void> {
  const note = `undoable ${request.run.id}`;
  const { landing, concern } = guardPaths(
    gate,
    own ? [request.plan.outputDir.actual] : [],
    new AbortController().signal,
  );
  const writes: FileWrite[] = [];
  const seen = new Set<string>();
  for (const { name, hash, mode } of overwritten.slice((await store.recall<{ count: number }>(note))?.count)) {
    const path = landing(resolve(gate.cwd, name));
    if (seen.has(path) || concern(path)) continue;
    seen.add(path);
    const after = contentOf(path);
    const owner = state.notes.get(fileNote(name)) as FileOwner | undefined;
    // A new file that someone has edited since is no longer the run's alone.
    if (!hash && !(after && hashOf(after) === owner?.hash)) continue;
    const before = hash ? await bytesOf(log, name, hash) : undefined;
    writes.push({ path, before, after, mode: mode ?? statOf(path)?.mode });
  }
  if (!writes.length) return;
  const takenBack = writes.filter(
    (write) => applyWrite({ ...write, before: write.after, after: write.before }).status === 'written',
  );
  try {
    await record(gate, request, takenBack);
  } catch (error) {
    for (const write of takenBack) applyWrite(write);
    throw error;
  }
  await store.remember(note, { count: overwritten.length });
}
