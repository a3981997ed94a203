// A file as a model sees it. Text here is Latin-1, one character a byte, so that any encoding passes through unchanged.
import { isUtf8 } from 'node:buffer';
import { MASK } from '../masking/spans.ts';
import type { Secrets } from './secrets.ts';

/** One `[masked]` in a file's text. */
export interface Placeholder {
  at: number;
  /** The bytes that it stands for. Where the file really says `[masked]`, that is the value. */
  value: string;
  /** Where it stood before any edit. */
  origin: number;
}

export interface MaskedFile {
  text: string;
  /** Those whose value is known, in order. A model's new text may hold others. */
  placeholders: Placeholder[];
}

export const isSecret = ({ value }: Placeholder): boolean => value !== MASK;

export const bytewise = (text: string): string => Buffer.from(text).toString('latin1');

export const bytesOfText = (text: string): Buffer => Buffer.from(text, 'latin1');

/** Where `[masked]` stands in the text. */
export function placeholderOffsets(text: string): number[] {
  const offsets: number[] = [];
  for (let at = text.indexOf(MASK); at >= 0; at = text.indexOf(MASK, at + MASK.length)) offsets.push(at);
  return offsets;
}

export function maskFile(secrets: Secrets, content: Buffer = Buffer.alloc(0)): MaskedFile {
  const encoding = isUtf8(content) ? 'utf8' : 'latin1';
  const source = content.toString(encoding);
  const bytes = (start: number, end?: number): string =>
    Buffer.from(source.slice(start, end), encoding).toString('latin1');
  const file: MaskedFile = { text: '', placeholders: [] };
  function append(text: string, value: string): void {
    for (const offset of placeholderOffsets(text)) {
      const at = file.text.length + offset;
      file.placeholders.push({ at, value, origin: at });
    }
    file.text += text;
  }
  let done = 0;
  for (const { start, end } of secrets.find(source)) {
    append(bytes(done, start), MASK);
    append(MASK, bytes(start, end));
    done = end;
  }
  append(bytes(done), MASK);
  return file;
}

/** The file's real content. */
export function unmaskFile({ text, placeholders }: MaskedFile): Buffer {
  let content = '';
  let done = 0;
  for (const { at, value } of placeholders) {
    content += text.slice(done, at) + value;
    done = at + MASK.length;
  }
  return bytesOfText(content + text.slice(done));
}
