import { isUtf8 } from 'node:buffer';
import { findSecrets } from './find.ts';
import { NAME_HINT } from './names.ts';
import { openKeyStart } from './private-keys.ts';
import { replaceSpans } from './spans.ts';

/** A stream between two chunks. Bytes are held as Latin-1 here, so that all but the secrets passes unchanged. */
export interface StreamState {
  /** The end of what has been released, unmasked: it may hold the name of a value that is still to come. */
  context: string;
  /** What has not been released, since it may be the start of a secret. */
  held: string;
}

export const STREAM_START: StreamState = { context: '', held: '' };

const CONTEXT_BYTES = 512;
const KEY_BYTES = 16 * 1024;
const MAX_HELD_BYTES = 64 * 1024;
/** A value in quotes may hold spaces, so a line with a name or a quote in it waits for its end. */
const MAY_GO_ON = new RegExp(`${NAME_HINT}|["']`, 'i');

const decoded = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

/** How much can be masked without knowing what follows: whole lines, and the whole words of a harmless line. */
function settledLength(bytes: string, known: string[]): number {
  const lineStart = Math.max(bytes.lastIndexOf('\n'), bytes.lastIndexOf('\r')) + 1;
  if (bytes.length - lineStart > MAX_HELD_BYTES) {
    const lastBreak = Math.max(bytes.lastIndexOf(' '), bytes.lastIndexOf(','));
    return bytes.length - lastBreak < MAX_HELD_BYTES ? lastBreak + 1 : bytes.length;
  }
  const line = decoded(bytes.slice(lineStart));
  const startsKnown = known.some(
    (value) => value.includes(' ') && line.includes(value.slice(0, value.indexOf(' ') + 1)),
  );
  return startsKnown || MAY_GO_ON.test(line) ? lineStart : Math.max(lineStart, bytes.lastIndexOf(' ') + 1);
}

function contextOf(bytes: string): string {
  const recent = bytes.slice(-KEY_BYTES);
  const key = openKeyStart(recent);
  // It must not start inside a character.
  return (key < 0 ? recent.slice(-CONTEXT_BYTES) : recent.slice(key)).replace(/^[\x80-\xbf]+/, '');
}

/** Takes the next chunk of a stream, or undefined at its end, and returns the masked bytes that can be written now. */
export function maskChunk(
  { context, held }: StreamState,
  chunk: Buffer | undefined,
  known: string[],
): { safe: Buffer; state: StreamState } {
  const pending = held + (chunk?.toString('latin1') ?? '');
  const length = chunk ? settledLength(pending, known) : pending.length;
  if (!length) return { safe: Buffer.alloc(0), state: { context, held: pending } };
  const settled = context + pending.slice(0, length);
  const bytes = Buffer.from(settled, 'latin1');
  const encoding = isUtf8(bytes) ? 'utf8' : 'latin1';
  const text = bytes.toString(encoding);
  const from = bytes.toString(encoding, 0, context.length).length;
  const values = known.map((value) => Buffer.from(value).toString(encoding));
  const spans = findSecrets(text, values)
    .filter(({ end }) => end > from)
    .map(({ start, end }) => ({ start: Math.max(0, start - from), end: end - from }));
  return {
    safe: Buffer.from(replaceSpans(text.slice(from), spans), encoding),
    state: { context: contextOf(settled), held: pending.slice(length) },
  };
}
