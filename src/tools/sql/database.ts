import type { Duplex } from 'node:stream';
export type Cell = string | number | bigint | Uint8Array | null;

export interface Rows {
  columns: string[];
  /** At most one more than was asked for, which tells that there are more. */
  rows: Cell[][];
}

export interface QueryLimits {
  rows: number;
  /** For the server's own timer, which ends the query even if Tiller is killed. */
  seconds: number;
  /** Aborted when the time is up, or by the user. */
  signal: AbortSignal;
}

export interface SqlDriver {
  /** Gives a row for each column, in order: table, column, and its type with any keys. */
  schema: string;
  /** Runs one statement on a connection of its own, so that nothing carries over to the next. */
  read(address: string, statement: string, bounds: QueryLimits): Promise<Rows>;
}

export const MAX_RESULT_BYTES = 16_000_000;
export const TOO_LARGE = `The result is over ${MAX_RESULT_BYTES / 1e6} MB. Select fewer rows, or a part of each long value.`;

/** How long the second connection, which stops a query, may take to open. */
export const CANCEL_MS = 2000;

/** Rejects once the server has sent too much. A driver holds a whole row, however long, before it hands it over. */
export function rejectWhenTooLarge(socket: Duplex): Promise<never> {
  let bytes = 0;
  return new Promise((_, reject) => {
    socket.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > MAX_RESULT_BYTES) reject(new Error(TOO_LARGE));
    });
  });
}

const LEADING_COMMENTS = /^(?:\s|--.*|\/\*[\s\S]*?\*\/)*/;
const TERMINATOR = /;\s*(?:--[^\n'"]*\s*)?$/;
const READING = /^(\(|(select|with|values|table|explain|show|describe|desc|pragma)\b)/i;

/**
 * The statement from its first word on. A read-only transaction still lets an account shut the server down, or change
 * its settings, so other kinds are never sent. Nor are leading comments, which each database ends by rules of its own.
 */
export function readingStatement(query: string): string {
  const statement = query.replace(LEADING_COMMENTS, '').replace(TERMINATOR, '');
  if (!READING.test(statement) || statement.includes('\0')) {
    throw new Error('This database is read-only. Send one statement that reads, such as SELECT or EXPLAIN.');
  }
  return statement;
}

/** Refuses a statement that matches `words`: features that act outside the read-only transaction. */
export function refuseWords(statement: string, words: RegExp): void {
  const word = words.exec(statement)?.[0];
  if (word) throw new Error(`This database is read-only, and a query may not hold "${word}".`);
}
