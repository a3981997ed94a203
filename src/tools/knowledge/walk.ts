import { type Dirent, lstatSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { folderEntries } from '../../gate/disk.ts';
import { isSecretPath } from '../../review/secrets.ts';
import { TillerError } from '../../system/errors.ts';
import { cacheFolder, stateFolder } from '../../system/folders.ts';
import { gitExcludes, type IgnoreRules, isIgnored, readRules } from '../../system/gitignore.ts';
import { projectFolders, repositoryRoot } from '../../system/paths.ts';
import { count } from '../../system/text.ts';
import { stampOf } from '../seen.ts';

const MAX_FILE_BYTES = 2_000_000;
const MAX_FILES = 100_000;
const IGNORE_FILES = ['.gitignore', '.ignore'];
const GENERATED_FOLDER = /^(\.git|\.hg|\.svn|\.tiller|node_modules|\.venv|venv|__pycache__|\.cache)$/;
const GENERATED_FILE = /^(\.git|package-lock\.json|pnpm-lock\.yaml|go\.sum)$|\.(lock|map|min\.js|min\.css|svg)$/;

export interface IndexableFiles {
  /** Each file's path, and a stamp that changes when the file does. */
  stamps: Map<string, string>;
  tooLarge: number;
}

function rulesIn(folder: string): IgnoreRules[] {
  return readRules(
    folder,
    IGNORE_FILES.map((name) => join(folder, name)),
  );
}

/** The ignore rules of the folders above `root`. They never ignore `root` itself, since the user named it. */
function inheritedRules(root: string): IgnoreRules[] {
  const repository = repositoryRoot(root);
  if (!repository || repository === root) return [];
  const rules = [...projectFolders(root).slice(1).flatMap(rulesIn), ...gitExcludes(repository)];
  for (const { folder, patterns } of rules) {
    const names = relative(folder, root)
      .replace(/[*?[\]]/g, '\\$&')
      .split(sep);
    patterns.add(names.map((_, depth) => `!/${names.slice(0, depth + 1).join('/')}/`));
  }
  return rules;
}

/** The files that belong in the index. `root` is a real path, and no link below it is followed. */
export function listIndexable(root: string): IndexableFiles {
  const listing: IndexableFiles = { stamps: new Map(), tooLarge: 0 };
  const own = [stateFolder(), cacheFolder()];
  const isLeftOut = (entry: Dirent, path: string, rules: IgnoreRules[]): boolean =>
    (entry.isDirectory() ? GENERATED_FOLDER : GENERATED_FILE).test(entry.name) ||
    own.includes(path) ||
    isSecretPath(path.replaceAll(sep, '/')) ||
    isIgnored(rules, path, entry.isDirectory());

  function addFile(path: string): void {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile()) return;
    if (stats.size > MAX_FILE_BYTES) listing.tooLarge++;
    else listing.stamps.set(path, stampOf(stats));
    if (listing.stamps.size > MAX_FILES) {
      throw new TillerError(
        `${root} has over ${count(MAX_FILES, 'file')}.`,
        'Name a smaller folder, or list some in .ignore.',
      );
    }
  }

  function visit(folder: string, above: IgnoreRules[]): void {
    const entries = folderEntries(folder);
    const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
    const rules = [
      ...(IGNORE_FILES.some(has) ? rulesIn(folder) : []),
      ...(has('.git') ? gitExcludes(folder) : []),
      ...above,
    ];
    for (const entry of entries) {
      const path = folder + sep + entry.name;
      if (isLeftOut(entry, path, rules)) continue;
      if (entry.isDirectory()) visit(path, rules);
      else addFile(path);
    }
  }

  if (lstatSync(root).isDirectory()) visit(root, inheritedRules(root));
  else addFile(root);
  return listing;
}
