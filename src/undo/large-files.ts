// A large file gets a pack of its own, which holds only the chunks that the store does not have yet. Beside it,
// `PACK.json` tells how to put the file together from that pack and earlier ones.

import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { makePrivateFolder, namesIn } from '../system/files.ts';
import {
  BLOCK,
  hashBlocks,
  isZero,
  LARGEST_CHUNK,
  readBlocks,
  readChunks,
  type Take,
  withFile,
  writeSparse,
  ZEROS,
} from './blocks.ts';
import type { TreeEntry } from './entry.ts';
import { native } from './names.ts';
import { layoutPath, newPack, packPath, packsFolder } from './store.ts';

/** Files of this size or more are split into chunks. */
export const LARGE = 2 << 20;
/** The `offset` of an entry whose content is described by its pack's layout. */
export const CHUNKED = -1;
/** The `pack` of a run of zeros, which is not stored. */
const HOLE = 0;

type Extent = [pack: number, offset: number, size: number];

export interface Layout {
  /** The file that was saved. */
  path: string;
  /** The pack is a reflink of the whole file. */
  cloned: boolean;
  /** The file's content, in order. */
  extents: Extent[];
  /** The chunks in this pack, for later files to use. */
  chunks: [key: number, offset: number][];
}

/** What the store has of large files. */
export interface ChunkIndex {
  paths: Set<string>;
  chunks: Map<number, { pack: number; offset: number }>;
}

