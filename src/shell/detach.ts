import { type ChildProcess, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { maskChunk, STREAM_START } from '../masking/stream.ts';
import { makePrivateFolder } from '../system/files.ts';
import { processStamp } from '../system/lock.ts';
import { bashPath } from './environment.ts';
import type { LogOrder } from './job-log.ts';
import { addJob, type JobRecord } from './jobs.ts';

/** Runs the command and writes its exit status to a file, since Tiller may have exited by then. Bash's own messages about signals are dropped. */
const WAITER = 'exec 8>&2 2>/dev/null; "$@" 2>&8 8>&-; status=$?; [ -e "$0" ] && echo $status > "$0"; exit $status';

export const waiterFor = (statusPath: string): string[] => [bashPath(), '--norc', '-c', WAITER, statusPath];

/** Creates the status file. The waiter writes to it only if it exists. */
export function expectStatus(statusPath: string): void {
  makePrivateFolder(dirname(statusPath));
  writeFileSync(statusPath, '', { mode: 0o600, flag: 'a' });
}

/** Makes a running command a job: its output goes on into a log, masked by a process that outlives Tiller. */
export async function detach(
  child: ChildProcess,
  streams: Readable[],
  about: Omit<JobRecord, 'version' | 'stamp' | 'logger'>,
  outputSoFar: string,
  known: string[],
): Promise<number> {
  const open = streams.filter(({ destroyed }) => !destroyed);
  // In the bundle, `__filename` is Tiller's launcher, also when another program uses Tiller as a library.
  const logger = spawn(process.execPath, [__filename, 'job-log'], {
    cwd: '/',
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore', ...open],
  });
  logger.unref();
  // It may have ended just before its status was expected.
  child.on('exit', (status) => status === null || writeFileSync(about.statusPath, `${status}\n`)).unref();
  const { safe, state } = maskChunk(STREAM_START, Buffer.from(outputSoFar), known);
  const record = { version: 1, stamp: processStamp(child.pid), logger: processStamp(logger.pid), ...about } as const;
  const { id, log } = addJob(
    record,
    open.length ? safe : Buffer.concat([safe, maskChunk(state, undefined, known).safe]),
  );
  // The secrets go through a pipe, so that they are in no file and no process's arguments.
  const order: LogOrder = { log, known, state, streams: open.length };
  await finished((logger.stdin as Writable).end(JSON.stringify(order)), { readable: false });
  return id;
}
