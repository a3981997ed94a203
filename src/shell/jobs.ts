import { mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from '../system/errors.ts';
import { makePrivateFolder, namesIn, readIfPresent, writeAtomic } from '../system/files.ts';
import { stateFolder } from '../system/folders.ts';
import { isAlive } from '../system/lock.ts';
import { signaller } from './processes.ts';

const POLL_MS = 50;
const GRACE_MS = 3000;
const STOPPED = 143;
const KEEP_MS = 30 * 86_400_000;
/** How long the log may take to catch up. Past that, something that the job left running holds its output open. */
const LOG_LAG_MS = 3000;

export interface JobRecord {
  version: 1;
  command: string;
  cwd: string;
  started: number;
  /** The process that waits for the command, and writes its status. */
  stamp: string;
  /** The process that writes its log. */
  logger?: string;
  ownGroup: boolean;
  statusPath: string;
}

export interface Job extends JobRecord {
  id: number;
  log: string;
  /** `lost` means that it ended without a status: it was killed outright, or the machine restarted. */
  state: 'running' | 'done' | 'lost';
  status?: number;
}

const jobsFolder = (): string => join(stateFolder(), 'jobs');

/** Newest first. */
export function jobIds(): number[] {
  return namesIn(jobsFolder())
    .map(Number)
    .filter(Number.isInteger)
    .sort((a, b) => b - a);
}

export function findJob(id: number): Job | undefined {
  const folder = join(jobsFolder(), String(id));
  const text = readIfPresent(join(folder, 'job.json'));
  if (!text) return undefined;
  const record: JobRecord = JSON.parse(text);
  // In this order: a job writes its status before it ends.
  const alive = isAlive(record.stamp);
  const status = Number.parseInt(readIfPresent(record.statusPath) ?? '', 10);
  const job = { ...record, id, log: join(folder, 'log') };
  if (Number.isNaN(status)) return { ...job, state: alive ? 'running' : 'lost' };
  const lags = isAlive(record.logger ?? '') && Date.now() - statSync(record.statusPath).mtimeMs < LOG_LAG_MS;
  return lags ? { ...job, state: 'running' } : { ...job, state: 'done', status };
}

function dropOldJobs(ids: number[]): void {
  for (const job of ids.map(findJob)) {
    const touched = job && statSync(job.log, { throwIfNoEntry: false })?.mtimeMs;
    if (!job || job.state === 'running' || Date.now() - (touched ?? 0) < KEEP_MS) continue;
    for (const path of [job.statusPath, join(job.log, '..')]) rmSync(path, { recursive: true, force: true });
  }
}

/** Where a command's status goes if it becomes a job. It is written only if the file has been made by then. */
export function newStatusPath(): string {
  return join(jobsFolder(), `status-${process.pid}-${Math.random().toString(36).slice(2)}`);
}

export function addJob(record: JobRecord, outputSoFar: Buffer): Job {
  makePrivateFolder(jobsFolder());
  const ids = jobIds();
  for (let id = (ids[0] ?? 0) + 1; ; id++) {
    const folder = join(jobsFolder(), String(id));
    try {
      mkdirSync(folder, { mode: 0o700 });
    } catch (error) {
      if (errorCode(error) === 'EEXIST') continue;
      throw error;
    }
    writeAtomic(join(folder, 'log'), outputSoFar);
    writeAtomic(join(folder, 'job.json'), JSON.stringify(record));
    dropOldJobs(ids);
    return { ...record, id, log: join(folder, 'log'), state: 'running' };
  }
}

export const jobState = ({ state, status }: Job): string => (state === 'done' ? `exit ${status}` : state);
export const isRunning = ({ id }: Pick<Job, 'id'>): boolean => findJob(id)?.state === 'running';

export async function jobEnded(job: Pick<Job, 'id'>, signal?: AbortSignal): Promise<void> {
  while (isRunning(job)) await sleep(POLL_MS, undefined, { signal });
}

export async function stopJob(job: Job): Promise<void> {
  if (job.state !== 'running') return;
  const kill = signaller(Number.parseInt(job.stamp, 10), job.ownGroup);
  kill('SIGTERM');
  // The waiter ends at once, so it is the command's own processes that are watched.
  for (let waited = 0; waited < GRACE_MS && kill(0); waited += POLL_MS) await sleep(POLL_MS);
  kill('SIGKILL');
  writeFileSync(job.statusPath, `${STOPPED}\n`);
  await jobEnded(job);
}
