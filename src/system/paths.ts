import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { formatNumber } from './text.ts';

/** Resolves a path as a person writes it, with a leading `~`. */
export function resolvePath(base: string, path: string): string {
  return /^~($|[\\/])/.test(path) ? join(homedir(), path.slice(1)) : resolve(base, path);
}

export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** A path as a person would name it from `cwd`. */
export function displayPath(cwd: string, path: string): string {
  return isInside(cwd, path) ? relative(cwd, path) || '.' : fromHome(path);
}

/** Such as "a, b and 3 more". */
export function listPaths(cwd: string, paths: string[], most = 5): string {
  const names = paths.slice(0, most).map((path) => displayPath(cwd, path));
  return names.join(', ') + (paths.length > most ? ` and ${formatNumber(paths.length - most)} more` : '');
}

export function fromHome(path: string): string {
  return isInside(homedir(), path) ? join('~', relative(homedir(), path)) : path;
}

function findRoot(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return folder === dirname(folder) ? undefined : findRoot(dirname(folder));
}

const roots = new Map<string, string | undefined>();

/** The answer is kept until the event loop turns: a start asks many times, and later a command may run `git init`. */
export function repositoryRoot(start: string): string | undefined {
  if (!roots.size) setImmediate(() => roots.clear());
  if (!roots.has(start)) roots.set(start, findRoot(start));
  return roots.get(start);
}

/** The folders from `cwd` up to its repository's root, nearest first. Outside a repository, `cwd` alone. */
export function projectFolders(cwd: string): string[] {
  const root = repositoryRoot(cwd) ?? cwd;
  const folders = [cwd];
  for (let folder = cwd; folder !== root; folder = dirname(folder)) folders.push(dirname(folder));
  return folders;
}
