import { errorCode } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';
import { imageOf } from '../page.ts';
import type { ToolResult } from '../tool.ts';
import { inWorker } from '../worker.ts';
import type { Page } from './page-worker.ts';
import { responseText, type WebResponse } from './visit.ts';

const TEXT_TYPE = /^$|^text\/|json|xml|yaml|toml|script|x-sh\b|urlencoded/i;

/** A reply as a model can read it: a page as Markdown, other text as it is, an image as an image. */
export async function readable(reply: WebResponse, signal: AbortSignal): Promise<ToolResult> {
  const { url, status, contentType, bytes, cut } = reply;
  const head = `${status} ${url.href}${cut ? `\n[Only the start was read: ${cut}.]` : ''}`;
  const failed = status >= 400;
  const image = cut ? undefined : imageOf(bytes);
  if (image) return { content: `${head}\n[An image]`, images: [image], failed };
  if (!TEXT_TYPE.test(contentType) && (contentType.includes('pdf') || bytes.includes(0))) {
    return { content: `${head}\n[${formatBytes(bytes.length)} of ${contentType}, which is not text.]`, failed: true };
  }
  const text = responseText(reply);
  const body = /html/i.test(contentType) ? await convertPage(text, url, signal) : text;
  return { content: `${head}\n\n${body}`, failed };
}

/** Some markup takes a parser far more time and memory than its size suggests. */
const MAX_SECONDS = 8;
const MAX_HEAP_MB = 512;

/** A page as Markdown. It runs in a worker thread, so that passing a limit fails only this call. */
async function convertPage(html: string, url: URL, signal: AbortSignal): Promise<string> {
  const deadline = AbortSignal.timeout(MAX_SECONDS * 1000);
  const page: Page = { html, url: url.href };
  try {
    return await inWorker<string>('page', page, AbortSignal.any([signal, deadline]), {
      maxOldGenerationSizeMb: MAX_HEAP_MB,
    });
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof RangeError) throw new Error('The page is nested too deeply to read.');
    if (errorCode(error) === 'ERR_WORKER_OUT_OF_MEMORY')
      throw new Error('The page is too large or too tangled to read in the memory allowed.');
    if (deadline.aborted) throw new Error(`The page is too large or too tangled to read in ${MAX_SECONDS} s.`);
    throw error;
  }
}
