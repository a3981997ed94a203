import { createReadStream, readdirSync, readFileSync, statSync } from 'node:fs';
import type { Image } from '../model/types.ts';
import { decodeText } from '../system/encoding.ts';
import { readEdge } from '../system/files.ts';
import { imageType, MAX_IMAGE_BYTES } from '../system/image.ts';
import { count, formatBytes } from '../system/text.ts';
import { noSuchFile } from './near-names.ts';
import { notebookText } from './notebook.ts';

interface Range {
  offset?: number;
  limit?: number;
  encoding?: string;
  characters: number;
}

type Chunks = AsyncIterable<Buffer> | Buffer[];

const DEFAULT_LINES = 2000;
/** A larger file is read as UTF-8, a piece at a time. */
const MAX_DECODED_BYTES = 50_000_000;
const NEWLINE = 10;

/** The file's bytes from the start of line `first` on. */
async function* chunksFrom(chunks: Chunks, first: number): AsyncGenerator<Buffer> {
  let toSkip = first - 1;
  for await (const chunk of chunks) {
    let start = 0;
    for (; toSkip > 0; toSkip--) {
      start = chunk.indexOf(NEWLINE, start) + 1;
      if (start === 0) break;
    }
    if (toSkip === 0) yield chunk.subarray(start);
  }
}

/** Each line with its line end. Of a line longer than `maxBytes`, only about that much is given, cut between characters. */
async function* linesOf(chunks: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  let skipping = false;
  for await (const chunk of chunks) {
    const start = skipping ? chunk.indexOf(NEWLINE) + 1 : 0;
    if (skipping && !start) continue;
    rest = Buffer.concat([rest, chunk.subarray(start)]);
    for (let end = rest.indexOf(NEWLINE) + 1; end > 0; end = rest.indexOf(NEWLINE) + 1) {
      yield rest.subarray(0, end);
      rest = rest.subarray(end);
    }
    skipping = rest.length > maxBytes;
    if (!skipping) continue;
    yield rest.subarray(
      0,
      rest.findLastIndex((byte) => (byte & 0xc0) !== 0x80),
    );
    rest = Buffer.alloc(0);
  }
  if (rest.length) yield rest;
}

/** One line may take a third of a page. It is not cut within a word, which could be a secret. */
function narrowed(line: string, number: number, characters: number): string {
  const width = Math.floor(characters / 3);
  if (line.length <= width) return line;
  return `${line.slice(0, width).replace(/\S{1,200}$/, '')} [Line ${number} is cut: it is longer than ${count(width, 'character')}.]\n`;
}

/** The bytes as an image, if they are one and not too large. A label is never trusted, since providers refuse a wrong one. */
export function imageOf(bytes: Buffer): Image | undefined {
  const mediaType = imageType(bytes);
  return mediaType && bytes.length <= MAX_IMAGE_BYTES ? { mediaType, data: bytes.toString('base64') } : undefined;
}

/** The file as an image, if it is one. */
export function readImage(path: string): Image | undefined {
  const stats = /\.(png|jpe?g|gif|webp)$/i.test(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_IMAGE_BYTES)
    throw new Error(`${path} is over ${formatBytes(MAX_IMAGE_BYTES)}, the limit for an image.`);
  return imageOf(readFileSync(path));
}

/** One page of a text file, with a note of how to get the next. */
export async function readFilePage(path: string, range: Range, signal: AbortSignal): Promise<string> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw noSuchFile(path);
  if (stats.isDirectory()) return `${path} is a folder, which holds:\n${readdirSync(path).join('\n')}`;
  if (!stats.isFile()) throw new Error(`${path} is a device, a pipe or a socket, not a file.`);
  const size = formatBytes(stats.size);
  const notText = new Error(`${path} (${size}) is binary. Try \`file\`, or state its encoding.`);
  if (stats.size > MAX_DECODED_BYTES) {
    if (readEdge(path, 'start', 4096).includes(0)) throw notText;
    return readLines(createReadStream(path, { signal }), size, range);
  }
  const decoded = decodeText(readFileSync(path), range.encoding);
  if (decoded.kind === 'binary') throw notText;
  const text = (/\.ipynb$/i.test(path) && notebookText(decoded.text)) || decoded.text;
  const page = await readLines([Buffer.from(text)], size, range);
  if (decoded.kind === 'text' || !page.includes('\ufffd')) return page;
  return `[This is not UTF-8, and its encoding is ambiguous. To see the \ufffd characters, set encoding: ${decoded.guesses.join(', ')} or another.]\n${page}`;
}

async function readLines(chunks: Chunks, size: string, range: Range): Promise<string> {
  const first = Math.max(1, range.offset ?? 1);
  const most = range.limit && range.limit > 0 ? range.limit : DEFAULT_LINES;
  let page = '';
  let shown = 0;
  for await (const bytes of linesOf(chunksFrom(chunks, first), range.characters * 4)) {
    const line = narrowed(bytes.toString(), first + shown, range.characters);
    if (shown && (shown === most || page.length + line.length > range.characters)) {
      return `${page}[Lines ${first} to ${first + shown - 1} of a ${size} file. Go on with offset=${first + shown}.]`;
    }
    page += line;
    shown++;
  }
  return page || (first > 1 ? `[The file ends before line ${first}.]` : '[The file is empty.]');
}
