// With an observer, the review asks for the output of read-only code wherever the text leaves a word or an input open.
import type { Redirection } from 'unbash';
import { type Scope, variableValue } from '../scope.ts';
import type { Observed } from '../types.ts';
import { display, isExact, UNSET } from '../values.ts';

/** Gives the exact text that arrives on standard input, if that can be found out. */
export type Feed = () => string | undefined;

const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** Shell code for these known values. Wildcards stay wildcards. */
export const toScript = (words: string[]): string =>
  words
    .map((word) =>
      word.replace(/(\x10[^\x11]*\x11|[\x0e\x0f])|[^\x0e-\x10]+|^$/g, (text, wildcard) =>
        wildcard ? display(text).replace(/[^\w*?[\]!^:-]/g, '\\$&') : quote(text),
      ),
    )
    .join(' ');

/** Runs code that stands on its own, in the scope's folder. */
export function observe(scope: Scope, script: string, allow?: string): Observed | undefined {
  if (!isExact(scope.cwd) || scope.opaque) return undefined;
  return scope.context.observer?.run({ script, cwd: scope.cwd, allow });
}

const references = (text: string): string[] =>
  [...text.matchAll(/\$\{?[#!]?([A-Za-z_]\w*|\d|[?$!@*#-])/g)].map(([, name = '']) => name);

/** The output of a piece of the command's own text, given the variables that the command has set so far. */
export function outputOf(scope: Scope, text: string, wrap = (code: string): string => code): string | undefined {
  if (!scope.context.observer || /(?<!<)<<(?!<)/.test(text)) return undefined;
  const own = [...new Set([...references(text), ...(text.match(/[A-Za-z_]\w*/g) ?? [])])].filter((name) =>
    scope.variables.has(name),
  );
  const canSet = own.every((name) => /^[A-Za-z_]/.test(name) && isExact(variableValue(scope, name)));
  // Between single quotes, `$NF` is awk's and not a variable that is missing.
  const unquoted = references(text.replace(/("(?:[^"\\]|\\.)*")|'[^']*'/g, '$1'));
  const isSettled = (name: string): boolean =>
    isExact(variableValue(scope, name)) ||
    (variableValue(scope, name) === UNSET && (/^\d/.test(name) || !unquoted.includes(name)));
  if (!canSet || !references(text).every(isSettled)) return undefined;
  const assignments = own.map((name) => `${name}=${quote(variableValue(scope, name))}\n`);
  return observe(scope, assignments.join('') + wrap(text))?.stdout;
}

/** The arguments that bash makes of these words. */
export function observedWords(scope: Scope, text: string): string[] | undefined {
  // With no argument at all, printf would print one empty word.
  const [first, ...words] = outputOf(scope, `printf '%s\\0' start ${text}`)?.split('\0').slice(0, -1) ?? [];
  return first === 'start' && words.every(isExact) ? words : undefined;
}

/** The value that bash makes of the right side of an assignment. */
export function observedValue(scope: Scope, text: string): string | undefined {
  const value = outputOf(scope, text, (code) => `value=${code}; printf %s "$value"`);
  return value !== undefined && isExact(value) ? value : undefined;
}

/** What a command reads after its redirects, if `piped` is what it would read without them. */
export function feedAfter(
  scope: Scope,
  source: string,
  redirects: readonly Redirection[],
  piped: Feed | undefined,
): Feed | undefined {
  const input = redirects.findLast(({ operator }) => operator.startsWith('<'));
  if (!input) return piped;
  return input.descriptor ? undefined : () => outputOf(scope, `cat ${source.slice(input.pos, input.end)}`);
}
