import { errorCode } from '../../system/errors.ts';
import { inWorker } from '../worker.ts';
import type { Page } from './page-worker.ts';

/** Some markup takes a parser far more time and memory than its size suggests. */
const MAX_SECONDS = 8;
const MAX_HEAP_MB = 512;

/** A page as Markdown. In a thread, so that a page which passes a limit ends only that. */
export async function readPage(html: string, url: URL, signal: AbortSignal): Promise<string> {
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
