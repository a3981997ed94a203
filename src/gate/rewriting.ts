// What read-only programs do to the text that they read. Masking finds a secret only in a line that is passed on whole.
import type { Part } from '../review/types.ts';

const oneOf = (names: string): RegExp => new RegExp(`^(?:${names.trim().split(/\s+/).join('|')})$`);

/** These print nothing of what a file or a pipe holds. */
const PRINTS_NO_CONTENT = oneOf(String.raw`
  ls tree find fd du df wc stat file test \[ \[\[ cd pushd popd pwd true false : set sleep date which type command uname
  whoami id hostname realpath readlink md5 md5sum shasum sha\d+sum cksum seq ps pgrep nproc uptime`);
const KEEPS_LINES = oneOf('[ef]?grep rg git cat head tail sort uniq diff comm nl tac tee less more printenv');
const SEARCH = oneOf('[ef]?grep rg');

/** The options with which those programs cut or rewrite lines after all. */
const CUTTING_OPTIONS: Record<string, RegExp> = {
  grep: /^(-[^-]*o|--on)/,
  rg: /^(-[^-]*[orM]|--only|--replace|--max-columns)/,
  git: /^(-[a-zA-Z]*o[a-zA-Z]*$|--only|--word-diff|--color-words)/,
  head: /^(-[^-]*[cb]|--b|-\d+[km])/,
  tail: /^(-[^-]*[cb]|--b|\+\d+[cb])/,
  diff: /^(-[^-]*y|--side)/,
};

export const isSearch = ({ program = '' }: Part): boolean => SEARCH.test(program);

export const cutsLines = ({ program = '' }: Part, word: string | undefined): boolean =>
  CUTTING_OPTIONS[program.replace(/^[ef]grep$/, 'grep')]?.test(word ?? '') ?? false;

export function printsContent(part: Part): boolean {
  // Only the first word is sure to be an option, and not another option's value.
  const listsNames = /^(-[rRiIwEFHns]*[lLcq][rRiIwEFHns]*|--files(-with-matches)?|--count)$/.test(part.words[0] ?? '');
  if (part.program === 'rg' && /^-\w*[rL]/.test(part.words[0] ?? '')) return true;
  return !(isSearch(part) && listsNames) && !PRINTS_NO_CONTENT.test(part.program ?? '');
}

/** Whether the part may print a piece of a line, or the line in another form. */
export function rewritesText(part: Part): boolean {
  const { program, words } = part;
  if (!printsContent(part) || (program === undefined && !words.length)) return false;
  if (program === 'echo') return words.includes(undefined);
  if (program === 'printf') return words.includes(undefined) || /%[-\d]*\./.test(words[0] ?? '');
  const hasOneScript = !words.slice(2).some((word) => word?.startsWith('-'));
  if (program === 'sed') return !(words[0] === '-n' && /^([\d,$+]+p;?)+$/.test(words[1] ?? '') && hasOneScript);
  if (program === 'jq') return words[0] !== '.';
  return !KEEPS_LINES.test(program ?? '') || words.some((word) => cutsLines(part, word));
}
