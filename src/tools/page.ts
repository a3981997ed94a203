import { createReadStream, readdirSync, readFileSync, statSync } from 'node:fs';
import type { Image } from '../model/types.ts';
import { imageType, MAX_IMAGE_BYTES } from '../system/image.ts';
import { count, formatBytes, utf8Text } from '../system/text.ts';

interface Range {
  offset?: number;
  limit?: number;
  characters: number;
}

const DEFAULT_LINES = 2000;

/** The file's lines from `first` on, each with its line end. A line longer than `maxBytes` is cut to about that. */
async function* linesFrom(path: string, first: number, maxBytes: number, signal: AbortSignal): AsyncGenerator<Buffer> {
  let number = 1;
  let pieces: Buffer[] = [];
  let held = 0;
  for await (const chunk of createReadStream(path, { signal }) as AsyncIterable<Buffer>) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(10, start);
      const end = newline < 0 ? chunk.length : newline + 1;
      if (number >= first) {
        pieces.push(chunk.subarray(start, end));
        held += end - start;
      }
      start = end;
      if (held > maxBytes) {
        const line = Buffer.concat(pieces);
        yield line.subarray(
          0,
          line.findLastIndex((byte) => (byte & 0xc0) !== 0x80),
        );
        return;
      }
      if (newline < 0) continue;
      if (number++ >= first) yield Buffer.concat(pieces);
      pieces = [];
      held = 0;
    }
  }
  if (held) yield Buffer.concat(pieces);
}

/** The file as an image, if it is one. */
export function readImage(path: string): Image | undefined {
  const stats = /\.(png|jpe?g|gif|webp)$/i.test(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_IMAGE_BYTES)
    throw new Error(`${path} is over ${formatBytes(MAX_IMAGE_BYTES)}, the limit for an image.`);
  const bytes = readFileSync(path);
  const mediaType = imageType(bytes);
  return mediaType ? { mediaType, data: bytes.toString('base64') } : undefined;
}

/** One page of a text file, with a note of how to get the next. Memory does not grow with the file. */
export async function readFilePage(path: string, range: Range, signal: AbortSignal): Promise<string> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`There is no file at ${path}.`);
  if (stats.isDirectory()) return `${path} is a folder, which holds:\n${readdirSync(path).join('\n')}`;
  if (!stats.isFile()) throw new Error(`${path} is a device, a pipe or a socket, not a file.`);

  const first = Math.max(1, range.offset ?? 1);
  const most = range.limit && range.limit > 0 ? range.limit : DEFAULT_LINES;
  let page = '';
  let shown = 0;
  for await (const bytes of linesFrom(path, first, range.characters * 4, signal)) {
    const line = utf8Text(bytes);
    if (line === undefined) {
      throw new Error(
        `${path} (${formatBytes(stats.size)}) is not UTF-8 text at line ${first + shown}: it is binary, or in another encoding. Try \`file\` or \`iconv\`.`,
      );
    }
    if (shown && (shown === most || page.length + line.length > range.characters)) {
      return `${page}[Lines ${first} to ${first + shown - 1} of a ${formatBytes(stats.size)} file. Go on with offset=${first + shown}.]`;
    }
    if (line.length > range.characters) {
      const start = line.slice(0, range.characters).replace(/\S{1,200}$/, '');
      return `${start}\n[Line ${first} is cut: it is longer than ${count(range.characters, 'character')}. The next is at offset=${first + 1}.]`;
    }
    page += line;
    shown++;
  }
  return page || (first > 1 ? `[The file ends before line ${first}.]` : '[The file is empty.]');
}
