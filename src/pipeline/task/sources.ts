// The source code in an answer, apart from its prose, its commands and its usage examples.
import { basename, extname } from 'node:path';
import { withoutThinking } from '../../system/text.ts';
import { familyOf, familyOfFile, isHeading, isSameFile, mayBe } from './block-names.ts';
import { type CodeBlock, splitAnswer } from './blocks.ts';

/** What an answer holds. With a `doubt` the model is asked again, and `value`, if any, will do should that not help. */
export type Extracted<Value> = { value: Value; doubt?: string } | { value?: undefined; doubt: string };

const PROSE_FILES = ['.md', '.markdown', '.mdx', '.txt', '.rst', '.log'];
const EXTENSIONS: Record<string, string> = {
  ...{ javascript: 'js', typescript: 'ts', python: 'py', ruby: 'rb', rust: 'rs', golang: 'go', kotlin: 'kt' },
  ...{ bash: 'sh', shell: 'sh', zsh: 'sh', markdown: 'md', text: 'txt', plaintext: 'txt', console: 'txt' },
  ...{ csharp: 'cs', 'c#': 'cs', 'c++': 'cpp', perl: 'pl', powershell: 'ps1' },
};
/** How prose introduces a block that shows the code in use. */
const EXAMPLE_CUES = [
  /\b((an|for) example|usage examples?|how to (use|call)|you (could|might)|you can (\w+ )?(use|call|try|import)|(use|call|try) (it|them))\b/i,
  /^\W*(\d+\W+)?((example|sample|basic|quick) )*(usage\b|(examples?|demo)\W*$)/i,
  /用法|(使用|调用|运行)(示例|方法|方式|说明)|如何使用|这样(使用|调用)|(示例|例如)[\s*:：]*$/,
];
/** How it introduces commands, or what they print. The same words may stand above a program's own code. */
const COMMAND_CUES = [/\b(run|running|install|prints?|outputs?|results?)\b/i, /运行|执行|输出|结果|安装/];
/** The first line of a terminal session, or a line in a drawing of folders. */
const TERMINAL =
  /^\s*(\$ |>>> |\.\/\S|(python3?|pip3?|node|np[mx]|yarn|pnpm|cargo|chmod|pytest|bash) [^=\s])|\n[│ ]*[├└]─/;
