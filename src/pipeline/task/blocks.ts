import { pathNearby, pathOnFence } from './block-names.ts';

export interface CodeBlock {
  language: string;
  /** The file that the answer says it is. */
  path?: string;
  /** The path stands on the fence, so it is certain. */
  declared: boolean;
  /** The last few lines of prose since the block before. */
  lead: string[];
  /** A fence opens inside it, so it may have been closed too early. */
  tangled: boolean;
  code: string;
}

const FENCE = /^([ \t]*)(`{3,}|~{3,})[ \t]*(.*)$/;
const LEAD_LINES = 8;
const LEAD_CHARACTERS = 400;

/** Where the block that opens at `start` closes. Models nest fences of one length in a README, so those are paired. */
function closeOf(lines: string[], start: number, isMarkdown: boolean): { end: number; tangled: boolean } {
  const [, indent = '', mark = ''] = FENCE.exec(lines[start] as string) ?? [];
  let depth = 0;
  let tangled = false;
  for (let end = start + 1; end < lines.length; end++) {
    const [, inset = '', other = '', info] = FENCE.exec(lines[end] as string) ?? [];
    // A fence that is indented further, as in a docstring, is part of the code.
    if (!other.startsWith(mark) || inset.length >= indent.length + 4) continue;
    if (!info?.trim()) {
      if (depth-- === 0) return { end, tangled };
    } else if (isMarkdown) depth++;
    else tangled = true;
  }
  return { end: lines.length, tangled };
}

function blockAt(lines: string[], start: number, lead: string[]): { block: CodeBlock; end: number } {
  const [, indent = '', , info = ''] = FENCE.exec(lines[start] as string) ?? [];
  const language = /^[\w+#-]+(?=$|[\s:{])/.exec(info)?.[0].toLowerCase() ?? '';
  const declared = pathOnFence(info);
  const path = declared ?? pathNearby(lead, lines.slice(start + 1, start + 3), language);
  const { end, tangled } = closeOf(lines, start, /^(md|markdown)$/.test(language) || Boolean(path?.endsWith('.md')));
  const code = lines
    .slice(start + 1, end)
    .map((line) => `${line.startsWith(indent) ? line.slice(indent.length) : line}\n`)
    .join('');
  return { block: { language, path, declared: declared !== undefined, lead, tangled, code }, end };
}

/** An answer's fenced blocks, and the lines outside them. */
export function splitAnswer(text: string): { blocks: CodeBlock[]; prose: string[] } {
  const lines = text.split(/\r?\n/);
  const blocks: CodeBlock[] = [];
  const prose: string[] = [];
  let lead: string[] = [];
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] as string;
    const [, , mark, info = ''] = FENCE.exec(line) ?? [];
    if (mark && !info.includes('`')) {
      const { block, end } = blockAt(lines, index, lead);
      blocks.push(block);
      lead = [];
      index = end;
      continue;
    }
    prose.push(line);
    if (line.trim() && lead.push(line.trim().slice(0, LEAD_CHARACTERS)) > LEAD_LINES) lead.shift();
  }
  return { blocks, prose };
}
