import { type Dirent, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { resolvePath } from '../../system/paths.ts';

export interface Entry {
  /** From the current folder, or as the user wrote it. */
  path: string;
  folder: boolean;
}

/** The nearest part of the current folder's tree. */
export interface Tree {
  cwd: string;
  entries: Entry[];
  /** It was small enough to be read whole. */
  complete: boolean;
}

const MAX_ENTRIES = 5000;
const UNSEARCHED = /^(\..*|node_modules|__pycache__|venv)$/;

function children(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export function readTree(cwd: string, most = MAX_ENTRIES): Tree {
  const entries: Entry[] = [];
  const folders = [''];
  for (const folder of folders) {
    for (const child of children(join(cwd, folder)).slice(0, most - entries.length)) {
      const path = join(folder, child.name);
      entries.push({ path, folder: child.isDirectory() });
      if (child.isDirectory() && !UNSEARCHED.test(child.name)) folders.push(path);
    }
    if (entries.length >= most) break;
  }
  return { cwd, entries, complete: entries.length < most };
}

/** What a name refers to: the path as written, or else the only thing in the tree that ends so. */
export function locate({ cwd, entries }: Tree, name: string): Entry | undefined {
  const path = name.replace(/(?<=.)\/+$/, '');
  try {
    return { path, folder: statSync(resolvePath(cwd, path)).isDirectory() };
  } catch {
    const [only, ...others] = entries.filter((entry) => `/${entry.path}`.endsWith(`/${path}`));
    return others.length ? undefined : only;
  }
}

/** The words of a file's name without its extension: `sales-2024.csv` gives `sales 2024`. */
export function stemOf(path: string): string {
  return basename(path)
    .replace(/(?<=.)\..*/, '')
    .replace(/[_-]+/g, ' ')
    .toLowerCase();
}

/** Whether a name that is no one thing's path is that of folders in several places. */
export function hasNamesakes({ entries }: Tree, name: string): boolean {
  return entries.some(({ path, folder }) => folder && basename(path) === name.replace(/\/$/, ''));
}
