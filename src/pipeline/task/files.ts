import { type Dirent, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { sep } from 'node:path';
import { requireText } from '../../system/encoding.ts';
import { errorCode, TillerError } from '../../system/errors.ts';
import { readEdge } from '../../system/files.ts';
import { formatBytes } from '../../system/text.ts';

export const MAX_INPUT_BYTES = 32_000_000;
const NEVER_LISTED = /^(\.git|\.tiller|node_modules|\..*\.tiller-draft)$/;

export const isListed = (name: string): boolean => !name.split('/').some((part) => NEVER_LISTED.test(part));

/** A path that leads through a file is absent too. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) !== 'ENOTDIR') throw error;
  }
}

/** Uses git's test, a zero byte near the start, unless a BOM says that it is UTF-16. */
export function isBinary(path: string): boolean {
  const start = readEdge(path, 'start', 4096);
  return start.includes(0) && !/^(fffe|feff)/.test(start.toString('hex', 0, 2));
}

/** Reads a file that the pipeline names. */
export function readNamedBytes(path: string, name: string, limit = MAX_INPUT_BYTES): Buffer {
  const stats = statOf(path);
  if (!stats?.isFile()) throw new TillerError(stats ? `${name} is not a file.` : `There is no file ${name}.`);
  if (stats.size > limit) throw new TillerError(`${name} is larger than the limit of ${formatBytes(limit)}.`);
  return readFileSync(path);
}

export const readNamed = (path: string, name: string): string =>
  requireText(name, readNamedBytes(path, name), () => 'Save it as UTF-8.');

/** A glob's folder, and the pattern below it. */
export function splitGlob(written: string): [folder: string, pattern: string] | undefined {
  const start = written.search(/[*?[{]/);
  const cut = written.lastIndexOf('/', start) + 1;
  return start < 0 ? undefined : [written.slice(0, cut) || '.', written.slice(cut)];
}

/** The files below a folder that match a glob, or with none all of them, sorted. Links to folders are not followed. */
export async function findFiles(folder: string, glob?: string): Promise<string[]> {
  if (!statOf(folder)?.isDirectory()) return [];
  const matches = glob === undefined ? () => true : (await import('picomatch')).default(glob);
  const deepest = glob === undefined || glob.includes('**') ? Infinity : glob.split('/').length;
  const isFile = (entry: Dirent, name: string): boolean | undefined =>
    (entry.isSymbolicLink() ? statOf(folder + sep + name) : entry)?.isFile();
  const names: string[] = [];
  function visit(prefix: string, depth: number): void {
    for (const entry of readdirSync(folder + sep + prefix, { withFileTypes: true })) {
      const name = prefix + entry.name;
      if (NEVER_LISTED.test(entry.name)) continue;
      if (entry.isDirectory() && depth < deepest) visit(`${name}/`, depth + 1);
      else if (matches(name) && isFile(entry, name)) names.push(name);
    }
  }
  visit('', 1);
  return names.sort();
}
