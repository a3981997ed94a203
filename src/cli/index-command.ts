import { dirname } from 'node:path';
import { openEmbedder } from '../agent/embedder.ts';
import { openSecrets } from '../agent/workspace.ts';
import type { Settings } from '../config/settings.ts';
import { EXIT } from '../system/errors.ts';
import type { Host } from '../system/host.ts';
import { displayPath, resolvePath } from '../system/paths.ts';
import { isRecord } from '../system/record.ts';
import { count } from '../system/text.ts';
import { terminalHost } from '../terminal/host.ts';
import { safeText } from '../terminal/safe.ts';
import { say } from '../terminal/status.ts';
import type { Embedder } from '../tools/configured/source.ts';
import { configuredPaths } from '../tools/knowledge/index.ts';
import { type IndexProgress, type Mask, refresh } from '../tools/knowledge/refresh.ts';
import { cite, search } from '../tools/knowledge/search.ts';
import { findRoot, retryIfDiscarded } from '../tools/knowledge/store.ts';
import { embedMissing } from '../tools/knowledge/vectors.ts';
import { type Invocation, openSettings } from './context.ts';

const SHOWN_HITS = 10;

function knowledgePaths({ tools, layers, projectFile }: Settings): string[] {
  return Object.entries(tools).flatMap(([name, entry]) => {
    const config = isRecord(entry) ? entry.knowledge : name === 'knowledge' ? entry : undefined;
    const origin = layers.findLast((layer) => layer.tools?.[name])?.origin ?? projectFile;
    return config === undefined ? [] : configuredPaths(name, config, dirname(origin));
  });
}

/** Returns a line that says what was done. */
async function build(
  root: string,
  name: string,
  mask: Mask,
  embedder: Embedder | undefined,
  host: Host,
  signal: AbortSignal,
): Promise<string> {
  const progress =
    (verb: string): IndexProgress =>
    (done, total) =>
      host.progress(`${verb} ${name}: ${10 * Math.floor((10 * done) / total)}%`);
  try {
    const { files, changed, removed, skipped } = await refresh(root, mask, signal, progress('Indexing'));
    const embedded = embedder && (await embedMissing(root, embedder, signal, progress('Embedding')));
    const work = [
      changed && `${changed} new or changed`,
      removed && `${removed} removed`,
      embedded && `${embedded} embedded`,
    ];
    const note = skipped
      ? ` Skipped ${count(skipped, 'file')} (not text, of an uncertain encoding, or over 2 MB).`
      : '';
    return `${name}: ${count(files, 'file')}, ${work.filter(Boolean).join(', ') || 'up to date'}.${note}`;
  } finally {
    host.progress(undefined);
  }
}

async function printHits(
  { cwd, flags, signal }: Invocation,
  roots: string[],
  text: string,
  embedder?: Embedder,
): Promise<void> {
  const [vector] = (text.trim() && (await embedder?.embed([text], signal))) || [];
  const meaning = embedder && vector && { model: embedder.id, vector };
  const hits = (await search(roots, { text, meaning }, signal)).slice(0, SHOWN_HITS);
  if (hits.length === 0) say('Nothing matches.');
  for (const hit of hits) {
    const { path, first, last, heading } = hit;
    const json = { path: displayPath(cwd, path), first, last, heading, text: hit.text };
    process.stdout.write(flags.json ? `${JSON.stringify(json)}\n` : `${safeText(cite(cwd, hit))}\n\n`);
  }
}

export default async function index(invocation: Invocation<{ search?: string }>): Promise<number> {
  const { words, flags, cwd, signal } = invocation;
  const settings = await openSettings(invocation);
  const configured = knowledgePaths(settings);
  const named = words.map((word) => resolvePath(cwd, word));
  const paths = [named, configured].find(({ length }) => length > 0) ?? [cwd];
  const roots = [...new Set(paths.map(findRoot))];
  const embedder = await openEmbedder(settings, terminalHost(flags.yes ?? false, signal), signal);
  const { mask } = openSecrets(cwd, settings);
  const host = terminalHost(false, signal);
  await retryIfDiscarded(async () => {
    for (const root of roots) {
      const summary = await build(root, displayPath(cwd, root), mask, embedder, host, signal);
      if (flags.search === undefined) say(safeText(summary));
    }
    if (flags.search !== undefined) await printHits(invocation, roots, flags.search, embedder);
  });
  const unused = paths
    .filter((path) => !configured.includes(path))
    .map((path) => JSON.stringify(displayPath(cwd, path)));
  if (flags.search === undefined && unused.length > 0) {
    const value = unused.length > 1 ? `[${unused.join(', ')}]` : unused[0];
    say(safeText(`To let the agent search it, add this to tiller.yaml:\n  tools:\n    docs: { knowledge: ${value} }`));
  }
  return EXIT.done;
}
