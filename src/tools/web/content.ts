import { imageType, MAX_IMAGE_BYTES } from '../../system/image.ts';
import { formatBytes } from '../../system/text.ts';
import type { ToolResult } from '../tool.ts';
import { readPage } from './page.ts';
import { type Reply, replyText } from './visit.ts';

const TEXT_TYPE = /^$|^text\/|json|xml|yaml|toml|script|x-sh\b|urlencoded/i;

/** A reply as a model can read it: a page as Markdown, other text as it is, an image as an image. */
export async function readable(reply: Reply, signal: AbortSignal): Promise<ToolResult> {
  const { url, status, contentType, bytes, cut } = reply;
  const head = `${status} ${url.href}${cut ? `\n[Only the start was read: ${cut}.]` : ''}`;
  const failed = status >= 400;
  const mediaType = imageType(bytes);
  if (mediaType && !cut && bytes.length <= MAX_IMAGE_BYTES) {
    return { content: `${head}\n[An image]`, images: [{ mediaType, data: bytes.toString('base64') }], failed };
  }
  if (!TEXT_TYPE.test(contentType) && (contentType.includes('pdf') || bytes.includes(0))) {
    return { content: `${head}\n[${formatBytes(bytes.length)} of ${contentType}, which is not text.]`, failed: true };
  }
  const text = replyText(reply);
  const body = /html/i.test(contentType) ? await readPage(text, url, signal) : text;
  return { content: `${head}\n\n${body}`, failed };
}
