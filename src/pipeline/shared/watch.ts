import type { JournalEntry } from '../local/journal.ts';
import type { Board, Entry, FileEntry } from './board.ts';
import type { Log } from './log.ts';
import type { Order } from './order.ts';
import type { Shelf } from './shelf.ts';

/** The workers' latest word on a file, and every content that it has had in the run. */
export interface Travels {
  latest?: FileEntry;
  known: Set<string | undefined>;
}

/** A run, as whoever started it sees it. */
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
