// What a name in a request may be: a path, a pattern, an address, or text to look for.
import { basename } from 'node:path';
import { type Glossary, hasChinese, type Meaning, type Token, WEIGHT } from './token.ts';
import { type Entry, hasNamesakes, locate, stemOf, type Tree } from './tree.ts';

const ADDRESS = /^(https?:\/\/\S+|git@\S+|\d+(\.\d+){3}|[\w.-]+\.(com|org|net|io|cn|dev|edu)|localhost)$/i;

export const CHARSET =
  /^(gbk|gb2312|gb18030|big5|utf-?(8|16\w*)|latin-?1|iso-?8859-\d+|shift.?jis|euc-\w+|cp\d+|windows-\d+)$/i;

function archiveValues(path: string): Token['values'] {
  if (/.\.(tar(\.(gz|bz2|xz|zst))?|tgz)$/i.test(path)) return { tar: path };
  if (/.\.(zip|jar)$/i.test(path)) return { zip: path };
  return /.\.(gz|xz|bz2|zst)$/i.test(path) ? { compressed: path } : {};
}

export function entryValues({ path, folder }: Entry): Token['values'] {
  return { entry: path, [folder ? 'dir' : 'file']: path, ...archiveValues(path) };
}

/** `scan-N.txt` and `IMG_XXX.jpg` as patterns, where files of that shape exist. */
function patternOf({ entries }: Tree, name: string): string | undefined {
  const glob = name.replace(/<\w+>|(?<=[a-z_-])(N+|X{2,})(?=[./_-])|(?<=[_-])(n+|x{2,})(?=\.)/, '*');
  const [start = '', end] = glob.split('*');
  return end && entries.some(({ path }) => `/${path}`.includes(`/${start}`) && path.endsWith(end)) ? glob : undefined;
}

/** The meaning of text that is plainly a name: it was quoted, or is spelt as no ordinary word is. */
export function nameMeaning(tree: Tree, name: string, quoted = false): Meaning {
  const values: Token['values'] = { text: name, word: name };
  const ext = /^\*?\.(\w+(?:\.\w+)?)$/.exec(name)?.[1];
  if (quoted && name === '~') return { values: { glob: '*~', text: name }, weight: WEIGHT.firm };
  if (/^tar\.[gx]z$/.test(name)) return { senses: ['tar'], weight: WEIGHT.firm };
  const entry = locate(tree, name);
  if (entry) Object.assign(values, entryValues(entry), quoted ? {} : { text: undefined });
  if (ext && !entry) Object.assign(values, { ext, glob: `*.${ext}` });
  else if (/^\S*[*?]\S*$/.test(name)) values.glob = name;
  else {
    values.path = name.replace(/(?<=.)\/+$/, '');
    if (!entry && /\/|.\.[a-z]\w*$/i.test(name)) values.new = values.path;
    if (!entry) Object.assign(values, archiveValues(name));
    if (values.tar || values.zip) values.new = undefined;
    if (!entry && hasNamesakes(tree, name)) values.namesake = values.path;
    if (/\/.|.\.[a-z]\w*$/i.test(name) && !values.tar && !values.zip) values.member = name;
    if (!entry && tree.entries.some(({ path, folder }) => !folder && basename(path) === name)) values.glob = name;
    const pattern = !entry && !quoted && patternOf(tree, name);
    if (pattern) values.glob = pattern;
    if (CHARSET.test(name)) values.charset = name.replace(/^latin-/i, 'latin');
    if (!entry && /^\D*\d+$/.test(name)) values.numbered = name;
    if (ADDRESS.test(name)) Object.assign(values, { url: name, new: undefined, member: undefined });
  }
  // A pattern says where to look, and not what for.
  if (values.glob && !quoted && (ext || /\*.*\.\w+$/.test(name))) values.text = undefined;
  return { values, senses: ext ? [`.${ext}`] : [], weight: WEIGHT.firm };
}

/** Names that splitting at spaces would miss, such as `my notes.txt` and `报告.md`. */
export function unusualNames(tree: Tree): Glossary {
  const glossary: Glossary = new Map();
  for (const entry of tree.entries.filter(({ path }) => /[^\w./-]/.test(path))) {
    for (const name of [entry.path, basename(entry.path)].filter((text) => /[^\w./-]/.test(text))) {
      const meaning = { values: { ...entryValues(entry), path: name, word: name }, weight: WEIGHT.firm };
      for (const key of [name, `${name}/`])
        if (!glossary.has(key.toLowerCase())) glossary.set(key.toLowerCase(), meaning);
    }
  }
  return glossary;
}

/** The extensions in the tree, so that "the tif files" needs no dot. A word that means something else stays that. */
export function extensionsIn({ entries }: Tree, isWord: (text: string) => boolean): Glossary {
  const extensions = entries.flatMap(
    ({ path, folder }) => (!folder && /[^/]\.([a-z][a-z\d]{0,7})$/i.exec(path)?.[1]) || [],
  );
  const meaning = (ext: string): Meaning => ({
    senses: [`.${ext}`],
    values: { ext, glob: `*.${ext}` },
    weight: WEIGHT.firm,
  });
  const glossary: Glossary = new Map();
  for (const ext of new Set(extensions.sort())) {
    const name = ext.toLowerCase();
    if (name.length > 1 && !isWord(name)) glossary.set(name, meaning(ext));
    else if (!/^(new|old|in|a|data|log)$/.test(name))
      for (const noun of ['file', 'script', 'source', 'source file', '文件', '脚本', '源文件', '源码', '代码'])
        glossary.set(`${name} ${noun}`, meaning(ext));
  }
  return glossary;
}

/** The one data file that a request speaks of without naming it: "the orders" for `orders.csv`. */
export function impliedFile(tree: Tree, request: string, synonyms: string[][]): string | undefined {
  const text = request.toLowerCase();
  const said = (word: string): boolean =>
    hasChinese(word) ? text.includes(word) : new RegExp(`\\b${word.replace(/\W/g, '.')}s?\\b`).test(text);
  const [only, ...others] = tree.entries.filter(({ path, folder }) => {
    if (folder || !/\.(csv|tsv|jsonl?|log)$/.test(path)) return false;
    const stem = stemOf(path).replace(/(?<=[^s])s$/, '');
    if (path.endsWith('.log') && !/\blog\b|日志/.test(text)) return false;
    return (synonyms.find((group) => group.includes(stem)) ?? [stem]).some(said);
  });
  return others.length ? undefined : only?.path;
}

/** "ch1.md 这类" stands for all files that differ from it only in their number. */
export function withLikenesses(tokens: Token[]): Token[] {
  return tokens.map((token, at) => {
    const glob = /^[这那]类/.test(tokens[at + 1]?.text ?? '') && token.values.file?.replace(/\d+(?=\D*$)/, '[0-9]*');
    return glob ? { ...token, values: { glob } } : token;
  });
}
