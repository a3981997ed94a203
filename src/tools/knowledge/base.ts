// Searching for the agent: the index is kept fresh, and no search waits long for embeddings.
import { lstatSync } from 'node:fs';
import { errorMessage } from '../../system/errors.ts';
import type { Embedder, ToolSetup } from '../configured/source.ts';
import { stampOf } from '../seen.ts';
import { type Mask, refresh } from './refresh.ts';
import { type Hit, type SearchQuery, search } from './search.ts';
import { findRoot, retryIfDiscarded } from './store.ts';
import { embedMissing } from './vectors.ts';

/** A tree with no more files is checked for changes before every search; a larger one, at intervals. */
const SMALL_TREE = 2000;
const RECHECK_MS = 30_000;
const EMBEDDING_MS = 30_000;

export type Find = (text: string, most: number, signal: AbortSignal) => Promise<Hit[]>;

function isCurrent({ path, stamp }: Hit): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && stampOf(stats) === stamp;
}

export function openBase(paths: string[], setup: ToolSetup, mask: Mask): Find {
  let freshUntil = 0;
  let opened: Promise<Embedder | undefined> | undefined;
  let byWordsAlone = false;

  async function meaningOf(roots: string[], text: string, signal: AbortSignal): Promise<SearchQuery['meaning']> {
    let deadline: AbortSignal | undefined;
    try {
      opened ??= setup.embedder(signal);
      const embedder = await opened;
      if (!embedder) return undefined;
      deadline = AbortSignal.timeout(EMBEDDING_MS);
      const limited = AbortSignal.any([signal, deadline]);
      for (const root of roots) await embedMissing(root, embedder, limited);
      const [vector] = await embedder.embed([text], limited);
      return vector && { model: embedder.id, vector };
    } catch (error) {
      opened = undefined;
      signal.throwIfAborted();
      const cause = deadline?.aborted
        ? 'Embedding takes a while: run `tiller index` to finish it.'
        : errorMessage(error);
      if (!byWordsAlone) setup.warn(`${setup.name} is searched by words alone. ${cause}`);
      byWordsAlone = true;
      return undefined;
    }
  }

  const find: Find = async (text, most, signal) => {
    const roots = paths.map(findRoot);
    const due = Date.now() >= freshUntil;
    if (due) {
      let files = 0;
      for (const root of roots) files += (await refresh(root, mask, signal)).files;
      freshUntil = files > SMALL_TREE ? Date.now() + RECHECK_MS : 0;
    }
    const meaning = byWordsAlone ? undefined : await meaningOf(roots, text, signal);
    const hits = (await search(roots, { text, meaning }, signal)).slice(0, most);
    if (due || (hits.length > 0 && hits.every(isCurrent))) return hits;
    freshUntil = 0;
    return find(text, most, signal);
  };

  // Calls take turns, so that those of one turn don't each embed the same files.
  let queue: Promise<unknown> = Promise.resolve();
  return (text, most, signal) => {
    const hits = queue.then(() => retryIfDiscarded(() => find(text, most, signal)));
    queue = hits.catch(() => {});
    return hits;
  };
}
