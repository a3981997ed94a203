// Splits a request into tokens. At each point the longest phrase that means anything wins.
import type { Lexicon } from './lexicon.ts';
import { CHARSET, entryValues, nameMeaning } from './names.ts';
import { quantitiesAt, withYears } from './quantities.ts';
import { withoutRemarks } from './remarks.ts';
import { type Glossary, hasChinese, type Meaning, merge, stems, type Token, WEIGHT } from './token.ts';
import { hasNamesakes, locate, type Tree } from './tree.ts';

export interface Vocabulary {
  lexicon: Lexicon;
  tree: Tree;
  glossaries: Glossary[];
}

const MAX_PHRASE = 60;
const QUOTED = /"([^"]+)"|(?<![a-z\d])'(.+?)'(?![a-z\d])|`([^`]+)`|“([^”]+)”|‘([^’]+)’|「([^」]+)」|《([^》]+)》/iy;
const CHUNK = /[\w~./*$@#+=%[-](?:<\w+>|[\w~./*$@#+=%[\]-]|[:?&](?=[\w/.]))*/y;
/** A new file's name in Chinese, which only its place after a space sets apart. */
const CHINESE_NAME =
  /(?<= )(?:[\w./-]*(?:\p{Script=Han}[\w/-]*){1,8}(?:(?:\.tar)?\.[a-z]\w{0,4}\b|\/(?= |$))|[\w./-]+\/(?![下里中目文的])\p{Script=Han}{1,4}(?=[ ，。]|$))/uy;
const PLACE_BEFORE =
  /\b(in|on|under|from|to|into|inside|within|of|below|beneath|folder|directory|except|excluding|and|up|zip|tar|pack|bundle|compress|archive|copy|clone|chmod|link|symlink) (the |my )?$/;
const PLACE_AFTER = /^ ?(sub)?(folder|director|dir\b|tree\b|into\b|to\b|has\b|have\b|contain|take)/;

const ENGLISH_RUN =
  /(?:[\w=:]+ )+[\w=.]+(?= ?(?:都|全部?)?(?:改|换|替换)[成为])|(?<=(?:改|换|替换)[成为] ?)(?:[\w=:]+ )+[\w=.]+(?![\w./])/y;
/** In Chinese, all the English after "add a line" or "the message is" is that text. */
const DICTATED =
  /(?<=(?:[加入写]一行|[加入]上?一句|内容[为是]|(?:说明|信息|消息)[写为是]?)[:：]? ?)[!-~][ -~]* [!-~]+(?=$|[，。；])/y;
const ELEMENT = /<\/?(\w+)>/y;
const SHEBANG = /#!\/[\w/]+(?:(?<=\/env) \w+)?/y;
/** After these, even a word that the lexicon knows is a name. */
const NAME_BEFORE = /(\b(called|named|call it|name it|the (word|string|keyword|prefix|suffix)) |(名为|叫|叫做) ?)$/;

function stickyMatch(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** A run of Latin letters and signs: a name if it looks like one, else a word that the lexicon may know. */
function chunkMeaning({ tree, lexicon }: Vocabulary, request: string, at: number, chunk: string): Meaning {
  const lower = chunk.toLowerCase();
  const known = stems(lower).some((stem) => lexicon.words.has(stem) || lexicon.compounds.has(stem));
  const [before, after] = [request.slice(0, at), request.slice(at + chunk.length)];
  const capitalised = /[A-Z]/.test(/(^|[.?!:;] )$/.test(before) ? chunk.slice(1) : chunk) && chunk !== 'I';
  // A lone tilde is far more often the end of an editor's backup than the whole home folder.
  if (chunk === '~' && /\bend|backup|结尾|备份/i.test(request)) return nameMeaning(tree, '*~');
  const foreign = hasChinese(request);
  if (!known && (capitalised || foreign || /[^a-z-]|^-/i.test(chunk))) return nameMeaning(tree, chunk);
  if (CHARSET.test(chunk)) return nameMeaning(tree, chunk);
  // An everyday word is a name only of what lies right here: "empty" is not a/b/empty.
  const located = locate(tree, chunk);
  const entry =
    known &&
    !foreign &&
    located?.path !== chunk &&
    !PLACE_AFTER.test(after.replace(/^ directories|^ folders/, '')) &&
    !/\b(in|under|to|into|from) (the )?$/i.test(before)
      ? undefined
      : located;
  if (!entry && !known && hasNamesakes(tree, chunk)) return nameMeaning(tree, chunk);
  const placed = !known || foreign || PLACE_BEFORE.test(before.toLowerCase()) || PLACE_AFTER.test(after);
  const values = { word: chunk, path: chunk, ...((capitalised || foreign) && { text: chunk }) };
  // A folder called "in" is not what that word means.
  const isSettled =
    /^ (folder|dir)/.test(after) ||
    (chunk.length > 2 && /\b(in|under|of|on|up|from|link|symlink|pack|zip|tar|copy) $/i.test(before));
  const isGlue = lexicon.words.get(lower)?.weight === WEIGHT.glue && !foreign && !isSettled;
  if (entry && !isGlue && (placed || capitalised))
    return { values: { ...values, ...entryValues(entry), text: undefined }, weight: WEIGHT.firm };
  return { values, weight: known ? WEIGHT.glue : WEIGHT.unknown };
}

/** Words or numbers joined by a hyphen, as in `tab-separated` and `3-5`, are read one by one. */
function isHyphenated({ lexicon, tree }: Vocabulary, before: string, chunk: string): boolean {
  if (chunk.startsWith('-')) return /\w$/.test(before);
  if (/[a-z]/i.test(chunk) && (hasChinese(before) || /\b(branch|folder|directory) $/.test(before))) return false;
  const isPlain = (word: string): boolean =>
    /^\d{1,3}$/.test(word) || stems(word).some((stem) => lexicon.words.has(stem));
  return (
    chunk.includes('-') &&
    !/[/.]|-\d+-|^[a-z]+-\d/.test(chunk) &&
    chunk.toLowerCase().split('-').every(isPlain) &&
    !locate(tree, chunk) &&
    !/^(new|old|my|test|release)-/.test(chunk)
  );
}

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
  const { lexicon, tree, glossaries } = vocabulary;
  const lower = request.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  const quoted = stickyMatch(QUOTED, request, at);
  if (quoted) {
    const text = quoted.slice(1).join('');
    const meanings = glossaries.flatMap((glossary) => glossary.get(text.toLowerCase()) ?? []);
    return [quoted[0].length, [merge(text, [nameMeaning(tree, text, true), ...meanings, { senses: ['quoted'] }])]];
  }

  const name =
    NAME_BEFORE.test(lower.slice(0, at)) &&
    !request.slice(0, at).endsWith('Word ') &&
    (stickyMatch(CHINESE_NAME, request, at) ?? stickyMatch(CHUNK, request, at))?.[0].replace(/\.+$/, '');
  if (name && !/^(after|like|with|in|by|from|to|count|of|for|the|as|and|it)$/.test(name)) {
    const meanings = glossaries.flatMap((glossary) => glossary.get(name.toLowerCase()) ?? []);
    return [name.length, [merge(name, [nameMeaning(tree, name, true), ...meanings, { senses: ['quoted'] }])]];
  }

  // In Chinese, a run of plain English words on either side of "change to" is one piece of text.
  const run = (stickyMatch(ENGLISH_RUN, request, at) ??
    stickyMatch(DICTATED, request, at) ??
    stickyMatch(SHEBANG, request, at))?.[0];
  if (run)
    return [run.length, [merge(run, [{ values: { text: run, word: run }, senses: ['quoted'], weight: WEIGHT.firm }])]];

  const [tag, element] = stickyMatch(ELEMENT, request, at) ?? [];
  if (tag) return [tag.length, [merge(tag, [{ values: { element, text: tag }, weight: WEIGHT.firm }])]];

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
  const chunk = (stickyMatch(CHINESE_NAME, request, at) ?? stickyMatch(CHUNK, request, at))?.[0].replace(
    /(?<=[^.])\.+$/,
    '',
  );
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
    } else tokens.push(...found);
    at += length;
  }
  return withoutRemarks(withYears(tokens.filter((_, at) => !isLocator(tokens, at))));
}
