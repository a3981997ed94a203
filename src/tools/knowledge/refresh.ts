import { createHash } from 'node:crypto';
import { closeSync, constants, existsSync, openSync, readFileSync } from 'node:fs';
import { basename, relative } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Database } from 'node-sqlite3-wasm';
import { privateKeyLines } from '../../masking/private-keys.ts';
import { merged, replaceSpans } from '../../masking/spans.ts';
import { certainText } from '../../system/encoding.ts';
import { splitPassages } from './split.ts';
import { idsOf, readNote, withIndex } from './store.ts';
import { indexTerms } from './terms.ts';
import { type IndexableFiles, listIndexable } from './walk.ts';

/** How often indexing commits and releases the lock, so that Ctrl+C and other Tiller processes are not blocked. */
const BATCH_MS = 500;
/** Merges the full-text index into one segment, which drops deleted words and is the quickest to search. */
const MERGE = "INSERT INTO terms (terms) VALUES ('optimize')";

type Stamps = IndexableFiles['stamps'];
export type Mask = (text: string) => string;
export type IndexProgress = (done: number, total: number) => void;

export interface Refreshed {
  files: number;
  changed: number;
  removed: number;
  /** Binary, not UTF-8, unreadable or too large. */
  skipped: number;
}

export const nameIn = (root: string, path: string): string => relative(root, path) || basename(path);

function readText(path: string): string | undefined {
  let descriptor: number | undefined;
  try {
    // It may have become a link since it was listed.
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const text = certainText(readFileSync(descriptor));
    // Cut into passages, a private key would no longer be recognised.
    return text && replaceSpans(text, merged(privateKeyLines(text)));
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function remove(database: Database, path: string): void {
  const file = database.get('DELETE FROM files WHERE path = ? RETURNING id', path)?.id as number | undefined;
  if (file === undefined) return;
  database.run('DELETE FROM terms WHERE rowid IN (SELECT id FROM passages WHERE id BETWEEN ? AND ?)', idsOf(file));
  database.run('DELETE FROM passages WHERE id BETWEEN ? AND ?', idsOf(file));
  database.run('DELETE FROM vectors WHERE id BETWEEN ? AND ?', idsOf(file));
  database.run('DELETE FROM signs WHERE file = ?', file);
}

/** Returns whether the text changed. A file that is not text is recorded with no hash, so that it is not read again. */
function update(database: Database, root: string, path: string, stamp: string, mask: Mask): boolean {
  const text = readText(path);
  const hash = text === undefined ? null : createHash('sha256').update(text).digest('base64');
  if (database.run('UPDATE files SET stamp = ? WHERE path = ? AND hash IS ?', [stamp, path, hash]).changes)
    return false;
  remove(database, path);
  const added = database.run('INSERT INTO files (path, stamp, hash) VALUES (?, ?, ?)', [path, stamp, hash]);
  let [id] = idsOf(Number(added.lastInsertRowid));
  // A passage at a time, since masking can change the number of lines.
  const clean = text && mask(text) !== text ? mask : String;
  for (const passage of splitPassages(path, text ?? '')) {
    const { first, last } = passage;
    const [heading, body] = [clean(passage.heading), clean(passage.text)];
    database.run('INSERT INTO passages VALUES (?, ?, ?, ?, ?)', [id, first, last, heading, body]);
    const title = indexTerms(`${nameIn(root, path)} ${heading}`);
    database.run('INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)', [id++, title, indexTerms(body)]);
  }
  return text !== undefined;
}

/** The indexed files that are no longer listed, and the listed ones that are not indexed as they are now. */
function compare(database: Database, stamps: Stamps): { gone: string[]; stale: Stamps } {
  const gone: string[] = [];
  const stale = new Map(stamps);
  // One row, because each crossing from WebAssembly costs more than the row's own work.
  const known = database.get('SELECT CAST(json_group_array(json_array(path, stamp)) AS BLOB) list FROM files')?.list;
  for (const [path, stamp] of JSON.parse(new TextDecoder().decode(known as Uint8Array)) as [string, string][]) {
    if (!stamps.has(path)) gone.push(path);
    else if (stamps.get(path) === stamp) stale.delete(path);
  }
  return { gone, stale };
}

/** Drops what is gone, and reads what is stale. */
async function catchUp(
  root: string,
  stamps: Stamps,
  mask: Mask,
  signal: AbortSignal,
  onProgress?: IndexProgress,
): Promise<Pick<Refreshed, 'changed' | 'removed'>> {
  const { gone, stale } = await withIndex(root, signal, (database) => {
    const found = compare(database, stamps);
    for (const path of found.gone) remove(database, path);
    // The words of a deleted row linger until the next merge. Those of a file that is now ignored must not.
    if (found.gone.some((path) => existsSync(path))) database.run(MERGE);
    return found;
  });
  const total = stale.size;
  let changed = 0;
  while (stale.size > 0) {
    await withIndex(root, signal, (database) => {
      const until = Date.now() + BATCH_MS;
      for (const [path, stamp] of stale) {
        if (update(database, root, path, stamp, mask)) changed++;
        stale.delete(path);
        if (Date.now() > until) break;
      }
      if (stale.size === 0 && changed > stamps.size / 2) database.run(MERGE);
    });
    if (stale.size > 0) onProgress?.(total - stale.size, total);
    await yieldToEventLoop();
  }
  return { changed, removed: gone.length };
}

/** Brings the text index of `root` up to date, reading only the files that changed. */
export async function refresh(
  root: string,
  mask: Mask,
  signal: AbortSignal,
  onProgress?: IndexProgress,
): Promise<Refreshed> {
  const { stamps, tooLarge } = listIndexable(root);
  const counts = (files: number) => ({ files, skipped: Math.max(0, stamps.size - files) + tooLarge });
  const digest = createHash('sha256')
    .update([...stamps.keys(), ...stamps.values()].join('\0'))
    .digest('hex');
  const [noted, notedFiles] = readNote(root)?.split(' ') ?? [];
  if (noted === digest) return { ...counts(Number(notedFiles)), changed: 0, removed: 0 };

  const work = await catchUp(root, stamps, mask, signal, onProgress);
  const { files } = await withIndex(
    root,
    signal,
    // Another Tiller may meanwhile have written what it saw at another time.
    (database) => ({ ...compare(database, stamps), files: Number(database.get('SELECT count(hash) n FROM files')?.n) }),
    ({ gone, stale, files }) => (gone.length + stale.size === 0 ? `${digest} ${files}` : undefined),
  );
  return { ...counts(files), ...work };
}
