import type { Gate } from '../gate/types.ts';
import { assistantText } from '../model/history.ts';
import type { Conversation } from './types.ts';

/** Tells the model of something that happened, without asking it for a reply. */
export function tell(conversation: Conversation, content: string): void {
  conversation.add({ role: 'user', content });
  conversation.add(assistantText('Noted.'));
}

/** Tells of the jobs that the conversation started, and has not yet seen end. The history itself is the only record. */
export async function tellOfJobs(conversation: Conversation, gate: Gate): Promise<void> {
  const open = new Set<number>();
  for (const message of conversation.messages) {
    if (message.role === 'tool') {
      const id = /\[Running as background job (\d+)[^\]]*\]$/.exec(message.content.slice(-200))?.[1];
      if (id) open.add(Number(id));
    } else if (message.role === 'user') open.delete(Number(/^\[Background job (\d+) ended/.exec(message.content)?.[1]));
  }
  for (const id of open) {
    const news = (await import('../gate/job-news.ts')).jobNews(gate, id);
    if (news) tell(conversation, news);
  }
}
