// Text here is Latin-1, one character a byte, so that bytes outside a match pass through whatever their encoding.
// Edits are made on the masked text, so that whether one matches tells nothing of a secret.
import { bytewise, isSecret, type MaskedFile, type Placeholder } from '../gate/masked-file.ts';
import { MASK } from '../masking/spans.ts';

export interface Edit {
  old: string;
  new: string;
  all?: boolean;
}

type Span = [start: number, end: number];

function occurrences(text: string, wanted: string, overlapping: boolean): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + (overlapping ? 1 : wanted.length))) {
    if (spans.push([at, at + wanted.length]) > 100 && overlapping) break;
  }
  return spans;
}

/** The text without the spaces and carriage returns that end its lines, and each character's place in the original. */
function loosened(text: string): { text: string; places: Uint32Array } {
  const places = new Uint32Array(text.length);
  const kept = Buffer.allocUnsafe(text.length);
  let length = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === 10) while (length && [9, 13, 32].includes(kept[length - 1] as number)) length--;
    kept[length] = code;
    places[length++] = at;
  }
  return { text: kept.toString('latin1', 0, length), places };
}

function find(text: string, old: string, all: boolean): Span[] {
  const exact = occurrences(text, old, !all);
  if (exact.length) return exact;
  const loose = loosened(text);
  const wanted = loosened(old).text;
  // Space at the very end of what is sought is trailing space only where the line ends there.
  const bare = wanted.replace(/(?<![ \t\r])[ \t\r]+$/, '');
  const endsLine = ([, end]: Span): boolean => bare === wanted || (loose.text[end] ?? '\n') === '\n';
  const spans = bare ? occurrences(loose.text, bare, !all).filter(endsLine) : [];
  return spans.map(([start, end]) => [loose.places[start] as number, (loose.places[end - 1] as number) + 1]);
}

/** The line end in use at a place: that of its own line, or at the end of the file the one before. */
function lineEndAt(text: string, at: number, lastNewline: number): string {
  const newline = at > lastNewline ? lastNewline : text.indexOf('\n', at);
  return text[newline - 1] === '\r' ? '\r\n' : '\n';
}

function pairs(line: string): Set<string> {
  const bare = line.trim().slice(0, 300);
  return new Set(Array.from({ length: Math.max(0, bare.length - 1) }, (_, at) => bare.slice(at, at + 2)));
}

/** The lines that look most like those sought, for the model to copy from. */
export function nearestText(text: string, old: string): string {
  const lines = Buffer.from(text, 'latin1').toString().split(/\r?\n/, 100_000);
  const sought = old.split('\n');
  const anchor = sought.reduce(
    (best, line, index) => (line.trim().length > (sought[best] ?? '').trim().length ? index : best),
    0,
  );
  const wanted = pairs(sought[anchor] ?? '');
  const likeness = (line: string): number => {
    const own = [...pairs(line)];
    return (2 * own.filter((pair) => wanted.has(pair)).length) / (own.length + wanted.size || 1);
  };
  const scores = lines.map(likeness);
  const best = scores.reduce((top, score, index) => (score > (scores[top] as number) ? index : top), 0);
  if ((scores[best] ?? 0) < 0.3) return 'Nothing in the file is like it.';
  const start = Math.max(0, best - anchor - 1);
  return `The nearest text, from line ${start + 1}:\n${lines.slice(start, start + Math.min(sought.length + 2, 60)).join('\n')}`;
}

/** A match that begins or ends inside a placeholder is no match: the file does not really hold that text. */
function withoutPartialPlaceholders(spans: Span[], placeholders: Placeholder[]): Span[] {
  const starts = placeholders.filter(isSecret).map(({ at }) => at);
  const inside = new Set(starts.flatMap((at) => Array.from(MASK.slice(1), (_, offset) => at + 1 + offset)));
  return spans.filter(([start, end]) => !inside.has(start) && !inside.has(end));
}

export interface Replacement {
  start: number;
  end: number;
  text: string;
}

/** The replacements are in order. A placeholder outside them keeps its value. */
export function replaceRanges({ text, placeholders }: MaskedFile, replacements: Replacement[]): MaskedFile {
  const result: MaskedFile = { text: '', placeholders: [] };
  let [next, done] = [0, 0];
  for (const { start, end, text: added } of [...replacements, { start: text.length, end: text.length, text: '' }]) {
    for (let each = placeholders[next]; each && each.at + MASK.length <= start; each = placeholders[++next])
      if (each.at >= done) result.placeholders.push({ ...each, at: each.at - done + result.text.length });
    result.text += text.slice(done, start) + added;
    done = end;
  }
  return result;
}

function applyEdit({ text, placeholders }: MaskedFile, edit: Edit, label: string): MaskedFile {
  if (!edit.old) throw new Error(`${label}: \`old\` is empty. Use write to make a file.`);
  const spans = withoutPartialPlaceholders(find(text, bytewise(edit.old), edit.all ?? false), placeholders);
  if (!spans.length)
    throw new Error(`${label}: \`old\` was not found, so nothing was changed. ${nearestText(text, edit.old)}`);
  if (spans.length > 1 && !edit.all) {
    const lines = spans.slice(0, 5).map(([start]) => text.slice(0, start).split('\n').length);
    throw new Error(
      `${label}: \`old\` is not unique (lines ${lines.join(', ')}), so nothing was changed. Add context, or set all.`,
    );
  }
  const newLines = bytewise(edit.new).split(/\r?\n/);
  const lastNewline = text.lastIndexOf('\n');
  const replacements = spans.map(([found, end], index) => {
    // A match that begins with the second half of a CRLF takes the first half too.
    const start =
      text[found] === '\n' && text[found - 1] === '\r' && found > (spans[index - 1]?.[1] ?? 0) ? found - 1 : found;
    return { start, end, text: newLines.join(newLines.length > 1 ? lineEndAt(text, start, lastNewline) : '') };
  });
  return replaceRanges({ text, placeholders }, replacements);
}

/** Applies the edits in order, all or none. */
export function applyEdits(file: MaskedFile, edits: Edit[]): MaskedFile {
  const label = (index: number): string => (edits.length > 1 ? `Edit ${index + 1}` : 'The edit');
  return edits.reduce((edited, edit, index) => applyEdit(edited, edit, label(index)), file);
}
