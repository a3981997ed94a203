// A file's name is any bytes. Here a name that is not UTF-8 is a string in which the lone surrogates U+DC80 to U+DCFF
// stand for the bytes above 127, so that it can be joined, compared and stored as JSON like any other.
import { isUtf8 } from 'node:buffer';
import { readdirSync } from 'node:fs';

export function nameFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...[...bytes].map((byte) => (byte < 128 ? byte : 0xdc00 + byte)));
}

/** The path as the file system knows it. */
export function native(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  const bytesOf = (character: string): Buffer =>
    character.isWellFormed() ? Buffer.from(character) : Buffer.of(character.charCodeAt(0) & 0xff);
  return Buffer.concat([...path].map(bytesOf));
}

export function listFolder(path: string): string[] {
  const names = readdirSync(native(path));
  if (!names.some((name) => name.includes('\ufffd'))) return names;
  return readdirSync(native(path), 'buffer').map(nameFromBytes);
}
