// A value is what the reviewer knows of a word: a string in which control characters (marks) stand for unknown text and
// for wildcards. So values can be joined like any strings, and a quoted `*` is never taken for a glob.

/** Any text at all. */
export const ANY = '\x00';
/** A variable that neither the command nor the given environment sets. */
export const UNSET = '\x01';
/** Names of files from a listing that did not single out secrets. */
export const LISTED = '\x02';
/** Everything below a folder. */
export const EVERYTHING = '\x03';
/** A doubled mark says that the listing holds no links, or only links that were checked. */
export const withoutLinks = (listing: string): string => listing.replace(/[\x02\x03]/, '$&$&');
export const mayListLinks = (value: string): boolean => /(?<![\x02\x03])[\x02\x03](?![\x02\x03])/.test(value);
export const NUMBER = '\x04';
/** One word with no space and no leading dash, such as a user's name or a commit's hash. */
export const WORD = '\x05';
export const EVERY_CONTAINER = '\x06';
/** A table with a row for every container. */
export const CONTAINER_TABLE = ANY + EVERY_CONTAINER;
export const STAR = '\x0e';
const QUESTION = '\x0f';
const OPEN = '\x10';
const CLOSE = '\x11';

const MARKS = /[\x00-\x06\x0e-\x13]/g;

export const isKnown = (value: string): boolean => !/[\x00-\x06]/.test(value);
export const isGlob = (value: string): boolean => /[\x0e-\x10]/.test(value);
/** It has no unknown piece and no wildcard. */
export const isExact = (value: string): boolean => value.search(MARKS) < 0;
export const isNumber = (value: string): boolean => /^[-+]?[\d\x01\x04]*$/.test(value.trim());
/** Whether an unquoted use could turn into several words. */
export const maySplit = (value: string): boolean => /[\x00-\x03]/.test(value);

/** Makes a value of outside text. A control character in it becomes `ANY`, so that it can't pose as another mark. */
export const literal = (text: string): string => text.replace(MARKS, ANY);

/** The text up to the first piece that is unknown or a wildcard. */
export function fixedStart(value: string): string {
  const end = value.search(MARKS);
  return end < 0 ? value : value.slice(0, end);
}

export const withoutWildcards = (value: string): string => value.replace(/\x10[^\x11]*\x11|[\x0e\x0f]/g, '');

/** A value of the same shape with a plain letter for every mark. */
export const specimen = (value: string): string => value.replace(/\x10[^\x11]*\x11/g, 'x').replace(MARKS, 'x');

/** Reads `*`, `?` and `[…]` in the text as wildcards. */
export function asGlob(text: string): string {
  return text.replace(/\*+|\?|\[([!^]?\]?(?:\[:\w+:\]|[^\]/]){0,64})\]/g, (match, set?: string) => {
    if (set === undefined) return match === '?' ? QUESTION : STAR;
    return set === '' ? match : OPEN + set + CLOSE;
  });
}

/** The value as a person would write it. */
export function display(value: string): string {
  return value.replace(MARKS, (mark) => '*?[]'[[STAR, QUESTION, OPEN, CLOSE].indexOf(mark)] ?? '…');
}

export const toPattern = (value: string): string => display(value.replace(/[*?[\]\\]/g, '\\$&'));

function inSet(set: string, character: string): boolean {
  // Named classes and ranges depend on the locale, so they are taken to match anything.
  if (/\[:|.-./.test(set)) return true;
  return /^[!^]/.test(set) ? !set.includes(character, 1) : set.includes(character);
}

/** Matches one file name, backtracking only to the last `*`. A regular expression could take exponential time. */
export function matchesName(glob: string, name: string): boolean {
  let at = 0;
  let index = 0;
  let retry: [number, number] | undefined;
  while (index < name.length) {
    const mark = glob[at];
    const end = mark === OPEN ? Math.max(at, glob.indexOf(CLOSE, at)) : at;
    const character = name.charAt(index);
    if (mark === STAR) {
      retry = [++at, index];
    } else if (mark === OPEN ? inSet(glob.slice(at + 1, end), character) : mark === QUESTION || mark === character) {
      at = end + 1;
      index++;
    } else if (retry) {
      at = retry[0];
      index = ++retry[1];
    } else return false;
  }
  return glob.slice(at).replaceAll(STAR, '') === '';
}
