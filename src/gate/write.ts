import {
  closeSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { displayPath, isInside } from '../system/paths.ts';
import { formatBytes, shellQuote } from '../system/text.ts';
import { isVast } from '../undo/store.ts';
import type { FileChange } from '../undo/summary.ts';
import { assess } from './assess.ts';
import { decide, notRun } from './decide.ts';
import { leadsToSecret } from './read.ts';
import { undoably } from './record.ts';
import { MASK } from './secrets.ts';
import { isSpecial, landingOf } from './targets.ts';
import type { Gate, NotRun } from './types.ts';

const MAX_BYTES = 50_000_000;

/** The content of a file that is about to be changed, or undefined if there is none. */
export function currentContent(path: string): Buffer | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw new Error(`${path} is not a regular file.`);
  if (stats && stats.size > MAX_BYTES)
    throw new Error(`${path} is larger than ${formatBytes(MAX_BYTES)}: use a command.`);
  return stats && readFileSync(path);
}

/** In place, so that its links, owner and attributes stay. It grows first, so that a full disk leaves it as it was. */
function overwrite(path: string, oldSize: number, content: Buffer): void {
  const descriptor = openSync(path, 'r+');
  const writeRange = (start: number, end: number): void => {
    for (let at = start; at < end; ) at += writeSync(descriptor, content, at, end - at, at);
  };
  let size = oldSize;
  try {
    writeRange(oldSize, content.length);
    size = content.length;
    writeRange(0, Math.min(oldSize, size));
  } finally {
    ftruncateSync(descriptor, size);
    closeSync(descriptor);
  }
}

/** What sets a path apart from the ordinary files of the workspace, if anything. */
function peculiarity(gate: Gate, path: string): string | undefined {
  if (!isInside(gate.undo.workspace, path)) return 'writes outside the workspace';
  if (leadsToSecret(path)) return 'writes a secret file';
  return /[\\/]\.git([\\/]|$)/.test(path) ? "writes git's own files" : undefined;
}

/** Gives a file new content. `before` is what that was made from: if the file is no longer so, nothing is written. */
export async function passWrite(
  gate: Gate,
  named: string,
  before: Buffer | undefined,
  after: Buffer,
  signal: AbortSignal,
): Promise<FileChange | NotRun> {
  const path = landingOf(named);
  const { level, reason } = assess(`: > ${shellQuote(path)}`, gate.cwd, gate.env, gate.rules);
  if (level === 4 || isSpecial(path))
    return { ran: false, why: 'refused', message: `Refused, in every mode: ${reason}.` };
  if (after.includes(MASK) && !before?.includes(MASK) && gate.secrets.maskedFiles().length) {
    throw new Error(`The new text holds "${MASK}", which only stands for a secret. Edit around that value instead.`);
  }

  const contents = (): [Buffer, Buffer] => [before ?? Buffer.alloc(0), after];
  const change: FileChange = {
    kind: before ? 'changed' : 'created',
    path,
    folder: false,
    bytes: after.length,
    contents,
  };
  const peculiar = peculiarity(gate, path);
  const proposal = {
    kind: 'write',
    change,
    reason: peculiar ?? (before ? 'changes a file' : 'creates a file'),
  } as const;
  if (!peculiar && (gate.editsAllowed || (gate.mode === 'contained' && !isVast(gate.undo.workspace)))) {
    gate.approver.show(proposal, false);
  } else {
    const answer = await decide(gate, proposal, false, signal);
    if (answer.choice === 'always') gate.editsAllowed = true;
    else if (answer.choice !== 'yes') return notRun(gate, answer, proposal.reason);
  }

  const write = async (): Promise<void> => {
    const now = currentContent(path);
    if (now && before ? !now.equals(before) : now !== before) {
      throw new Error(`${named} changed while this was waiting, so it was not written. Read it again.`);
    }
    if (before) return overwrite(path, before.length, after);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, after, { flag: 'wx' });
  };
  await undoably(gate, `write ${displayPath(gate.cwd, path)}`, [path], write, signal);
  return change;
}
