/** The passwords of examples and development set-ups, and the words that stand where a value would in code. */
const STOCK =
  /^(?:postgres(?:ql)?|mysql|mariadb|mongodb|redis|root|admin|guest|user|tiger|foo|bar|abc|xyz|(?:my|some|new|old|the|top|super)?[_-]?(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key)|test(?:ing)?|default|localhost|development|production|true|false|null|none|nil|undefined|string|boolean|number|required|optional|enabled|disabled|hidden|unknown|include|same-origin)$/i;
const EXAMPLE =
  /example|placeholder|change[_-]?(?:me|it|this)|redacted|(?<![a-z])(?:your|dummy)[_ -]|[_-]here$|x{5}|\*{3}|\.{3}|\u2026|\[masked\]/i;
/** A variable, a substitution or a slot in a template. */
const REFERENCE =
  /^\$(?:[A-Z_][A-Z\d_]*|[a-z_][a-z_]*(?:[A-Z][a-z]+)*|\d|env:\w+)$|\$\{\w|\$\([a-z]|\{\{|^\$[{(]|^[#%]?\{[\w.![\]]*(?:\}|$)|^<[\w -]+(?:>|$)|^\[[a-z -]+\]$|^%(?:\w+%|\(\w+\)s|[sdrv])$/;
const LOCATION = /^(?:[~.]{0,2}\/[\w.@ -]+(?:\/[\w.@ -]*)*$|[A-Za-z]:\\|[a-z][a-z\d+]*:\/\/|arn:)/;
const WORDS = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g;

export const nameWords = (text: string): string[] => text.match(WORDS) ?? [];

/** Whether it looks generated: case and digits change far more often than in words, or it has few vowels. */
export function looksRandom(value: string): boolean {
  const words = nameWords(value);
  const { length } = words.join('');
  if (length < 12 || !/[a-z]/i.test(value)) return false;
  const changes = words.length - (value.match(/[a-z\d]+/gi)?.length ?? 0);
  const vowels = value.match(/[aeiouy]/gi)?.length ?? 0;
  const capitals = (value.match(/[A-Z]/g)?.length ?? 0) / length;
  const isCamelCase = vowels > length / 4 && /[a-z]{4}.*[A-Z][a-z]{4}/.test(value);
  if (changes >= length / 3.6 || (changes >= 4 && /\d[a-z]+\d/i.test(value))) return true;
  if (length >= 16 && changes >= 3 && capitals > 0.33 && !isCamelCase) return true;
  return length >= 20 && vowels < length / 5 && words.some((word) => word.length > 12);
}

/** Whether the text only stands where a secret would: an example, a reference or a path. */
export function isPlaceholder(value: string): boolean {
  if (STOCK.test(value) || EXAMPLE.test(value) || REFERENCE.test(value) || /^(.)\1*$/.test(value)) return true;
  return LOCATION.test(value) && !(value.startsWith('/') && looksRandom(value));
}

export const isHashOrId = (value: string): boolean => /^(?:sha\d+[:-].*|[\da-f-]+)$/i.test(value);
