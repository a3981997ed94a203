import { closeSync, openSync, readdirSync, readFileSync, readSync, type Stats, statSync } from 'node:fs';
import { sep } from 'node:path';
import { TillerError } from '../../system/errors.ts';
import { formatBytes, utf8Text } from '../../system/text.ts';

export const MAX_INPUT_BYTES = 32_000_000;
const NEVER_LISTED = /^(\.git|\.tiller|node_modules|\..*\.tiller-draft)$/;

export const isListed = (name: string): boolean => !name.split('/').some((part) => NEVER_LISTED.test(part));

export const statOf = (path: string): Stats | undefined => statSync(path, { throwIfNoEntry: false });

const head = Buffer.alloc(4096);

/** As git tells it: by a zero byte near the start. */
export function isBinary(path: string): boolean {
  const descriptor = openSync(path, 'r');
  try {
    return head.subarray(0, readSync(descriptor, head)).includes(0);
  } finally {
    closeSync(descriptor);
  }
}

/** A file that the pipeline names, which must be text. */
export function readNamed(path: string, name: string, limit = MAX_INPUT_BYTES): string {
  const stats = statOf(path);
  if (!stats?.isFile()) throw new TillerError(stats ? `${name} is not a file.` : `There is no file ${name}.`);
  if (stats.size > limit) throw new TillerError(`${name} is larger than the limit of ${formatBytes(limit)}.`);
  const text = utf8Text(readFileSync(path));
  if (text === undefined) throw new TillerError(`${name} is not UTF-8 text.`, 'Save it as UTF-8.');
  return text;
}

/** A glob's folder, and the pattern below it. */
export function splitGlob(written: string): [folder: string, pattern: string] | undefined {
  const start = written.search(/[*?[{]/);
  const cut = written.lastIndexOf('/', start) + 1;
  return start < 0 ? undefined : [written.slice(0, cut) || '.', written.slice(cut)];
}

/** The files below a folder that match a glob, or with none all of them, sorted. Links to folders are not followed. */
export async function findFiles(folder: string, glob?: string): Promise<string[]> {
  if (!statOf(folder)?.isDirectory()) return [];
  const matches = glob === undefined ? undefined : (await import('picomatch')).default(glob);
  const deepest = glob === undefined || glob.includes('**') ? Infinity : glob.split('/').length;
  const names: string[] = [];
  function visit(prefix: string, depth: number): void {
    for (const entry of readdirSync(folder + sep + prefix, { withFileTypes: true })) {
      const name = prefix + entry.name;
      if (NEVER_LISTED.test(entry.name)) continue;
      if (entry.isDirectory()) {
        if (depth < deepest) visit(`${name}/`, depth + 1);
      } else if (!matches || matches(name)) {
        const target = entry.isSymbolicLink() ? statOf(folder + sep + name) : entry;
        if (target?.isFile()) names.push(name);
      }
    }
  }
  visit('', 1);
  return names.sort();
}
