// Which paths git ignores. Git itself can't be asked: the paths may be gone, and there may be no repository.
import { existsSync, lstatSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { askGit } from '../system/git.ts';
import { gitExcludes, type IgnoreRules, isIgnored, parseRules, readIgnoreFile } from '../system/gitignore.ts';

/** What holds for the paths directly inside one folder. */
interface FolderRules {
  /** Nearest first. */
  rules: IgnoreRules[];
  /** The outermost ignored folder at or above this one. */
  root?: string;
  /** Whether the repository around this folder tracks a path, or something below it. */
  tracks: (path: string) => boolean;
}

const parentOf = (path: string): string => path.slice(0, path.lastIndexOf(sep));
const isGitFolder = (path: string): boolean => path.endsWith(`${sep}.git`);

/** Lists the index at the first question. If git gives no answer, everything may be tracked. */
function trackedIn(repository: string): FolderRules['tracks'] {
  let tracks: FolderRules['tracks'] | undefined;
  function list(): FolderRules['tracks'] {
    const names = askGit(repository, process.env, ['ls-files', '-z', '--cached']);
    if (!names) return () => true;
    const tracked = new Set([repository]);
    for (const name of names) {
      for (let path = join(repository, name); !tracked.has(path); path = dirname(path)) tracked.add(path);
    }
    return (path) => tracked.has(path);
  }
  return (path) => {
    tracks ??= list();
    return tracks(path);
  };
}

/** Caches and virtual environments hide themselves with a `.gitignore` of their own that says `*`. */
function ignoresEverything(text: string): boolean {
  const lines = text.split('\n').map((line) => line.trim());
  return lines.includes('*') && lines.every((line) => !line.startsWith('!') || line === '!.gitignore');
}

function isFolderNow(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
  } catch {
    return false;
  }
}

/**
 * Maps each ignored path to its outermost ignored folder, or to itself. Tracked files, `.git` and paths outside the
 * workspace never count. `readRemoved` gives the text of a `.gitignore` that is no longer on the disk.
 */
export function ignoredRoots(
  workspace: string,
  paths: string[],
  readRemoved?: (path: string) => string | undefined,
): Map<string, string> {
  const scopes = new Map<string, FolderRules | undefined>();

  function enter(folder: string, above: FolderRules): FolderRules {
    if (above.root) return above;
    if (isIgnored(above.rules, folder, true)) return { ...above, root: folder };
    const file = join(folder, '.gitignore');
    const text = readIgnoreFile(file) ?? readRemoved?.(file) ?? '';
    const isRepository = existsSync(join(folder, '.git'));
    if (!isRepository && folder !== workspace && ignoresEverything(text)) return { ...above, root: folder };
    const outer = isRepository ? { rules: gitExcludes(folder), tracks: trackedIn(folder) } : above;
    return { rules: [...parseRules(folder, text), ...outer.rules], tracks: outer.tracks };
  }

  /** Undefined where nothing counts as ignored. */
  function scopeOf(folder: string): FolderRules | undefined {
    if (scopes.has(folder)) return scopes.get(folder);
    let above: FolderRules | undefined;
    if (folder === workspace) above = { rules: [], tracks: () => false };
    else if (folder.length > workspace.length && !isGitFolder(folder)) above = scopeOf(parentOf(folder));
    const scope = above && enter(folder, above);
    scopes.set(folder, scope);
    return scope;
  }

  function rootOf(path: string, scope: FolderRules): string | undefined {
    if (scope.root) return scope.root;
    if (scopes.has(path) || isFolderNow(path)) return scopeOf(path)?.root;
    return isIgnored(scope.rules, path, false) ? path : undefined;
  }

  // All the parents come first, which tells the folders from the files among the paths that are gone.
  const around = paths.map((path) => scopeOf(parentOf(path)));
  const roots = new Map<string, string>();
  paths.forEach((path, index) => {
    const scope = around[index];
    if (!scope || isGitFolder(path)) return;
    const root = rootOf(path, scope);
    if (root && !scope.tracks(path)) roots.set(path, root);
  });
  return roots;
}
