import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  ftruncateSync,
  openSync,
  readFileSync,
  readSync,
} from 'node:fs';
import { TillerError } from '../../system/errors.ts';
import type { Store } from '../task/run-context.ts';
import { hashOf } from '../task/run-context.ts';
import { openToAppend, projectStatePath } from './state.ts';

const HEADER = 'tiller store 1';
const [TAB, NEWLINE] = [9, 10];
const START_AFRESH = 'Remove the .tiller folder to start afresh. Your outputs are kept.';

/**
 * Parses the index's complete lines, and gives their length in bytes. It stops at a line that points past the end of
 * the content, as after a power cut, since later notes may refer to that lost content.
 */
function readIndex(bytes: Buffer, contentBytes: number): { index: Map<string, string>; length: number } {
  const index = new Map<string, string>();
  let at = bytes.indexOf(NEWLINE) + 1;
  if (at && bytes.toString('utf8', 0, at - 1) !== HEADER)
    throw new TillerError('Another version of Tiller wrote .tiller.', START_AFRESH);
  // Line by line: decoded whole, the index would take two bytes a character as soon as one name is Chinese.
  for (let end = bytes.indexOf(NEWLINE, at); end > 0; end = bytes.indexOf(NEWLINE, at)) {
    const tab = bytes.indexOf(TAB, at);
    if (tab < 0 || tab > end) break;
    const value = bytes.toString('utf8', tab + 1, end);
    if (Number.parseInt(value, 10) > contentBytes) break;
    index.set(bytes.toString('utf8', at, tab), value);
    at = end + 1;
  }
  return { index, length: at };
}

export interface LocalStore extends Store {
  /** Everything in it: content by its hash, and notes by their names. */
  list(): Iterable<{ hash: string } | { name: string; note: object }>;
  has(hash: string): boolean;
  close(): void;
}

/**
 * A project's store, in two files that only grow: `content`, and an `index` of `hash ⇥ end length` and `name ⇥ note`
 * lines. Only the holder of the folder's lock may open it `writable`. Otherwise what is added stays in memory.
 */
export function openStore(folder: string, writable: boolean): LocalStore {
  const open = (name: string): number | undefined => {
    const path = projectStatePath(folder, name);
    return writable ? openToAppend(path) : existsSync(path) ? openSync(path, 'r') : undefined;
  };
  const [indexFile, contentFile] = [open('index'), open('content')];
  const lines = indexFile === undefined ? Buffer.alloc(0) : readFileSync(indexFile);
  let size = contentFile === undefined ? 0 : fstatSync(contentFile).size;
  const { index, length } = readIndex(lines, size);
  if (writable && length < lines.length) ftruncateSync(indexFile as number, length);
  if (writable && !length) appendFileSync(indexFile as number, `${HEADER}\n`);

  const unwritten = new Map<string, string>();
  let failure: unknown;
  function append(file: number | undefined, text: string | Buffer): void {
    if (failure) throw failure;
    try {
      if (writable) appendFileSync(file as number, text);
    } catch (error) {
      // After a short write, as on a full disk, whatever followed would be misplaced.
      failure = error;
      throw error;
    }
  }
  function add(name: string, value: string): void {
    append(indexFile, `${name}\t${value}\n`);
    index.set(name, value);
  }
  const lineName = (name: string): string => (/[\t\n]/.test(name) ? JSON.stringify(name) : name);

  return {
    has: (hash) => index.has(hash),
    close() {
      for (const file of [indexFile, contentFile]) if (file !== undefined) closeSync(file);
      failure = new Error('The store is closed.');
    },
    *list() {
      for (const [name, value] of index) {
        if (/^\d/.test(value)) yield { hash: name };
        else yield { name: name.startsWith('"') ? JSON.parse(name) : name, note: JSON.parse(value) };
      }
    },
    async put(content) {
      // Encoded once: given a string, hashing and writing each make a copy of three times its length.
      const encoded = Buffer.from(content);
      const hash = hashOf(encoded);
      if (index.has(hash)) return hash;
      const bytes = encoded.length;
      append(contentFile, encoded);
      size += bytes;
      if (!writable) unwritten.set(hash, content);
      add(hash, `${size} ${bytes}`);
      return hash;
    },
    async get(hash) {
      const held = unwritten.get(hash);
      if (held !== undefined) return held;
      const [end, bytes] = index.get(hash)?.split(' ').map(Number) ?? [];
      if (end === undefined || bytes === undefined)
        throw new TillerError('The store in .tiller is damaged.', START_AFRESH);
      const buffer = Buffer.allocUnsafe(bytes);
      return buffer.toString('utf8', 0, readSync(contentFile as number, buffer, 0, bytes, end - bytes));
    },
    async remember(name, note) {
      const value = JSON.stringify(note);
      if (index.get(lineName(name)) === value) return;
      add(lineName(name), value);
    },
    async recall(name) {
      const value = index.get(lineName(name));
      return value === undefined ? undefined : JSON.parse(value);
    },
  };
}
