import { readFileSync, statSync } from 'node:fs';
import { followFolderLinks, followLinks } from '../system/links.ts';
import { displayPath } from '../system/paths.ts';
import { formatBytes } from '../system/text.ts';
import { isHomeOrAbove } from '../undo/store.ts';
import type { FileChange } from '../undo/summary.ts';
import { decide, notRun, refusalOfChanges } from './decide.ts';
import { type FileWrite, writeFiles } from './files.ts';
import { type Concern, forbiddenWrite, guardPaths } from './paths.ts';
import type { Gate, NotRun, WriteProposal } from './types.ts';

const MAX_BYTES = 50_000_000;

/** The content of a file that is about to be changed, or undefined if there is none. */
export function currentContent(path: string): Buffer | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw new Error(`${path} is not a regular file.`);
  if (stats && stats.size > MAX_BYTES)
    throw new Error(`${path} is larger than ${formatBytes(MAX_BYTES)}: use a command.`);
  return stats && readFileSync(path);
}

const REASONS: Record<Concern, string> = {
  'outside the project': 'writes outside the workspace',
  'a secret file': 'writes a secret file',
  'inside .git': "writes git's own files",
  'inside .tiller': "writes Tiller's own files",
};

/** Why the write is not an ordinary one, which a mode or "all edits here" covers. */
async function peculiarity(gate: Gate, named: string, path: string, signal: AbortSignal): Promise<string | undefined> {
  const concern = guardPaths(gate, [], signal).concern(path);
  if (concern) return REASONS[concern];
  const isGuarded = gate.mode === 'contained' && (await import('./planted.ts')).isGuarded(gate, named);
  return isGuarded ? 'can make a program run outside the sandbox' : undefined;
}

async function approveWrite(
  gate: Gate,
  proposal: WriteProposal,
  isOrdinary: boolean,
  signal: AbortSignal,
): Promise<NotRun | undefined> {
  const isContained =
    gate.mode === 'contained' && !isHomeOrAbove(gate.undo.workspace) && (proposal.undoable || gate.noUndo);
  if (isOrdinary && (gate.editsAllowed || isContained)) return void gate.approver.show(proposal, false);
  const answer = await decide(gate, proposal, false, signal);
  gate.editsAllowed ||= answer.choice === 'always';
  return answer.choice === 'always' || answer.choice === 'yes' ? undefined : notRun(gate, answer, proposal.reason);
}

export interface ShownWrite extends FileWrite {
  /** The old and the new content with their secrets masked, for diffs. */
  contents: () => [before: Buffer, after: Buffer];
}

function kindOfWrite(before: Buffer | undefined, after: Buffer | undefined): [FileChange['kind'], verb: string] {
  if (!after) return ['deleted', 'deletes'];
  return before ? ['changed', 'changes'] : ['created', 'creates'];
}

/** Gives a file new content, or deletes it. `before` is what that was made from: if the file is no longer so, nothing is written. */
export async function passWrite(
  gate: Gate,
  { path: named, before, after, mode, contents }: ShownWrite,
  signal: AbortSignal,
): Promise<FileChange | NotRun> {
  // Deleting a link deletes only the link.
  const path = after ? followLinks(named) : followFolderLinks(named);
  const refusal = refusalOfChanges(gate) ?? (await forbiddenWrite(gate, path));
  if (refusal) return refusal;

  const [kind, verb] = kindOfWrite(before, after);
  const change: FileChange = {
    kind,
    path,
    folder: false,
    bytes: (after ?? before)?.length ?? 0,
    contents,
  };
  const peculiar = await peculiarity(gate, named, path, signal);
  const proposal = {
    kind: 'write',
    change,
    reason: peculiar ?? `${verb} a file`,
    undoable: !gate.noUndo && (before?.length ?? 0) <= gate.undo.limits.bytes,
  } as const;
  const declined = await approveWrite(gate, proposal, !peculiar, signal);
  if (declined) return declined;

  const label = `write ${displayPath(gate.cwd, path)}`;
  const [outcome] = await writeFiles(gate, label, [{ path, before, after, mode, inPlace: true }], signal);
  if (outcome?.status === 'failed') throw outcome.error;
  if (outcome?.status === 'outdated')
    throw new Error(`${named} changed while this was waiting, so it was not written. Read it again.`);
  return change;
}
