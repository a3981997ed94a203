// Content-defined chunking, with a gear hash. Where a chunk ends depends on the bytes just before, so after an
// insertion or a deletion the rest of a file still splits into the same chunks.
import { readSync } from 'node:fs';
import { isZero, type Take } from './blocks.ts';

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
