// Contents are kept end to end in packs, one for each snapshot that found something new: a file for each would take
// four times as long. Large files have packs of their own (large-files.ts).
import * as fs from 'node:fs';
import { TillerError } from '../system/errors.ts';
import { makePrivateFolder } from '../system/files.ts';
import { type Access, withAccess } from './access.ts';
import { BLOCK, hashBlocks, hashBytes, readBlocks, type Take, withFile, writeSparse } from './blocks.ts';
import { isHeld, isLink, type TreeEntry } from './entry.ts';
import * as large from './large-files.ts';
import { native } from './names.ts';
import { heldPath, layoutPath, newPack, packPath, packsFolder } from './store.ts';

const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;

let block: Buffer | undefined;

/** The hash of the blocks that `produce` passes on, which also go to `take`. */
function hashAlong(produce: (take: Take) => void, take?: Take): string {
  return hashBlocks((hash) =>
    produce((bytes) => {
      take?.(bytes);
      hash(bytes);
    }),
  );
}

/** Passes up to `size` bytes to `take`, and returns their hash. */
function pump(descriptor: number, start: number, size: number, take?: Take): string {
  if (size > BLOCK) return hashAlong((next) => readBlocks(descriptor, start, size, next), take);
  block ??= Buffer.allocUnsafe(BLOCK);
  const bytes = block.subarray(0, fs.readSync(descriptor, block, 0, size, start));
  take?.(bytes);
  return hashBytes(bytes);
}

function ifReadable<T>(path: string, access: Access, read: () => T): T | undefined {
  try {
    return access.reach(path, read);
  } catch {
    return undefined;
  }
}

/** Calls `use` with the open file, unless it can't be read. */
function withSource<T>(path: string, access: Access, use: (descriptor: number) => T): T | undefined {
  const descriptor = ifReadable(path, access, () => fs.openSync(native(path), READ_FLAGS));
  if (descriptor === undefined) return undefined;
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Reads what is at `path` now, and returns its hash. Empty if it can't be read. */
export function hashFile(entry: TreeEntry, access: Access, take?: Take, path = entry.path): string {
  if (!isLink(entry)) return withSource(path, access, (source) => pump(source, 0, entry.size, take)) ?? '';
  const target = ifReadable(path, access, () => fs.readlinkSync(native(path), 'buffer'));
  if (!target) return '';
  take?.(target);
  return hashBytes(target);
}

function saveSmallFiles(store: string, entries: TreeEntry[], known: TreeEntry[], access: Access): void {
  const sizes = new Set(entries.map(({ size }) => size));
  const saved = new Map(known.filter(({ hash, size }) => hash && sizes.has(size)).map((entry) => [entry.hash, entry]));
  const pack = newPack(store);
  const pending = Buffer.allocUnsafe(2 * BLOCK);
  let descriptor: number | undefined;
  let written = 0;
  let length = 0;

  function flush(): void {
    if (length === written) return;
    makePrivateFolder(packsFolder(store));
    descriptor ??= fs.openSync(packPath(store, pack), 'wx', 0o600);
    // This cuts off the start of a duplicate, which the holes would not overwrite.
    fs.ftruncateSync(descriptor, written);
    writeSparse(descriptor, pending.subarray(0, length - written), written);
    fs.ftruncateSync(descriptor, length);
    written = length;
  }
  function append(bytes: Buffer): void {
    if (length - written + bytes.length > pending.length) flush();
    pending.set(bytes, length - written);
    length += bytes.length;
  }
  function save(entry: TreeEntry): void {
    const offset = length;
    entry.hash = hashFile(entry, access, append);
    if (!entry.hash) return;
    entry.size = length - offset;
    const same = saved.get(entry.hash);
    entry.pack = same?.pack ?? (entry.size ? pack : 0);
    entry.offset = same?.offset ?? offset;
    if (!same) saved.set(entry.hash, entry);
    else [length, written] = [offset, Math.min(written, offset)];
  }

  try {
    for (const entry of entries) save(entry);
    flush();
  } catch (error) {
    large.removePack(store, pack);
    throw error;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Saves the contents of `entries`, and fills in where each lies. What `known` already holds is not saved twice. */
export function saveContents(store: string, entries: TreeEntry[], known: TreeEntry[]): void {
  if (!entries.length) return;
  const small = entries.filter(({ size }) => size < large.LARGE);
  const others = entries.filter(({ size }) => size >= large.LARGE);
  const index = others.length ? large.readChunkIndex(store) : undefined;
  const made: number[] = [];
  withAccess((access) => {
    try {
      for (const entry of others) {
        withSource(entry.path, access, (source) => {
          large.saveLargeFile(store, entry, source, index as large.ChunkIndex);
          made.push(entry.pack);
        });
      }
      saveSmallFiles(store, small, known, access);
    } catch (error) {
      // The usual cause is a full disk, which must not stay full.
      for (const pack of made) large.removePack(store, pack);
      throw error;
    }
  });
}

/** Makes sure that packs, and the earlier ones that they rest on, outlive a power cut. */
export function syncPacks(store: string, packs: number[]): void {
  for (const pack of new Set(packs.flatMap((own) => large.packsNeededBy(store, own)))) {
    for (const path of [packPath(store, pack), layoutPath(store, pack)])
      if (fs.statSync(path, { throwIfNoEntry: false })?.isFile()) withFile(path, 'r+', fs.fdatasyncSync);
  }
}

function readHeld(store: string, entry: TreeEntry, take: Take): void {
  const path = heldPath(store, entry);
  if (isLink(entry)) take(fs.readlinkSync(path, 'buffer'));
  else
    withAccess((access) =>
      access.reach(path, () => withFile(path, 'r', (from) => readBlocks(from, 0, entry.size, take))),
    );
}

/** Passes a saved content to `take` in blocks, and throws at the end if it is not what was saved. */
export function readContent(store: string, entry: TreeEntry, take: Take): void {
  if (!entry.size) return;
  if (isHeld(entry)) {
    readHeld(store, entry, take);
    return;
  }
  const hash =
    entry.offset === large.CHUNKED
      ? hashAlong((next) => large.readLargeFile(store, entry.pack, next), take)
      : withFile(packPath(store, entry.pack), 'r', (from) => pump(from, entry.offset, entry.size, take));
  if (hash !== entry.hash) throw new TillerError(`The saved copy of ${entry.path} is damaged.`);
}

export function contentOf(store: string, entry: TreeEntry): Buffer {
  const blocks: Buffer[] = [];
  readContent(store, entry, (bytes) => blocks.push(Buffer.from(bytes)));
  return Buffer.concat(blocks);
}

/** Creates the new file `path` with a regular file's saved content: as a reflink if it can, else with holes for zeros. */
export function writeContent(store: string, entry: TreeEntry, path: string): void {
  const isWholePack = entry.offset === large.CHUNKED && large.readLayout(store, entry.pack)?.cloned;
  if (isWholePack && large.cloneFile(packPath(store, entry.pack), path)) {
    // The clone has read nothing, so the saved copy is still to be checked.
    readContent(store, entry, () => {});
    return;
  }
  withFile(native(path), 'wx', (target) => {
    let length = 0;
    let endsInZero = false;
    readContent(store, entry, (bytes) => {
      writeSparse(target, bytes, length);
      length += bytes.length;
      endsInZero = bytes.at(-1) === 0;
    });
    if (endsInZero) fs.ftruncateSync(target, length);
  });
}
