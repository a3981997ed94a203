import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { Agent, get } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { JobsReply } from '../gate/own-jobs.ts';
import { findJob, isRunning, type Job, jobEnded, jobIds, jobState, stopJob } from '../shell/jobs.ts';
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

function list({ flags }: JobsInvocation): number {
  const jobs = jobIds().flatMap((id) => findJob(id) ?? []);
  for (const job of jobs) {
    const { id, state, status, command, cwd, started, log } = job;
    const line = `${String(id).padStart(3)}  ${jobState(job).padEnd(8)}  ${exactLine(command.slice(0, 200))}  ${colors.dim(`(${ago(started)}, ${exactLine(fromHome(cwd))})`)}\n`;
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
  await jobEnded(job, signal);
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

/** In the sandbox, the Tiller that runs it answers for the conversation's own jobs. */
async function fromOutside(port: string, [action = 'list', id = '']: string[]): Promise<number> {
  const path = `/${encodeURIComponent(action)}/${encodeURIComponent(id)}`;
  const [response] = await once(get({ host: '127.0.0.1', port, path, agent: new Agent() }), 'response');
  const { text, status } = (await json(response)) as JobsReply;
  await watchOutput()(Buffer.from(text), 'stdout');
  return status;
}

const ACTIONS = new Map(Object.entries({ logs, wait, stop }));

export default async function jobs(invocation: JobsInvocation): Promise<number> {
  const port = process.env.TILLER_JOBS_PORT;
  if (port) return fromOutside(port, invocation.words);
  const [name = 'list', id = jobIds()[0]] = invocation.words;
  if (name === 'list') return list(invocation);
  const action = ACTIONS.get(name);
  if (!action) throw new UsageError(`Unknown action "${name}".`, 'The actions are list, logs, wait and stop.');
  const job = findJob(Number(id));
  if (!job) throw new UsageError(id ? `There is no job ${id}.` : 'There are no jobs.', '`tiller jobs` lists them.');
  return action(job, invocation);
}
