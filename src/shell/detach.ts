import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Readable } from 'node:stream';
import { makePrivateFolder } from '../system/files.ts';
import { processStamp } from '../system/lock.ts';
import { bashPath } from './environment.ts';
import { addJob, type JobRecord } from './jobs.ts';

/** Waits for the command, keeping its own remarks on signals to itself, and leaves the status for a Tiller that may be gone. */
const WAITER = 'exec 8>&2 2>/dev/null; "$@" 2>&8 8>&-; status=$?; [ -e "$0" ] && echo $status > "$0"; exit $status';

export const waiterFor = (statusPath: string): string[] => [bashPath(), '--norc', '-c', WAITER, statusPath];

/** From now on the waiter leaves the status. */
export function expectStatus(statusPath: string): void {
  makePrivateFolder(dirname(statusPath));
  writeFileSync(statusPath, '', { mode: 0o600 });
}

/** Makes a running command a job: its output goes on into a log, through a process that outlives Tiller. */
export function detach(
  child: ChildProcess,
  streams: Readable[],
  about: Omit<JobRecord, 'version' | 'stamp'>,
  outputSoFar: string,
): number {
  const job = addJob({ version: 1, stamp: processStamp(child.pid), ...about }, outputSoFar);
  const log = openSync(job.log, 'a');
  for (const stream of streams.filter(({ destroyed }) => !destroyed)) {
    spawn('cat', { cwd: '/', env: { PATH: process.env.PATH }, detached: true, stdio: [stream, log, 'ignore'] }).unref();
  }
  closeSync(log);
  // It may have ended just before its status was expected.
  child.on('exit', (status) => status === null || writeFileSync(about.statusPath, `${status}\n`)).unref();
  return job.id;
}
