import { listPaths } from '../system/paths.ts';
import type { PathChange } from '../undo/difference.ts';
import type { FileChange } from '../undo/summary.ts';
import { touchedBy } from '../undo/survey.ts';
import type { Gate, Preview } from './types.ts';

function departures(preview: Preview, paths: PathChange[], files: FileChange[]): { more: string[]; fewer: string[] } {
  if (preview.how === 'predicted') {
    const isNamed = touchedBy([...preview.named, ...preview.within]);
    return { more: paths.filter((change) => !isNamed(change)).map(({ path }) => path), fewer: [] };
  }
  const touched = new Set(paths.map(({ path }) => path));
  const foreseen = new Set(preview.files.flatMap(({ path, from }) => [path, from]));
  return {
    more: files.map(({ path }) => path).filter((path) => !foreseen.has(path)),
    fewer: preview.files.map(({ path }) => path).filter((path) => !touched.has(path)),
  };
}

/** How the real run departed from a preview that was sure of itself. */
export function surprise(gate: Gate, preview: Preview, paths: PathChange[], files: FileChange[]): string | undefined {
  if (preview.doubt) return undefined;
  const { more, fewer } = departures(preview, paths, files);
  const note = (verb: string, all: string[]): string[] => {
    const own = all.filter((path) => !path.includes('/.git/'));
    return own.length ? [`it ${verb} ${listPaths(gate.cwd, own)}`] : [];
  };
  const notes = [...note('also changed', more), ...note('did not change', fewer)];
  return notes.length ? `The real run differed from its preview: ${notes.join('; ')}.` : undefined;
}
