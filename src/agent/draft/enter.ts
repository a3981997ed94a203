// The settings and the gate of a process that works in a draft.
import { join, relative } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { type DraftPlace, rootOf } from '../../drafts/child.ts';
import { draftFolder } from '../../drafts/store.ts';
import type { Gate } from '../../gate/types.ts';
import { inheritProtections } from '../../shell/probe.ts';
import { storeOf } from '../../undo/store.ts';
import { createGate } from '../workspace.ts';

/** Where the draft has a path of its own, hooks must run there. Configured tools would work on the user's folder. */
function relocated(settings: Settings, workspace: string, root: string): Settings {
  if (root === workspace) return settings;
  const hooks = settings.hooks.map((hook) =>
    hook.folder ? { ...hook, folder: join(root, relative(workspace, hook.folder)) } : hook,
  );
  return { ...settings, hooks, tools: {} };
}

export function enterDraft(
  place: DraftPlace,
  options: Pick<Gate, 'approver' | 'saveSetting' | 'noUndo' | 'jobControl' | 'inDraft'>,
): { settings: Settings; gate: Gate } {
  const { store, draft, cwd, mode } = place;
  inheritProtections(place.protections);
  const root = rootOf(store, draft);
  const settings = relocated(place.settings, store.workspace, root);
  const usual = createGate(settings, { ...options, cwd, mode });
  // The store that goes by the workspace's path belongs to the user's own folder.
  const undo = { ...storeOf(root, usual.undo.limits), folder: join(draftFolder(store, draft.id), 'undo') };
  return { settings, gate: { ...usual, ...options, undo } };
}
