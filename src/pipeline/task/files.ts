import { readdirSync, statSync } from 'node:fs';
import { sep } from 'node:path';

const NEVER_LISTED = /^(\.git|\.tiller|node_modules|\..*\.tiller-draft)$/;

/** The files below a folder that match a glob, or with none all of them, sorted. Links to folders are not followed. */
export async function findFiles(folder: string, glob?: string): Promise<string[]> {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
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
        const target = entry.isSymbolicLink() ? statSync(folder + sep + name, { throwIfNoEntry: false }) : entry;
        if (target?.isFile()) names.push(name);
      }
    }
  }
  visit('', 1);
  return names.sort();
}
