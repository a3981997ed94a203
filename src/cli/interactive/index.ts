import { sessionNames } from '../../session/listing.ts';
import { freshName, sessionStore } from '../../session/store.ts';
import { EXIT } from '../../system/errors.ts';
import { fromHome } from '../../system/paths.ts';
import { terminalApprover } from '../../terminal/approver.ts';
import { connect, type Invocation, modeOfFlags, openGate, openSettings } from '../context.ts';
import { openNamed } from '../session.ts';
import { converse, greet, requireTerminal } from './loop.ts';

export default async function interactive(
  invocation: Invocation<{ continue?: boolean; draft?: boolean }>,
): Promise<number> {
  const { flags, cwd } = invocation;
  requireTerminal();
  if (flags.draft) return (await import('../drafts/chat.ts')).default(invocation);
  const settings = await openSettings(invocation);
  const chosenMode = modeOfFlags(flags) ?? settings.global.mode;
  const gate = openGate(invocation, settings, terminalApprover(cwd, false), chosenMode);
  const model = await connect(invocation, settings);
  const store = sessionStore(settings.global.sessions_dir, cwd);
  const name = flags.session ?? (flags.continue ? sessionNames(store)[0]?.name : undefined) ?? freshName(store, 'chat');
  const session = openNamed(store, name, { restart: flags.new });
  const queue = [invocation.words.join(' ').trim()].filter(Boolean);
  greet(fromHome(cwd));
  await converse({ invocation, settings, gate, model, store, session, queue, chosen: {}, chosenMode, recaps: true });
  return EXIT.done;
}
