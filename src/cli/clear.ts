import { removeSession } from '../session/session.ts';
import { DEFAULT_SESSION, sessionStore } from '../session/store.ts';
import { EXIT } from '../system/errors.ts';
import { say } from '../terminal/status.ts';
import { type Invocation, openSettings } from './context.ts';

export default async function clear(invocation: Invocation): Promise<number> {
  const { words, flags, cwd } = invocation;
  const name = words[0] ?? flags.session ?? DEFAULT_SESSION;
  const { global } = await openSettings(invocation);
  const existed = removeSession(sessionStore(global.sessions_dir, cwd), name);
  say(existed ? `Cleared the session "${name}".` : `The session "${name}" is already empty.`);
  return EXIT.done;
}
