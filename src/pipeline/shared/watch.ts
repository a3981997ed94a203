import type { JournalEntry } from '../local/journal.ts';
import type { SharedLog } from './log.ts';
import type { FileEntry, LogEntry, RunState } from './run-state.ts';
import type { RunRequest, RunStore } from './run-store.ts';

/** The workers' latest word on a file, and every content that it has had in the run. */
export interface FileHistory {
  latest?: FileEntry;
  known: Set<string | undefined>;
}

/** A run, as whoever started it sees it. */
export interface RunWatch {
  runStore: RunStore;
  request: RunRequest;
  log: SharedLog<LogEntry>;
  state: RunState;
  /** The journal of each pass. */
  passes: JournalEntry[][];
  files: Map<string, FileHistory>;
  overwritten: FileEntry[];
  /** This user started it. Otherwise the order may have come with a stranger's project. */
  own?: boolean;
}
