import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { findJob, type Job } from './jobs.ts';
import { signaller } from './processes.ts';

const POLL_MS = 50;
const GRACE_MS = 3000;
const TERMINATED = 143;

/** Asks a running job to end, kills it if it does not, and waits until its log is complete. */
export async function stopJob(job: Job): Promise<void> {
  if (job.state !== 'running') return;
  const kill = signaller(Number.parseInt(job.stamp, 10), job.ownGroup);
  kill('SIGTERM');
  // The waiter ends at once, so it is the command's own processes that are watched.
  for (let waited = 0; waited < GRACE_MS && kill(0); waited += POLL_MS) await sleep(POLL_MS);
  kill('SIGKILL');
  writeFileSync(job.statusPath, `${TERMINATED}\n`);
  while (findJob(job.id)?.state === 'running') await sleep(POLL_MS);
}
