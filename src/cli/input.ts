import { closeSync, fstatSync, openSync, readSync, statSync } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import { decodeText, requireText } from '../system/encoding.ts';
import { UsageError } from '../system/errors.ts';
import { formatBytes } from '../system/text.ts';
import { notice } from '../terminal/status.ts';

const MAX_BYTES = 64_000_000;
const NOTICE_AFTER_MS = 1000;

function tooLarge(what: string): UsageError {
  return new UsageError(
    `${what} is larger than ${formatBytes(MAX_BYTES)}, the limit.`,
    'Send only the part that matters.',
  );
}

/** What was piped or redirected in, if anything. */
export async function readPiped(signal: AbortSignal): Promise<Buffer | undefined> {
  if (fstatSync(0).isCharacterDevice()) return undefined;
  const waiting = setTimeout(
    notice,
    NOTICE_AFTER_MS,
    'Waiting for input on stdin. If none is coming, pass --no-stdin.',
  );
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of addAbortSignal(signal, process.stdin)) {
      clearTimeout(waiting);
      size += chunk.length;
      if (size > MAX_BYTES) throw tooLarge('The piped input');
      chunks.push(chunk);
    }
  } finally {
    clearTimeout(waiting);
  }
  return size ? Buffer.concat(chunks) : undefined;
}

export function readAttachment(path: string): Buffer {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory())
    throw new UsageError(`${path} is ${stats ? 'a folder, not a file' : 'not there'}.`);
  if (stats.size > MAX_BYTES) throw tooLarge(path);
  // A pipe or a device reports a size of 0, so it gets room for the limit.
  const bytes = Buffer.allocUnsafe(stats.size || MAX_BYTES + 1);
  const descriptor = openSync(path, 'r');
  let size = 0;
  try {
    for (let read = 1; read && size < bytes.length; size += read) {
      read = readSync(descriptor, bytes, size, bytes.length - size, null);
    }
  } finally {
    closeSync(descriptor);
  }
  if (size > MAX_BYTES) throw tooLarge(path);
  return bytes.subarray(0, size);
}

const ENCODING_HINT = (encoding: string): string => `State it, as in --encoding ${encoding}.`;
/** Past this share of unreadable characters, it is another encoding and not a few stray bytes. */
const MAX_STRAY_SHARE = 0.05;
const hasManyStrays = (text: string): boolean => text.split('\ufffd').length - 1 > text.length * MAX_STRAY_SHARE;

export const attachmentText = (name: string, bytes: Buffer, encoding?: string): string =>
  requireText(name, bytes, ENCODING_HINT, encoding);

/** Piped input is often a command's output, of which a stray byte must hide nothing. */
export function pipedText(name: string, bytes: Buffer, encoding?: string): string {
  const decoded = decodeText(bytes, encoding);
  if (decoded.kind === 'text') return decoded.text;
  if (decoded.kind === 'binary' || hasManyStrays(decoded.text)) return attachmentText(name, bytes);
  notice(
    `${name} has bytes that are not UTF-8, which are sent as \ufffd. If it is in another encoding, pass --encoding.`,
  );
  return decoded.text;
}
