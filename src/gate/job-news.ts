import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { findJob } from '../shell/jobs.ts';
import { Output } from '../shell/output.ts';

const LOG_BYTES = 64 * 1024;
const NEWS_CHARACTERS = 2000;

function endOfLog(path: string): Output {
  const descriptor = openSync(path, 'r');
  const { size } = fstatSync(descriptor);
  const bytes = Buffer.alloc(Math.min(size, LOG_BYTES));
  readSync(descriptor, bytes, 0, bytes.length, size - bytes.length);
  closeSync(descriptor);
  const output = new Output();
  output.add(size > LOG_BYTES ? bytes.subarray(bytes.indexOf(10) + 1) : bytes);
  return output;
}

/** How a job ended, as the model is told it. Undefined while it runs. */
export function jobNews(id: number, mask: (text: string) => string): string | undefined {
  const job = findJob(id);
  if (!job || job.state === 'running') return undefined;
  const ending = job.state === 'done' ? `with exit status ${job.status}` : 'without a status';
  return `[Background job ${id} ended ${ending}]\n${endOfLog(job.log).text(NEWS_CHARACTERS, mask)}`.trimEnd();
}
