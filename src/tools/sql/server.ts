import type { Duplex } from 'node:stream';
import { MAX_RESULT_BYTES, TOO_LARGE } from './database.ts';

/** How long the second connection, which stops a query, may take to open. */
export const CANCEL_MS = 2000;

/** Rejects once the server has sent too much. A driver holds a whole row, however long, before it hands it over. */
export function flooded(socket: Duplex): Promise<never> {
  let bytes = 0;
  return new Promise((_, reject) => {
    socket.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > MAX_RESULT_BYTES) reject(new Error(TOO_LARGE));
    });
  });
}
