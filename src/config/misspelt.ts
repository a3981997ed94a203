import { closest, distance } from 'fastest-levenshtein';
import { UsageError } from '../system/errors.ts';
import { OTHER_VARIABLES, variableFor } from './layers.ts';
import { SETTING_NAMES } from './schema.ts';

const MAX_TYPOS = 2;

/**
 * What to say of a `TILLER_` variable that Tiller does not know. A near miss is an error: to go on without a misspelt
 * address or model would send the conversation elsewhere. Any other name may be another program's.
 */
export function unknownVariable(name: string, origin: string): string {
  const meant = closest(name, [...SETTING_NAMES.map(variableFor), ...OTHER_VARIABLES]);
  const message = `${name} (${origin}) is not one of Tiller's settings.`;
  if (distance(name, meant) <= MAX_TYPOS) throw new UsageError(message, `Did you mean ${meant}?`);
  return `${message} It is ignored.`;
}
