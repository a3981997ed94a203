import type { LanguageFn } from 'highlight.js';
import hljs from 'highlight.js/lib/core';
import { colors } from '../style.ts';

/** By the names that a fence may give. */
const LANGUAGES: Record<string, () => Promise<{ default: LanguageFn }>> = {
  'bash sh shell zsh console': () => import('highlight.js/lib/languages/bash'),
  'c h': () => import('highlight.js/lib/languages/c'),
  'cpp c++ cc hpp': () => import('highlight.js/lib/languages/cpp'),
  'csharp cs': () => import('highlight.js/lib/languages/csharp'),
  'css scss': () => import('highlight.js/lib/languages/css'),
  'diff patch': () => import('highlight.js/lib/languages/diff'),
  'dockerfile docker': () => import('highlight.js/lib/languages/dockerfile'),
  'go golang': () => import('highlight.js/lib/languages/go'),
  'ini toml': () => import('highlight.js/lib/languages/ini'),
  java: () => import('highlight.js/lib/languages/java'),
  'json jsonc jsonl': () => import('highlight.js/lib/languages/json'),
  'kotlin kt': () => import('highlight.js/lib/languages/kotlin'),
  lua: () => import('highlight.js/lib/languages/lua'),
  'makefile make': () => import('highlight.js/lib/languages/makefile'),
  php: () => import('highlight.js/lib/languages/php'),
  'python py': () => import('highlight.js/lib/languages/python'),
  'ruby rb': () => import('highlight.js/lib/languages/ruby'),
  'rust rs': () => import('highlight.js/lib/languages/rust'),
  sql: () => import('highlight.js/lib/languages/sql'),
  swift: () => import('highlight.js/lib/languages/swift'),
  'typescript ts tsx javascript js jsx mjs cjs': () => import('highlight.js/lib/languages/typescript'),
  'xml html svg vue': () => import('highlight.js/lib/languages/xml'),
  'yaml yml': () => import('highlight.js/lib/languages/yaml'),
};

const PAINTS: [RegExp, (text: string) => string][] = [
  [/comment|quote|meta/, colors.gray],
  [/string|regexp|addition/, colors.green],
  [/deletion/, colors.red],
  [/keyword|doctag|selector-tag|name$/, colors.magenta],
  [/number|literal|symbol/, colors.yellow],
  [/title|section/, colors.blue],
  [/built_in|type|attr|variable/, colors.cyan],
];
const ENTITIES: Record<string, string> = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#x27;': "'" };
/** How many lines of an unfinished string or comment are kept, so that each new line costs a bounded time. */
const MAX_CONTEXT = 8;
const MAX_CHARACTERS = 1000;

function lastLinePainted(html: string): string {
  const scopes: string[] = [];
  let line = '';
  for (const [piece, scope] of html.matchAll(/<span class="([^"]*)">|<\/span>|\n|[^<\n]+/g)) {
    if (scope !== undefined) scopes.push(scope);
    else if (piece === '</span>') scopes.pop();
    else if (piece === '\n') line = '';
    else {
      const text = piece.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity);
      line += PAINTS.find(([names]) => names.test(scopes.at(-1) ?? ''))?.[1](text) ?? text;
    }
  }
  return line;
}

/** Returns a function that colours a block's lines, given in order. */
export async function highlighter(name: string): Promise<((line: string) => string) | undefined> {
  const [names, load] =
    Object.entries(LANGUAGES).find(([known]) => known.split(' ').includes(name.toLowerCase())) ?? [];
  const [language] = names?.split(' ') ?? [];
  if (!language || !load) return undefined;
  if (!hljs.getLanguage(language)) hljs.registerLanguage(language, (await load()).default);
  let context: string[] = [];
  return (line) => {
    if (line.length > MAX_CHARACTERS) return line;
    context.push(line);
    const { value } = hljs.highlight(`${context.join('\n')}\n`, { language, ignoreIllegals: true });
    // If the line's end is inside a span, the string or comment goes on.
    if (value.endsWith('\n')) context = [];
    else if (context.length > MAX_CONTEXT) context.splice(1, 1);
    return lastLinePainted(value.slice(0, value.lastIndexOf('\n')));
  };
}
