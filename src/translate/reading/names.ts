// What a name in a request may be: a path, a pattern, a program, an address, or text to look for.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Lexicon } from './lexicon.ts';
import { type Glossary, hasChinese, type Meaning, stems, type Values, WEIGHT } from './token.ts';
import { type Entry, locate, type Tree } from './tree.ts';

/** All that gives the words of a request a meaning. */
export interface Vocabulary {
  lexicon: Lexicon;
  tree: Tree;
  /** The folders of PATH. */
  programFolders: string[];
  glossaries: Glossary[];
}

const ADDRESS = /^(https?:\/\/\S+|git@\S+|\S+:[/~]\S*|\d+(\.\d+){3}|[\w.-]+\.(com|org|net|io|cn|dev|edu)|localhost)$/i;
const CHARSET = /^(gbk|gb2312|gb18030|big5|utf-?(8|16\w*)|latin1|iso-?8859-\d+|euc-\w+|cp\d+|windows-\d+)$/i;
const BEFORE_PLACE = /\b(in|under|from|to|into|inside|within|of|below|beneath|folder|directory|except) (the |my )?$/i;
const AFTER_PLACE = /^ (sub)?(folder|directory|dir|tree)\b/;
const BEFORE_NEW_NAME = /\b(to|into|as|folder|directory|dir) $/i;

function archiveValues(path: string): Values {
  if (/.\.tar$/i.test(path)) return { tar: path, appendable: path };
  if (/.\.(tar\.(gz|bz2|xz|zst)|tgz)$/i.test(path)) return { tar: path };
  if (/.\.(zip|jar)$/i.test(path)) return { zip: path };
  return /.\.(gz|xz|bz2|zst)$/i.test(path) ? { compressed: path } : {};
}

function pathValues(path: string): Values {
  const hasExtension = /[^/]\.[a-z]\w*$/i.test(path);
  const values = { path, leaf: path.includes('/') ? undefined : path, ...archiveValues(path) };
  if (values.tar ?? values.zip) return values;
  return { ...values, ...(hasExtension ? { member: path } : { place: path }) };
}

function entryValues(name: string, { path, folder }: Entry): Values {
  const kind = folder ? { dir: path, place: path } : { file: path, place: undefined, ...archiveValues(path) };
  return { ...pathValues(name), ...kind, word: name, entry: path, nested: path.includes('/') ? path : undefined };
}

/** A name that is no one thing's path. */
function unplacedValues({ entries }: Tree, name: string, path: string): Values {
  const text = { text: name, word: name };
  if (ADDRESS.test(name)) return { ...text, url: name };
  if (CHARSET.test(name)) return { ...text, charset: name };
  const values = { ...text, ...pathValues(path) };
  if (entries.some((entry) => entry.folder && basename(entry.path) === path)) values.namesake = path;
  return (values.member ?? (values.place && name.includes('/'))) ? { ...values, new: path } : values;
}

/** The meaning of text that is plainly a name: it was quoted, or is spelt as no ordinary word is. */
export function nameMeaning(tree: Tree, name: string, quoted: boolean): Meaning {
  const weight = WEIGHT.firm;
  const path = name.replace(/(?<=.)\/+$/, '');
  const entry = locate(tree, name);
  const mayBeText = quoted && !/\w[./]|[./]\w/.test(name);
  if (entry) return { values: { ...entryValues(path, entry), ...(mayBeText && { text: name }) }, weight };
  const ext = /^\*?\.(\w+(?:\.\w+)?)$/.exec(name)?.[1];
  if (ext) return { values: { ext, glob: `*.${ext}`, word: name }, senses: [`.${ext}`], weight };
  if (/^\S*[*?]\S*$/.test(name)) return { values: { glob: name, word: name, ...(quoted && { text: name }) }, weight };
  // The shell would expand $NAME, and the recipes would quote it.
  return { values: !quoted && name.includes('$') ? {} : unplacedValues(tree, name, path), weight };
}

/** An everyday word is a name only where it stands as one. */
function plainMeaning(tree: Tree, word: string, isKnown: boolean, before: string, after: string): Meaning {
  const entry = /^ files\b/.test(after) ? undefined : locate(tree, word);
  const liesHere = entry?.path === word;
  const isPlace = AFTER_PLACE.test(after) ? liesHere || !isKnown : liesHere && (!isKnown || BEFORE_PLACE.test(before));
  if (entry && isPlace) return { values: entryValues(word, entry), weight: WEIGHT.firm };
  if (isKnown) return {};
  // "Passwords", "securely" and "the header" describe something, and don't spell it.
  const isDescribed = /\b(an?|the|any|some) $/i.test(before) && !/^ (service|container|branch)\b/.test(after);
  if (stems(word).length > 1 || isDescribed) return { weight: WEIGHT.unknown };
  return { values: { word, ...(BEFORE_NEW_NAME.test(before) && pathValues(word)) }, weight: WEIGHT.unknown };
}

/** The meaning of an unquoted run of Latin letters and signs, beside any that the lexicon gives it. */
export function runMeaning(vocabulary: Vocabulary, before: string, run: string, after: string): Meaning {
  const { tree, lexicon, programFolders } = vocabulary;
  const isKnown = stems(run.toLowerCase()).some((stem) => lexicon.words.has(stem) || lexicon.compounds.has(stem));
  const isCapitalised = /[A-Z]/.test(/(^|[.?!:;] )$/.test(before) ? run.slice(1) : run) && run !== 'I';
  const standsOut = isCapitalised || hasChinese(before + after) || /[^a-z-]|^-/i.test(run);
  if (standsOut && isKnown && !locate(tree, run)) return { values: { text: run, word: run } };
  const meaning = standsOut ? nameMeaning(tree, run, false) : plainMeaning(tree, run, isKnown, before, after);
  const isProgram = !isKnown && /^[\w-]+$/.test(run) && programFolders.some((folder) => existsSync(join(folder, run)));
  return isProgram ? { ...meaning, values: { ...meaning.values, program: run } } : meaning;
}

/** Names that splitting at spaces would miss, such as `my notes.txt` and `报告.md`, and "tif files" with no dot. */
export function treeGlossary(tree: Tree, { words }: Lexicon): Glossary {
  const glossary: Glossary = new Map();
  for (const entry of tree.entries.toReversed()) {
    for (const name of [entry.path, basename(entry.path)].filter((text) => /[^\w./-]/.test(text)))
      glossary.set(name.toLowerCase(), { values: entryValues(name, entry), weight: WEIGHT.firm });
    const ext = /[^/]\.([a-z][a-z\d]{1,3})$/.exec(entry.path)?.[1];
    if (!ext || entry.folder || words.has(ext)) continue;
    const meaning = { senses: [`.${ext}`], values: { ext, glob: `*.${ext}` }, weight: WEIGHT.firm };
    glossary.set(`${ext} file`, meaning).set(`${ext} 文件`, meaning);
  }
  return glossary;
}
