import { appendFileSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { maskChunk, STREAM_START, type StreamState } from '../masking/stream.ts';

/** What the process that writes a job's log is told. */
export interface LogOrder {
  log: string;
  /** The values to mask, besides the secrets that are recognised. */
  known: string[];
  /** Where the masking of the output so far has stopped. */
  state: StreamState;
  /** How many streams it is given. */
  streams: number;
}

/** Appends each stream to the log, masked, until all have ended. */
export async function writeLog({ log, known, state: first }: LogOrder, streams: Readable[]): Promise<void> {
  const append = (bytes: Buffer): void => {
    try {
      if (bytes.length) appendFileSync(log, bytes, { mode: 0o600 });
    } catch {
      // A full disk must not kill the job, as it would if no one read its output.
    }
  };
  const copy = async (stream: Readable, index: number): Promise<void> => {
    let state = index ? STREAM_START : first;
    for await (const chunk of stream) {
      const next = maskChunk(state, chunk, known);
      append(next.safe);
      state = next.state;
    }
    append(maskChunk(state, undefined, known).safe);
  };
  await Promise.all(streams.map(copy));
}
