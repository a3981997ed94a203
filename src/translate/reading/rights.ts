// Who may do what with a file: "others can't read", "同组可写", "g+w". Each such phrase becomes one token.
import { hasSense, isLiteral, isMeaningful, merge, type Sense, type Token, type Values, WEIGHT } from './token.ts';

/** A phrase is spelt out in these letters, so that a pattern can tell whether it is well formed. */
const LETTERS: [Sense, string][] = [
  ...Object.entries({ readonly: 'R', readable: 'r', writable: 'w', executable: 'x', permission: 'P' }),
  ...Object.entries({ other: 'o', world: 'a', group: 'g', owner: 'u', not: 'N', only: 'O', all: 'A' }),
] as [Sense, string][];
/** Who and then what, or what and then who. */
const WELL_FORMED = /^(N?O?[ugoa]*N?(R|[rwx]+P?|AP)|N?O?(R|[rwx]+P?|AP)O?[ugoa]+O?|A[ugoa]+P)$/;
/** "Read" and "write" alone are mostly verbs. */
const ADJECTIVE = /able$|^可|only$|^只读/i;

const letterOf = (token: Token): string =>
  (!isLiteral(token) && LETTERS.find(([sense]) => hasSense(token, sense))?.[1]) || '';

/** What chmod is told to give or take the rights, and the bits that find is to test. */
function valuesOf(letters: string): Values {
  const who = letters.replace(/[^ugoa]/g, '');
  const rights = letters.includes('A') ? 'rwx' : letters.replace(/[^rwx]/g, '');
  const [revoke, bits] = [`${who || 'a'}-${rights}`, `${who || 'u'}+${rights}`];
  if (/^[ugoa]*R[ugoa]*$/.test(letters)) return who ? { grant: `${who}=r` } : { grant: 'a-w', lacked: '/a+w' };
  if (/^O*(urwP?|rwP?O*u)O*$/.test(letters) && letters.includes('O')) return { grant: 'u+rw,go-rwx' };
  if (/[RO]/.test(letters)) return {};
  if (letters.includes('N')) return { grant: revoke, lacked: `/${bits}` };
  // "Remove the writable files" is about files, and "remove write permission" about rights.
  const held = `-${bits.replace('a', 'o')}`;
  return { grant: !who && rights === 'x' ? '+x' : bits, held, ...(letters.includes('P') && { revoke }) };
}

/** The longest phrase about rights that the tokens start with. */
function phraseOf(tokens: Token[]): Token[] | undefined {
  const ends = (token: Token): boolean =>
    !letterOf(token) && (isMeaningful(token) || hasSense(token, 'pause', 'or', 'from', 'in'));
  const end = tokens.findIndex(ends);
  const run = tokens.slice(0, end < 0 ? undefined : end);
  const phrase = run.slice(0, run.findLastIndex((token) => /[^NA]/.test(letterOf(token))) + 1);
  const letters = phrase.map(letterOf).join('');
  const isAboutRights = /[ugoaP]/.test(letters) || phrase.some(({ text }) => ADJECTIVE.test(text));
  return phrase[0] && letterOf(phrase[0]) && isAboutRights && WELL_FORMED.test(letters) ? phrase : undefined;
}

export function joinRights(tokens: Token[]): Token[] {
  const [first, ...rest] = tokens;
  if (!first) return [];
  if (/^([ugoa]+[-+=]|\+)[rwxXst]+$/.test(first.text))
    return [merge(first.text, [{ values: { grant: first.text }, weight: WEIGHT.firm }]), ...joinRights(rest)];
  const phrase = phraseOf(tokens);
  if (!phrase) return [first, ...joinRights(rest)];
  const meaning = { values: valuesOf(phrase.map(letterOf).join('')), weight: WEIGHT.firm };
  return [merge(phrase.map(({ text }) => text).join(' '), [meaning]), ...joinRights(tokens.slice(phrase.length))];
}
