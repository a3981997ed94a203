// What a worker keeps of a run: the results so far, and with a bucket a copy of the project.
import { realpathSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { applyWrite, type FileWrite, type WriteOutcome } from '../../gate/files.ts';
import { isWithin } from '../../gate/paths.ts';
import { coalesced } from '../../system/coalesced.ts';
import { UsageError } from '../../system/errors.ts';
import { makePrivateFolder, makeScratchFolder } from '../../system/files.ts';
import { makeState } from '../local/state.ts';
import { openStore } from '../local/store.ts';
import type { Hash } from '../schedule/types.ts';
import { hashOf, type RunContext, type Store } from '../task/run-context.ts';
import { fileEntry, openCopy, type ProjectCopy } from './files.ts';
import type { ObjectStore } from './objects.ts';
import { openRecords } from './records.ts';
import { applyEntry, type Entry, initialState, type RunRequest, type RunState } from './run-state.ts';

export interface WorkerStore extends Store, Pick<RunContext, 'writeOutputs'> {
  /** The project, or the copy of it. */
  folder: string;
  copy?: ProjectCopy;
  state: RunState;
  add(entry: Entry): void;
  /** Writes what has been added, with any files that a command has changed in the copy. */
  save(): Promise<void>;
  /** Takes in what others have saved. It throws if the run has been stopped. */
  read(): Promise<void>;
  close(): void;
}

/** Nothing that is added counts once `left` is aborted. */
export function openWorkerStore(
  objects: ObjectStore,
  requestHash: Hash,
  request: RunRequest,
  left: AbortSignal,
): WorkerStore {
  const scratch = realpathSync(makeScratchFolder());
  const folder = objects.folder ?? makePrivateFolder(join(scratch, 'project'));
  makeState(scratch);
  // No worker writes the project's own store, so what the run adds is kept apart.
  const [own, base] = [openStore(scratch, true), openStore(folder, false)];
  const state = initialState(request);
  const copy = objects.folder ? undefined : openCopy(folder, add);
  const records = openRecords(objects, own, [requestHash], (entry) => {
    applyEntry(state, entry);
    if (entry.type === 'file') copy?.receive(entry);
  });
  function add(entry: Entry): void {
    if (left.aborted) return;
    applyEntry(state, entry);
    records.unsaved.entries.push(entry);
  }
  const save = coalesced(async () => {
    await copy?.sendChanges();
    await records.save();
  });
  async function write(output: FileWrite): Promise<WriteOutcome> {
    const file = relative(folder, output.path);
    if (copy && !isWithin(folder, output.path))
      throw new UsageError("A bucket can't carry an output from outside the project.");
    if (!copy) {
      // The client needs what is overwritten, to record the change for undo.
      add({ ...fileEntry(folder, file), type: 'overwritten' });
      await save();
    }
    left.throwIfAborted();
    const outcome = applyWrite(output);
    copy?.send(file);
    return outcome;
  }
  return {
    ...{ folder, copy, state, add, save },
    get: (hash) => (own.has(hash) ? own : base).get(hash),
    recall: async (name) => (await own.recall(name)) ?? base.recall(name),
    async put(content) {
      const hash = hashOf(content);
      if (!own.has(hash) && !base.has(hash)) records.unsaved.contents.push(content);
      return own.put(content);
    },
    async remember(name, note) {
      add({ type: 'note', name, note });
      await own.remember(name, note);
    },
    writeOutputs: (writes) =>
      Promise.all(writes.map((each) => write(each).catch((error) => ({ status: 'failed', error }) as const))),
    async read() {
      const isThere = await records.read();
      if (!isThere || state.ending?.status === 'interrupted') throw new UsageError('It has been stopped.');
    },
    close() {
      for (const each of [own, base]) each.close();
      rmSync(scratch, { recursive: true, force: true });
    },
  };
}
