// The side of whoever starts a run: sends what the workers need, and brings what they made into the project's own state.
import { join } from 'node:path';
import { trackedByGit } from '../../gate/git.ts';
import type { Gate } from '../../gate/types.ts';
import { memoized } from '../../system/memoized.ts';
import { utf8Text } from '../../system/text.ts';
import type { PipelinePlan } from '../format/plan.ts';
import { endSeries, openJournal } from '../local/journal.ts';
import type { LocalStore } from '../local/store.ts';
import { statOf } from '../task/files.ts';
import { spendingNote } from '../task/ledger.ts';
import { type FileOwner, fileNote } from '../task/owner.ts';
import { collectFiles, makeUndoable } from './collect.ts';
import { attachFile, isFileKey } from './files.ts';
import { openLog } from './log.ts';
import { applyEntry, type FileEntry, initialRunState, isIdle, type LogEntry } from './run-state.ts';
import type { RunRequest, RunStore } from './run-store.ts';
import type { FileHistory, RunWatch } from './watch.ts';

const PACK_BYTES = 1_000_000;
/** The author of what was sent from the project, and so need not be brought back. */
const PROJECT = 'project';

export const budgetOwners = ({ steps }: PipelinePlan): Set<string> =>
  new Set(
    Object.values(steps).flatMap(({ seats }) => seats.flatMap(({ budgets }) => budgets.map(({ owner }) => owner))),
  );

/** A worker's copy has no `.git`, so the notes must say which outputs are not Tiller's to remove. */
async function markTracked(gate: Gate, store: LocalStore, names: string[]): Promise<void> {
  const isTracked = trackedByGit(gate);
  for (const name of names) {
    const owner = await store.recall<FileOwner>(fileNote(name));
    if (owner?.created && isTracked(join(gate.cwd, name)))
      await store.remember(fileNote(name), { ...owner, created: false });
  }
}

/** Sends the cache and the named files to workers that can't see them. Nor can they see the secrets to mask. */
export async function sendProject(runStore: RunStore, gate: Gate, store: LocalStore, names: string[]): Promise<void> {
  const { cwd, secrets } = gate;
  await markTracked(gate, store, names);
  const log = openLog<LogEntry>(runStore, { apply() {}, async caughtUp() {} }, PROJECT);
  let bytes = 0;
  async function added(more: number): Promise<void> {
    bytes += more;
    if (bytes < PACK_BYTES) return;
    bytes = 0;
    await log.sync();
  }
  for (const stored of store.list()) {
    if ('hash' in stored) {
      const content = await store.get(stored.hash);
      log.attach(stored.hash, content);
      await added(content.length);
    } else log.enqueue({ type: 'note', ...stored });
  }
  const masked = (content: Buffer): Buffer => {
    const text = utf8Text(content) ?? '';
    const safe = secrets.mask(text);
    return safe === text ? content : Buffer.from(safe);
  };
  for (const name of names) {
    log.enqueue(attachFile(log, cwd, name, masked));
    await added(statOf(join(cwd, name))?.size ?? 0);
  }
  await log.sync();
}

export async function watchRun(runStore: RunStore, request: RunRequest): Promise<RunWatch> {
  const state = initialRunState(request);
  const passes: RunWatch['passes'] = [];
  const files: RunWatch['files'] = new Map();
  const overwritten: FileEntry[] = [];
  const log = openLog<LogEntry>(runStore, {
    apply(entry, by) {
      const journal = state.ending ? undefined : passes.at(-1);
      if (entry.type === 'start') {
        passes.push([{ ...request.start, ...entry, resumed: request.start.resumed || passes.length > 0 }]);
      } else if (entry.type === 'event') journal?.push(entry.event);
      else if (entry.type === 'end') journal?.push({ type: 'end', status: entry.status, time: entry.time });
      else if (entry.type === 'overwritten') overwritten.push(entry);
      else if (entry.type === 'file') {
        const file = memoized(files, entry.name, (): FileHistory => ({ known: new Set([undefined]) }));
        file.known.add(entry.hash);
        if (by !== PROJECT) file.latest = entry;
      }
      return applyEntry(state, entry, by);
    },
    async caughtUp() {},
  });
  await log.sync();
  return { runStore, request, log, state, passes, files, overwritten };
}

/** Leaves the project as if the run, so far, had been made here. It may be repeated. */
export async function collect(
  watch: RunWatch,
  store: LocalStore,
  gate: Gate,
  notice: (text: string) => void,
): Promise<void> {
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
  for (const entries of passes) {
    const [start] = entries;
    if (start?.type !== 'start' || !/^[\d-]+$/.test(start.run)) continue;
    const record = openJournal(gate.cwd, start.run);
    for (const entry of entries) record(entry);
  }
  if (state.ending) await endSeries(store, request.plan, state.ending.status, state.problems);
}
