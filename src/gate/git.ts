import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../shell/environment.ts';

/** Settings that git can do without. They are switched off for a command that runs unasked. */
const SWITCHED_OFF = { 'core.fsmonitor': 'false', 'core.hooksPath': '/dev/null', 'protocol.allow': 'never' };
/** Settings that name a program, and without which git's answer would be different. */
const NAMES_A_PROGRAM =
  /^(diff\.external|diff\..+\.(command|textconv)|filter\..+\.(clean|smudge|process)|merge\..+\.driver|gpg\.(.+\.)?program|core\.alternaterefscommand|(man|browser)\..+\.(cmd|path)|trailer\..+\.(cmd|command)|tar\..+\.command|hook\..+\.command)$/i;
const GIT_LFS = /^git-lfs (clean -- %f|smudge (--skip )?-- %f|filter-process( --skip)?)$/;
const MAX_REPOSITORIES = 200;

/** The environment in which git runs no hook, monitor or pager, fetches nothing, and leaves its index alone. */
export function withQuietGit(env: Environment): Environment {
  const first = Number(env.GIT_CONFIG_COUNT) || 0;
  const settings = Object.entries(SWITCHED_OFF);
  const pairs = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return {
    ...env,
    ...Object.fromEntries(pairs),
    GIT_CONFIG_COUNT: String(first + settings.length),
    GIT_OPTIONAL_LOCKS: '0',
    GIT_NO_LAZY_FETCH: '1',
    GIT_ALLOW_PROTOCOL: 'none',
    GIT_PAGER: 'cat',
  };
}

/** Git's output, split at NULs: empty where git says no, and undefined where it gave no answer. */
export function askGit(cwd: string, env: Environment, args: string[], timeout = 5000): string[] | undefined {
  const options = { cwd, env: withQuietGit(env), encoding: 'utf8', timeout, maxBuffer: 256 << 20 } as const;
  const { stdout, error } = spawnSync('git', args, { ...options, stdio: ['ignore', 'pipe', 'ignore'] });
  if (error) return (error as NodeJS.ErrnoException).code === 'ENOENT' ? [] : undefined;
  return stdout.split('\0').slice(0, -1);
}

/** The name of a setting by which the repository at `cwd`, or a submodule of it, would make git run a program. */
export function programInGitSettings(cwd: string, env: Environment): string | undefined {
  const repositories = [cwd];
  for (const folder of repositories) {
    const listing = askGit(folder, env, ['config', '--list', '--includes', '--show-scope', '-z']);
    const index = askGit(folder, env, ['ls-files', '--stage', '-z', ':/']);
    if (!listing || !index || repositories.length > MAX_REPOSITORIES) return 'they could not be read';
    for (let at = 0; at < listing.length; at += 2) {
      const [key = '', ...value] = (listing[at + 1] ?? '').split('\n');
      const own = listing[at] === 'local' || listing[at] === 'worktree';
      if (own && NAMES_A_PROGRAM.test(key) && !GIT_LFS.test(value.join('\n'))) return key;
    }
    const submodules = index.filter((entry) => entry.startsWith('160000 '));
    const paths = submodules.map((entry) => join(folder, entry.slice(entry.indexOf('\t') + 1)));
    repositories.push(...paths.filter((path) => existsSync(join(path, '.git')) && !repositories.includes(path)));
  }
  return undefined;
}
