import { existsSync, lstatSync, statSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { askGit } from '../../gate/git.ts';
import { entriesOf } from '../../gate/probe.ts';
import { isSecretPath } from '../../review/secrets.ts';
import { TillerError } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { cacheFolder, configFolder, stateFolder } from '../../system/folders.ts';
import { projectFolders, repositoryRoot } from '../../system/paths.ts';
import { count } from '../../system/text.ts';
import { stampOf } from '../seen.ts';

const MAX_FILE_BYTES = 2_000_000;
const MAX_FILES = 100_000;
const IGNORE_FILES = ['.gitignore', '.ignore'];
const MATCHING = { allowRelativePaths: true, ignorecase: process.platform !== 'linux' };
const GENERATED_FOLDER = /^(\.git|\.hg|\.svn|\.tiller|node_modules|\.venv|venv|__pycache__|\.cache)$/;
const GENERATED_FILE = /^(\.git|package-lock\.json|pnpm-lock\.yaml|go\.sum)$|\.(lock|map|min\.js|min\.css|svg)$/;

/** The patterns of one ignore file, and the folder that they start from. */
interface Rules {
  folder: string;
  patterns: Ignore;
}

export interface Listing {
  /** Each file's path, and a stamp that changes when the file does. */
  stamps: Map<string, string>;
  tooLarge: number;
}

function readRules(folder: string, files: string[]): Rules[] {
  // In a cloned repository, one may be a link to a device that never ends.
  const text = files
    .filter((file) => existsSync(file) && statSync(file).isFile())
    .map((file) => readIfPresent(file) ?? '')
    .join('\n');
  return text.trim() ? [{ folder, patterns: ignore(MATCHING).add(text) }] : [];
}

function rulesIn(folder: string): Rules[] {
  return readRules(
    folder,
    IGNORE_FILES.map((name) => join(folder, name)),
  );
}

/** The user's own excludes, and the repository's private ones. */
function gitExcludes(repository: string): Rules[] {
  const ask = (...args: string[]): string | undefined => askGit(repository, process.env, args)?.[0]?.trim();
  const own = ask('config', '--path', 'core.excludesFile') || join(dirname(configFolder()), 'git/ignore');
  const shared = ask('rev-parse', '--path-format=absolute', '--git-path', 'info/exclude');
  return readRules(repository, [own, shared || join(repository, '.git/info/exclude')]);
}

/** `rules` are nearest first, and the nearest that has a word on the path decides. */
function isIgnored(rules: Rules[], path: string, isFolder: boolean): boolean {
  for (const { folder, patterns } of rules) {
    const route = path.slice(folder.length).replaceAll(sep, '/').replace(/^\//, '');
    const { ignored, unignored } = patterns.test(isFolder ? `${route}/` : route);
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** The rules from above a folder. Where they ignore the folder itself, that one is overruled, since the user named it. */
function inheritedRules(root: string): Rules[] {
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
export function listFiles(root: string): Listing {
  const listing: Listing = { stamps: new Map(), tooLarge: 0 };
  const own = [stateFolder(), cacheFolder()];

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

  function visit(folder: string, above: Rules[]): void {
    const entries = entriesOf(folder);
    const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
    const rules = [
      ...(IGNORE_FILES.some(has) ? rulesIn(folder) : []),
      ...(has('.git') ? gitExcludes(folder) : []),
      ...above,
    ];
    for (const entry of entries) {
      const path = folder + sep + entry.name;
      const isFolder = entry.isDirectory();
      if ((isFolder ? GENERATED_FOLDER : GENERATED_FILE).test(entry.name) || own.includes(path)) continue;
      if (isSecretPath(path.replaceAll(sep, '/')) || isIgnored(rules, path, isFolder)) continue;
      if (isFolder) visit(path, rules);
      else addFile(path);
    }
  }

  if (lstatSync(root).isDirectory()) visit(root, inheritedRules(root));
  else addFile(root);
  return listing;
}
