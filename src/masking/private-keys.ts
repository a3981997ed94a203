import type { Span } from './spans.ts';

const MARKER = /-----(BEGIN|END) [A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)?-----/;
/** A marker, or a full line of a key. The `n` of an escaped line end and the `+` of a diff are no part of the line. */
const PIECE = new RegExp(String.raw`${MARKER.source}|(?!(?<=\\)n|^\+)[A-Za-z\d+/]{32}[A-Za-z\d+/=]*`, 'gm');
/** Room between two lines of a key for a search's file name, or for the headers of an encrypted key. */
const MAX_GAP = 300;
/** What follows the last full line: the end of that line, a prefix, and the key's short last line. */
const LAST_LINE =
  /^(?:[^\n]{0,8}?(?:\n|\\n)(?:[^\n]*?[:\s"'+-])??| )\+?([A-Za-z\d+/]+={0,2})(?:\\r)?(?:\\n|["',;+\s]*$|["',;+ \r]*\n| ?-----)/d;

function withLastLine(text: string, lines: Span[]): Span[] {
  const from = lines.at(-1)?.end;
  if (from === undefined) return [];
  const [start, end] = LAST_LINE.exec(text.slice(from, from + MAX_GAP))?.indices?.[1] ?? [0, 0];
  return lines.concat({ start: from + start, end: from + end });
}

/** The lines of private keys, one span each. One of the BEGIN and END markers is enough, since a text may be cut. */
export function privateKeyLines(text: string): Span[] {
  if (!text.includes('PRIVATE KEY')) return [];
  const keys: Span[][] = [];
  let lines: Span[] = [];
  let begun = false;
  let previous = 0;
  for (const { 0: piece, 1: marker, index } of text.matchAll(PIECE)) {
    const isNear = index - previous <= MAX_GAP;
    if (marker || !isNear) {
      if (begun || (isNear && marker === 'END')) keys.push(withLastLine(text, lines));
      lines = [];
      begun = marker === 'BEGIN';
    }
    previous = index + piece.length;
    if (!marker) lines.push({ start: index, end: previous });
  }
  if (begun) keys.push(withLastLine(text, lines));
  return keys.flat();
}

/** Where a key begins that has not ended by the end of the text, or else -1. */
export function openKeyStart(text: string): number {
  const start = text.lastIndexOf('-----BEGIN ');
  return text.includes('-----END ', start) ? -1 : start;
}
