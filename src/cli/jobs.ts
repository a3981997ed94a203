import { createReadStream } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { findJob, type Job, jobIds } from '../shell/jobs.ts';
import { stopJob } from '../shell/stop-job.ts';
import { EXIT, TillerError, UsageError } from '../system/errors.ts';
import { fromHome } from '../system/paths.ts';
import { ago } from '../terminal/files.ts';
import { writeJson } from '../terminal/json.ts';
import { exactLine } from '../terminal/safe.ts';
import { say } from '../terminal/status.ts';
import { colors } from '../terminal/style.ts';
import { watchOutput } from '../terminal/watch.ts';
import type { Invocation } from './context.ts';

type JobsInvocation = Invocation<{ follow?: boolean }>;

const POLL_MS = 50;

const stateOf = ({ state, status }: Job): string => (state === 'done' ? `exit ${status}` : state);
const isRunning = ({ id }: Job): boolean => findJob(id)?.state === 'running';

function list({ flags }: JobsInvocation): number {
  const jobs = jobIds().flatMap((id) => findJob(id) ?? []);
  for (const job of jobs) {
    const { id, state, status, command, cwd, started, log } = job;
    const line = `${String(id).padStart(3)}  ${stateOf(job).padEnd(8)}  ${exactLine(command.slice(0, 200))}  ${colors.dim(`(${ago(started)}, ${exactLine(fromHome(cwd))})`)}\n`;
    if (flags.json) writeJson({ id, state, status, command, cwd, started: new Date(started), log });
    else process.stdout.write(line);
  }
  if (!jobs.length) say('There are no jobs.');
  return EXIT.done;
}

async function logs(job: Job, { flags, signal }: JobsInvocation): Promise<number> {
  const show = watchOutput();
  let start = 0;
  for (let more = true; more; ) {
    more = !!flags.follow && isRunning(job);
    if (more) await sleep(POLL_MS, undefined, { signal });
    for await (const chunk of createReadStream(job.log, { start, signal })) {
      start += chunk.length;
      await show(chunk, 'stdout');
    }
  }
  return EXIT.done;
}

async function wait(job: Job, { signal }: JobsInvocation): Promise<number> {
  while (isRunning(job)) await sleep(POLL_MS, undefined, { signal });
  const status = findJob(job.id)?.status;
  if (status === undefined)
    throw new TillerError(`Job ${job.id} ended without a status: it was killed, or the machine restarted.`);
  say(`Job ${job.id} ended with status ${status}.`);
  return status;
}

async function stop(job: Job): Promise<number> {
  await stopJob(job);
  say(job.state === 'running' ? `Stopped job ${job.id}.` : `Job ${job.id} has already ended.`);
  return EXIT.done;
}

const ACTIONS = new Map(Object.entries({ logs, wait, stop }));

export default async function jobs(invocation: JobsInvocation): Promise<number> {
  const [name = 'list', id = jobIds()[0]] = invocation.words;
  if (name === 'list') return list(invocation);
  const action = ACTIONS.get(name);
  if (!action) throw new UsageError(`Unknown action "${name}".`, 'The actions are list, logs, wait and stop.');
  const job = findJob(Number(id));
  if (!job) throw new UsageError(id ? `There is no job ${id}.` : 'There are no jobs.', '`tiller jobs` lists them.');
  return action(job, invocation);
}
