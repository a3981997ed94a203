// Splits a request into tokens. At each point the longest phrase that means anything wins, and nothing is thrown away.
import { nameMeaning, runMeaning, type Vocabulary } from './names.ts';
import { quantitiesAt } from './quantities.ts';
import { hasChinese, hasSense, isMeaningful, type Meaning, merge, stems, type Token, WEIGHT } from './token.ts';
import { locate } from './tree.ts';

/** A length of text, and what it may mean. */
type Span = [length: number, meaning: Meaning];

const MAX_PHRASE = 60;
const QUOTED = /"([^"]+)"|(?<![a-z\d])'(.+?)'(?![a-z\d])|`([^`]+)`|“([^”]+)”|‘([^’]+)’|「([^」]+)」|《([^》]+)》/iy;
/** In Chinese, several English words after "contains", "a line" or "change to" are one piece of text. */
const DICTATED = /(?<=(?:包含|含有|一行|[改换][成为]) ?)([\w=:#-]+(?: [\w=:-]+)+)(?= ?[\p{sc=Han}，。？]|$)/uy;
/** Here even a word that the lexicon knows is a name. */
const INTRODUCED =
  /(?<=\b(?:called|named|the (?:word|string|keyword|prefix|suffix)) |(?:名为|叫做?) ?)(?!(?:after|like|with|in|by|from|to|count|frequency|of|for|the|as|and|it|that|is|an?)\b)([\w./*-]*[\w*])/y;
const RUN = /[\w~./*$@#+=%[-](?:[\w~./*$@#+=%[\]-]|[:?&](?=[\w/.]))*/y;
/** A new file's name in Chinese, which only its place after a space sets apart. */
const CHINESE_NAME = /(?<= )[\w./-]*(?:\p{sc=Han}[\w/-]*){1,8}(?:(?:\.tar)?\.[a-z]\w{0,4}\b|\/(?= |$))/uy;

function matchAt(patterns: RegExp[], text: string, at: number): RegExpExecArray | undefined {
  for (const pattern of patterns) pattern.lastIndex = at;
  return patterns.flatMap((pattern) => [pattern.exec(text) ?? undefined]).find(Boolean);
}

/** What the tree, the data and the repository make of a phrase, given its forms. */
const localMeanings = ({ glossaries }: Vocabulary, forms: string[]): Meaning[] =>
  glossaries.flatMap((glossary) => forms.flatMap((form) => glossary.get(form) ?? []).slice(0, 1));

function quotation(vocabulary: Vocabulary, request: string, text: string): Token {
  const isRegex = /match|pattern|匹配/i.test(request) && /[\^$*+?[|\\]/.test(text);
  const meanings = localMeanings(vocabulary, [text.toLowerCase()]);
  const token = merge(text, [nameMeaning(vocabulary.tree, text, true), ...meanings, { senses: ['quoted'] }]);
  // The recipes take text as it stands, so they can't take an escape or a regular expression.
  return isRegex || /\\[nrt]/.test(text) ? { ...token, values: { glob: token.values.glob } } : token;
}

function formsOf(text: string): string[] {
  const phrase = text.toLowerCase();
  return [...stems(phrase), ...stems(phrase.replace(/(?<=\w)-(?=\w)/g, ' '))];
}

function phraseMeanings(vocabulary: Vocabulary, text: string): Meaning[] {
  const { words, compounds } = vocabulary.lexicon;
  const forms = formsOf(text);
  const form = forms.find((one) => words.has(one) || compounds.has(one));
  const word = form === undefined ? undefined : (words.get(form) ?? {});
  // "In" and "get" are data only when they are written as the data has them: IN, GET.
  if (word?.weight === WEIGHT.glue && !/^[A-Z]{2}/.test(text)) return [word];
  const isPast = text.endsWith('ed') && form !== text.toLowerCase() && word?.senses?.includes('action');
  return [...(word ? [word] : []), ...localMeanings(vocabulary, forms), ...(isPast ? [{ senses: ['past'] }] : [])];
}

function phrasesAt(vocabulary: Vocabulary, request: string, at: number): Span[] {
  return Array.from({ length: Math.min(MAX_PHRASE, request.length - at) }, (_, index) => index + 1)
    .filter((length) => !/^\w[./]?\w/.test(request.slice(at + length - 1)))
    .flatMap((length) => phraseMeanings(vocabulary, request.slice(at, at + length)).map((one): Span => [length, one]));
}

function runAt(vocabulary: Vocabulary, request: string, at: number, quantities: Span[]): Span[] {
  const run = matchAt([CHINESE_NAME, RUN], request, at)?.[0].replace(/(?<=[^.])\.+$/, '');
  if (!run || !/[\w~]|^(#|\/|\.\.)|^\.\/$/.test(run) || /^\w-/.test(request.slice(at - 1, at + 1))) return [];
  if (quantities.some(([length]) => length === run.length)) return [[run.length, { values: { word: run } }]];
  // Known words or numbers joined by a hyphen, as in `tab-separated` and `3-5`, are read one by one.
  const isKnown = (word: string): boolean => formsOf(word).some((form) => vocabulary.lexicon.words.has(form));
  const isJoined =
    /^\d+-\d+$/.test(run) || (run.includes('-') && !hasChinese(request) && run.split('-').every(isKnown));
  if (isJoined && !locate(vocabulary.tree, run)) return [];
  return [[run.length, runMeaning(vocabulary, request.slice(0, at), run, request.slice(at + run.length))]];
}

function tokensAt(vocabulary: Vocabulary, request: string, at: number): [length: number, Token[]] {
  const quoted = matchAt([QUOTED, DICTATED, INTRODUCED], request, at);
  if (quoted) return [quoted[0].length, [quotation(vocabulary, request, quoted.slice(1).join(''))]];
  const lowerCase = request.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const quantities = quantitiesAt(lowerCase, at);
  const spans = [...quantities, ...phrasesAt(vocabulary, request, at), ...runAt(vocabulary, request, at, quantities)];
  const length = Math.max(1, ...spans.map(([size]) => size));
  const text = request.slice(at, at + length);
  const meanings = spans.flatMap(([size, meaning]) => (size === length ? meaning : []));
  if (!meanings.length) {
    const isPause = /[,;:.?!()，；：。？！（）—\n]/.test(text);
    return [1, [merge(text, [isPause ? { senses: ['pause'] } : { weight: WEIGHT.unknown }])]];
  }
  const token = merge(text, meanings);
  // A phrase such as 行数 is several tokens, unless the data or the tree gives it a meaning.
  const senses = token.weight ? [] : formsOf(text).flatMap((form) => vocabulary.lexicon.compounds.get(form) ?? []);
  const parts = [...new Set(senses)].map((sense) =>
    merge(text, [{ senses: [sense], weight: WEIGHT.firm }, ...localMeanings(vocabulary, [sense])]),
  );
  return [length, parts.length ? parts : [token]];
}

/** Whether a word only introduces the name after it: "the script run.sh", "docs 里的 guide.md". */
function isIntroduction({ values: { ext, dir }, text }: Token, at: number, tokens: Token[]): boolean {
  if (ext && /^\p{L}/u.test(text)) return Boolean(tokens[at + 1]?.values.file?.endsWith(`.${ext}`));
  const next = tokens.slice(at + 1).find((token) => isMeaningful(token) && !hasSense(token, 'folder'));
  const isLocated = tokens.slice(at + 1, at + 3).some((token) => hasSense(token, 'in') && hasChinese(token.text));
  return Boolean(dir && isLocated && next?.values.entry === `${dir}/${next?.text}`);
}

export function split(vocabulary: Vocabulary, request: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < request.length; ) {
    const isGap = request[at] === ' ' || /^[a-z\d]-[a-z\d]/i.test(request.slice(at - 1, at + 2));
    const [length, found] = isGap ? [1, []] : tokensAt(vocabulary, request, at);
    tokens.push(...(request[at] === '、' ? [merge('、', [{ senses: ['and'] }])] : found));
    at += length;
  }
  return tokens.filter((token, at) => !isIntroduction(token, at, tokens));
}
