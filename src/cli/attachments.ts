import type { UserInput } from '../agent/types.ts';
import type { Gate } from '../gate/types.ts';
import type { Image } from '../model/types.ts';
import { UsageError } from '../system/errors.ts';
import { imageType, MAX_IMAGE_BYTES } from '../system/image.ts';
import { resolvePath } from '../system/paths.ts';
import { attached, formatBytes } from '../system/text.ts';
import { attachmentText, pipedText, readAttachment } from './input.ts';

/** `what` names it in an error. */
export function toImage(what: string, bytes: Buffer): Image {
  const mediaType = imageType(bytes);
  if (!mediaType) throw new UsageError(`${what} is not a PNG, JPEG, GIF or WebP image.`);
  if (bytes.length > MAX_IMAGE_BYTES) {
    throw new UsageError(
      `${what} is larger than ${formatBytes(MAX_IMAGE_BYTES)}, the limit for an image.`,
      'Scale it down first.',
    );
  }
  return { mediaType, data: bytes.toString('base64') };
}

/** The user's words with their files and piped input, masked. */
export function composeMessage(
  { cwd, secrets }: Gate,
  words: string,
  files: string[],
  piped?: Buffer,
  encoding?: string,
): UserInput {
  const images: Image[] = [];
  const textOf = (what: string, bytes: Buffer, decode = attachmentText): string => {
    if (imageType(bytes)) return `[image ${images.push(toImage(what, bytes))}]`;
    return secrets.mask(decode(what, bytes, encoding));
  };
  const attachments = files.map((name) => {
    const path = resolvePath(cwd, name);
    // By attaching a file, the user approves that it is read, even if it is secret.
    secrets.reveal([path]);
    return attached(name, textOf(name, readAttachment(path)));
  });
  const question = secrets.maskTyped(words.trim());
  const input = piped && textOf('The piped input', piped, pipedText);
  if (!question && !input?.trim())
    throw new UsageError('There is no question.', 'Try: tiller ask "what is in this folder?"');
  const content = [...attachments, input && (question ? attached('stdin', input) : input), question]
    .filter(Boolean)
    .join('\n\n');
  return { content, images: images.length ? images : undefined };
}
