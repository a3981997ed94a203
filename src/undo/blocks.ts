// Reading and writing the bytes of open files, a block or a chunk at a time.
import { createHash, hash as hashOf } from 'node:crypto';
import { closeSync, openSync, readSync, writeSync } from 'node:fs';

export const BLOCK = 1 << 20;
/** The smallest hole that disks keep. */
const PAGE = 4096;
/** 132 bits of SHA-256. */
const HASH_LENGTH = 22;

/** Receives a block, and must not keep it: the memory is used again. */
export type Take = (bytes: Buffer) => void;

export const ZEROS = Buffer.alloc(BLOCK);
export const isZero = (bytes: Buffer): boolean => bytes.equals(ZEROS.subarray(0, bytes.length));

export const hashBytes = (bytes: Buffer): string => hashOf('sha256', bytes, 'base64').slice(0, HASH_LENGTH);

/** The hash of all the blocks that `produce` passes on. */
export function hashBlocks(produce: (take: Take) => void): string {
  const hash = createHash('sha256');
  produce((bytes) => hash.update(bytes));
  return hash.digest('base64').slice(0, HASH_LENGTH);
}

export function withFile<T>(path: string | Buffer, flags: string, use: (descriptor: number) => T): T {
  const descriptor = openSync(path, flags, 0o600);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Passes on `size` bytes from `start`, or fewer if the file ends first. */
export function readBlocks(descriptor: number, start: number, size: number, take: Take): void {
  const block = Buffer.allocUnsafe(Math.min(BLOCK, size));
  for (let done = 0; done < size; ) {
    const length = readSync(descriptor, block, 0, Math.min(BLOCK, size - done), start + done);
    if (!length) return;
    take(block.subarray(0, length));
    done += length;
  }
}

function writeAll(descriptor: number, bytes: Buffer, position: number): void {
  for (let done = 0; done < bytes.length; )
    done += writeSync(descriptor, bytes, done, bytes.length - done, position + done);
}

/** Writes to a new part of a file, leaving holes for pages of zeros. Set the file's length afterwards. */
export function writeSparse(descriptor: number, bytes: Buffer, position: number): void {
  let unwritten = 0;
  for (let start = 0; start < bytes.length; ) {
    const end = Math.min(bytes.length, start + PAGE - ((position + start) % PAGE));
    if (bytes[start] === 0 && isZero(bytes.subarray(start, end))) {
      writeAll(descriptor, bytes.subarray(unwritten, start), position + unwritten);
      unwritten = end;
    }
    start = end;
  }
  writeAll(descriptor, bytes.subarray(unwritten), position + unwritten);
}

// Content-defined chunking, with a gear hash. Where a chunk ends depends on the bytes just before, so after an
// insertion or a deletion the rest of a file still splits into the same chunks.

const SMALLEST = 1 << 16;
export const LARGEST_CHUNK = 1 << 18;
/** A chunk ends where the hash's top 15 bits are zero: on average 32 KiB past the smallest size. */
const SHIFT = 17;

/** A fixed pseudo-random number for each byte. Changing them would stop new chunks from matching stored ones. */
const GEAR = Int32Array.from({ length: 256 }, (_, byte) => {
  const mixed = Math.imul(byte + 1, 0x9e3779b1);
  const again = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
  return again ^ (again >>> 13);
});

function firstChunkLength(bytes: Buffer): number {
  if (isZero(bytes)) return bytes.length;
  let hash = 0;
  for (let at = SMALLEST; at < bytes.length; at++) {
    hash = ((hash << 1) + (GEAR[bytes[at] as number] as number)) | 0;
    if (hash >>> SHIFT === 0) return at + 1;
  }
  return bytes.length;
}

/** Passes on the first `size` bytes of a file, a chunk at a time. */
export function readChunks(descriptor: number, size: number, take: Take): void {
  const buffer = Buffer.allocUnsafe(16 * LARGEST_CHUNK);
  let held = 0;
  for (let position = 0, more = true; more; ) {
    const length = readSync(descriptor, buffer, held, Math.min(buffer.length - held, size - position), position);
    position += length;
    held += length;
    more = length > 0;
    let start = 0;
    while (held - start >= (more ? LARGEST_CHUNK : 1)) {
      const end = start + firstChunkLength(buffer.subarray(start, Math.min(held, start + LARGEST_CHUNK)));
      take(buffer.subarray(start, end));
      start = end;
    }
    buffer.copyWithin(0, start, held);
    held -= start;
  }
}
