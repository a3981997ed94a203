// Splits a request into tokens. At each point the longest phrase that means anything wins.
import { chunkAt, chunkMeaning, isHyphenated, type Vocabulary } from './chunks.ts';
import type { Lexicon } from './lexicon.ts';
import { quantitiesAt, withYears } from './quantities.ts';
import { withoutRemarks } from './remarks.ts';
import { hasChinese, type Meaning, merge, stems, type Token, WEIGHT } from './token.ts';
import { verbatimAt } from './verbatim.ts';

const MAX_PHRASE = 60;

let segmenter: Intl.Segmenter | undefined;

/** The dictionary's word that starts here, if it has a character that the lexicon lacks, and none that asks for an action. */
function strangeWordAt({ words }: Lexicon, request: string, at: number): string | undefined {
  const [here = '', next = ''] = request.slice(at, at + 2);
  if (
    !hasChinese(next) ||
    (words.has(here) && (words.has(next) || /[删移拷建加改找查列看不没未非别在的把里中下每各只第]/.test(here)))
  )
    return undefined;
  segmenter ??= new Intl.Segmenter('zh', { granularity: 'word' });
  const { index, segment = '' } = segmenter.segment(request).containing(at) ?? {};
  const overlaps = [2, 3].some((length) => words.has(request.slice(at + 1, at + 1 + length)));
  return index === at && segment.length === 2 && !overlaps && !/[行列]/.test(next) ? segment : undefined;
}

function tokensAt(vocabulary: Vocabulary, request: string, at: number): [length: number, Token[]] {
  const verbatim = verbatimAt(vocabulary, request, at);
  if (verbatim) return [verbatim[0], [verbatim[1]]];

  const { lexicon, glossaries } = vocabulary;
  const lower = request.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const found = quantitiesAt(lower, at);
  const compounds = new Map<number, Meaning[][]>();
  for (let length = 1; length <= Math.min(MAX_PHRASE, lower.length - at); length++) {
    if (/^\w[./]?\w/.test(lower.slice(at + length - 1))) continue;
    const phrase = lower.slice(at, at + length);
    const forms = [...stems(phrase), ...stems(phrase.replace(/(?<=\w)-(?=\w)/g, ' '))];
    const word = forms.find((form) => lexicon.words.has(form) || lexicon.compounds.has(form)) ?? '';
    const [plain, compound] = [lexicon.words.get(word), lexicon.compounds.get(word)];
    if (plain || compound) found.push([length, plain ?? {}]);
    // "in" and "get" are data only when they are written as the data has them: IN, GET.
    const isTested = /^ ?(is |为|是|= ?)? ?(true|false)\b/.test(lower.slice(at + length));
    const isGlue = plain?.weight === WEIGHT.glue && !/^([A-Z]{2}|[B-HJ-Z]\b)/.test(request.slice(at)) && !isTested;
    const local = glossaries.flatMap((glossary) => forms.flatMap((form) => glossary.get(form) ?? []).slice(0, 1));
    if (!isGlue) found.push(...local.map((meaning): [number, Meaning] => [length, meaning]));
    const parts = compound?.map((part) => [
      part,
      ...glossaries.flatMap((glossary) => glossary.get(part.senses?.[0] ?? '') ?? []),
    ]);
    // "Older" is a compound only where there is a column of ages for it to speak of.
    if (parts && !local.length && (!plain || parts.some((part) => part.length > 1))) compounds.set(length, parts);
  }
  const chunk = chunkAt(request, at);
  if (chunk && /[\w~]|^[#*/]$/.test(chunk) && !isHyphenated(vocabulary, request.slice(0, at), chunk)) {
    const isQuantity = found.some(([length, { values }]) => length === chunk.length && (values?.n ?? values?.nth));
    found.push([
      chunk.length,
      isQuantity
        ? { values: { word: chunk, numbered: chunk, ...(/^\d{4,}$/.test(chunk) && { path: chunk }) } }
        : chunkMeaning(vocabulary, request, at, chunk),
    ]);
  }

  // A Chinese word that the lexicon lacks is not the sum of its characters: 参数 is no count.
  const whole =
    hasChinese(request[at] ?? '') &&
    found.every(([size, { values }]) => size < 2 && !values?.n) &&
    strangeWordAt(lexicon, request, at);
  if (whole) return [whole.length, [merge(whole, [{ values: { word: whole }, weight: WEIGHT.unknown }])]];

  const length = Math.max(1, ...found.map(([size]) => size));
  const text = request.slice(at, at + length);
  const compound = compounds.get(length);
  if (compound) return [length, compound.map((meanings) => merge(text, meanings))];
  const meanings = found.flatMap(([size, meaning]) => (size === length ? meaning : []));
  if (meanings.length) {
    const token = merge(text, meanings);
    // "One" is more often a pronoun than a number, and what the rows are called adds nothing.
    const idle =
      /^(one|一)$/i.test(text) || (token.senses.includes('row') && !token.values.value && !token.values.entry);
    return [length, [idle ? { ...token, weight: WEIGHT.vague } : token]];
  }
  if (/\p{L}/u.test(text)) return [1, [merge(text, [{ values: { word: text }, weight: WEIGHT.unknown }])]];
  if (text === '、') return [1, [merge(text, [{ senses: ['and'] }])]];
  return [1, /[,;:.?!()，；：。？！（）—]/.test(text) ? [merge(text, [{ senses: ['pause'] }])] : []];
}

const isUnknownChinese = (token: Token | undefined): boolean =>
  token?.weight === WEIGHT.unknown && !token.senses.length && hasChinese(token.text);

/** Two of these in a row are one name: "Ms Novak". */
const isProperName = (token: Token | undefined): boolean =>
  /^[A-Z][a-z]+( [A-Z][a-z]+)*$/.test(token?.values.text ?? '') &&
  Object.keys(token?.values ?? {}).every((type) => /^(text|word|path)$/.test(type)) &&
  (token?.senses ?? []).every((sense) => sense === 'thing');

/** Whether a folder is named only to say where the next name is: "docs 里的 guide.md". */
function isLocator(tokens: Token[], at: number): boolean {
  const { dir } = tokens[at]?.values ?? {};
  const next = tokens.slice(at + 1).find(({ weight, senses }) => weight > WEIGHT.vague && !senses.includes('folder'));
  const isInside = next?.values.entry?.startsWith(`${dir}/`) && !next.text.includes('/');
  return Boolean(
    dir &&
      isInside &&
      tokens.slice(at + 1, at + 3).some(({ senses, text }) => senses.includes('in') && hasChinese(text)),
  );
}

export function split(vocabulary: Vocabulary, request: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < request.length; ) {
    const [length, found] = request[at] === ' ' ? [1, []] : tokensAt(vocabulary, request, at);
    const last = tokens.at(-1);
    if (last && isUnknownChinese(last) && isUnknownChinese(found[0]) && request[at - 1] !== ' ') {
      last.text += found[0]?.text;
      last.values.word = last.text;
    } else if (last && isProperName(last) && isProperName(found[0])) {
      const text = `${last.text} ${found[0]?.text}`;
      Object.assign(last, { text, senses: [], values: { text, word: text }, weight: WEIGHT.firm });
    } else tokens.push(...found);
    at += length;
  }
  return withoutRemarks(withYears(tokens.filter((_, at) => !isLocator(tokens, at))));
}
