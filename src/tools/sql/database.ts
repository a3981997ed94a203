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
