import { basename, dirname, join } from 'node:path';
import type { Effect, Part, Review } from '../review/types.ts';
import { isFolder } from '../undo/entry.ts';
import { scan } from '../undo/scan.ts';
import type { FileChange } from '../undo/summary.ts';
import { diskProbe } from './probe.ts';
import { signalledProcesses } from './signals.ts';
import { firstMissing, isSpecial, landingOf, peek, placeOf, targetsOf } from './targets.ts';
import type { Preview } from './types.ts';

const MAX_LISTED = 20_000;
const COPIES = /^(cp|mv|ln|install|rsync)$/;
const REPLACES_CONTENT = /^(cp|mv|ln|install|rsync|dd|tee|sort|curl|wget|truncate)$/;

/** `cp *.csv out/` writes `out/*.csv`: the files that it will make there, not those that match there now. */
function writtenBy(part: Part, effect: Effect): string[] {
  if (!COPIES.test(part.program ?? '') || effect.kind !== 'writes' || !effect.globs.length) return targetsOf(effect);
  const sources = part.effects.filter(({ kind }) => kind === 'reads' || kind === 'deletes').flatMap(targetsOf);
  const folders = [...new Set(effect.globs.map((glob) => dirname(glob).replace(/\\(.)/g, '$1')))].filter(
    diskProbe.isFolder,
  );
  if (!sources.length || !folders.length) return targetsOf(effect);
  return [...effect.paths, ...folders.flatMap((folder) => sources.map((source) => join(folder, basename(source))))];
}

function replacesContent({ program = '', text, words }: Part): boolean {
  if (text.includes('>>') || (program === 'tee' && words.some((word) => /^-\w*a|^--append/.test(word ?? ''))))
    return false;
  return REPLACES_CONTENT.test(program) || />(?!&|\s*\/dev\/)/.test(text.replace(/'[^']*'|"[^"]*"/g, ''));
}

function deletions(part: Part, path: string, deep: boolean, preview: Preview): FileChange[] {
  const kind = part.program === 'mv' ? 'moved' : 'deleted';
  const listed = peek(path) && scan([{ path, deep: deep && kind === 'deleted' }], { skip: [], most: MAX_LISTED });
  if (listed)
    return listed.entries.map((entry) => ({
      kind,
      path: entry.path,
      folder: isFolder(entry),
      bytes: Math.max(0, entry.size),
    }));
  if (!peek(path)) return [];
  preview.doubt ??= 'a folder holds too many files to list';
  return [{ kind, path, folder: true, bytes: 0 }];
}

function write(part: Part, path: string): FileChange[] {
  const stats = peek(path);
  if (!stats) return [{ kind: 'created', path, folder: part.program === 'mkdir', bytes: 0 }];
  if (stats.isDirectory()) return part.program === 'mkdir' ? [] : [{ kind: 'changed', path, folder: true, bytes: 0 }];
  return [{ kind: replacesContent(part) ? 'overwritten' : 'changed', path, folder: false, bytes: stats.size }];
}

function addEffect(preview: Preview, part: Part, effect: Effect): void {
  const { kind, complete, recursive = false } = effect;
  if (kind === 'unknown' || (!complete && (kind === 'writes' || kind === 'deletes'))) {
    preview.doubt ??= `the text does not tell all that ${part.program ?? 'it'} will change`;
  }
  if (kind !== 'writes' && kind !== 'deletes') return;
  for (const written of writtenBy(part, effect).filter((path) => !isSpecial(path))) {
    const [place, landing] = [placeOf(written), landingOf(written)];
    if (!complete && diskProbe.isFolder(landing)) {
      preview.within.push({ path: landing, deep: true });
      continue;
    }
    // `rm -r link/` and a write both go through a link, and the review does not keep the slash.
    if (landing !== place && kind === 'deletes' && recursive && /\/["']?(\s|$)/.test(part.text))
      preview.within.push({ path: landing, deep: true });
    for (const path of new Set(kind === 'writes' ? [place, landing] : [place])) {
      if (!isSpecial(path))
        preview.named.push({ path: firstMissing(path), deep: recursive || !peek(path)?.isDirectory() });
    }
    const replacesLink = part.program === 'mv' || part.program === 'ln';
    const files =
      kind === 'deletes' ? deletions(part, place, recursive, preview) : write(part, replacesLink ? place : landing);
    for (const file of files) preview.files.push(file);
  }
}

/** What a command will do, as far as its text and the files tell. It runs none of the command. */
export function predict(review: Review): Preview {
  const doubt = review.parsed ? undefined : 'the command could not be read whole';
  const preview: Preview = {
    how: 'predicted',
    files: [],
    processes: signalledProcesses(review.parts),
    doubt,
    named: [],
    within: [],
  };
  for (const part of review.parts) for (const effect of part.effects) addEffect(preview, part, effect);
  preview.files = [...new Map(preview.files.map((file) => [`${file.kind} ${file.path}`, file])).values()];
  return preview;
}
