// Creates, replaces and removes many files, folders and links as one change that can be undone.
import { hash } from 'node:crypto';
import {
  chmodSync,
  chownSync,
  constants,
  copyFileSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { NotRunError, TillerError } from '../system/errors.ts';
import { followLinks } from '../system/links.ts';
import { displayPath, listPaths } from '../system/paths.ts';
import { type Access, withAccess } from '../undo/access.ts';
import { byPath } from '../undo/difference.ts';
import { statIfPresent } from '../undo/entry.ts';
import { native } from '../undo/names.ts';
import type { Root } from '../undo/scan.ts';
import type { Survey } from '../undo/survey.ts';
import { decide, notRun } from './decide.ts';
import { isWithin } from './paths.ts';
import { guardedPaths, mayRunLater } from './planted.ts';
import { recorded } from './record.ts';
import type { Gate } from './types.ts';

export type NewEntry =
  | { kind: 'folder'; mode: number }
  | { kind: 'link'; target: Buffer }
  | { kind: 'copy'; of: string; mode: number }
  | { kind: 'bytes'; bytes: Buffer; mode: number };

export interface TreeEdit {
  /** No folder above it is a link, once the other edits are made. */
  path: string;
  /** What was there when the edit was planned. If that has changed, no edit is made. */
  found?: Stats;
  /** Undefined removes it. A folder's own entries must have edits too. */
  entry?: NewEntry;
}

export interface TreeEditRequest {
  label: string;
  /** Files are written in this order. */
  edits: TreeEdit[];
  /** More work for the same change, with the paths that it touches. `prepare` may refuse, before any edit. */
  also?: { paths: string[]; prepare(): void; finish(): void };
}

/** Folders are made and removed apart from the rest, since a rename can't replace one. */
const changesKind = ({ found, entry }: TreeEdit): boolean => found?.isDirectory() !== (entry?.kind === 'folder');

/** Written under another name first, so that a crash leaves no half of a file. */
function place({ path, found }: TreeEdit, entry: Exclude<NewEntry, { kind: 'folder' }>): void {
  const temporary = native(join(dirname(path), `.${hash('sha256', path, 'base64url').slice(0, 10)}.tiller-new`));
  rmSync(temporary, { force: true });
  try {
    if (entry.kind === 'link') symlinkSync(entry.target, temporary);
    else {
      if (entry.kind === 'copy') copyFileSync(native(entry.of), temporary, constants.COPYFILE_FICLONE);
      else writeFileSync(temporary, entry.bytes, { mode: 0o600 });
      if (found && process.getuid?.() === 0) chownSync(temporary, found.uid, found.gid);
      chmodSync(temporary, entry.mode & 0o7777);
      // A clone may keep the old time, and `make` must see that the file is new.
      utimesSync(temporary, new Date(), new Date());
    }
    renameSync(temporary, native(path));
  } finally {
    rmSync(temporary, { force: true });
  }
}

function carryOut(edits: TreeEdit[], access: Access): void {
  const sorted = edits.toSorted(byPath);
  for (const edit of sorted.toReversed()) {
    const { path, found, entry } = edit;
    if (!found || (entry && !changesKind(edit))) continue;
    access.reach(dirname(path), () => (found.isDirectory() ? rmdirSync : unlinkSync)(native(path)));
    access.forget(path);
  }
  for (const { path, found, entry } of sorted) {
    if (entry?.kind !== 'folder') continue;
    if (!found?.isDirectory()) access.reach(dirname(path), () => mkdirSync(native(path), entry.mode | 0o700));
    access.leave(path, entry.mode);
  }
  for (const edit of edits) {
    const { entry } = edit;
    if (entry && entry.kind !== 'folder') access.reach(dirname(edit.path), () => place(edit, entry));
  }
}

function requireUnchanged({ cwd }: Gate, edits: TreeEdit[]): void {
  const stamp = (stats?: Stats): string => [stats?.ino, stats?.ctimeMs, stats?.size].join();
  // What is below a new folder was not there, even if a link of that name still leads somewhere.
  const newFolders = new Set(
    edits.flatMap((edit) => (edit.entry?.kind === 'folder' && changesKind(edit) ? edit.path : [])),
  );
  // On a disk that ignores case, a new name finds the file that it replaces.
  const removed = new Set(edits.flatMap(({ found, entry }) => (found && !entry ? stamp(found) : [])));
  const changed = edits.find(({ path, found }) => {
    const now = newFolders.has(dirname(path)) ? stamp() : stamp(statIfPresent(path));
    return now !== stamp(found) && (found || !removed.has(now));
  });
  if (changed)
    throw new TillerError(`${displayPath(cwd, changed.path)} changed meanwhile, so nothing was written.`, 'Try again.');
}

/** What could make a program run outside the sandbox needs a person's yes, whatever the mode. */
async function approveGuarded(gate: Gate, edits: TreeEdit[], signal: AbortSignal): Promise<void> {
  const guarded = guardedPaths(gate).flatMap((path) => [path, followLinks(path)].map((each) => each.toLowerCase()));
  const isGuarded = (path: string): boolean =>
    mayRunLater(path) || guarded.some((each) => isWithin(each, path) || isWithin(path, each));
  for (const { path, entry } of edits) {
    if (entry?.kind === 'folder' || !isGuarded(path.toLowerCase())) continue;
    const reason = 'can make a program run outside the sandbox';
    const answer = await decide(gate, { kind: 'path', path, reason }, true, signal);
    if (answer.choice === 'yes') continue;
    const { message, hint } = notRun(gate, answer, reason, true);
    throw new NotRunError(`${displayPath(gate.cwd, path)}: ${message}`, hint);
  }
}

/** The caller has shown the edits, and has the user's yes. Nothing is written unless undo can cover all of it. */
export async function passTreeEdit(
  gate: Gate,
  { label, edits, also }: TreeEditRequest,
  signal: AbortSignal,
): Promise<void> {
  await approveGuarded(gate, edits, signal);
  const named: Root[] = [
    ...edits.map((edit) => ({ path: edit.path, deep: edit.entry?.kind !== 'folder' || changesKind(edit) })),
    ...(also?.paths ?? []).map((path) => ({ path, deep: true })),
  ];
  function describe({ unwatched, tooLarge, unsavable }: Survey) {
    const beyond = [...unwatched, ...[...tooLarge, ...unsavable].map(({ path }) => path)];
    if (beyond.length) throw new Error(`it can't hold ${listPaths(gate.cwd, beyond)}`);
    return { uncovered: [], named, closed: true, outsideSource: 'none' as const };
  }
  await recorded(gate, { label, scope: { named, wide: false }, signal, describe }, async () => {
    also?.prepare();
    requireUnchanged(gate, edits);
    withAccess((access) => carryOut(edits, access), true);
    also?.finish();
  });
}
