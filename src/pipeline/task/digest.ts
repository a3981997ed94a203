import { withoutThinking } from '../../system/text.ts';
import { type CodeBlock, splitAnswer } from './blocks.ts';

const SUMMARY_CHARACTERS = 600;
const LINE_CHARACTERS = 200;
const MAX_LISTED = 20;
const MAX_FILES = 100;
const BULLET = /^\s*(?:[-*+]|\d+[.)、])\s+/;
const HEADING = /^#{1,6}\s+/;

export interface Structure {
  title: string;
  bullets: string[];
  code_blocks: { language: string; path?: string; lines: number }[];
  files: string[];
}

export const shorten = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

/** For an answer that is only code: the names of its files, or else the code itself. */
function gistOfCode(blocks: CodeBlock[]): string {
  const paths = blocks.flatMap(({ path }) => path ?? []);
  if (paths.length) return `Code: ${paths.join(', ')}`;
  return blocks.map(({ code }) => code.replace(/\s+/g, ' ').trim()).join(' ');
}

/** The gist of an answer, by extraction: no model is asked. If `data` was accepted from it, the rest does not count. */
export function digest(text: string, files: string[], data?: unknown): { summary: string; structure: Structure } {
  if (data !== undefined && data !== null) {
    const start = Array.isArray(data) ? data.slice(0, SUMMARY_CHARACTERS) : data;
    const structure = { title: '', bullets: [], code_blocks: [], files: files.slice(0, MAX_FILES) };
    return { summary: shorten(JSON.stringify(start), SUMMARY_CHARACTERS), structure };
  }
  // Only the start is read, so that a large fan-out takes no longer.
  const { blocks, prose } = splitAnswer(withoutThinking(text).slice(0, 200_000));
  const lines = prose.map((line) => line.trim()).filter(Boolean);
  const plain = lines.filter((line) => !HEADING.test(line) && !/^[-=_*|: ]+$/.test(line));
  const paragraphs = plain.filter((line) => !BULLET.test(line) && !line.startsWith('|'));
  const bullets = plain.filter((line) => BULLET.test(line)).slice(0, MAX_LISTED);
  const title = (lines.find((line) => HEADING.test(line)) ?? lines[0] ?? '').replace(HEADING, '');
  const gist = (paragraphs.length ? paragraphs : plain)
    .slice(0, 50)
    .join(' ')
    .replace(/\*\*(\S[^*]{0,200})\*\*/g, '$1');
  return {
    summary: shorten(gist || title || gistOfCode(blocks), SUMMARY_CHARACTERS),
    structure: {
      title: shorten(title, LINE_CHARACTERS),
      bullets: bullets.map((line) => shorten(line.replace(BULLET, ''), LINE_CHARACTERS)),
      code_blocks: blocks
        .slice(0, MAX_LISTED)
        .map(({ language, path, code }) => ({ language, path, lines: code.split('\n').length - 1 })),
      files: files.slice(0, MAX_FILES),
    },
  };
}
