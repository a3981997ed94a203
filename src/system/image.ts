/** The largest that every provider takes, once it is encoded. */
export const MAX_IMAGE_BYTES = 3_700_000;

const SIGNATURES: [RegExp, string][] = [
  [/^\x89PNG\r\n/, 'image/png'],
  [/^\xff\xd8\xff/, 'image/jpeg'],
  [/^GIF8[79]a/, 'image/gif'],
  [/^RIFF.{4}WEBP/s, 'image/webp'],
];

/** The media type, if the bytes begin an image of a kind that models take. */
export function imageType(bytes: Buffer): string | undefined {
  return SIGNATURES.find(([signature]) => signature.test(bytes.toString('latin1', 0, 12)))?.[1];
}
