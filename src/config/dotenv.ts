import { statSync } from 'node:fs';
import { parseEnv } from 'node:util';
import { errorCode, UsageError } from '../system/errors.ts';
import { readIfPresent } from '../system/files.ts';
import { type Layer, MAX_SETTINGS_BYTES, type Variables, variablesLayer } from './layers.ts';

/** A fault in the project's `.env` is an error only if the file has such a name. Otherwise the file is skipped. */
const CONCERNS_TILLER = /TILLER_|_API_KEY/i;
const QUOTED_VALUE = /^([\w.-]+)=(["'`])((?:\\[\s\S]|(?!\2)[^\\])*)(\2?)(.*)/gm;

/**
 * A value may span lines, so a missing quote makes it run on to the next value's opening quote, or to the end. No
 * message quotes a value.
 */
function unclosedQuote(path: string, text: string): string | undefined {
  for (const { 1: name, 2: quote = '', 3: value = '', 4: closing, 5: rest = '', index } of text.matchAll(
    QUOTED_VALUE,
  )) {
    // In a value such as 'C:\', the backslash escapes nothing.
    if (value.split('\n', 1)[0]?.trimEnd().endsWith(quote)) continue;
    if (closing && (!value.includes('\n') || /^\s*(#|$)/.test(rest))) continue;
    return `${path}:${text.slice(0, index).split('\n').length}: the quote after ${name}= is not closed.`;
  }
  return undefined;
}

function parse(text: string): Variables {
  const entries = Object.entries(parseEnv(text));
  return Object.fromEntries(entries.map(([name, value]) => [name.replace(/^.*\n/s, '').trim().toUpperCase(), value]));
}

export async function dotenvLayer(path: string): Promise<Layer | undefined> {
  const skipped = (fault: string): Layer => ({
    origin: path,
    global: {},
    notices: [`${fault} The file is not used.`],
  });
  if (statSync(path).size > MAX_SETTINGS_BYTES) return skipped(`${path} is larger than 5 MB.`);
  let text: string;
  try {
    text = readIfPresent(path) ?? '';
  } catch (error) {
    if (errorCode(error) !== 'EACCES') throw error;
    return skipped(`${path} is not yours to read.`);
  }
  const concerns = CONCERNS_TILLER.test(text.replaceAll('\0', ''));
  if (text.includes('\0')) {
    if (concerns) throw new UsageError(`${path} is not UTF-8 text.`, 'Save it as UTF-8.');
    return undefined;
  }
  // parseEnv takes the white space around a name, and a line with no `=`, as part of the next name.
  const tidy = text
    .replace(/\r\n?/g, '\n')
    .replace(/^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*/gm, '$1=')
    .replace(/^[ \t]+(?=#|$)/gm, '');
  const fault = unclosedQuote(path, tidy);
  if (fault && concerns) throw new UsageError(fault, 'Close it, or remove it.');
  return fault ? skipped(fault) : variablesLayer(path, parse(tidy));
}
