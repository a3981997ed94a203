import { findJob } from '../shell/jobs.ts';
import { Output } from '../shell/output.ts';
import { readEdge } from '../system/files.ts';
import type { Gate } from './types.ts';

const LOG_BYTES = 64 * 1024;
const NEWS_CHARACTERS = 2000;

function endOfLog(path: string): Output {
  const bytes = readEdge(path, 'end', LOG_BYTES);
  const output = new Output();
  output.add(bytes.length === LOG_BYTES ? bytes.subarray(bytes.indexOf(10) + 1) : bytes);
  return output;
}

/** How a job ended, as the model is told it. Undefined while it runs. */
export function jobNews({ cwd, secrets }: Gate, id: number): string | undefined {
  const job = findJob(id);
  // Ids are used again once old jobs are dropped, so a stored one may now be another folder's.
  if (job?.cwd !== cwd || job.state === 'running') return undefined;
  const ending = job.state === 'done' ? `with exit status ${job.status}` : 'without a status';
  return `[Background job ${id} ended ${ending}]\n${endOfLog(job.log).text(NEWS_CHARACTERS, secrets.mask)}`.trimEnd();
}
