// Models read and write UTF-8 with plain line ends. A file that is written keeps its own encoding, BOM and line ends.
import { decodeText } from '../system/encoding.ts';
import { TillerError } from '../system/errors.ts';

export interface FileFormat {
  /** The content in UTF-8. Where the encoding is not known, its own bytes. */
  utf8: Buffer | undefined;
  /** New content in the file's format. Throws if the format can't hold it. */
  encode(content: Buffer): Promise<Buffer>;
}

const BOM = '\xef\xbb\xbf';
const NOT_ASCII = /[\x80-\xff]+/g;

export function withBomAndLineEnds(before: Buffer, content: Buffer): Buffer {
  const old = before.toString('latin1');
  let text = content.toString('latin1');
  if (old.includes('\r\n') && !/(?<!\r)\n/.test(old)) text = text.replace(/\r?\n/g, '\r\n');
  return Buffer.from(old.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text, 'latin1');
}

function addsOnlyAscii(name: string, before: Buffer, content: Buffer): Buffer {
  const known = new Set(before.toString('latin1').match(NOT_ASCII));
  if (
    content
      .toString('latin1')
      .match(NOT_ASCII)
      ?.some((run) => !known.has(run))
  )
    throw new TillerError(
      `${name} was not written: its encoding is ambiguous, so only ASCII can be added. Read it with \`encoding\` first.`,
    );
  return content;
}

async function inEncoding(
  name: string,
  encoding: string,
  before: Buffer,
  oldText: string,
  text: string,
): Promise<Buffer> {
  const { default: iconv } = await import('iconv-lite');
  const encode = (source: string): Buffer => iconv.encode(source, encoding, { addBOM: false });
  const fits = (source: string): boolean =>
    new TextDecoder(encoding, { ignoreBOM: true }).decode(encode(source)) === source;
  const refuse = (why: string): TillerError =>
    new TillerError(`${name} was not written: it is in ${encoding}, ${why}.`);
  if (!iconv.encodingExists(encoding) || !encode(oldText).equals(before))
    throw refuse('and writing that back would change other bytes. Use a command');
  if (!fits(text)) throw refuse(`which has no "${[...new Set(text)].find((character) => !fits(character))}"`);
  return encode(text);
}

/** `name` is for messages. */
export function fileFormat(name: string, before: Buffer | undefined, stated?: string): FileFormat {
  const decoded = before && decodeText(before, stated);
  if (!before || !decoded || decoded.kind === 'binary') return { utf8: before, encode: async (content) => content };
  if (decoded.kind === 'ambiguous')
    return {
      utf8: before,
      encode: async (content) => withBomAndLineEnds(before, addsOnlyAscii(name, before, content)),
    };
  const { encoding } = decoded;
  if (encoding === 'utf-8') return { utf8: before, encode: async (content) => withBomAndLineEnds(before, content) };
  const text = new TextDecoder(encoding, { ignoreBOM: true }).decode(before);
  const utf8 = Buffer.from(text);
  return {
    utf8,
    encode: (content) => inEncoding(name, encoding, before, text, withBomAndLineEnds(utf8, content).toString()),
  };
}
