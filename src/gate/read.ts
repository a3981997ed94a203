import { isSecretPath } from '../review/secrets.ts';
import { stateFolder } from '../system/folders.ts';
import { isInside } from '../system/paths.ts';
import { decide, notRun } from './decide.ts';
import { diskProbe } from './disk.ts';
import type { Gate, NotRun } from './types.ts';

/** Whether a path is a secret, by its own name or by where it leads. */
export function leadsToSecret(path: string): boolean {
  return [path, diskProbe.realpath(path) ?? path].some((each) => isSecretPath(each) || isInside(stateFolder(), each));
}

/** Clears a file for reading: a secret one needs approval, as it would from a command. */
export async function passRead(gate: Gate, path: string, signal: AbortSignal): Promise<NotRun | undefined> {
  if (!leadsToSecret(path)) return undefined;
  const answer = await decide(gate, { kind: 'read', path }, false, signal);
  if (answer.choice !== 'yes') return notRun(gate, answer, 'reads a secret file');
  gate.secrets.reveal([path, diskProbe.realpath(path) ?? path]);
  return undefined;
}
