import { credentials } from './credentials.ts';
import { namedValues } from './named.ts';
import { privateKeyLines } from './private-keys.ts';
import { merged, occurrences, replaceSpans, type Span } from './spans.ts';
import { providerTokens } from './tokens.ts';

/** What is a secret by its shape or by its name, whoever it belongs to. The spans may overlap. */
export function recognised(text: string): Span[] {
  return [privateKeyLines, providerTokens, credentials, namedValues].flatMap((find) => find(text));
}

/** Masks what is recognised, and the `known` values wherever they stand. */
export function maskText(text: string, known: string[]): string {
  return replaceSpans(text, findSecrets(text, known));
}

export function findSecrets(text: string, known: string[]): Span[] {
  return merged(recognised(text).concat(known.flatMap((value) => occurrences(text, value))));
}
