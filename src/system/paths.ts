import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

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

export function fromHome(path: string): string {
  return isInside(homedir(), path) ? join('~', relative(homedir(), path)) : path;
}

export function repositoryRoot(start: string): string | undefined {
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
    if (folder === dirname(folder)) return undefined;
  }
}

/** The folders from `cwd` up to its repository's root, nearest first. Outside a repository, `cwd` alone. */
export function projectFolders(cwd: string): string[] {
  const root = repositoryRoot(cwd) ?? cwd;
  const folders = [cwd];
  for (let folder = cwd; folder !== root; folder = dirname(folder)) folders.push(dirname(folder));
  return folders;
}
