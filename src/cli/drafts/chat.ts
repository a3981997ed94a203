// `tiller --draft`: the interactive agent works in a draft, as a child of this process. The child ends for each
// `/apply`, which is done here, where the user's own folder is in sight. Then a new child goes on with the conversation.
import { existsSync, readFileSync } from 'node:fs';
import { conversationOf, sessionsFor } from '../../agent/draft/supervise.ts';
import { dropIfUnchanged } from '../../drafts/apply.ts';
import { runChild } from '../../drafts/child.ts';
import { recordOutcome } from '../../drafts/outcome.ts';
import { allDrafts, type Draft, readDraft, saveDraft, tidy, withDraft } from '../../drafts/store.ts';
import { sessionNames } from '../../session/listing.ts';
import { freshName, sessionPath } from '../../session/store.ts';
import { EXIT } from '../../system/errors.ts';
import { writeAtomic } from '../../system/files.ts';
import { closeKeyboard } from '../../terminal/keyboard.ts';
import { say } from '../../terminal/status.ts';
import { connect, type Invocation, modeOfFlags } from '../context.ts';
import { reportFailure } from '../failure.ts';
import type { ChatCalls, ChatEnd, ChatTask } from '../interactive/in-draft.ts';
import { interrupts } from '../interrupts.ts';
import { copyWorkspace, type DraftContext, openDrafts, tellIfNoSandbox } from './open.ts';
import { reviewAndApply } from './review.ts';
import { offerBest } from './run.ts';

/** A draft's task until the first message has been sent. */
const UNNAMED = 'a conversation';

async function freshDraft(
  context: DraftContext,
  cwd: string,
  attempt: Pick<Draft, 'model' | 'session'>,
): Promise<Draft> {
  const [draft] = await copyWorkspace(context, { task: UNNAMED, cwd, attempts: [attempt] });
  return draft as Draft;
}

/** Gives the terminal to a child until it ends. */
async function runChat(context: DraftContext, draft: Draft, task: ChatTask): Promise<{ draft: Draft; end: ChatEnd }> {
  const { store, settings, gate, invocation } = context;
  const started = Date.now();
  const ignore = (): void => {};
  const running = { ...draft, outcome: undefined, expiresAt: undefined };
  const calls: ChatCalls = {
    catchSuspend: (isCaught) => void process[isCaught ? 'on' : 'off']('SIGTSTP', ignore),
    saveSession: (session) => saveDraft(store, { ...running, session }),
  };
  closeKeyboard();
  interrupts.handler = ignore;
  saveDraft(store, running);
  const child = { store, draft, settings, gate, task, calls, mode: task.mode };
  const end = await runChild<ChatTask, ChatEnd>({ ...child, command: 'draft-chat' }, invocation.signal).finally(() => {
    interrupts.handler = undefined;
    calls.catchSuspend(false);
  });
  const named = { ...draft, session: end.session, task: (draft.task === UNNAMED && end.firstMessage) || draft.task };
  const effort = { verdict: 'finished', message: '', cost: end.cost, ms: Date.now() - started } as const;
  return { end, draft: await recordOutcome(store, named, effort) };
}

/** Returns the draft to go on in, and what its agent must be told. */
async function apply(context: DraftContext, draft: Draft, end: ChatEnd): Promise<{ draft: Draft; news?: string }> {
  const { store, gate } = context;
  const cancelling = new AbortController();
  // Ctrl+C at the question only leads back to the conversation.
  interrupts.handler = () => cancelling.abort();
  const signal = AbortSignal.any([context.invocation.signal, cancelling.signal]);
  const own = { ...context, invocation: { ...context.invocation, signal } };
  await reviewAndApply(own, draft, { ...end.apply, ask: true }).catch(
    (error) => signal.aborted || reportFailure(error),
  );
  interrupts.handler = undefined;
  say('');
  const stored = readDraft(store, draft.id);
  if (stored && !stored.expiresAt) return { draft: stored };
  const next = await freshDraft(context, `${gate.undo.workspace}/${draft.cwd}`, {
    model: draft.model,
    session: end.session,
  });
  const moved = next.mounted ? '' : ' It has a new path, so use relative paths.';
  return {
    draft: next,
    news: `[The user applied your changes. You now work in a fresh copy of their folder, which may hold edits of their own.${moved}]`,
  };
}

/** An attempt's conversation becomes one of the folder's sessions, which outlive a draft. */
function withSession({ store, settings }: DraftContext, draft: Draft): Draft {
  if (draft.session) return draft;
  const sessions = sessionsFor(store, draft, settings);
  const session = freshName(sessions, 'draft');
  const own = conversationOf(store, draft, settings);
  const path = sessionPath(own.store, own.name);
  if (existsSync(path)) writeAtomic(sessionPath(sessions, session), readFileSync(path));
  return { ...draft, session };
}

export async function chatInDraft(context: DraftContext, first: Draft, messages: string[]): Promise<number> {
  const { store, settings, invocation } = context;
  const { flags, signal } = invocation;
  const mode = modeOfFlags(flags) ?? settings.global.mode;
  await tellIfNoSandbox(mode, signal);
  let draft = withSession(context, first);
  const sessions = sessionsFor(store, draft, settings);
  let task: ChatTask = { flags, sessions, mode, queue: messages, chosen: { model: draft.model }, restart: flags.new };
  for (;;) {
    const ran = await withDraft(store, draft.id, () => runChat(context, draft, task));
    const { end } = ran;
    draft = ran.draft;
    if (!end.apply || signal.aborted) break;
    const next = await apply(context, draft, end);
    draft = next.draft;
    task = { flags, sessions, mode: end.mode, queue: end.queue, chosen: end.chosen, resumed: { news: next.news } };
  }
  if (await dropIfUnchanged(store, draft)) tidy(store);
  else await offerBest(context, [draft]);
  return EXIT.done;
}

/** With `--continue` or `--session`, it goes back to that session's draft, if there still is one. */
export default async function start(invocation: Invocation<{ continue?: boolean }>): Promise<number> {
  const { flags, cwd, words } = invocation;
  const context = await openDrafts(invocation);
  const { store, settings } = context;
  // A wrong name or a missing key is reported before anything is copied.
  await connect(invocation, settings, flags.model, { lazy: true });
  const place = { cwd: cwd.slice(store.workspace.length + 1) };
  const sessions = sessionsFor(store, place, settings);
  const session =
    flags.session ?? (flags.continue ? sessionNames(sessions)[0]?.name : undefined) ?? freshName(sessions, 'chat');
  sessionPath(sessions, session);
  const isOwn = (each: Draft): boolean => each.session === session && each.cwd === place.cwd && !each.expiresAt;
  const earlier = flags.new ? undefined : allDrafts(store).findLast(isOwn);
  const draft = earlier ?? (await freshDraft(context, cwd, { session }));
  return chatInDraft(
    context,
    { ...draft, model: flags.model ?? draft.model },
    [words.join(' ').trim()].filter(Boolean),
  );
}
