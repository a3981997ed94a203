import { spawnSync } from 'node:child_process';

/** Settings that git can do without. They are switched off for a command that runs unasked. */
const SWITCHED_OFF = { 'core.fsmonitor': 'false', 'core.hooksPath': '/dev/null', 'protocol.allow': 'never' };

/** The environment in which git runs no hook, monitor or pager, fetches nothing, and leaves its index alone. */
export function withQuietGit(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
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

/** Git's output: empty where git says no or is not installed, and undefined where it gave no answer. */
export function gitOutput(cwd: string, env: NodeJS.ProcessEnv, args: string[], timeout = 5000): string | undefined {
  const options = { cwd, env: withQuietGit(env), encoding: 'utf8', timeout, maxBuffer: 256 << 20 } as const;
  const { stdout, error } = spawnSync('git', args, { ...options, stdio: ['ignore', 'pipe', 'ignore'] });
  if (error) return (error as NodeJS.ErrnoException).code === 'ENOENT' ? '' : undefined;
  return stdout;
}

/** The same, split at NULs. */
export function askGit(cwd: string, env: NodeJS.ProcessEnv, args: string[], timeout?: number): string[] | undefined {
  return gitOutput(cwd, env, args, timeout)?.split('\0').slice(0, -1);
}
