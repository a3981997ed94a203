// `/apply`.
import { join, relative } from 'node:path';
import { tell } from '../../agent/news.ts';
import { draftStore } from '../../drafts/store.ts';
import { UsageError } from '../../system/errors.ts';
import { findDraft } from '../drafts/open.ts';
import { reviewAndApply } from '../drafts/review.ts';
import { parseArgument } from './change-commands.ts';
import type { Chat } from './chat.ts';

/** In a draft, the parent process applies that one. Elsewhere it is `tiller drafts apply`. */
export async function applyDraft(chat: Chat, text: string, signal: AbortSignal): Promise<void> {
  const { gate, draft, invocation, runtime, session } = chat;
  const { id, only, pick, keepEdits } = parseArgument(gate.cwd, text);
  if (keepEdits) throw new UsageError('There is no option --keep-edits.', 'Your edits are always merged.');
  if (draft) {
    if (id !== undefined && id !== draft.id)
      throw new UsageError(`Only this draft, #${draft.id}, can be applied here.`);
    draft.apply = { pick, only: only?.map((path) => join(draft.workspace, relative(draft.root, path))) };
    return chat.exit();
  }
  const store = draftStore(gate.undo.workspace);
  const chosen = findDraft(store, id);
  gate.changeSet = { label: `apply draft #${chosen.id}: ${chosen.task}` };
  const context = { invocation: { ...invocation, signal }, settings: runtime.settings, gate, store };
  if (await reviewAndApply(context, chosen, { only, pick, ask: true }))
    tell(session, `[The user applied changes from draft #${chosen.id}. Read a file before relying on it.]`);
}
