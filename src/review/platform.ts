// How macOS differs from Linux, apart from its programs' options, which are in `programs/bsd.ts`.
import type { ReviewContext } from './types.ts';

export const isMac = ({ platform = process.platform }: ReviewContext): boolean => platform === 'darwin';

export const hasBsdTools = ({ platform = process.platform }: ReviewContext): boolean =>
  platform === 'darwin' || platform.endsWith('bsd');

/** One spelling for all the names of a file. macOS ignores letter case, and has some folders in two places. */
export function comparable(context: ReviewContext, path: string): string {
  if (!isMac(context)) return path;
  const folded = path.toLowerCase().replace(/^\/(?:system\/volumes\/data|volumes\/macintosh hd)(?=\/|$)/, '');
  return folded.replace(/^\/private(?=\/(?:etc|var|tmp)(?:\/|$))/, '') || '/';
}

/** The reason to show for syntax that is newer than the bash of macOS. */
export const newerThanMacBash = (what: string): string => `has ${what}, which the bash of macOS reads differently`;

/** The mark that closes what opens at this place, inside the construct that `closer` ends. */
function opens(text: string, at: number, closer: string | undefined): string | undefined {
  const character = text.charAt(at);
  if (closer === ')') return character === '(' ? ')' : /["'`]/.exec(character)?.[0];
  if (closer !== '"') return undefined;
  return character === '(' && text[at - 1] === '$' ? ')' : /`/.exec(character)?.[0];
}

/** Where a substitution ends, going by its quotes and parentheses alone. */
function closingParenthesis(text: string): number {
  const closers = [')'];
  for (let at = 2; at < text.length; at++) {
    const closer = closers.at(-1);
    if (text[at] === '\\' && closer !== "'") at++;
    else if (text[at] === closer) closers.pop();
    else closers.push(...(opens(text, at, closer) ?? ''));
    if (closers.length === 0) return at;
  }
  return -1;
}

/**
 * Bash 3.2 finds the end of `$(…)` by counting, before it parses what is inside. So a `case` pattern, or a parenthesis or
 * a quote in a comment or a here-document, moves the end, and data can become code.
 */
export function endsElsewhereInMacBash(substitution: string): boolean {
  if (!/^[$<>]\(/.test(substitution)) return false;
  const withoutComments = substitution.replace(/(?<=\s)#.*(?=\n)|(#.*)/g, '$1');

  return [substitution, withoutComments].some((text) => closingParenthesis(text) !== text.length - 1);
}
