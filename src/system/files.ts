import {
  closeSync,
  fstatSync,
  fsyncSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { anyText } from './encoding.ts';
import { errorCode } from './errors.ts';

/** Creates a folder, and any missing parents, that only its owner can enter. */
export function makePrivateFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** The file's text without a BOM, or undefined if there is no such file. */
export function readIfPresent(path: string): string | undefined {
  try {
    // Most of the files that a start looks for are missing, and an exception for each is slow.
    const stats = statSync(path, { throwIfNoEntry: false });
    // A cloned repository's link may lead to a device that never ends.
    if (!stats || stats.isCharacterDevice()) return undefined;
    return anyText(readFileSync(path));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

/** Reads up to `length` bytes from the start or the end of a file. A missing file is empty. */
export function readEdge(path: string, edge: 'start' | 'end', length: number): Buffer {
  let descriptor: number;
  try {
    descriptor = openSync(path, 'r');
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return Buffer.alloc(0);
    throw error;
  }
  try {
    const { size } = fstatSync(descriptor);
    const bytes = Buffer.allocUnsafe(Math.min(size, length));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, edge === 'end' ? size - bytes.length : 0));
  } finally {
    closeSync(descriptor);
  }
}

/** The names in a folder that may not exist yet. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return [];
    throw error;
  }
}

/** Replaces one of Tiller's own files so that a reader, or a crash, sees the old content or the new. */
export function writeAtomic(path: string, content: string | Uint8Array, mode = 0o600): void {
  makePrivateFolder(dirname(path));
  const draft = `${path}.${process.pid}.tmp`;
  const descriptor = openSync(draft, 'w', mode);
  try {
    writeFileSync(descriptor, content);
    fsyncSync(descriptor);
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  } finally {
    closeSync(descriptor);
  }
}

/** A new private folder, which the caller removes. */
export const makeScratchFolder = (parent = tmpdir()): string => mkdtempSync(join(parent, 'tiller-'));

export function inScratchFolder<T>(action: (folder: string) => T): T {
  const folder = makeScratchFolder();
  try {
    return action(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
