// SQLite's tokenizer takes a run of Chinese for one word, and camelCase too. Both are taken apart before it sees them.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}ー]+/gu;
const CAMEL_CASE = /\b[A-Za-z][a-zA-Z\d]{2,60}\b/g;
const HUMP = /(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g;
const MAX_QUERY_TERMS = 64;
/** They are in most passages, so they cost time and tell nothing. */
const COMMON = new Set(
  `a an and are as at be by can do does for from how i in is it its me my of on or s should that the there this to was
  what when where which who why will with you your`.split(/\s+/),
);

/** Each character with the next one, and the last alone: so every character begins a term. */
function pairs(run: string): string[] {
  return [...run].map((character, index, all) => character + (all[index + 1] ?? ''));
}

function withParts(word: string): string {
  const parts = /.[A-Z]/.test(word) ? word.replace(HUMP, ' ') : word;
  return parts === word ? word : `${word} ${parts}`;
}

export function indexTerms(text: string): string {
  return text
    .normalize('NFKC')
    .replace(UNSPACED, (run) => ` ${pairs(run).join(' ')} `)
    .replace(CAMEL_CASE, withParts);
}

/** An FTS5 phrase for each word to look for. They are quoted, so none is read as an operator. */
export function phrasesOf(query: string): string[] {
  const unspaced: string[] = [];
  const rest = query.normalize('NFKC').replace(UNSPACED, (run) => {
    const whole = pairs(run).slice(0, -1);
    unspaced.push(...(whole.length ? whole.map((pair) => `"${pair}"`) : [`"${run}"*`]));
    return ' ';
  });
  const words =
    rest
      .replace(CAMEL_CASE, withParts)
      .toLowerCase()
      .match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  const telling = words.filter((word) => !COMMON.has(word));
  const chosen = (telling.length || unspaced.length ? telling : words).map((word) => `"${word}"`);
  return [...new Set([...chosen, ...unspaced])].slice(0, MAX_QUERY_TERMS);
}
