import { distance } from 'fastest-levenshtein';

const letters = (word: string): string => [...word].sort().join('');

/** One slip in a short name, where two letters swapped count as one, or two slips in a long name. */
export function isNearlyOneOf(word: string, names: string[]): boolean {
  const typed = word.toLowerCase();
  return names.some((name) => distance(typed, name) <= (name.length > 6 || letters(typed) === letters(name) ? 2 : 1));
}
