import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

export type Environment = Record<string, string | undefined>;

/** These would make a command run, or read, something other than the text that was reviewed. */
const CHANGES_BASH = /^(BASH_ENV|ENV|BASH_FUNC_.*|SHELLOPTS|BASHOPTS|CDPATH|GLOBIGNORE|RIPGREP_CONFIG_PATH)$/;
const NO_EDITOR = `sh -c 'echo "No editor can be opened here: pass the text as an argument." >&2; exit 1' --`;

/** Makes programs that would wait for a person fail at once, or carry on. */
export const UNATTENDED: Environment = {
  TERM: 'dumb',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: NO_EDITOR,
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_TERMINAL_PROMPT: '0',
  DEBIAN_FRONTEND: 'noninteractive',
};

/** Tiller's own environment as a command gets it: without the keys, by name or by value. */
export function commandEnvironment(keys: { variables: string[]; values: string[] }): Environment {
  const isKey = (name: string, value: string): boolean =>
    keys.variables.includes(name) || keys.values.some((key) => key.length >= 8 && value.includes(key));
  const kept = Object.entries(process.env).filter(
    ([name, value = '']) => !CHANGES_BASH.test(name) && !isKey(name, value),
  );
  const environment = Object.fromEntries(kept);
  // With `.` on the PATH, `ls` could be a program of the folder's own.
  environment.PATH &&= environment.PATH.split(delimiter).filter(isAbsolute).join(delimiter);
  return environment;
}

const found = new Map<string, string | undefined>();

export function findProgram(name: string): string | undefined {
  if (!found.has(name)) {
    const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
    const file = process.platform === 'win32' ? `${name}.exe` : name;
    found.set(name, folders.map((folder) => join(folder, file)).find(existsSync));
  }
  return found.get(name);
}

/** On Windows the `bash` on the PATH is WSL's, which sees other files. */
export function bashPath(): string {
  if (process.platform !== 'win32') return findProgram('bash') ?? '/bin/bash';
  return join(findProgram('git') ?? 'C:\\Program Files\\Git\\cmd\\git.exe', '..', '..', 'bin', 'bash.exe');
}
