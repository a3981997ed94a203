// Each vector is stored twice: as 8-bit integers, and as sign bits. A search scans all the sign bits for a shortlist, and
// ranks that by the integers.
import type { Database } from 'node-sqlite3-wasm';
import { TillerError } from '../../system/errors.ts';
import type { Embedder } from '../configured/source.ts';
import { type IndexProgress, nameIn } from './refresh.ts';
import { idsOf, withIndex } from './store.ts';

/** Files are sent, and their vectors saved, once they add up to this many passages. */
const BATCH_PASSAGES = 64;
/** How many passages the scan of signs hands on. */
const SHORTLIST = 400;

type Pending = { id: number; path: string };
type Stored = { file: number; data: Uint8Array };

export interface Ranked {
  id: number;
  score: number;
}

function toBytes(vector: Float32Array): Uint8Array {
  const peak = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  return new Uint8Array(Int8Array.from(vector, (value) => Math.round((127 * value) / peak)).buffer);
}

function toSigns(vector: Float32Array): Uint8Array {
  const signs = new Uint8Array(Math.ceil(vector.length / 8));
  for (let at = 0; at < vector.length; at++) {
    if ((vector[at] as number) > 0) signs[at >> 3] = (signs[at >> 3] as number) | (1 << (at & 7));
  }
  return signs;
}

function save(database: Database, file: number, model: string, vectors: Float32Array[]): void {
  const row = [model, vectors[0]?.length ?? 0, Buffer.concat(vectors.map(toSigns)), file];
  // A file that changed meanwhile has a new id, and gets nothing here.
  if (!database.run('REPLACE INTO signs SELECT id, ?, ?, ? FROM files WHERE id = ?', row).changes) return;
  let [id] = idsOf(file);
  for (const vector of vectors) database.run('REPLACE INTO vectors VALUES (?, ?)', [id++, toBytes(vector)]);
}

const PENDING = 'SELECT id, path FROM files WHERE hash NOT NULL AND id NOT IN (SELECT file FROM signs WHERE model = ?)';

/** Takes files off the end of `pending`, passing over those that another Tiller has done meanwhile. */
function nextBatch(database: Database, root: string, model: string, pending: Pending[]): Map<number, string[]> {
  const batch = new Map<number, string[]>();
  for (let passages = 0; passages < BATCH_PASSAGES && pending.length > 0; ) {
    const { id, path } = pending.pop() as Pending;
    if (database.get('SELECT 1 FROM signs WHERE file = ? AND model = ?', [id, model])) continue;
    const rows = database.all('SELECT heading, text FROM passages WHERE id BETWEEN ? AND ? ORDER BY id', idsOf(id));
    batch.set(
      id,
      rows.map(({ heading, text }) => `${nameIn(root, path)} ${heading}\n${text}`),
    );
    passages += rows.length;
  }
  return batch;
}

/** Embeds the files that lack this model's vectors. What is done is kept if it is interrupted. Returns their number. */
export async function embedMissing(
  root: string,
  embedder: Embedder,
  signal: AbortSignal,
  onProgress?: IndexProgress,
): Promise<number> {
  const model = embedder.id;
  const pending = await withIndex(root, signal, (database) => database.all(PENDING, model) as Pending[]);
  const total = pending.length;
  while (pending.length > 0) {
    const batch = await withIndex(root, signal, (database) => nextBatch(database, root, model, pending));
    const vectors = await embedder.embed([...batch.values()].flat(), signal);
    const size = vectors[0]?.length ?? 0;
    if (vectors.some(({ length }) => length !== size))
      throw new TillerError(`${model} gave vectors of different sizes.`);
    await withIndex(root, signal, (database) => {
      for (const [file, { length }] of batch) save(database, file, model, vectors.splice(0, length));
    });
    if (pending.length > 0) onProgress?.(total - pending.length, total);
  }
  return total;
}

/** Cosine similarity, not divided by the query's length, since that does not affect the ranking. */
function similarity(query: Float32Array, bytes: Uint8Array): number {
  const numbers = new Int8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  let product = 0;
  let squares = 0;
  for (let at = 0; at < query.length; at++) {
    const value = numbers[at] as number;
    product += value * (query[at] as number);
    squares += value * value;
  }
  return product / Math.sqrt(squares || 1);
}

/** For each byte of signs, and each value that it can have, the sum of the query's numbers whose bits are set. */
function signSums(query: Float32Array): Float32Array {
  const sums = new Float32Array(256 * Math.ceil(query.length / 8));
  for (let at = 0; at < sums.length; at++) {
    if (at % 256 === 0) continue;
    const bit = 31 - Math.clz32(at % 256);
    sums[at] = (sums[at - (1 << bit)] as number) + (query[8 * (at >> 8) + bit] ?? 0);
  }
  return sums;
}

const bestOf = (ranking: Ranked[], most: number): Ranked[] => ranking.sort((a, b) => b.score - a.score).slice(0, most);

function shortlist(files: Stored[], query: Float32Array): Ranked[] {
  const sums = signSums(query);
  const width = sums.length / 256;
  let best: Ranked[] = [];
  let floor = Number.NEGATIVE_INFINITY;
  for (const { file, data } of files) {
    for (let start = 0, [id] = idsOf(file); start < data.length; start += width, id++) {
      let score = 0;
      for (let at = 0; at < width; at++) score += sums[256 * at + (data[start + at] as number)] as number;
      if (score > floor) best.push({ id, score });
    }
    if (best.length > 2 * SHORTLIST) {
      best = bestOf(best, SHORTLIST);
      floor = (best.at(-1) as Ranked).score;
    }
  }
  return bestOf(best, SHORTLIST);
}

export function nearest(database: Database, model: string, query: Float32Array, most: number): Ranked[] {
  // The same name may have come to mean a model of another size. Those files are embedded again at the next search.
  database.run('DELETE FROM signs WHERE model = ? AND size NOT IN (0, ?)', [model, query.length]);
  const files = database.all('SELECT file, data FROM signs WHERE model = ? AND size > 0', model) as Stored[];
  const ids = JSON.stringify(shortlist(files, query).map(({ id }) => id));
  const rows = database.all('SELECT id, data FROM vectors WHERE id IN (SELECT value FROM json_each(?))', ids);
  return bestOf(
    rows.map(({ id, data }) => ({ id: Number(id), score: similarity(query, data as Uint8Array) })),
    most,
  );
}
