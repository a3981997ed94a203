import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { relative } from 'node:path';
import { openStore } from '../local/store.ts';
import type { LimitDecision } from '../task/ledger.ts';
import { createNotifier } from '../task/notifier.ts';
import type { Grant, Limits, Peers, RunContext, Store } from '../task/run-context.ts';
import { hashOf } from '../task/run-context.ts';
import { attachFile, openCopy } from './files.ts';
import { openLog, type SharedLog } from './log.ts';
import {
  applyEntry,
  endedNormally,
  type FileEntry,
  initialRunState,
  isOver,
  type LogEntry,
  type RunState,
} from './run-state.ts';
import type { RunRequest, RunStore } from './run-store.ts';

/** A worker that is silent for this long is taken for dead, and loses what it holds. */
const SILENCE_MS = 15_000;
const ALIVE_EVERY_MS = 3000;

/** A worker's part in one pass of a run. */
export interface RunMember {
  log: SharedLog<LogEntry>;
  state: RunState;
  shared: Pick<RunContext, 'store' | 'limits' | 'signal' | 'cancel' | 'emit'> & { peers: Peers };
  /** Takes a lock, even after the run has been cancelled. */
  hold(key: string): Promise<() => void>;
  /** Call it often while there is work. It sends a heartbeat, reads the log and reports dead workers. */
  tick(): Promise<void>;
  /** Stops its tasks, and leaves them to others. Nothing that they report from now on counts. */
  leave(): Promise<void>;
  left: AbortSignal;
}

/** Keeps what the run adds in the log, and reads all else from the project's store, which no worker writes. */
function sharedStore(log: SharedLog<LogEntry>, state: RunState, base: Store, sharesFiles: boolean): Store {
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
      // On a shared disk the note must be logged before its file is written. With a bucket the log keeps that order.
      if (sharesFiles) await posted;
      else posted.catch(() => {});
    },
    recall: async <Note>(name: string) =>
      ((unposted.get(name) ?? state.notes.get(name)) as Note | undefined) ?? base.recall<Note>(name),
  };
}

function sharedLimits(
  log: SharedLog<LogEntry>,
  { ledger }: RunState,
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
        const decision = await log.post<LimitDecision>({ type: 'reserve', id, claim, time: Date.now() });
        if ('reserved' in decision) ids.set(decision, id);
        if (!('waitMs' in decision)) return decision;
      }
    },
    async settle(grant, used, pauseMs) {
      log.enqueue({ type: 'settle', id: ids.get(grant) as string, used, pauseMs, time: Date.now() });
    },
  };
}

/** `folder` is the project, or an empty folder for a copy of it. */
export async function joinRun(
  runStore: RunStore,
  request: RunRequest,
  pass: string,
  folder: string,
): Promise<RunMember> {
  const state = initialRunState(request);
  const notifier = createNotifier();
  const [stopping, leaving] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal, leaving.signal);
  const heard = new Map<string, number>();
  const arrived = new Map<string, FileEntry>();
  const log: SharedLog<LogEntry> = openLog(runStore, {
    apply(entry, by) {
      heard.set(by, Date.now());
      if (entry.type === 'file' && by === log.self) arrived.delete(entry.name);
      else if (entry.type === 'file') arrived.set(entry.name, entry);
      return applyEntry(state, entry, by);
    },
    async caughtUp() {
      for (const file of arrived.values()) await copy?.receive(file);
      arrived.clear();
      if (state.cancelled || isOver(state)) stopping.abort();
      notifier.notifyAll();
    },
    isClosed: () => endedNormally(state),
  });
  const copy = runStore.sharesFiles ? undefined : openCopy(log, folder);
  await log.sync();
  const silence = (who: string): number => Date.now() - (heard.get(who) ?? 0);
  const holders = (): Set<string> =>
    new Set([...state.holds.values(), ...[...state.grants.values()].map(({ by }) => by)]);

  async function hold(key: string, signal: AbortSignal): Promise<() => void> {
    for (;;) {
      signal.throwIfAborted();
      if (state.holds.has(key)) await notifier.wait(signal);
      else if (await log.post<boolean>({ type: 'hold', key })) break;
    }
    return () => {
      if (state.holds.get(key) === log.self) log.enqueue({ type: 'free', key });
    };
  }

  return {
    log,
    state,
    left: leaving.signal,
    hold: (key) => hold(key, leaving.signal),
    shared: {
      store: sharedStore(log, state, openStore(folder, false), runStore.sharesFiles),
      limits: sharedLimits(log, state, notifier.wait),
      signal: stopping.signal,
      cancel() {
        log.enqueue({ type: 'cancel' });
        stopping.abort();
      },
      emit(event) {
        if (!leaving.signal.aborted) log.enqueue({ type: 'event', event });
      },
      peers: {
        hold: (key) => hold(key, stopping.signal),
        first: (key, value) => log.post({ type: 'first', key: `${pass} ${key}`, value }),
        async preserve(path) {
          if (!runStore.sharesFiles) return;
          const entry: FileEntry = { ...attachFile(log, folder, relative(folder, path)), type: 'overwritten' };
          if (entry.hash) await log.post(entry);
          else log.enqueue(entry);
        },
        changed: (path) => copy?.send(path),
        syncFiles: async () => copy?.sweep(),
      },
    },
    async tick() {
      if (silence(log.self) > ALIVE_EVERY_MS) log.enqueue({ type: 'alive' });
      await log.sync();
      for (const who of holders()) {
        if (who !== log.self && silence(who) > SILENCE_MS) log.enqueue({ type: 'lost', who, time: Date.now() });
      }
    },
    async leave() {
      leaving.abort();
      stopping.abort();
      if (holders().has(log.self)) await log.post({ type: 'lost', who: log.self, time: Date.now() }).catch(() => {});
    },
  };
}
