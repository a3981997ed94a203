import { memoized } from '../../system/memoized.ts';
import type { JournalEntry } from '../local/journal.ts';
import { openLog, type SharedLog } from './log.ts';
import { applyEntry, type FileEntry, initialRunState, type LogEntry, PROJECT, type RunState } from './run-state.ts';
import type { RunRequest, RunStore } from './run-store.ts';

/** The workers' latest version of a file, and the hash of every version that it has had in the run. */
interface FileHistory {
  latest?: FileEntry;
  known: Set<string | undefined>;
}

/** A run as the client, the process that started it, sees it. */
export interface RunWatch {
  runStore: RunStore;
  request: RunRequest;
  log: SharedLog<LogEntry>;
  state: RunState;
  /** The journal of each pass. */
  passes: JournalEntry[][];
  files: Map<string, FileHistory>;
  overwritten: FileEntry[];
  /** This user started it. Otherwise the request may have come with an untrusted project. */
  own?: boolean;
}

function addVersion(files: RunWatch['files'], entry: FileEntry, by: string): void {
  const file = memoized(files, entry.name, (): FileHistory => ({ known: new Set([undefined]) }));
  file.known.add(entry.hash);
  if (by !== PROJECT) file.latest = entry;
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
      else if (entry.type === 'file') addVersion(files, entry, by);
      return applyEntry(state, entry, by);
    },
  });
  await log.sync();
  return { runStore, request, log, state, passes, files, overwritten };
}
