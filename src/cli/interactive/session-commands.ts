import { forgetAnswers } from '../../gate/decide.ts';
import { fullHistory, listSessions } from '../../session/listing.ts';
import { copySession, openSession, type Session } from '../../session/session.ts';
import { freshName } from '../../session/store.ts';
import { ago } from '../../terminal/files.ts';
import { exactLine } from '../../terminal/safe.ts';
import { notice, say } from '../../terminal/status.ts';
import { openNamed } from '../session.ts';
import { agentFor, type Chat } from './chat.ts';

/** The old conversation's jobs, network and answers end with it. */
async function switchSession(chat: Chat, session: Session): Promise<void> {
  const { gate } = chat;
  if (gate.containment) {
    await (await import('./jobs.ts')).tellOfStoppedJobs(chat);
    await (await import('../../gate/containment.ts')).endContainment(gate);
  }
  forgetAnswers(gate);
  chat.session.close();
  chat.session = session;
  chat.draft?.onSession(session.name);
  chat.agent = agentFor(chat, chat.agent.model);
}

/** Shows the last turns of a session that is being taken up again. */
export async function recap(chat: Chat): Promise<void> {
  if (chat.session.messages.length) await (await import('./recap.ts')).showLastTurns(chat);
}

export async function startAfresh(chat: Chat): Promise<void> {
  await switchSession(chat, openSession(chat.store, freshName(chat.store, 'chat')));
  say('Started a fresh session. /sessions has the earlier ones.');
}

export async function chooseSession(chat: Chat, name: string): Promise<void> {
  const sessions = listSessions(chat.store);
  const labels = sessions.map((session) => `${session.title}  (${ago(session.updated)}, ${session.name})`);
  const chosen = name || sessions[(await chat.prompt.pick('Sessions', labels)) ?? -1]?.name;
  if (!chosen || chosen === chat.session.name) return;
  await switchSession(chat, openNamed(chat.store, chosen));
  if (!chat.session.messages.length) say(`Started a fresh session, "${exactLine(chat.session.name)}".`);
  await recap(chat);
}

export async function fork(chat: Chat, wanted: string): Promise<void> {
  const name = wanted || freshName(chat.store, 'chat');
  copySession(chat.store, chat.session.name, name);
  await switchSession(chat, openNamed(chat.store, name));
  say(`Now in "${exactLine(name)}", a copy. The original stays as it was.`);
}

export async function exportTo({ store, session, invocation }: Chat, file: string): Promise<void> {
  if (!session.messages.length) return notice('There is nothing to export yet.');
  const { writeExport } = await import('../sessions.ts');
  await writeExport(invocation.cwd, file || `${session.name}.md`, session.name, fullHistory(store, session.name));
}
