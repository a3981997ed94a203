// What the next command would wait for is done while the model thinks or the user types.
import { protections } from '../shell/probe.ts';
import { openTracker } from '../undo/tracker.ts';
import { containmentOf } from './containment.ts';
import { mayRunLater } from './planted.ts';
import type { Ahead, Gate } from './types.ts';

async function openSandbox(gate: Gate, ahead: Ahead): Promise<void> {
  if (gate.mode !== 'contained' || gate.containment) return;
  const [{ sandbox }] = await Promise.all([
    protections(new AbortController().signal),
    import('./change.ts'),
    import('./contained.ts'),
  ]);
  if (sandbox && !ahead.isClosed) await containmentOf(gate);
}

/** Whatever fails here is tried again by the next command, which reports it. */
export async function workAhead(gate: Gate, ahead: Ahead): Promise<void> {
  await ahead.busy;
  // Where every change is asked about, there may never be one, so nothing is copied until the first.
  if (ahead.isClosed || !(ahead.hasActed || gate.mode === 'contained' || gate.mode === 'yes')) return;
  if (!gate.noUndo) ahead.tracker ??= openTracker(gate.undo, mayRunLater);
  await Promise.allSettled([openSandbox(gate, ahead), gate.secrets.scanAhead(), ahead.tracker?.prepare()]);
}
