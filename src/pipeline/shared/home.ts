// The side of whoever starts a run: sends what the workers need, and brings what they made into the project's own state.
import { join } from 'node:path';
import { trackedByGit } from '../../gate/tracked.ts';
import type { Gate } from '../../gate/types.ts';
import { memoized } from '../../system/memoized.ts';
import { utf8Text } from '../../system/text.ts';
import type { Plan } from '../format/plan.ts';
import { openJournal } from '../local/journal.ts';
import { endSeries } from '../local/series.ts';
import type { LocalStore } from '../local/store.ts';
import { statOf } from '../task/files.ts';
import { spendingNote } from '../task/ledger.ts';
import { fileNote, type Owner } from '../task/owner.ts';
import { applyEntry, type Entry, emptyBoard, type FileEntry, isAtRest } from './board.ts';
import { attachFile, isFileKey } from './files.ts';
import { openLog } from './log.ts';
import type { Order } from './order.ts';
import { collectFiles, makeUndoable } from './returned.ts';
import type { Shelf } from './shelf.ts';
import type { Travels, Watch } from './watch.ts';

const PACK_BYTES = 1_000_000;
/** The author of what was sent from the project, and so need not be brought back. */
const PROJECT = 'project';

export const budgetOwners = ({ steps }: Plan): Set<string> =>
  new Set(
    Object.values(steps).flatMap(({ seats }) => seats.flatMap(({ budgets }) => budgets.map(({ owner }) => owner))),
  );

/** A worker's copy has no `.git`, so the notes must say which outputs are not Tiller's to remove. */
async function markTracked(gate: Gate, store: LocalStore, names: string[]): Promise<void> {
  const isTracked = trackedByGit(gate);
  for (const name of names) {
    const owner = await store.recall<Owner>(fileNote(name));
    if (owner?.created && isTracked(join(gate.cwd, name)))
      await store.remember(fileNote(name), { ...owner, created: false });
  }
}

/** Sends the cache and the named files to workers that can't see them. Nor can they see the secrets to mask. */
export async function sendProject(shelf: Shelf, gate: Gate, store: LocalStore, names: string[]): Promise<void> {
  const { cwd, secrets } = gate;
  await markTracked(gate, store, names);
  const log = openLog<Entry>(shelf, { apply() {}, async caughtUp() {} }, PROJECT);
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
    } else log.tell({ type: 'note', ...stored });
  }
  const masked = (content: Buffer): Buffer => {
    const text = utf8Text(content) ?? '';
    const safe = secrets.mask(text);
    return safe === text ? content : Buffer.from(safe);
  };
  for (const name of names) {
    log.tell(attachFile(log, cwd, name, masked));
    await added(statOf(join(cwd, name))?.size ?? 0);
  }
  await log.sync();
}

export async function watchRun(shelf: Shelf, order: Order): Promise<Watch> {
  const board = emptyBoard(order);
  const passes: Watch['passes'] = [];
  const files: Watch['files'] = new Map();
  const overwritten: FileEntry[] = [];
  const log = openLog<Entry>(shelf, {
    apply(entry, by) {
      const journal = board.ending ? undefined : passes.at(-1);
      if (entry.type === 'start') {
        passes.push([{ ...order.start, ...entry, resumed: order.start.resumed || passes.length > 0 }]);
      } else if (entry.type === 'event') journal?.push(entry.event);
      else if (entry.type === 'end') journal?.push({ type: 'end', status: entry.status, time: entry.time });
      else if (entry.type === 'overwritten') overwritten.push(entry);
      else if (entry.type === 'file') {
        const file = memoized(files, entry.name, (): Travels => ({ known: new Set([undefined]) }));
        file.known.add(entry.hash);
        if (by !== PROJECT) file.latest = entry;
      }
      return applyEntry(board, entry, by);
    },
    async caughtUp() {},
  });
  await log.sync();
  return { shelf, order, log, board, passes, files, overwritten };
}

/** Leaves the project as if the run, so far, had been made here. It may be repeated. */
export async function collect(
  watch: Watch,
  store: LocalStore,
  gate: Gate,
  notice: (text: string) => void,
): Promise<void> {
  const { log, board, order, passes } = watch;
  for (const [key, { by }] of log.attachments) {
    if (by !== PROJECT && !isFileKey(key)) await store.put((await log.attachment(key)) ?? '');
  }
  if (!watch.shelf.sharesFiles) await collectFiles(watch, gate, notice);
  if (isAtRest(board)) await makeUndoable(watch, store, gate);
  for (const [name, note] of board.notes) await store.remember(name, note);
  for (const owner of budgetOwners(order.plan)) {
    await store.remember(spendingNote(order.run.series, owner), board.ledger.spent(owner));
  }
  for (const entries of passes) {
    const [start] = entries;
    if (start?.type !== 'start' || !/^[\d-]+$/.test(start.run)) continue;
    const record = openJournal(gate.cwd, start.run);
    for (const entry of entries) record(entry);
  }
  if (board.ending) await endSeries(store, order.plan, board.ending.status, board.troubles);
}