/** Undefined if it is missing, or was cut short by a crash. */
export function readLayout(store: string, pack: number): Layout | undefined {
  try {
    return JSON.parse(fs.readFileSync(layoutPath(store, pack), 'utf8'));
  } catch (error) {
    if (error instanceof SyntaxError || errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** A pack, and the earlier ones from which its large file takes chunks. */
export function packsNeededBy(store: string, pack: number): number[] {
  const sources = readLayout(store, pack)?.extents.map(([source]) => source) ?? [];
  return [...new Set([pack, ...sources])].filter((source) => source !== HOLE);
}

export function readChunkIndex(store: string): ChunkIndex {
  const index: ChunkIndex = { paths: new Set(), chunks: new Map() };
  const names = namesIn(packsFolder(store)).filter((name) => name.endsWith('.json'));
  for (const pack of names.sort().map((name) => Number.parseInt(name, 10))) {
    const layout = readLayout(store, pack);
    if (!layout) continue;
    index.paths.add(layout.path);
    for (const [key, offset] of layout.chunks) index.chunks.set(key, { pack, offset });
  }
  return index;
}

/** A checksum and a size. It only finds a candidate: the bytes are compared before a chunk is used again. */
const keyOf = (chunk: Buffer): number =>
  process.getBuiltinModule('node:zlib').crc32(chunk) * LARGEST_CHUNK + chunk.length - 1;

function isStoredAt(path: string, offset: number, chunk: Buffer, scratch: Buffer): boolean {
  try {
    const length = withFile(path, 'r', (descriptor) => fs.readSync(descriptor, scratch, 0, chunk.length, offset));
    return chunk.equals(scratch.subarray(0, length));
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return false;
    throw error;
  }
}

function addExtent(extents: Extent[], [pack, offset, size]: Extent): void {
  const last = extents.at(-1);
  if (last?.[0] === pack && (pack === HOLE || last[1] + last[2] === offset)) last[2] += size;
  else extents.push([pack, offset, size]);
}

/** Reads a file chunk by chunk. `place` says where the store has each chunk that is not all zeros. */
function describe(
  source: number,
  limit: number,
  place: (chunk: Buffer, position: number) => Extent,
): { hash: string; size: number; extents: Extent[] } {
  const extents: Extent[] = [];
  let size = 0;
  const hash = hashBlocks((take) =>
    readChunks(source, limit, (chunk) => {
      take(chunk);
      addExtent(extents, isZero(chunk) ? [HOLE, 0, chunk.length] : place(chunk, size));
      size += chunk.length;
    }),
  );
  return { hash, size, extents };
}

/** Node can't clone on macOS. `cp -c` can, but it quietly copies from one disk to another. */
function cloneOnMac(from: string, to: string): boolean {
  if (fs.statSync(native(from)).dev !== fs.statSync(native(dirname(to))).dev) return false;
  if (fs.statSync(native(to), { throwIfNoEntry: false })) return false;
  if (spawnSync('/bin/cp', ['-c', '--', from, to], { stdio: 'ignore' }).status === 0) return true;
  fs.rmSync(native(to), { force: true });
  return false;
}

/** Creates `to` as a reflink, a copy that shares its blocks with `from`. False, with no file left, if the disk can't. */
export function cloneFile(from: string, to: string): boolean {
  try {
    if (process.platform === 'darwin') return cloneOnMac(from, to);
    fs.copyFileSync(native(from), native(to), fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE_FORCE);
    return true;
  } catch (error) {
    if (!errorCode(error)) throw error;
    return false;
  }
}

function fillPack(store: string, pack: number, entry: TreeEntry, source: number, index: ChunkIndex): TreeEntry {
  const path = packPath(store, pack);
  // Only a file's first version is cloned: a program that writes the file anew leaves no blocks to share with it.
  const cloned = !index.paths.has(entry.path) && cloneFile(entry.path, path);
  if (cloned) fs.chmodSync(path, 0o600);
  const chunks: Layout['chunks'] = [];
  const scratch = Buffer.allocUnsafe(LARGEST_CHUNK);
  let length = 0;

  function add(key: number, offset: number, size: number): Extent {
    chunks.push([key, offset]);
    index.chunks.set(key, { pack, offset });
    return [pack, offset, size];
  }
  function addIfNew(target: number, chunk: Buffer): Extent {
    const key = keyOf(chunk);
    const same = index.chunks.get(key);
    if (same && isStoredAt(packPath(store, same.pack), same.offset, chunk, scratch))
      return [same.pack, same.offset, chunk.length];
    const offset = length;
    length += chunk.length;
    writeSparse(target, chunk, offset);
    if (chunk.at(-1) === 0) fs.ftruncateSync(target, length);
    return add(key, offset, chunk.length);
  }

  const { hash, size, extents } = withFile(path, cloned ? 'r' : 'wx', (own) =>
    cloned
      ? describe(own, fs.fstatSync(own).size, (chunk, position) => add(keyOf(chunk), position, chunk.length))
      : describe(source, entry.size, (chunk) => addIfNew(own, chunk)),
  );
  const layout: Layout = { path: entry.path, cloned, extents, chunks };
  fs.writeFileSync(layoutPath(store, pack), JSON.stringify(layout), { mode: 0o600 });
  return { ...entry, hash, size, pack, offset: CHUNKED };
}

export function removePack(store: string, pack: number): void {
  for (const path of [layoutPath(store, pack), packPath(store, pack)])
    fs.rmSync(path, { recursive: true, force: true });
}

/** Saves the file that is open as `source`, and fills in where `entry` lies. */
export function saveLargeFile(store: string, entry: TreeEntry, source: number, index: ChunkIndex): void {
  makePrivateFolder(packsFolder(store));
  const pack = newPack(store);
  try {
    Object.assign(entry, fillPack(store, pack, entry, source, index));
  } catch (error) {
    removePack(store, pack);
    throw error;
  }
}

export function readLargeFile(store: string, pack: number, take: Take): void {
  for (const [source, offset, size] of readLayout(store, pack)?.extents ?? []) {
    if (source !== HOLE) withFile(packPath(store, source), 'r', (from) => readBlocks(from, offset, size, take));
    else for (let left = size; left > 0; left -= BLOCK) take(ZEROS.subarray(0, Math.min(left, BLOCK)));
  }
}
