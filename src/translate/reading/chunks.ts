// Runs of Latin letters and signs in a request: each is a name, or a word that the lexicon may know.
import type { Lexicon } from './lexicon.ts';
import { CHARSET, entryValues, nameMeaning } from './names.ts';
import { type Glossary, hasChinese, type Meaning, stems, WEIGHT } from './token.ts';
import { hasNamesakes, locate, type Tree } from './tree.ts';

export interface Vocabulary {
  lexicon: Lexicon;
  tree: Tree;
  glossaries: Glossary[];
}

const CHUNK = /[\w~./*$@#+=%[-](?:<\w+>|[\w~./*$@#+=%[\]-]|[:?&](?=[\w/.]))*/y;
/** A new file's name in Chinese, which only its place after a space sets apart. */
const CHINESE_NAME =
  /(?<= )(?:[\w./-]*(?:\p{Script=Han}[\w/-]*){1,8}(?:(?:\.tar)?\.[a-z]\w{0,4}\b|\/(?= |$))|[\w./-]+\/(?![下里中目文的])\p{Script=Han}{1,4}(?=[ ，。]|$))/uy;
const PLACE_BEFORE =
  /\b(in|on|under|from|to|into|inside|within|of|below|beneath|folder|directory|except|excluding|and|up|zip|tar|pack|bundle|compress|archive|copy|clone|chmod|link|symlink) (the |my )?$/;
const PLACE_AFTER = /^ ?(sub)?(folder|director|dir\b|tree\b|into\b|to\b|has\b|have\b|contain|take)/;

const PLAINLY_A_PLACE =
  /\b(in|under|of|on|up|from|into|link|symlink|pack|zip|tar|copy) $|\b(in|under|to|into|from) the $/i;

export function stickyMatch(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Without the full stop of its sentence. */
export const chunkAt = (request: string, at: number): string | undefined =>
  (stickyMatch(CHINESE_NAME, request, at) ?? stickyMatch(CHUNK, request, at))?.[0].replace(/(?<=[^.])\.+$/, '');

export function chunkMeaning({ tree, lexicon }: Vocabulary, request: string, at: number, chunk: string): Meaning {
  const lower = chunk.toLowerCase();
  const known = stems(lower).some((stem) => lexicon.words.has(stem) || lexicon.compounds.has(stem));
  const [before, after] = [request.slice(0, at), request.slice(at + chunk.length)];
  const capitalised = /[A-Z]/.test(/(^|[.?!:;] )$/.test(before) ? chunk.slice(1) : chunk) && chunk !== 'I';
  // A lone tilde is far more often the end of an editor's backup than the whole home folder.
  if (chunk === '~' && /\bend|backup|结尾|备份/i.test(request)) return nameMeaning(tree, '*~');
  const foreign = hasChinese(request);
  const entry = locate(tree, chunk);
  const isName = capitalised || foreign || /[^a-z-]|^-/i.test(chunk) || (!entry && hasNamesakes(tree, chunk));
  if ((!known && isName) || CHARSET.test(chunk)) return nameMeaning(tree, chunk);
  const values = { word: chunk, path: chunk, ...((capitalised || foreign) && { text: chunk }) };
  if (entry && (!known || foreign || isPlace(lexicon, chunk, entry.path === chunk, before, after) || capitalised))
    return { values: { ...values, ...entryValues(entry), text: undefined }, weight: WEIGHT.firm };
  return { values, weight: known ? WEIGHT.glue : WEIGHT.unknown };
}

/** Whether an everyday word, which is also some entry's name, stands where a name would. */
function isPlace({ words }: Lexicon, word: string, liesHere: boolean, before: string, after: string): boolean {
  // A folder called "in" or "etc" is seldom what that word means.
  if (words.get(word)?.weight === WEIGHT.glue)
    return /^ (folder|dir)/.test(after) || (word.length > 2 && PLAINLY_A_PLACE.test(before));
  // "Empty directories" are not a/b/empty.
  if (!liesHere)
    return PLAINLY_A_PLACE.test(before) || (PLACE_AFTER.test(after) && !/^ (directories|folders)/.test(after));
  return PLACE_BEFORE.test(before.toLowerCase()) || PLACE_AFTER.test(after);
}

/** Words or numbers joined by a hyphen, as in `tab-separated` and `3-5`, are read one by one. */
export function isHyphenated({ lexicon, tree }: Vocabulary, before: string, chunk: string): boolean {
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
