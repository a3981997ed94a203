// `tiller jobs` inside the sandbox can see neither the state folder nor other processes, so it asks the Tiller outside.
import { findJob, jobEnded, jobState, stopJob } from '../shell/jobs.ts';
import { readEdge } from '../system/files.ts';

const LOG_BYTES = 1 << 20;

export interface JobsReply {
  text: string;
  status: number;
}

async function reply(own: number[], action: string, given: string): Promise<JobsReply> {
  const jobs = own.flatMap((id) => findJob(id) ?? []);
  if (action === 'list') {
    const lines = jobs.map((job) => `${job.id}  ${jobState(job)}  ${job.command.slice(0, 200)}\n`);
    return { text: lines.join('') || 'There are no jobs.\n', status: 0 };
  }
  const job = given ? jobs.find(({ id }) => id === Number(given)) : jobs.at(-1);
  if (!job) return { text: `This conversation has no job ${given}.\n`, status: 2 };
  if (action === 'logs') return { text: readEdge(job.log, 'end', LOG_BYTES).toString(), status: 0 };
  if (action === 'stop') await stopJob(job);
  else if (action === 'wait') await jobEnded(job);
  else return { text: 'The actions are list, logs, wait and stop.\n', status: 2 };
  const status = findJob(job.id)?.status ?? 1;
  return action === 'stop'
    ? { text: `Stopped job ${job.id}.\n`, status: 0 }
    : { text: `Job ${job.id} ended with status ${status}.\n`, status };
}

/** Answers `/ACTION/ID`, for the conversation's own jobs alone. */
export async function serveJobs(own: number[], path: string): Promise<string> {
  const [, action = '', id = ''] = path.split('/');
  return JSON.stringify(await reply(own, action, id));
}
