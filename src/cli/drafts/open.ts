import type { Settings } from '../../config/settings.ts';
import { type DraftStore, draftStore } from '../../drafts/store.ts';
import type { Gate } from '../../gate/types.ts';
import { terminalApprover } from '../../terminal/approver.ts';
import { type Invocation, openGate, openSettings } from '../context.ts';

export interface DraftContext {
  invocation: Invocation;
  settings: Settings;
  /** Of the user's own folder. */
  gate: Gate;
  store: DraftStore;
}

export async function openDrafts(invocation: Invocation): Promise<DraftContext> {
  // `--model` may be a list here, so each draft names its own.
  const settings = await openSettings({ ...invocation, flags: { ...invocation.flags, model: undefined } });
  const gate = openGate(invocation, settings, terminalApprover(invocation.cwd, false));
  return { invocation, settings, gate, store: draftStore(gate.undo.workspace) };
}
