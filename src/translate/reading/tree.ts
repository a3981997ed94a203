import { type Dirent, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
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
  return { cwd, entries };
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
