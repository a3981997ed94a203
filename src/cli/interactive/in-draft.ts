// The interactive agent as a child process in a draft. `../drafts/chat.ts` is its parent.
import { enterDraft } from '../../agent/draft/enter.ts';
import { tell } from '../../agent/news.ts';
import { connectParent, type ParentCalls, rootOf } from '../../drafts/child.ts';
import type { Mode } from '../../gate/types.ts';
import type { SessionStore } from '../../session/store.ts';
import { EXIT } from '../../system/errors.ts';
import { fromHome } from '../../system/paths.ts';
import { terminalApprover } from '../../terminal/approver.ts';
import { type CommonFlags, connect, type Invocation } from '../context.ts';
import { reportFailure } from '../failure.ts';
import { openNamed } from '../session.ts';
import type { ApplyRequest, Chat, ChatDraft } from './chat.ts';
import { converse, greet } from './loop.ts';
import { withChoices } from './model-commands.ts';

/** What carries over from one child to the next. */
interface Carried {
  mode?: Mode;
  /** The messages that wait to be sent. */
  queue: string[];
  chosen: Chat['chosen'];
}

export interface ChatTask extends Carried {
  flags: CommonFlags;
  sessions: SessionStore;
  restart?: boolean;
  /** Set after an `/apply`, when the conversation is still on the screen. `news` is for the model. */
  resumed?: { news?: string };
}

export interface ChatEnd extends Carried {
  session: string;
  firstMessage?: string;
  /** US dollars, or NaN. */
  cost: number;
  /** Absent if the user is leaving. */
  apply?: ApplyRequest;
}

export interface ChatCalls {
  /** While Ctrl+Z means something else here, it must not stop the parent, or the shell would take the terminal. */
  catchSuspend(isCaught: boolean): void;
  /** It is saved at once, so that `--continue` finds the draft even after a crash. */
  saveSession(name: string): void;
}

export default async function inDraft(own: Invocation): Promise<number> {
  const parent = connectParent<ChatCalls & ParentCalls<ChatTask, ChatEnd>>();
  const { place, task } = await parent.task();
  process.on('newListener', (name) => name === 'SIGTSTP' && parent.catchSuspend.asEvent(true));
  process.on('removeListener', (name) => name === 'SIGTSTP' && parent.catchSuspend.asEvent(false));
  const { flags, sessions: store, queue, chosen, resumed } = task;
  const invocation = { ...own, flags };
  const { settings, gate } = enterDraft(place, {
    approver: terminalApprover(own.cwd, false),
    saveSetting: parent.saveSetting,
    noUndo: flags.undo === false,
    jobControl: true,
    inDraft: 'chat',
  });
  // A mode that was chosen with /mode is kept, even if it leads out of the sandbox.
  if (resumed && task.mode) gate.mode = task.mode;
  const model = await connect(invocation, withChoices(settings, chosen));
  const session = openNamed(store, place.draft.session as string, { restart: task.restart });
  if (resumed?.news) tell(session, resumed.news);
  const { id } = place.draft;
  const folder = fromHome(`${place.store.workspace}/${place.draft.cwd}`.replace(/\/$/, ''));
  if (!resumed) greet(`draft #${id} of ${folder}`, '/apply brings its changes to your folder');
  const draft: ChatDraft = {
    id,
    root: rootOf(place.store, place.draft),
    workspace: place.store.workspace,
    cost: 0,
    onSession: parent.saveSession.asEvent,
  };
  const start = { invocation, settings, gate, model, store, session, queue, chosen, draft };
  const chat = await converse({ ...start, chosenMode: gate.mode, recaps: !resumed });
  chat.session.close();
  const { firstMessage, cost, apply } = draft;
  const end = { session: chat.session.name, mode: gate.mode, chosen: chat.chosen, queue, firstMessage, cost, apply };
  await parent.finish(end).catch(reportFailure);
  return EXIT.done;
}
