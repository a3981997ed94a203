// A file's vectors are one blob, a byte a number: a quarter of the size, and few rows to read for a search.
import type { Database } from 'node-sqlite3-wasm';
import { TillerError } from '../../system/errors.ts';
import type { Embedder } from '../configured/source.ts';
import { nameIn, type Progress } from './refresh.ts';
import { idsOf, withIndex } from './store.ts';

/** Files are sent, and their vectors saved, once they add up to this many passages. */
const BATCH_PASSAGES = 64;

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

const PENDING =
  'SELECT id, path FROM files WHERE hash NOT NULL AND id NOT IN (SELECT file FROM vectors WHERE model = ?)';

/** Takes files off the end of `pending`, passing over those that another Tiller has done meanwhile. */
function nextBatch(database: Database, root: string, model: string, pending: Pending[]): Map<number, string[]> {
  const batch = new Map<number, string[]>();
  for (let passages = 0; passages < BATCH_PASSAGES && pending.length > 0; ) {
    const { id, path } = pending.pop() as Pending;
    if (database.get('SELECT 1 FROM vectors WHERE file = ? AND model = ?', [id, model])) continue;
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
  onProgress?: Progress,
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
      for (const [file, { length }] of batch) {
        const data = Buffer.concat(vectors.splice(0, length).map(toBytes));
        // A file that changed meanwhile has a new id, and gets nothing here.
        database.run('REPLACE INTO vectors SELECT id, ?, ?, ? FROM files WHERE id = ?', [model, size, data, file]);
      }
    });
    if (pending.length > 0) onProgress?.(total - pending.length, total);
  }
  return total;
}

/** The cosine, but for the query's own length, which is the same for all. */
function similarity(query: Float32Array, numbers: Int8Array, start: number): number {
  let product = 0;
  let squares = 0;
  for (let at = 0; at < query.length; at++) {
    const value = numbers[start + at] as number;
    product += value * (query[at] as number);
    squares += value * value;
  }
  return product / Math.sqrt(squares || 1);
}

export function nearest(database: Database, model: string, query: Float32Array, most: number): Ranked[] {
  let best: Ranked[] = [];
  let floor = Number.NEGATIVE_INFINITY;
  const prune = (): Ranked[] => best.sort((a, b) => b.score - a.score).slice(0, most);
  // The same name may have come to mean a model of another size. Those files are embedded again at the next search.
  database.run('DELETE FROM vectors WHERE model = ? AND size <> ? AND length(data) > 0', [model, query.length]);
  for (const { file, data } of database.all(
    'SELECT file, data FROM vectors WHERE model = ? AND length(data) > 0',
    model,
  ) as Stored[]) {
    const numbers = new Int8Array(data.buffer, data.byteOffset, data.length);
    for (let start = 0, [id] = idsOf(file); start < numbers.length; start += query.length, id++) {
      const score = similarity(query, numbers, start);
      if (score > floor) best.push({ id, score });
    }
    if (best.length > 2 * most) {
      best = prune();
      floor = (best.at(-1) as Ranked).score;
    }
  }
  return prune();
}
