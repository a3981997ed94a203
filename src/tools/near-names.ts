// A model often can't type a name exactly: a Mac's screenshots have a narrow space, and accents have two spellings.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import { diskProbe } from '../gate/disk.ts';

const looks = (name: string): string =>
  name
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(/\s/g, ' ')
    .replace(/\p{Pd}|−/gu, '-')
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”]/g, '"');

/** The path, or if nothing is there, the one that looks the same. */
export function lookAlike(path: string): string {
  if (existsSync(path) || dirname(path) === path) return path;
  const folder = lookAlike(dirname(path));
  const [same, other] = (diskProbe.list(folder) ?? []).filter((name) => looks(name) === looks(basename(path)));
  return join(folder, same && !other ? same : basename(path));
}

function nearestPath(path: string): string | undefined {
  if (existsSync(path)) return path;
  const folder = nearestPath(dirname(path));
  const names = new Map(((folder && diskProbe.list(folder)) || []).map((name) => [looks(name).toLowerCase(), name]));
  const wanted = looks(basename(path)).toLowerCase();
  const best = names.size ? closest(wanted, [...names.keys()]) : undefined;
  return folder && best && distance(wanted, best) <= Math.max(1, wanted.length / 3)
    ? join(folder, names.get(best) as string)
    : undefined;
}

export function noSuchFile(path: string): Error {
  const nearest = nearestPath(path);
  return new Error(`There is no file at ${path}.${nearest ? ` The nearest name is ${nearest}` : ''}`);
}
