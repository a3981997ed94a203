import { listPaths } from '../system/paths.ts';
import type { PathChange } from '../undo/difference.ts';
import type { FileChange } from '../undo/summary.ts';
import { touchedBy } from '../undo/survey.ts';
import type { Gate, Preview } from './types.ts';

/** How the real run departed from a preview that was sure of itself. */
export function surprise(gate: Gate, preview: Preview, paths: PathChange[], files: FileChange[]): string | undefined {
  if (preview.doubt) return undefined;
  const touched = new Set(paths.map(({ path }) => path));
  const outsideGit = (path: string): boolean => !path.includes('/.git/');
  const isNamed = touchedBy([...preview.named, ...preview.within]);
  const extra = paths.filter((change) => !isNamed(change)).map(({ path }) => path);
  const foreseen = new Set(preview.files.flatMap(({ path, from }) => [path, from]));
  const rehearsed = preview.how === 'rehearsed';
  const more = (rehearsed ? files.map(({ path }) => path).filter((path) => !foreseen.has(path)) : extra).filter(
    outsideGit,
  );
  const fewer = rehearsed
    ? preview.files.map(({ path }) => path).filter((path) => !touched.has(path) && outsideGit(path))
    : [];
  const notes = [
    more.length && `it also changed ${listPaths(gate.cwd, more)}`,
    fewer.length && `it did not change ${listPaths(gate.cwd, fewer)}`,
  ].filter(Boolean);
  return notes.length ? `The real run differed from its preview: ${notes.join('; ')}.` : undefined;
}
