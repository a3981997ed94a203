// The jobs that were started from the prompt: counting them, and what becomes of them on leaving.
import { runningJobs } from '../../gate/containment.ts';
import { findJob, isRunning, jobEnded } from '../../shell/jobs.ts';
import { choose } from '../../terminal/keyboard.ts';
import { exactLine } from '../../terminal/safe.ts';
import { say } from '../../terminal/status.ts';
import type { Chat } from './chat.ts';

const MAX_COMMAND = 60;

/** Counts the job in the status line until it ends. */
export function watchJob({ jobs, prompt }: Chat, id: number): void {
  jobs.add(id);
  prompt.refresh();
  void jobEnded({ id }).finally(() => {
    jobs.delete(id);
    prompt.refresh();
  });
}

const jobName = (id: number): string => `Job ${id} (${exactLine(findJob(id)?.command.slice(0, MAX_COMMAND) ?? '')})`;

async function containedJobs({ gate }: Chat): Promise<number[]> {
  const containment = await gate.containment?.catch(() => undefined);
  return containment ? runningJobs(containment) : [];
}

export async function tellOfStoppedJobs(chat: Chat): Promise<void> {
  for (const id of await containedJobs(chat)) say(`${jobName(id)} ends with its conversation.`);
}

/** Asks if leaving would stop a job. One outside the sandbox goes on, which is only told. */
export async function mayLeaveJobs(chat: Chat, signal: AbortSignal): Promise<boolean> {
  const ending = await containedJobs(chat);
  for (const id of ending) say(`  ${jobName(id)} is running.`);
  const question = `Stop ${ending.length > 1 ? 'them' : 'it'} and ${chat.draft?.apply ? 'apply' : 'leave'}?`;
  if (ending.length && (await choose(question, ['yes', 'no'], signal)) !== 'y') return false;
  for (const id of chat.jobs)
    if (!ending.includes(id) && isRunning({ id })) say(`${jobName(id)} goes on. \`tiller jobs stop ${id}\` ends it.`);
  return true;
}
