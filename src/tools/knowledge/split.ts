// Cuts a file into passages: at headings in prose, and before top-level declarations in code.
export interface Passage {
  /** Line numbers, from 1. */
  first: number;
  last: number;
  /** The headings that it stands under. */
  heading: string;
  text: string;
}

/** In UTF-8 bytes, which are roughly proportional to tokens in both English and Chinese. The maximum is about 350 tokens. */
const MIN_BYTES = 300;
const MAX_BYTES = 1200;
const MAX_HEADING_CHARACTERS = 100;
const PROSE = /\.(md|mdx|markdown|rst|adoc|txt)$|(^|[\\/])[A-Z]+$/;

/** How good a place the start of a line is for a cut. */
const CUT = { poor: 0, line: 1, paragraph: 2, declaration: 3, heading: 4 };

interface Line {
  number: number;
  text: string;
  cut: number;
  heading: string;
}

function headingAt(texts: string[], index: number): { level: number; title: string } | undefined {
  const text = texts[index] ?? '';
  const [, marks, title] = /^(#{1,6}|={1,6}) (.+)/.exec(text) ?? [];
  if (marks && title) return { level: marks.length, title };
  const underline = /^([=~-])\1{2,}\s*$/.exec(texts[index + 1] ?? '')?.[1];
  const alone = text.trim() && !/[\p{L}\p{N}]/u.test(texts[index - 1] ?? '');
  return underline && alone ? { level: '=-~'.indexOf(underline) + 1, title: text } : undefined;
}

function proseCut(inFence: boolean, afterBlank: boolean): number {
  if (inFence) return afterBlank ? CUT.line : CUT.poor;
  return afterBlank ? CUT.paragraph : CUT.line;
}

function proseLines(texts: string[]): Line[] {
  const titles: string[] = [];
  let heading = '';
  let fence: string | undefined;
  return texts.map((text, index) => {
    const found = fence ? undefined : headingAt(texts, index);
    let cut = proseCut(fence !== undefined, !texts[index - 1]?.trim());
    if (found) {
      titles.length = found.level;
      titles[found.level - 1] = found.title.trim().slice(0, MAX_HEADING_CHARACTERS);
      heading = titles.filter(Boolean).join(' > ');
      cut = CUT.heading;
    }
    const marks = /^\s*(`{3,}(?!.*`)|~{3,}(?=\w))/.exec(text)?.[1];
    if (!fence) fence = marks;
    else if (text.trim().startsWith(fence)) fence = undefined;
    return { number: index + 1, text, cut, heading };
  });
}

/** A declaration starts at the margin after a blank line or a closing brace, so its comment stays with it. */
function codeLines(texts: string[]): Line[] {
  return texts.map((text, index) => {
    const before = texts[index - 1] ?? '';
    const apart = !before.trim() || /^\s*(}[;)]*|end)$/.test(before) || /^\s*\/\*\*/.test(text);
    const cut = apart ? (/^[^\s})\]]/.test(text) ? CUT.declaration : CUT.paragraph) : CUT.line;
    return { number: index + 1, text, cut, heading: '' };
  });
}

/** A line too long for one passage, as pieces that end with a sentence, or else a word, where there is one. */
function pieces(line: Line): Line[] {
  if (Buffer.byteLength(line.text) < MAX_BYTES) return [line];
  const texts = line.text.match(/.{1,290}$|.{1,290}[.!?\u3002\uff01\uff1f](?![\w])|.{1,290}\s|.{1,290}/gsu) ?? [];
  return texts.map((text, index) => ({ ...line, text, cut: index ? CUT.line : line.cut }));
}

/** Where the passage that starts at `start` ends: at the next heading, or else at the last of the best cuts that fit. */
function endOf(lines: Line[], start: number): number {
  let bytes = 0;
  let hasBody = false;
  let best = { at: start + 1, cut: -1 };
  for (let at = start; at < lines.length; at++) {
    const { text, cut } = lines[at] as Line;
    if (cut === CUT.heading && hasBody) return at;
    const worth = bytes < MIN_BYTES ? -1 : cut;
    if (at > start && worth >= best.cut) best = { at, cut: worth };
    hasBody ||= cut !== CUT.heading && /[\p{L}\p{N}]/u.test(text);
    bytes += Buffer.byteLength(text) + 1;
    if (bytes > MAX_BYTES) return best.at;
  }
  return lines.length;
}

export function splitPassages(path: string, content: string): Passage[] {
  const texts = content.split(/\r?\n/);
  const lines = (PROSE.test(path) ? proseLines(texts) : codeLines(texts)).flatMap(pieces);
  const passages: Passage[] = [];
  for (let start = 0; start < lines.length; ) {
    if (!lines[start]?.text.trim()) {
      start++;
      continue;
    }
    const end = endOf(lines, start);
    const members = lines.slice(start, end);
    while (!members.at(-1)?.text.trim()) members.pop();
    const [{ number: first }, { number: last, heading }] = [members[0], members.at(-1)] as [Line, Line];
    const text = members
      .map((line, at) => (at && line.number !== members[at - 1]?.number ? '\n' : '') + line.text)
      .join('');
    passages.push({ first, last, heading, text });
    start = end;
  }
  return passages;
}
