import type { Gate } from '../gate/types.ts';
import { assistantText } from '../model/history.ts';
import type { Conversation } from './types.ts';

/** Tells the model of something that happened, without asking it for a reply. */
export function tell(conversation: Conversation, content: string, endedJob?: number): void {
  conversation.add({ role: 'user', content, endedJob, fromTiller: true });
  conversation.add(assistantText('Noted.'));
}

/** Reports each background job that the conversation started, and that has ended since it was last checked. */
export async function tellOfJobs(conversation: Conversation, gate: Gate): Promise<void> {
  const open = new Set<number>();
  for (const message of conversation.messages) {
    if (message.role === 'tool' && message.job) open.add(message.job);
    if (message.role === 'user' && message.endedJob) open.delete(message.endedJob);
  }
  for (const id of open) {
    const news = (await import('../gate/job-news.ts')).jobNews(gate, id);
    if (news) tell(conversation, news, id);
  }
}
