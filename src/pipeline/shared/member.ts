import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { relative } from 'node:path';
import { openStore } from '../local/store.ts';
import { makeBell } from '../task/bell.ts';
import { hashOf } from '../task/hash.ts';
import type { Ruling } from '../task/ledger.ts';
import type { Grant, Limits, Peers, Site, Store } from '../task/site.ts';
import { applyEntry, type Board, type Entry, emptyBoard, type FileEntry, isOver, ranToItsEnd } from './board.ts';
import { openCopy } from './copy.ts';
import { attachFile } from './files.ts';
import { type Log, openLog } from './log.ts';
import type { Order } from './order.ts';
import type { Shelf } from './shelf.ts';

/** A worker that is silent for this long is taken for dead, and loses what it holds. */
const SILENCE_MS = 15_000;
const ALIVE_EVERY_MS = 3000;

/** A worker's part in one pass of a run. */
export interface Member {
  log: Log<Entry>;
  board: Board;
  shared: Pick<Site, 'store' | 'limits' | 'signal' | 'cancel' | 'emit'> & { peers: Peers };
  /** Takes a key even after the run has been cancelled. */
  hold(key: string): Promise<() => void>;
  /** To be called often while it has work: hears the others, and looks out for dead ones. */
  tick(): Promise<void>;
  /** Stops its tasks, and leaves them to others. Nothing that they report from now on counts. */
  leave(): Promise<void>;
  left: AbortSignal;
}

/** What the run has added lies over the project's own store, which no worker writes. */
function sharedStore(log: Log<Entry>, board: Board, base: Store, sharesFiles: boolean): Store {
  const unposted = new Map<string, object>();
  return {
    async put(content) {
      const hash = hashOf(content);
      log.attach(hash, content);
      return hash;
    },
    get: async (hash) => (await log.attachment(hash)) ?? base.get(hash),
    async remember(name, note) {
      unposted.set(name, note);
      const posted = log
        .post({ type: 'note', name, note })
        .then(() => unposted.get(name) === note && unposted.delete(name));
      // A file on a shared disk must not get ahead of the note about it. One that travels comes later in the same log.
      if (sharesFiles) await posted;
      else posted.catch(() => {});
    },
    recall: async <Note>(name: string) =>
      ((unposted.get(name) ?? board.notes.get(name)) as Note | undefined) ?? base.recall<Note>(name),
  };
}

function sharedLimits(
  log: Log<Entry>,
  { ledger }: Board,
  wait: (signal: AbortSignal, ms: number) => Promise<void>,
): Limits {
  const ids = new WeakMap<Grant, string>();
  return {
    async reserve(claim, signal) {
      for (;;) {
        signal.throwIfAborted();
        const likely = ledger.consider(claim, Date.now());
        if ('waitMs' in likely) {
          await wait(signal, likely.waitMs);
          continue;
        }
        const id = randomUUID();
        const ruling = await log.post<Ruling>({ type: 'reserve', id, claim, time: Date.now() });
        if ('reserved' in ruling) ids.set(ruling, id);
        if (!('waitMs' in ruling)) return ruling;
      }
    },
    async settle(grant, used, pauseMs) {
      log.tell({ type: 'settle', id: ids.get(grant) as string, used, pauseMs, time: Date.now() });
    },
  };
}

/** `folder` is the project, or an empty folder for a copy of it. */
export async function joinRun(shelf: Shelf, order: Order, pass: string, folder: string): Promise<Member> {
  const board = emptyBoard(order);
  const bell = makeBell();
  const [stopping, leaving] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal, leaving.signal);
  const heard = new Map<string, number>();
  const arrived = new Map<string, FileEntry>();
  const log: Log<Entry> = openLog(shelf, {
    apply(entry, by) {
      heard.set(by, Date.now());
      if (entry.type === 'file' && by === log.self) arrived.delete(entry.name);
      else if (entry.type === 'file') arrived.set(entry.name, entry);
      return applyEntry(board, entry, by);
    },
    async caughtUp() {
      for (const file of arrived.values()) await copy?.receive(file);
      arrived.clear();
      if (board.cancelled || isOver(board)) stopping.abort();
      bell.ring();
    },
    isClosed: () => ranToItsEnd(board),
  });
  const copy = shelf.sharesFiles ? undefined : openCopy(log, folder);
  await log.sync();
  const silence = (who: string): number => Date.now() - (heard.get(who) ?? 0);
  const holders = (): Set<string> =>
    new Set([...board.holds.values(), ...[...board.grants.values()].map(({ by }) => by)]);

  async function hold(key: string, signal: AbortSignal): Promise<() => void> {
    for (;;) {
      signal.throwIfAborted();
      if (board.holds.has(key)) await bell.wait(signal);
      else if (await log.post<boolean>({ type: 'hold', key })) break;
    }
    return () => {
      if (board.holds.get(key) === log.self) log.tell({ type: 'free', key });
    };
  }

  return {
    log,
    board,
    left: leaving.signal,
    hold: (key) => hold(key, leaving.signal),
    shared: {
      store: sharedStore(log, board, openStore(folder, false), shelf.sharesFiles),
      limits: sharedLimits(log, board, bell.wait),
      signal: stopping.signal,
      cancel() {
        log.tell({ type: 'cancel' });
        stopping.abort();
      },
      emit(event) {
        if (!leaving.signal.aborted) log.tell({ type: 'event', event });
      },
      peers: {
        hold: (key) => hold(key, stopping.signal),
        first: (key, value) => log.post({ type: 'first', key: `${pass} ${key}`, value }),
        async preserve(path) {
          if (!shelf.sharesFiles) return;
          const entry: FileEntry = { ...attachFile(log, folder, relative(folder, path)), type: 'overwritten' };
          if (entry.hash) await log.post(entry);
          else log.tell(entry);
        },
        changed: (path) => copy?.send(path),
        acted: async () => copy?.sweep(),
      },
    },
    async tick() {
      if (silence(log.self) > ALIVE_EVERY_MS) log.tell({ type: 'alive' });
      await log.sync();
      for (const who of holders()) {
        if (who !== log.self && silence(who) > SILENCE_MS) log.tell({ type: 'lost', who, time: Date.now() });
      }
    },
    async leave() {
      leaving.abort();
      stopping.abort();
      if (holders().has(log.self)) await log.post({ type: 'lost', who: log.self, time: Date.now() }).catch(() => {});
    },
  };
}
