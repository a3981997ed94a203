import type { Settings } from '../../config/settings.ts';
import { modeInDraft } from '../../drafts/child.ts';
import { createDrafts, type TaskRequest } from '../../drafts/create.ts';
import { ranked } from '../../drafts/rank.ts';
import { allDrafts, type Draft, type DraftStore, draftStore, readDraft, tidy } from '../../drafts/store.ts';
import type { Gate, Mode } from '../../gate/types.ts';
import { protections } from '../../shell/probe.ts';
import { TillerError, UsageError } from '../../system/errors.ts';
import { count } from '../../system/text.ts';
import { terminalApprover } from '../../terminal/approver.ts';
import { clearStatus, notice, showStatus } from '../../terminal/status.ts';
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

/** Makes the drafts of a task, and shows how far the copying has come. */
export function copyWorkspace({ store, invocation }: DraftContext, request: TaskRequest): Promise<Draft[]> {
  tidy(store);
  let copied = 0;
  function onCopied(more: number): void {
    copied += more;
    showStatus(`Copying the folder: ${count(copied, 'file')}`);
  }
  showStatus('Copying the folder');
  const how = { signal: invocation.signal, onCopied: process.stderr.isTTY ? onCopied : undefined };
  return createDrafts(store, request, how).finally(clearStatus);
}

export async function tellIfNoSandbox(chosen: Mode | undefined, signal: AbortSignal): Promise<void> {
  const found = await protections(signal);
  if (!found.sandbox && modeInDraft(chosen, found) === 'ask')
    notice(`There is no sandbox here, so a draft's changes are asked about. ${found.advice ?? ''}`);
}

const LISTS_DRAFTS = '`tiller drafts` lists them.';
export const noSuchDraft = (id: number | string): UsageError =>
  new UsageError(`There is no draft #${id} in this folder.`, LISTS_DRAFTS);

/** With no id, the best draft of the latest task, unless one of that task has been applied already. */
export function findDraft(store: DraftStore, id: number | undefined): Draft {
  if (id !== undefined) {
    const draft = readDraft(store, id);
    if (!draft) throw noSuchDraft(id);
    return draft;
  }
  const all = allDrafts(store);
  if (!all.length) throw new TillerError('This folder has no drafts.', 'Make one with: tiller draft "a task"');
  const [best] = ranked(all.filter(({ taskId, expiresAt }) => taskId === all.at(-1)?.taskId && !expiresAt));
  if (!best)
    throw new UsageError('A draft of the latest task has been applied, so name the one you mean.', LISTS_DRAFTS);
  return best;
}
