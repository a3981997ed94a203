export interface CodeBlock {
  language: string;
  /** The file that the answer says it is. */
  path?: string;
  code: string;
}

const FENCE = /^([ \t]*)(`{3,}|~{3,})[ \t]*(.*)$/;
const BARE_NAMES = /^(Dockerfile|Makefile|Gemfile|Procfile|Rakefile|LICENSE|README)$/;
/** Names of products, which look like files in a heading. */
const PRODUCTS = /^(Node|Next|Vue|Nuxt|Express|React|Three|D3)\.js$/;
const EXTENSIONS: Record<string, string> = {
  ...{ javascript: 'js', typescript: 'ts', python: 'py', ruby: 'rb', rust: 'rs', golang: 'go', kotlin: 'kt' },
  ...{ bash: 'sh', shell: 'sh', zsh: 'sh', markdown: 'md', text: 'txt', plaintext: 'txt', console: 'txt' },
  ...{ csharp: 'cs', 'c#': 'cs', 'c++': 'cpp', perl: 'pl', powershell: 'ps1' },
};

function asPath(word: string | undefined): string | undefined {
  if (!word || word.length > 300 || PRODUCTS.test(word)) return undefined;
  const named = /^[\p{L}\p{N}_@+~./[\]()-]*\.[A-Za-z][\w-]*$/u.test(word) || BARE_NAMES.test(word.replace(/.*\//, ''));
  return named ? word : undefined;
}

function pathInInfo(info: string): string | undefined {
  const given = /\b(?:path|file|filename|title|name)=(?:"([^"]+)"|'([^']+)'|([^\s}]+))/.exec(info);
  if (given) return given[1] ?? given[2] ?? given[3];
  return info.split(/[\s:]+/).find(asPath);
}

/** The file name in the line above a block: a heading or label that is a name, or a lead-in that quotes one. */
function pathAbove(line: string): string | undefined {
  if (line.length > 400) return undefined;
  const bare = line
    .replace(/[*`]/g, '')
    .replace(/^[\s#>-]*(\d+[.、)]\s*)?((file(name)?|path|文件名?|路径)\s*[:：]\s*)?/i, '')
    .replace(/(\s+\(.*\)|（.*）)?[\s:：]*$/, '');
  const quoted = [...line.matchAll(/`([^`]+)`|\*\*([^*`]+)\*\*/g)].flatMap(
    (found) => asPath(found[1] ?? found[2]) ?? [],
  );
  const leadsUp =
    /^#|[:：]\**\s*$/.test(line) &&
    !/\b(run|test|use|call|output|start)s?\b|运行|执行|输出/i.test(line.replace(/`.*`/, ''));
  return asPath(bare) ?? (quoted.length === 1 && leadsUp ? quoted[0] : undefined);
}

function pathInComment(line = ''): string | undefined {
  const comment =
    /^\s*(?:\/\/|#(?!!)|--|\/\*|<!--|;)\s*(?:(?:file(?:name)?|path|文件名?)\s*[:：]\s*)?(\S+?)\s*(?:\*\/|-->)?$/i;
  return asPath(comment.exec(line.slice(0, 400))?.[1]);
}

/** Where the block that opens at `start` closes. Models nest fences of one length in a README, so those are paired. */
function closeOf(lines: string[], start: number, mark: string, isMarkdown: boolean): number {
  let depth = 0;
  for (let index = start + 1; index < lines.length; index++) {
    const [, , other = '', info] = FENCE.exec(lines[index] as string) ?? [];
    if (!other.startsWith(mark)) continue;
    if (info?.trim()) depth += Number(isMarkdown);
    else if (depth-- === 0) return index;
  }
  return lines.length;
}

/** An answer's fenced blocks, and the lines outside them. */
export function splitAnswer(text: string): { blocks: CodeBlock[]; prose: string[] } {
  const lines = text.split(/\r?\n/);
  const blocks: CodeBlock[] = [];
  const prose: string[] = [];
  let above = '';
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] as string;
    const [, indent = '', mark, info = ''] = FENCE.exec(line) ?? [];
    if (!mark || info.includes('`')) {
      prose.push(line);
      above = line.trim() || above;
      continue;
    }
    const language = /^[\w+#-]+(?=$|[\s:{])/.exec(info)?.[0].toLowerCase() ?? '';
    const path = pathInInfo(info) ?? pathAbove(above) ?? pathInComment(lines[index + 1]);
    const end = closeOf(lines, index, mark, /^(md|markdown)$/.test(language) || Boolean(path?.endsWith('.md')));
    const body = lines
      .slice(index + 1, end)
      .map((inner) => (inner.startsWith(indent) ? inner.slice(indent.length) : inner));
    blocks.push({ language, path, code: body.map((inner) => `${inner}\n`).join('') });
    above = '';
    index = end;
  }
  return { blocks, prose };
}

/** The files that an answer holds, by path. Of two blocks with one path the later is the correction. */
export function filesIn(text: string): Map<string, string> {
  let snippets = 0;
  const nameFor = (language: string): string =>
    `snippet-${++snippets}.${Object.hasOwn(EXTENSIONS, language) ? EXTENSIONS[language] : /^\w+$/.test(language) ? language : 'txt'}`;
  return new Map(splitAnswer(text).blocks.map(({ path, language, code }) => [path ?? nameFor(language), code]));
}
