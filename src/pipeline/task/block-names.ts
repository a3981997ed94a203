// Which file a code block is, from the places where models say so.

const BARE_NAMES = /^(Dockerfile|Makefile|Gemfile|Procfile|Rakefile|LICENSE|README)$/;
/** Names of products, which look like files in a heading. */
const PRODUCTS = /^(Node|Next|Vue|Nuxt|Express|React|Three|D3|Chart)\.js$/;
/** Words before a name which show that the file is only being referred to. */
const REFERS =
  /(\b(by|from|with|like|than|(?<!(code|contents?|version) )(for|of)|(import|require|use|call|load|read|test|run)(s|ing)?)( the)?|引入|导入|引用|调用|依赖|读取|测试|运行|执行)[\s`*]*$/i;
/** Names of languages and extensions. Those of one row may stand for each other. */
const LANGUAGES = [
  'js javascript node jsx mjs cjs ts typescript tsx mts cts',
  'py python python3 pyi',
  'sh bash shell zsh',
  'txt text plaintext console output log',
  'c h cpp c++ cc hpp',
  'html htm vue svelte xml svg',
  'css scss less',
  'json jsonc json5 jsonl',
  'cs csharp c#',
  'diff patch',
  ...['md markdown', 'yaml yml', 'rb ruby', 'rs rust', 'go golang', 'kt kotlin', 'java', 'php', 'sql', 'swift', 'toml'],
].map((row) => row.split(' '));

/** The first name in a language's row. Undefined if it has none. */
export const familyOf = (language: string): string | undefined => LANGUAGES.find((row) => row.includes(language))?.[0];

export const familyOfFile = (path: string): string | undefined =>
  familyOf(/\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? '');

/** False if a block in this language is known not to be that file. */
export function mayBe(language: string, path: string): boolean {
  const [block, file] = [familyOf(language), familyOfFile(path)];
  return block === file || (block !== 'diff' && (!block || !file));
}

/** Whether two paths name one file, though one may leave out its folders. */
export const isSameFile = (a: string, b: string): boolean => `/${a}`.endsWith(`/${b}`) || `/${b}`.endsWith(`/${a}`);

function asPath(word: string | undefined): string | undefined {
  if (!word || word.length > 300 || PRODUCTS.test(word)) return undefined;
  const named = /^[\p{L}\p{N}_@+~./[\]()-]*\.[A-Za-z][\w-]*$/u.test(word) || BARE_NAMES.test(word.replace(/.*\//, ''));
  return named ? word : undefined;
}

export function pathOnFence(info: string): string | undefined {
  const given = /\b(?:path|file|filename|title|name)=(?:"([^"]+)"|'([^']+)'|([^\s}]+))/.exec(info);
  if (given) return given[1] ?? given[2] ?? given[3];
  return info.split(/[\s:]+/).find(asPath);
}

/** A line that is a name, perhaps with a number before it and a remark after it. */
function pathAsLabel(line: string): string | undefined {
  const bare = line
    .replace(/[*`]/g, '')
    .replace(/^[\s#>-]*(\d+[.、)]\s*)?((file(name)?|path|文件名?|路径)\s*[:：]\s*)?/i, '')
    .replace(/(\s+\(.*\)|（.*）|\s+[-–—]\s.*)?[\s:：]*$/, '');
  // Chinese has no spaces, so a name can't be told from the words that run into it.
  return /\p{Script=Han}\w/u.test(bare) ? undefined : asPath(bare);
}

/** The one file of this language that a line introduces. Unless it is quoted, its extension must be a known one. */
function pathAmongWords(line: string, language: string): string | undefined {
  const words = line.matchAll(/`([^`]+)`|\*\*([^*`\s]+)\*\*|(?<=^|[\s*(（:：、\p{Script=Han}])[\w@./-]*\w/gu);
  const names = [...words].flatMap(({ 0: word, 1: code, 2: bold, index }) => {
    const name = asPath(code ?? bold ?? (familyOfFile(word) || BARE_NAMES.test(word) ? word : undefined));
    return name && mayBe(language, name) && !REFERS.test(line.slice(0, index)) ? name : [];
  });
  // `JSON.parse` looks like a file too, so the extension of a known language must be that language's.
  const fitting = names.filter((name) => familyOfFile(name) || !familyOf(language) || !/^\w+\.\w+$/.test(name));
  return new Set(fitting).size === 1 ? fitting[0] : undefined;
}

export const isHeading = (line: string): boolean => /^(#{1,6}\s|(\d+[.、)]\s*)?\*\*[^*]+\*\*[:：]?$)/.test(line);

/** The name in the lines that lead up to a block: a label just above it, its heading, or else the last sentence. */
function pathAbove(lead: string[], language: string): string | undefined {
  const last = lead.at(-1) ?? '';
  const label = pathAsLabel(last);
  // Commands or a diff below a file's name are about that file.
  if (label) return mayBe(language, label) || !/^(sh|diff)$/.test(familyOf(language) ?? '') ? label : undefined;
  const heading = lead.findLast(isHeading) ?? '';
  const titled = pathAsLabel(heading) ?? pathAmongWords(heading, language);
  if (titled && mayBe(language, titled)) return titled;
  return /[:：]\**$/.test(last) || lead.length === 1 ? pathAmongWords(last, language) : undefined;
}

/** The name that a block's first comment starts with. */
function pathInComment([first = '', second = '']: string[], language: string): string | undefined {
  const comment =
    /^\s*(?:\/\/|#|--|\/\*+|<!--|;)\s*(?:(?:file(?:name)?|path|文件名?)\s*[:：]\s*)?([^\s:：（，—]+?)(?:\s*(?:\*\/|-->|[:：（，—]|$)|\s+[-–(|\p{Script=Han}])/iu;
  const name = asPath(comment.exec((first.startsWith('#!') ? second : first).slice(0, 400))?.[1]);
  return name && mayBe(language, name) ? name : undefined;
}

/** The name that the text around a block gives it. Undefined if there is none, or if two disagree. */
export function pathNearby(lead: string[], body: string[], language: string): string | undefined {
  const [above, inside] = [pathAbove(lead, language), pathInComment(body, language)];
  if (!above || !inside) return above ?? inside;
  if (!isSameFile(above, inside)) return undefined;
  return above.length > inside.length ? above : inside;
}
