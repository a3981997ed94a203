import type { ReviewContext } from './types.ts';
import { ANY, isNumber, literal, maySplit, NUMBER, UNSET, WORD } from './values.ts';

/** What one shell knows at one point of the command. */
export interface Scope {
  context: ReviewContext;
  cwd: string;
  /** The last `cd` aimed at a folder that is not there, so `cwd` is valid only for the commands joined to it by `&&`. */
  cwdInDoubt: boolean;
  variables: Map<string, string>;
  /** Code that the reviewer can't see has run in this shell, and may have set any variable. */
  opaque: boolean;
}

export const copyScope = (scope: Scope): Scope => ({ ...scope, variables: new Map(scope.variables) });

export function variableValue(scope: Scope, name: string): string {
  const { env, home } = scope.context;
  // Bash sets these as it goes, whatever was assigned to them.
  if (/^(?:[_-]|BASH\w*|REPLY|OPTARG|DIRSTACK|FUNCNAME)$/.test(name)) return ANY;
  const own = scope.variables.get(name);
  if (own !== undefined) return own;
  if (name === 'HOME') return home;
  if (name === 'PWD') return scope.cwd;
  if (/^(?:[?$#!]|RANDOM|E?UID|PPID|BASHPID|SECONDS|LINENO|EPOCHSECONDS|PIPESTATUS|SHLVL)$/.test(name)) return NUMBER;
  if (scope.opaque || /^(?:[@*]|IFS|\d\d+)$/.test(name)) return ANY;
  const inherited = env && Object.hasOwn(env, name) ? env[name] : undefined;
  if (inherited !== undefined) return literal(inherited);
  return /^(?:0|USER|LOGNAME|HOSTNAME|SHELL|OSTYPE|HOSTTYPE|MACHTYPE|TERM|PATH)$/.test(name) ? WORD : UNSET;
}

export function either(one: string, other: string): string {
  if (one === other) return one;
  return isNumber(one) && isNumber(other) ? NUMBER : ANY;
}

/** Joins in another branch that the shell may have taken: what differs becomes unknown. Says if anything changed. */
export function mergeScope(scope: Scope, other: Scope): boolean {
  let changed = scope.cwd !== other.cwd && scope.cwd !== ANY;
  for (const name of new Set([...scope.variables.keys(), ...other.variables.keys()])) {
    const before = variableValue(scope, name);
    const after = either(before, variableValue(other, name));
    changed ||= before !== after;
    scope.variables.set(name, after);
  }
  scope.cwd = scope.cwd === other.cwd ? scope.cwd : ANY;
  scope.opaque ||= other.opaque;
  return changed;
}

/** Sets `$0`, `$1` and so on. */
export function setPositionals(scope: Scope, values: string[]): void {
  for (let index = 0; index < 10; index++) scope.variables.set(String(index), values[index] ?? UNSET);
  const [, first = ANY, ...rest] = values;
  const all = rest.every((value) => value === first && maySplit(value)) ? first : ANY;
  scope.variables.set('@', all).set('*', all);
}
