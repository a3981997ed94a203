// `/jobs`: this folder's background jobs.
import { stripVTControlCharacters } from 'node:util';
import { findJob, type Job, jobIds, jobState, stopJob } from '../../shell/jobs.ts';
import { UsageError } from '../../system/errors.ts';
import { readEdge } from '../../system/files.ts';
import { fromHome } from '../../system/paths.ts';
import { ago } from '../../terminal/files.ts';
import { exactLine, safeText } from '../../terminal/safe.ts';
import { say } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import type { Chat } from './chat.ts';

const LOG_BYTES = 64 * 1024;
const LOG_LINES = 40;
const USAGE = '/jobs logs [ID] shows the end of its output, and /jobs stop [ID] ends it.';

const jobLine = (job: Job): string =>
  `${job.id}  ${jobState(job).padEnd(8)}  ${exactLine(job.command.slice(0, 200))}  (${ago(job.started)})`;

function showLog({ id, log }: Job): void {
  const text = stripVTControlCharacters(readEdge(log, 'end', LOG_BYTES).toString()).trimEnd();
  const lines = text.split('\n').map((line) => line.split('\r').findLast(Boolean) ?? '');
  if (lines.length > LOG_LINES) say(colors.dim(`… the rest is in ${exactLine(fromHome(log))}`));
  say(safeText(lines.slice(-LOG_LINES).join('\n')) || `Job ${id} has printed nothing.`);
}

async function stop(job: Job): Promise<void> {
  await stopJob(job);
  say(job.state === 'running' ? `Stopped job ${job.id}.` : `Job ${job.id} has already ended.`);
}

export async function manageJobs({ gate, prompt }: Chat, text: string): Promise<void> {
  const [action = 'list', id, ...extra] = text.split(/\s+/).filter(Boolean);
  if (!['list', 'logs', 'stop'].includes(action) || extra.length)
    throw new UsageError('Say /jobs, /jobs logs or /jobs stop, with one job at most.', USAGE);
  const all = jobIds().flatMap((each) => findJob(each) ?? []);
  const here = all.filter(({ cwd }) => cwd === gate.cwd);
  if (action === 'list')
    return say(here.length ? [...here.map(jobLine), colors.dim(USAGE)].join('\n') : 'This folder has no jobs.');
  const jobs = here.filter((job) => (id ? job.id === Number(id) : action === 'logs' || job.state === 'running'));
  if (!jobs.length)
    throw new UsageError(`This folder has no ${id ? `job ${id}` : `job for /jobs ${action}`}.`, '/jobs lists them.');
  const index = jobs.length > 1 ? await prompt.pick(action === 'stop' ? 'Stop' : 'Logs', jobs.map(jobLine)) : 0;
  const job = jobs[index ?? -1];
  if (job) await (action === 'stop' ? stop(job) : showLog(job));
}
