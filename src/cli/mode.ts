// The mode that the interactive agent and an editor's session start in when none was chosen.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Gate } from '../gate/types.ts';
import { protections } from '../shell/probe.ts';
import { writeAtomic } from '../system/files.ts';
import { stateFolder } from '../system/folders.ts';
import { isHomeOrAbove } from '../undo/store.ts';

/** Makes the gate contained where the sandbox works. Elsewhere it goes on asking, and the user is told why, once. */
export async function containIfPossible(gate: Gate, tell: (text: string) => void, signal: AbortSignal): Promise<void> {
  if (isHomeOrAbove(gate.undo.workspace)) return;
  const { sandbox, advice } = await protections(signal);
  if (sandbox) {
    gate.mode = 'contained';
    return;
  }
  const marker = join(stateFolder(), 'told-of-sandbox');
  if (existsSync(marker)) return;
  tell(`Tiller asks before each change, because it has no sandbox here. ${advice} \`tiller check\` tries it again.`);
  writeAtomic(marker, '');
}
