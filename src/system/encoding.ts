// The one place where a file's or a command's bytes become text.
import { isUtf8 } from 'node:buffer';
import { errorCode, UsageError } from './errors.ts';

/** `text` is without its BOM. An `ambiguous` one is read as UTF-8, with U+FFFD for each stray byte. */
export type Decoded =
  | { kind: 'text'; text: string; encoding: string }
  | { kind: 'ambiguous'; text: string; guesses: string[] }
  | { kind: 'binary' };

/** The detector is right at 100 on a sentence, and may be wrong up to 75 on a word or two. */
const MIN_CONFIDENCE = 80;
const SAMPLE_BYTES = 100_000;

/** Any bytes fit a one-byte encoding, and English text around them is enough to make the detector confident of one. */
const isMultiByte = ({ name }: { name: string }): boolean => !/^(ISO-8859|windows|KOI8)/.test(name);

function strictly(bytes: Uint8Array, encoding: string): Decoded | undefined {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    const text = decoder.decode(bytes);
    return text.includes('\0') ? undefined : { kind: 'text', text, encoding: decoder.encoding };
  } catch {
    return undefined;
  }
}

function asStated(bytes: Uint8Array, encoding: string): Decoded {
  try {
    const decoder = new TextDecoder(encoding);
    return { kind: 'text', text: decoder.decode(bytes), encoding: decoder.encoding };
  } catch (error) {
    if (errorCode(error) !== 'ERR_ENCODING_NOT_SUPPORTED') throw error;
    throw new UsageError(
      `"${encoding}" is not a known encoding.`,
      'Try utf-8, gbk, big5, shift_jis, utf-16le or latin1.',
    );
  }
}

export function decodeText(bytes: Uint8Array, stated?: string): Decoded {
  if (stated) return asStated(bytes, stated);
  if (isUtf8(bytes)) return bytes.includes(0) ? { kind: 'binary' } : asStated(bytes, 'utf-8');
  // The build makes this a part of its own, which is read here for the first time.
  const { analyse } = (require('chardet') as typeof import('chardet')).default;
  // Leading ASCII tells nothing, except in UTF-16, where bytes from the middle could pass for a BOM.
  const start = bytes.includes(0) ? 0 : bytes.findIndex((byte) => byte > 127);
  const matches = analyse(bytes.subarray(start, start + SAMPLE_BYTES));
  const [best] = matches;
  const sure = best && best.confidence >= MIN_CONFIDENCE && isMultiByte(best) ? strictly(bytes, best.name) : undefined;
  if (sure || bytes.includes(0)) return sure ?? { kind: 'binary' };
  const guesses = matches
    .map(({ name }) => name.toLowerCase())
    .filter((name) => strictly(bytes.subarray(0, SAMPLE_BYTES), name));
  return { kind: 'ambiguous', text: new TextDecoder().decode(bytes), guesses: [...new Set(guesses)].slice(0, 3) };
}

/** The text, if its encoding is certain. */
export function certainText(bytes: Uint8Array): string | undefined {
  const decoded = decodeText(bytes);
  return decoded.kind === 'text' ? decoded.text : undefined;
}

/** For output, of which a stray byte must hide nothing. */
export const anyText = (bytes: Uint8Array): string => certainText(bytes) ?? new TextDecoder().decode(bytes);

/** The text, or an error that says why there is none. `howToState` is the caller's own way to name an encoding. */
export function requireText(
  name: string,
  bytes: Uint8Array,
  howToState: (encoding: string) => string,
  stated?: string,
): string {
  const decoded = decodeText(bytes, stated);
  if (decoded.kind === 'text') return decoded.text;
  if (decoded.kind === 'binary') throw new UsageError(`${name} is not text: it is binary, or UTF-16 with no BOM.`);
  const [first = 'gbk'] = decoded.guesses;
  const maybe = decoded.guesses.length ? ` It may be ${decoded.guesses.join(' or ')}.` : '';
  throw new UsageError(`${name} is not UTF-8 text, and its encoding is ambiguous.${maybe}`, howToState(first));
}
