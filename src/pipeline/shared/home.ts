// The side of whoever starts a run: sends what the workers need, and brings what they made into the project's own state.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Gate } from '../../gate/types.ts';
import { utf8Text } from '../../system/text.ts';
import type { Plan } from '../format/plan.ts';
import { type JournalEntry, openJournal } from '../local/journal.ts';
import { endSeries } from '../local/series.ts';
import type { LocalStore } from '../local/store.ts';
import { memoized } from '../memoized.ts';
import { statOf } from '../task/files.ts';
import { hashOf } from '../task/hash.ts';
import { spendingNote } from '../task/ledger.ts';
import { replaceFile } from '../task/outputs.ts';
import { guardPaths, isWithin, STATE_FOLDER } from '../task/paths.ts';
import { applyEntry, type Board, type Entry, emptyBoard, type FileEntry, isAtRest } from './board.ts';
import { attachFile, bytesOf, isFileKey, receiveFile } from './files.ts';
import { type Log, openLog } from './log.ts';
import type { Order } from './order.ts';
import type { Shelf } from './shelf.ts';

const PACK_BYTES = 1_000_000;
/** The author of what was sent from the project, and so need not be brought back. */
const PROJECT = 'project';

/** The workers' latest word on a file, and every content that it has had in the run. */
interface Travels {
  latest?: FileEntry;
  known: Set<string | undefined>;
}

export interface Watch {
  shelf: Shelf;
  order: Order;
  log: Log<Entry>;
  board: Board;
  /** The journal of each pass. */
  passes: JournalEntry[][];
  files: Map<string, Travels>;
  overwritten: FileEntry[];
  /** This user started it. Otherwise the order may have come with a stranger's project. */
  own?: boolean;
}

export const budgetOwners = ({ steps }: Plan): Set<string> =>
  new Set(
    Object.values(steps).flatMap(({ seats }) => seats.flatMap(({ budgets }) => budgets.map(({ owner }) => owner))),
  );

/** Sends the cache and the named files to workers that can't see them. Nor can they see the secrets to mask. */
export async function sendProject(
  shelf: Shelf,
  { cwd, secrets }: Gate,
  store: LocalStore,
  names: string[],
): Promise<void> {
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
  await (replaced.length ? recordChange(gate, order, replaced, write) : write());
}

async function recordChange(gate: Gate, { run }: Order, paths: string[], write: () => Promise<void>): Promise<void> {
  const { undoably } = await import('../../gate/record.ts');
  await undoably(gate, `tiller run${run.force ? ' --force' : ''}`, paths, write);
}

/** Undo knows only what it saw happen here. So what workers overwrote is put back, and overwritten once more. */
async function makeUndoable({ log, order, overwritten, own }: Watch, store: LocalStore, gate: Gate): Promise<void> {
  const note = `undoable ${order.run.id}`;
  const { landing, concern } = guardPaths(
    gate,
    gate.cwd,
    own ? [order.plan.outputDir.actual] : [],
    new AbortController().signal,
  );
  const changes = new Map<string, { before: Buffer; after: Buffer; mode?: number }>();
  for (const { name, hash, mode } of overwritten.slice((await store.recall<{ count: number }>(note))?.count)) {
    const path = landing(resolve(gate.cwd, name));
    if (!hash || changes.has(path) || concern(path) || !statOf(path)?.isFile()) continue;
    changes.set(path, { before: await bytesOf(log, name, hash), after: readFileSync(path), mode });
  }
  if (!changes.size) return;
  for (const [path, { before, mode }] of changes) replaceFile(path, before, mode);
  await recordChange(gate, order, [...changes.keys()], async () => {
    for (const [path, { after, mode }] of changes) replaceFile(path, after, mode);
  });
  await store.remember(note, { count: overwritten.length });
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
