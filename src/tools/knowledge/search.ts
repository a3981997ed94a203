import type { Database } from 'node-sqlite3-wasm';
import { displayPath } from '../../system/paths.ts';
import type { Passage } from './split.ts';
import { IDS_PER_FILE, withIndex } from './store.ts';
import { phrasesOf } from './terms.ts';
import { nearest, type Ranked } from './vectors.ts';

/** How many of each ranking's best take part. */
const CANDIDATES = 50;
/** Reciprocal rank fusion's usual constant. */
const DAMPING = 60;
/** Scoring a passage takes ten times as long as finding it, so a search aims to score a number in this range. */
const SCORED = { least: 200, most: 6000 };

export interface Hit extends Passage {
  path: string;
  /** The file's, when it was indexed. */
  stamp: string;
}

export interface SearchQuery {
  text: string;
  meaning?: { model: string; vector: Float32Array };
}

type Scored = Hit & { score: number };

/** The rarest phrases, which weigh most in a score. In a small index, that is all of them. */
function rarest(database: Database, phrases: string[]): string[] {
  const counted = phrases.map((phrase) => ({
    phrase,
    passages: Number(database.get('SELECT count(*) n FROM terms WHERE terms MATCH ?', phrase)?.n),
  }));
  const chosen: string[] = [];
  let total = 0;
  for (const { phrase, passages } of counted.sort((a, b) => a.passages - b.passages)) {
    if (total >= SCORED.least && total + passages > SCORED.most) break;
    chosen.push(phrase);
    total += passages;
  }
  return chosen;
}

/** Scores by all the words, among the passages that hold one of the rarest. */
function byWords(database: Database, text: string): Ranked[] {
  const phrases = phrasesOf(text);
  if (phrases.length === 0) return [];
  // The plus keeps SQLite from searching afresh for each row of the list.
  const ranking = `SELECT rowid id, -bm25(terms, 2, 1) score FROM terms
    WHERE terms MATCH ? AND +rowid IN (SELECT rowid FROM terms WHERE terms MATCH ?) ORDER BY 2 DESC LIMIT ?`;
  const matches = [phrases, rarest(database, phrases)].map((some) => some.join(' OR '));
  return database.all(ranking, [...matches, CANDIDATES]) as unknown as Ranked[];
}

function withPassages(database: Database, ranking: Ranked[]): Scored[] {
  const passage = `SELECT path, stamp, first, last, heading, text FROM passages p
    JOIN files f ON f.id = p.id / ${IDS_PER_FILE} WHERE p.id = ?`;
  return ranking.map(({ id, score }) => ({ ...(database.get(passage, id) as unknown as Hit), score }));
}

/** Reciprocal rank fusion: word and vector scores can't be compared, but ranks can. Equal texts count as one. */
function fuse(rankings: Scored[][]): Hit[] {
  const fused = new Map<string, Scored>();
  for (const ranking of rankings) {
    const seen = new Set<string>();
    for (const hit of ranking.sort((a, b) => b.score - a.score)) {
      if (seen.has(hit.text)) continue;
      const known = fused.get(hit.text) ?? { ...hit, score: 0 };
      known.score += 1 / (DAMPING + seen.add(hit.text).size);
      fused.set(hit.text, known);
    }
  }
  return [...fused.values()].sort((a, b) => b.score - a.score);
}

/** The passages that best match, best first. */
export async function search(roots: string[], { text, meaning }: SearchQuery, signal: AbortSignal): Promise<Hit[]> {
  const words: Scored[] = [];
  const vectors: Scored[] = [];
  for (const root of roots) {
    await withIndex(root, signal, (database) => {
      words.push(...withPassages(database, byWords(database, text)));
      if (meaning)
        vectors.push(...withPassages(database, nearest(database, meaning.model, meaning.vector, CANDIDATES)));
    });
  }
  return fuse([words, vectors]);
}

export function cite(cwd: string, { path, first, last, heading, text }: Hit): string {
  return `${displayPath(cwd, path)}:${first}${last > first ? `-${last}` : ''}${heading && ` (${heading})`}\n${text}`;
}
