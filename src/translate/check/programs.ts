import { statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Environment } from '../../shell/environment.ts';

const BUILTINS = new Set(
  `. : [ [[ alias bg bind break builtin caller cd command compgen complete continue declare dirs disown echo enable eval exec
  exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd read readarray
  readonly return set shift shopt source test time times trap true type typeset ulimit umask unalias unset wait`.split(
    /\s+/,
  ),
);

export const isBuiltin = (name: string): boolean => BUILTINS.has(name);

function isRunnable(path: string): boolean {
  try {
    return (statSync(path, { throwIfNoEntry: false })?.mode ?? 0) % 0o1000 !== 0 && statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The file that bash would run for a name. */
export function findProgram(name: string, cwd: string, env: Environment): string | undefined {
  const folders = name.includes('/') ? ['.'] : (env.PATH ?? '').split(delimiter);
  const endings = process.platform === 'win32' ? ['', '.exe', '.cmd'] : [''];
  return folders.flatMap((folder) => endings.map((ending) => resolve(cwd, folder, name + ending))).find(isRunnable);
}
