import { createHash } from 'node:crypto';
import { closeSync, constants, existsSync, openSync, readFileSync } from 'node:fs';
import { basename, relative } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Database } from 'node-sqlite3-wasm';
import { MASK } from '../../gate/secrets.ts';
import { utf8Text } from '../../system/text.ts';
import { split } from './split.ts';
import { idsOf, withIndex } from './store.ts';
import { indexTerms } from './terms.ts';
import { listFiles } from './walk.ts';

/** Work is saved this often, and Ctrl+C and other Tillers get their turn. */
const BATCH_MS = 500;
/** A key in a file of any name. Cut into passages, it would no longer be recognised. */
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[^-]{40,}(?:-(?!----)[^-]+)*/g;

export type Mask = (text: string) => string;
export type Progress = (done: number, total: number) => void;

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
    return utf8Text(readFileSync(descriptor))?.replace(PRIVATE_KEY, (key) => key.replace(/.+/g, MASK));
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
  for (const passage of split(path, text ?? '')) {
    const { first, last } = passage;
    const [heading, body] = [clean(passage.heading), clean(passage.text)];
    database.run('INSERT INTO passages VALUES (?, ?, ?, ?, ?)', [id, first, last, heading, body]);
    const title = indexTerms(`${nameIn(root, path)} ${heading}`);
    database.run('INSERT INTO terms (rowid, title, body) VALUES (?, ?, ?)', [id++, title, indexTerms(body)]);
  }
  return text !== undefined;
}

/** Brings the text index of `root` up to date, reading only the files that changed. */
export async function refresh(
  root: string,
  mask: Mask,
  signal: AbortSignal,
  onProgress?: Progress,
): Promise<Refreshed> {
  const { stamps, tooLarge } = listFiles(root);
  const stale = new Map(stamps);
  let removed = 0;
  let changed = 0;
  await withIndex(root, signal, (database) => {
    const gone: string[] = [];
    // One row, because each crossing from WebAssembly costs more than the row's own work.
    const known = database.get('SELECT CAST(json_group_array(json_array(path, stamp)) AS BLOB) list FROM files')?.list;
    for (const [path, stamp] of JSON.parse(new TextDecoder().decode(known as Uint8Array)) as [string, string][]) {
      if (!stamps.has(path)) gone.push(path);
      else if (stamps.get(path) === stamp) stale.delete(path);
    }
    for (const path of gone) remove(database, path);
    // The words of a deleted row linger until the next merge. Those of a file that is now ignored must not.
    if (gone.some((path) => existsSync(path))) database.run("INSERT INTO terms (terms) VALUES ('optimize')");
    removed = gone.length;
  });
  const total = stale.size;
  while (stale.size > 0) {
    await withIndex(root, signal, (database) => {
      const until = Date.now() + BATCH_MS;
      for (const [path, stamp] of stale) {
        if (update(database, root, path, stamp, mask)) changed++;
        stale.delete(path);
        if (Date.now() > until) break;
      }
    });
    if (stale.size > 0) onProgress?.(total - stale.size, total);
    await breathe();
  }
  const files = await withIndex(root, signal, (database) => Number(database.get('SELECT count(hash) n FROM files')?.n));
  return { files, changed, removed, skipped: Math.max(0, stamps.size - files) + tooLarge.length };
}
