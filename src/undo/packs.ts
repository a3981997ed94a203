// Contents are kept end to end in packs, one for each snapshot that found something new: a file for each would take
// four times as long.
import { createHash, hash as hashOf } from 'node:crypto';
import { closeSync, constants, fdatasyncSync, openSync, readlinkSync, readSync, rmSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { TillerError } from '../system/errors.ts';
import { makePrivateFolder } from '../system/files.ts';
import { type Access, withAccess } from './access.ts';
import { type Entry, isLink } from './entry.ts';
import { native } from './names.ts';

const BLOCK = 1 << 20;
const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
/** 132 bits of SHA-256. */
const HASH_LENGTH = 22;

export const packPath = (store: string, pack: number): string => join(store, 'packs', String(pack));

let block: Buffer | undefined;

/** Passes up to `size` bytes to `take` in blocks, which it must not keep, and returns their hash. */
function pump(descriptor: number, start: number, size: number, take?: (bytes: Buffer) => void): string {
  block ??= Buffer.allocUnsafe(BLOCK);
  const hash = size > BLOCK ? createHash('sha256') : undefined;
  for (let done = 0; ; ) {
    const bytes = block.subarray(0, readSync(descriptor, block, 0, Math.min(BLOCK, size - done), start + done));
    take?.(bytes);
    if (!hash) return hashOf('sha256', bytes, 'base64').slice(0, HASH_LENGTH);
    hash.update(bytes);
    done += bytes.length;
    if (!bytes.length) return hash.digest('base64').slice(0, HASH_LENGTH);
  }
}

/** Reads what is at `path` now, and returns its hash. Empty if it can't be read. */
export function hashFile(entry: Entry, access: Access, take?: (bytes: Buffer) => void, path = entry.path): string {
  let source: Buffer | number;
  try {
    source = access.reach(path, () =>
      isLink(entry) ? readlinkSync(native(path), 'buffer') : openSync(native(path), READ_FLAGS),
    );
  } catch {
    return '';
  }
  if (typeof source !== 'number') {
    take?.(source);
    return hashOf('sha256', source, 'base64').slice(0, HASH_LENGTH);
  }
  try {
    return pump(source, 0, entry.size, take);
  } finally {
    closeSync(source);
  }
}

/** Saves the contents of `entries`, and fills in where each lies. What `known` already holds is not saved twice. */
export function saveContents(store: string, entries: Entry[], known: Entry[]): void {
  if (!entries.length) return;
  const sizes = new Set(entries.map(({ size }) => size));
  const saved = new Map(known.filter(({ hash, size }) => hash && sizes.has(size)).map((entry) => [entry.hash, entry]));
  const pack = Date.now() * 1000 + Math.floor(Math.random() * 1000);
  const pending = Buffer.allocUnsafe(2 * BLOCK);
  let descriptor: number | undefined;
  let written = 0;
  let length = 0;

  function flush(): void {
    if (length === written) return;
    makePrivateFolder(join(store, 'packs'));
    descriptor ??= openSync(packPath(store, pack), 'wx', 0o600);
    for (const start = written; written < length; ) {
      written += writeSync(descriptor, pending, written - start, length - written, written);
    }
  }
  function append(bytes: Buffer): void {
    if (length - written + bytes.length > pending.length) flush();
    pending.set(bytes, length - written);
    length += bytes.length;
  }

  try {
    withAccess((access) => {
      for (const entry of entries) {
        const offset = length;
        entry.hash = hashFile(entry, access, append);
        if (!entry.hash) continue;
        entry.size = length - offset;
        const same = saved.get(entry.hash);
        entry.pack = same?.pack ?? (entry.size ? pack : 0);
        entry.offset = same?.offset ?? offset;
        if (!same) saved.set(entry.hash, entry);
        else [length, written] = [offset, Math.min(written, offset)];
      }
    });
    flush();
  } catch (error) {
    rmSync(packPath(store, pack), { force: true });
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function withPack<T>(store: string, pack: number, use: (descriptor: number) => T): T {
  const descriptor = openSync(packPath(store, pack), 'r+');
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function syncPacks(store: string, packs: number[]): void {
  for (const pack of packs) withPack(store, pack, fdatasyncSync);
}

/** Passes a saved content to `take` in blocks, and throws at the end if it is not what was saved. */
export function readContent(store: string, entry: Entry, take: (bytes: Buffer) => void): void {
  if (
    !entry.size ||
    withPack(store, entry.pack, (descriptor) => pump(descriptor, entry.offset, entry.size, take)) === entry.hash
  )
    return;
  throw new TillerError(`The saved copy of ${entry.path} is damaged.`);
}

export function contentOf(store: string, entry: Entry): Buffer {
  const blocks: Buffer[] = [];
  readContent(store, entry, (bytes) => blocks.push(Buffer.from(bytes)));
  return Buffer.concat(blocks);
}
