// The side of whoever starts a run: sends what the workers need, and brings what they made into the project's own state.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Gate } from '../../gate/types.ts';
import type { Plan } from '../format/plan.ts';
import { endSeries, type JournalEntry, openJournal } from '../local/journal.ts';
import type { LocalStore } from '../local/store.ts';
import { hashOf } from '../task/hash.ts';
import { statOf } from '../task/inputs.ts';
import { spendingNote } from '../task/ledger.ts';
import { guardPaths, isWithin, STATE_FOLDER } from '../task/paths.ts';
import { memoized } from '../task/site.ts';
import { applyEntry, type Board, type Entry, emptyBoard, type FileEntry } from './board.ts';
import { isFileKey, receiveFile, sendFile } from './files.ts';
import { type Log, openLog } from './log.ts';
import type { Order } from './order.ts';
import type { Shelf } from './shelf.ts';

const PACK_BYTES = 1_000_000;
/** The author of what was sent from the project, and so need not be brought back. */
const PROJECT = 'project';

export interface Watch {
  shelf: Shelf;
  order: Order;
  log: Log<Entry>;
  board: Board;
  /** The journal of each pass. */
  passes: JournalEntry[][];
  /** The latest word on each file, and every content that it has had. */
  files: Map<string, { latest?: FileEntry; known: Set<string | undefined> }>;
}

export const budgetOwners = ({ steps }: Plan): Set<string> =>
  new Set(
    Object.values(steps).flatMap(({ seats }) => seats.flatMap(({ budgets }) => budgets.map(({ owner }) => owner))),
  );

/** Sends the cache and the named files to workers that can't see them. */
export async function sendProject(shelf: Shelf, folder: string, store: LocalStore, names: string[]): Promise<void> {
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
  for (const name of names) await added(sendFile(log, folder, name));
  await log.sync();
}

export async function watchRun(shelf: Shelf, order: Order): Promise<Watch> {
  const board = emptyBoard(order);
  const passes: Watch['passes'] = [];
  const files: Watch['files'] = new Map();
  const log = openLog<Entry>(shelf, {
    apply(entry, by) {
      const journal = board.ending ? undefined : passes.at(-1);
      if (entry.type === 'start') {
        passes.push([{ ...order.start, ...entry, resumed: order.start.resumed || passes.length > 0 }]);
      } else if (entry.type === 'event') journal?.push(entry.event);
      else if (entry.type === 'end') journal?.push({ type: 'end', status: entry.status, time: entry.time });
      else if (entry.type === 'file') {
        const file = memoized(files, entry.name, (): { latest?: FileEntry; known: Set<string | undefined> } => ({
          known: new Set([undefined]),
        }));
        file.known.add(entry.hash);
        if (by !== PROJECT) file.latest = entry;
      }
      return applyEntry(board, entry, by);
    },
    async caughtUp() {},
  });
  await log.sync();
  return { shelf, order, log, board, passes, files };
}

/** Writes the workers' files, but over none that has been changed here since the run began. */
async function collectFiles({ log, files, order }: Watch, gate: Gate, notice: (text: string) => void): Promise<void> {
  const folder = gate.cwd;
  const paths = guardPaths(gate, folder, [], new AbortController().signal);
  const context = join(paths.landing(folder), STATE_FOLDER, 'context');
  const wanted: FileEntry[] = [];
  const replaced: string[] = [];
  for (const [name, { latest, known }] of files) {
    if (!latest) continue;
    const path = resolve(folder, name);
    const here = statOf(path)?.isFile() ? hashOf(readFileSync(path)) : undefined;
    const concern = paths.concern(path);
    if (here === latest.hash) continue;
    if (isWithin(context, paths.landing(path))) wanted.push(latest);
    else if (concern) notice(`Left out ${name}, which is ${concern}.`);
    else if (!known.has(here)) notice(`Kept ${name}, which was changed here during the run.`);
    else {
      wanted.push(latest);
      if (here) replaced.push(path);
    }
  }
  const write = async (): Promise<void> => {
    for (const file of wanted) await receiveFile(log, folder, file);
  };
  if (!replaced.length) return write();
  const { undoably } = await import('../../gate/record.ts');
  await undoably(gate, `tiller run${order.run.force ? ' --force' : ''}`, replaced, write);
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
  await collectFiles(watch, gate, notice);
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