/** A first line that is a sentence, in English or Chinese, as in a refusal or an introduction. */
const OPENING_SENTENCE =
  /^\s*([A-Z][a-z'’]*[,!.]? [^\n=;{}<>]* [^\n=;{}<>]*[.!?:]|\p{sc=Han}[^\n=;{}<>]*[。！？：])[ \t\r]*(\n|$)/u;
const TANGLED = 'A code block has a fence inside it. Give the code again, in a fence of four backticks.';

export function isSourceFile(path: string): boolean {
  const extension = extname(path).toLowerCase();
  return extension ? !PROSE_FILES.includes(extension) : /^\.|^[A-Z][a-z]+file$/.test(basename(path));
}

const languageOf = ({ language }: CodeBlock): string | undefined => (language ? familyOf(language) : 'txt');

function hasCue({ path }: CodeBlock, line: string | undefined, cues: RegExp[]): boolean {
  return line !== undefined && cues.some((cue) => cue.test(path ? line.replace(path, 'it') : line));
}

/** The blocks that the prose calls examples. A heading such as "Usage" covers every unnamed block below it. */
function examplesAmong(blocks: CodeBlock[]): Set<CodeBlock> {
  const examples = new Set<CodeBlock>();
  let isInUsage = false;
  for (const block of blocks) {
    const heading = block.lead.findLast(isHeading);
    if (heading || block.path) isInUsage = hasCue(block, heading, EXAMPLE_CUES);
    if (!block.declared && (isInUsage || hasCue(block, block.lead.at(-1), EXAMPLE_CUES))) examples.add(block);
  }
  return examples;
}

/** Commands to type, or what they print. Shell code is taken for that, unless a script is wanted or announced. */
function isTerminalText(block: CodeBlock, wantsScript = false): boolean {
  const { language, code, path, lead } = block;
  const family = languageOf(block);
  if (path || code.startsWith('#!') || (family !== 'sh' && family !== 'txt')) return false;
  if (language === 'console' || TERMINAL.test(code)) return true;
  const isIntroduced = [lead.at(-1), lead.findLast(isHeading)].some((line) => hasCue(block, line, COMMAND_CUES));
  return isIntroduced || (family === 'sh' && !wantsScript && !/\bscript\b|脚本/i.test(lead.at(-1) ?? ''));
}

/** The blocks that may be the whole of this file. */
function candidatesFor(path: string, blocks: CodeBlock[]): CodeBlock[] {
  const wantsScript = familyOfFile(path) === 'sh';
  const isNamed = (block: CodeBlock): boolean => block.path !== undefined && isSameFile(block.path, path);
  const isPlain = ({ language }: CodeBlock): boolean => blocks.length === 1 && familyOf(language) === 'txt';
  const fitting = blocks.filter((block) => mayBe(block.language, path) || isPlain(block));
  // A lone block needs no telling apart, and a script may well begin as a terminal session does.
  if (blocks.length === 1 && wantsScript) return fitting;
  const examples = examplesAmong(blocks);
  const code = fitting.filter((block) => !examples.has(block) && !isTerminalText(block, wantsScript));
  return code.some(isNamed) ? code.filter((block) => isNamed(block) || !block.path) : code;
}

/** The code for one source file. An answer with no block is taken to be bare code, unless it opens with a sentence. */
export function sourceIn(answer: string, path: string): Extracted<string> {
  const text = withoutThinking(answer);
  const { blocks, prose } = splitAnswer(text);
  if (!blocks.length && !OPENING_SENTENCE.test(text.slice(0, 1000))) return { value: text };
  if (blocks.some(({ tangled }) => tangled)) return { doubt: TANGLED };
  const doubt = `It is not clear which code is ${basename(path)}. Give that file whole, in one fenced block, and no other block.`;
  // Bare code with a block in its docstring or comment.
  if (prose.some((line) => /^\s*("""|'''|\*\/)/.test(line))) return { doubt };
  const codes = new Set(candidatesFor(path, blocks).map(({ code }) => code));
  const [value] = codes;
  return value !== undefined && codes.size === 1 ? { value } : { doubt };
}

function snippetName({ language }: CodeBlock, index: number): string {
  const known = Object.hasOwn(EXTENSIONS, language) ? EXTENSIONS[language] : undefined;
  return `snippet-${index + 1}.${known ?? (/^\w+$/.test(language) ? language : 'txt')}`;
}

const unclearFiles = (what: string): string =>
  `${what} Give all the files again, each once and whole, with its path on the fence, like this: \`\`\`js path=src/main.js. Leave out usage examples.`;

/** Blocks of which none has a name. They become snippets, but not among files that the role is editing. */
function snippetsOf(blocks: CodeBlock[], isEditing: boolean): Extracted<Map<string, string>> {
  const code = blocks.filter((block) => !isTerminalText(block));
  const kept = code.length ? code : blocks.filter((block) => !isEditing && !isTerminalText(block, true));
  const value = new Map(kept.map((block, index) => [snippetName(block, index), block.code]));
  const doubt = unclearFiles('The code has no file names.');
  if (isEditing && kept.length) return { doubt };
  return kept.length > 1 ? { value, doubt } : { value };
}

/** The files that an answer holds, by path. `isEditing` says that the role was given files from their folder. */
export function filesIn(answer: string, isEditing = false): Extracted<Map<string, string>> {
  const { blocks } = splitAnswer(withoutThinking(answer));
  if (blocks.some(({ tangled }) => tangled)) return { doubt: TANGLED };
  const examples = examplesAmong(blocks);
  const others = blocks.filter((block) => !examples.has(block));
  const files = new Map(others.flatMap(({ path, code }) => (path ? [[path, code]] : [])));
  const named = [...examples].find((block) => block.path && !files.has(block.path));
  if (named) return { doubt: unclearFiles(`It is not clear whether ${named.path} is a file or an example.`) };
  if (!others.length && blocks.some((block) => !isTerminalText(block)))
    return { value: files, doubt: unclearFiles('The answer seems to hold only examples.') };
  if (!files.size) return snippetsOf(others, isEditing);
  if (others.some((block) => !block.path && !isTerminalText(block)))
    return { doubt: unclearFiles('A code block has no file name.') };
  const repeated = others.filter(({ path, code }) => path && files.get(path) !== code);
  if (!repeated.length) return { value: files };
  // Of two blocks that both declare one path, the later is most likely a correction.
  const doubt = unclearFiles(`There is more than one block for ${repeated[0]?.path}.`);
  return others.every(({ path, declared }) => declared || !path) ? { value: files, doubt } : { doubt };
}
