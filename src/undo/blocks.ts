// Reading and writing the bytes of open files, a block at a time.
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
