import { existsSync, readdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, join } from 'node:path';
import type { Environment } from '../shell/environment.ts';
import { askGit } from '../system/git.ts';
import { systemName } from '../system/machine.ts';
import { repositoryRoot } from '../system/paths.ts';
import { count } from '../system/text.ts';

/** A slow repository must not hold up the request. */
const GIT_TIMEOUT_MS = 300;

function listing(cwd: string, most: number): string {
  const entries = readdirSync(cwd, { withFileTypes: true }).filter((entry) => entry.name !== '.git');
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? '/' : ''));
  const shown = names.slice(0, most).map((name) => (/[\s,"\p{C}]/u.test(name) ? JSON.stringify(name) : name));
  return [...shown, ...(names.length > most ? [`and ${names.length - most} more`] : [])].join(', ') || '(empty)';
}

/** Uses only git commands that read no file's content, so that no filter in the folder's settings can run. */
function gitState(cwd: string, env: Environment): string | undefined {
  if (!repositoryRoot(cwd)) return undefined;
  const ask = (...args: string[]): string[] | undefined => askGit(cwd, env, args, GIT_TIMEOUT_MS);
  const [branch = 'none yet'] =
    ask('for-each-ref', '--points-at=HEAD', '--format=%(if)%(HEAD)%(then)%(refname:short)%00%(end)') ?? [];
  const staged = ask('diff', '--cached', '--name-only', '--no-renames', '--no-ext-diff', '--ignore-submodules', '-z');
  const untracked = ask('ls-files', '--others', '--exclude-standard', '--directory', '-z');
  const facts = [staged && `${count(staged.length, 'file')} staged`, untracked && `${untracked.length} untracked`];
  return [`branch ${branch.trim()}`, ...facts].filter(Boolean).join(', ');
}

function virtualEnvironment(cwd: string, env: Environment): string | undefined {
  const active = env.VIRTUAL_ENV ?? env.CONDA_DEFAULT_ENV;
  if (active) return `${basename(active)} (active)`;
  const idle = ['.venv', 'venv'].find((name) => existsSync(join(cwd, name, 'pyvenv.cfg')));
  return idle && `${idle} (not active)`;
}

function userName(env: Environment): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in the password file.
    return env.USER ?? 'unknown';
  }
}

/** What a model needs to know of where its command will run. */
export function surroundings(cwd: string, env: Environment, mostFiles: number): string {
  const facts = {
    System: systemName(),
    User: userName(env),
    Folder: cwd,
    Files: listing(cwd, mostFiles),
    Git: gitState(cwd, env),
    'Python environment': virtualEnvironment(cwd, env),
  };
  return Object.entries(facts)
    .flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
    .join('\n');
}
