// Some files make code run later, outside the sandbox: git's hooks and settings, and Tiller's own settings. Those at the
// top of the workspace are read-only to a contained command. Any other that it writes is taken back unless the user agrees.

import { existsSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve } from 'node:path';
import { askGit } from '../system/git.ts';
import { followLinks } from '../system/links.ts';
import { displayPath, isInside } from '../system/paths.ts';
import type { PathChange } from '../undo/difference.ts';
import { hasContent, isFile } from '../undo/entry.ts';
import { contentOf } from '../undo/packs.ts';
import { decide } from './decide.ts';
import { startOfFile } from './disk.ts';
import { undoably } from './record.ts';
import { peek } from './targets.ts';
import type { Gate } from './types.ts';

const GIT_HOOK = /\/\.git\/(.+\/)?hooks(\/.*(?<!\.sample))?$/i;
const GIT_SETTINGS = /\/\.git\/((modules|worktrees)\/.+\/)?config(\.worktree)?$/i;
/** These point git to a folder with other hooks and settings. */
const GIT_POINTER = /\/\.git(\/((modules|worktrees)\/.+\/)?commondir)?$/i;
/** The folders whose hooks and settings the patterns above cover. */
const WATCHED_GIT_FOLDER = /\/\.git(\/(modules|worktrees)\/.+)?$/;
const TILLER_SETTINGS = /\/(tiller\.ya?ml|teamai\.config\.yaml|\.mcp\.json|\.tiller\/tools\/.+)$/i;
/** What `git init`, `clone`, `branch` and `config user.name` write. None of it names a program. */
const PLAIN_GIT_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|worktree)|user\.(name|email)|extensions\.\w+|remote\..+\.(url|fetch|promisor|partialclonefilter)|branch\..+\.(remote|merge)|submodule\..+\.(url|active))$/;

/** The paths that a contained command can't write, though they are in the workspace. */
export function guardedPaths({ undo: { workspace }, env }: Gate): string[] {
  // The last value is Tiller's own, which switches hooks off.
  const chosen = /hookspath/i.test(startOfFile(join(workspace, '.git/config')).toString())
    ? askGit(workspace, env, ['config', '-z', '--path', '--get-all', 'core.hooksPath'])?.at(-2)
    : undefined;
  // Husky's hooks are in `.husky/_`, and run the scripts in the folder above.
  const hooks = chosen ? [resolve(workspace, chosen.replace(/\/_$/, ''))] : [];
  const names = ['.git/hooks', '.git/config', 'tiller.yaml', 'tiller.yml', '.mcp.json', '.tiller/tools'];
  return [...names.map((name) => join(workspace, name)), ...hooks].filter(
    (path) => path !== workspace && isInside(workspace, path),
  );
}

/** Whether a write to the path, which may be or lead through a link, could make a program run outside the sandbox. */
export function isGuarded(gate: Gate, path: string): boolean {
  // A Mac's disk ignores case.
  const landing = (of: string): string => followLinks(of).toLowerCase();
  const real = landing(path);
  const isSettings = TILLER_SETTINGS.test(path) || TILLER_SETTINGS.test(real);
  return isSettings || guardedPaths(gate).some((guarded) => isInside(landing(guarded), real));
}

function pointsToWatchedFolder(path: string): boolean {
  const text = startOfFile(path).toString().replace(/\n$/, '');
  const target = basename(path).toLowerCase() === '.git' ? text.replace(/^gitdir: /, '') : text;
  // Not `resolve`, which would drop a `..` that follows a link.
  const folder = isAbsolute(target) ? target : `${dirname(path)}/${target}`;
  return existsSync(folder) && WATCHED_GIT_FOLDER.test(realpathSync.native(folder));
}

/** Whether a write to the path needs a closer look. */
export const mayRunLater = (path: string): boolean =>
  [GIT_HOOK, GIT_SETTINGS, GIT_POINTER, TILLER_SETTINGS].some((pattern) => pattern.test(path));

function runsLater({ env }: Gate, { path, before, after }: PathChange): boolean {
  if (!after || !hasContent(after) || (after.hash && after.hash === before?.hash)) return false;
  if (GIT_HOOK.test(path) || TILLER_SETTINGS.test(path)) return true;
  if (!isFile(after)) return GIT_POINTER.test(path) || GIT_SETTINGS.test(path);
  if (GIT_POINTER.test(path)) return !pointsToWatchedFolder(path);
  if (!GIT_SETTINGS.test(path)) return false;
  const names = askGit(dirname(path), env, ['config', '--file', basename(path), '--list', '--name-only', '-z']);
  return !names?.every((name) => PLAIN_GIT_SETTING.test(name));
}

function takeBack({ undo }: Gate, { path, before }: PathChange): void {
  if (peek(path)) rmSync(path);
  if (before?.hash && isFile(before)) writeFileSync(path, contentOf(undo.folder, before), { mode: before.mode });
}

/** Returns the paths that were taken back. */
export async function reviewPlanted(gate: Gate, paths: PathChange[], signal: AbortSignal): Promise<string[]> {
  const refused = paths.filter((change) => runsLater(gate, change));
  const reason = 'was written in the sandbox, and can make a program run outside it';
  try {
    for (const change of [...refused]) {
      const answer = await decide(gate, { kind: 'path', path: change.path, reason }, true, signal);
      if (answer.choice !== 'yes') break;
      refused.shift();
    }
  } finally {
    const targets = refused.map(({ path }) => path);
    const label = `take back ${targets.map((path) => displayPath(gate.cwd, path)).join(', ')}`;
    if (refused.length)
      await undoably(gate, label, targets, async () => refused.map((change) => takeBack(gate, change)));
  }
  return refused.map(({ path }) => path);
}
