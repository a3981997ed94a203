import { appendFileSync } from 'node:fs';
import type { Readable } from 'node:stream';

export interface Masking {
  /** Longest first. */
  secrets: string[];
  standIn: string;
}

/** What the process that writes a job's log is told. */
export interface LogOrder {
  log: string;
  masking: Masking;
  /** The end of the output so far, which the log does not have yet, as Latin-1. */
  held: string;
  /** How many streams it is given. */
  streams: number;
}

/**
 * Returns a function that masks output, and splits off an end that may be the start of a secret. Bytes are taken as
 * Latin-1, so that all else passes unchanged.
 */
export function streamMasker({ secrets, standIn }: Masking): (bytes: string) => [safe: string, held: string] {
  const wanted = secrets.map((secret) => Buffer.from(secret).toString('latin1'));
  const longest = wanted.reduce((most, { length }) => Math.max(most, length), 0);
  return (bytes) => {
    const masked = wanted.reduce((rest, secret) => rest.replaceAll(secret, standIn), bytes);
    for (let at = Math.max(0, masked.length - longest); at < masked.length; at++) {
      const end = masked.slice(at);
      if (wanted.some((secret) => secret.startsWith(end))) return [masked.slice(0, at), end];
    }
    return [masked, ''];
  };
}

/** Appends each stream to the log, masked, until all have ended. */
export async function writeLog({ log, masking, held: first }: LogOrder, streams: Readable[]): Promise<void> {
  const mask = streamMasker(masking);
  const append = (bytes: string): void => {
    try {
      if (bytes) appendFileSync(log, bytes, { encoding: 'latin1', mode: 0o600 });
    } catch {
      // A full disk must not kill the job, as it would if no one read its output.
    }
  };
  const copy = async (stream: Readable, index: number): Promise<void> => {
    let held = index ? '' : first;
    for await (const chunk of stream) {
      const [safe, rest] = mask(held + chunk.toString('latin1'));
      append(safe);
      held = rest;
    }
    append(held);
  };
  await Promise.all(streams.map(copy));
}
