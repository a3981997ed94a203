import type { Review } from '../review/types.ts';
import { UNATTENDED } from '../shell/environment.ts';
import type { Output } from '../shell/output.ts';
import { type OverlayResult, type OverlayRun, onOverlay } from '../shell/overlay.ts';
import { offlineProtections } from '../shell/probe.ts';
import { errorMessage } from '../system/errors.ts';
import { withQuietGit } from '../system/git.ts';
import { followLinks } from '../system/links.ts';
import { isInside, listPaths } from '../system/paths.ts';
import type { FileChange } from '../undo/summary.ts';
import { readLayer } from './layer.ts';
import { targetsOf } from './targets.ts';
import type { Gate, Preview } from './types.ts';
import { hookDoubt, mountsInside } from './unseen.ts';

export const REHEARSAL_MS = 3000;

export interface Rehearsal {
  status: number;
  stdout: Output;
  stderr: Output;
  files: FileChange[];
  /** Why the sandbox itself may have changed the result. */
  distortion?: string;
  /** The command sends its errors elsewhere, so that none would show. */
  errorsHidden: boolean;
}

/** Past this many files, a prediction that is sure of itself is not worth a rehearsal. */
export const MAX_REHEARSED_FILES = 5000;

const DISTORTIONS: [RegExp, string][] = [
  [/Read-only file system/, 'it tried to write outside the workspace, which the sandbox forbids'],
  [/cross-device/, 'the sandbox could not rename a folder'],
  [/too large for defined data type/, "the sandbox could not copy another user's or group's file"],
];

function staysInside(workspace: string, predicted: Preview): boolean {
  return [...predicted.named, ...predicted.within].every(({ path }) => isInside(workspace, path));
}

/** The mounts inside the workspace that the command may reach. An overlay shows them as empty folders. */
function mountsInReach(workspace: string, review: Review, predicted: Preview): string[] {
  const mounts = mountsInside(workspace);
  if (!mounts.length || predicted.open) return mounts;
  const read = review.parts.flatMap(({ effects }) => effects.flatMap(targetsOf)).map(followLinks);
  const paths = [...read, ...predicted.named.map(({ path }) => path)];
  return mounts.filter((mount) => paths.some((path) => isInside(mount, path) || isInside(path, mount)));
}

function readRehearsal(gate: Gate, command: string, run: OverlayRun, predicted: Preview, unseen: string[]): Rehearsal {
  const layer = readLayer(gate.undo.workspace, run);
  if (!layer) throw new Error('it changes too many files to list');
  const { status, stdout, stderr } = run;
  const errors = stderr.text(20_000, String);
  const distortions = [
    unseen.length > 0 && `the sandbox can't see what is mounted at ${listPaths(gate.cwd, unseen, 3)}`,
    layer.hardLinks && 'a changed file has other names (hard links), which will change too',
    DISTORTIONS.find(([sign]) => sign.test(errors))?.[1],
  ];
  const mounted = predicted.files.filter(({ path }) => unseen.some((mount) => isInside(mount, path)));
  const distortion = distortions.find(Boolean) || undefined;
  return {
    status,
    stdout,
    stderr,
    files: [...layer.files, ...mounted],
    distortion,
    errorsHidden: /[2&]>|>&|\|&/.test(command),
  };
}

/** Runs the command on an overlay. Undefined if it is not one to rehearse here. */
export async function rehearse(
  gate: Gate,
  { command, review, input }: { command: string; review: Review; input?: Uint8Array },
  predicted: Preview,
  signal: AbortSignal,
): Promise<OverlayResult<Rehearsal> | undefined> {
  const { workspace } = gate.undo;
  const fit = review.parsed && review.parts.every((part) => part.rehearsable) && staysInside(workspace, predicted);
  const unseen = fit ? mountsInReach(workspace, review, predicted) : [];
  const isLarge = predicted.abridged || predicted.files.length > MAX_REHEARSED_FILES;
  if (!predicted.open && (unseen.length || isLarge)) return undefined;
  const method = fit ? (await offlineProtections(signal)).overlay : undefined;
  if (!method) return undefined;
  // Messages in English, so that the sandbox's own doing can be told from the command's.
  const env = { ...withQuietGit(gate.env), ...UNATTENDED, LANGUAGE: 'en' };
  gate.approver.busy?.('Rehearsing');
  try {
    return await onOverlay(
      command,
      { method, cwd: gate.cwd, workspace, env, input, timeoutMs: REHEARSAL_MS, signal },
      (run) => readRehearsal(gate, command, run, predicted, unseen),
    );
  } catch (error) {
    signal.throwIfAborted();
    return { ok: false, reason: errorMessage(error) };
  } finally {
    gate.approver.busy?.(undefined);
  }
}

/** Only the command's text tells an overwrite from an edit. */
function noteOverwrites(files: FileChange[], predicted: Preview): void {
  const replaced = new Set(predicted.files.filter(({ kind }) => kind === 'overwritten').map(({ path }) => path));
  for (const file of files) if (file.kind === 'changed' && replaced.has(file.path)) file.note ??= 'overwritten';
}

function failureOf(gate: Gate, { status, stderr }: Rehearsal): string | undefined {
  const lastError = stderr.text(2000, gate.secrets.mask).trim().split('\n').at(-1)?.slice(0, 200);
  return status ? `it ended with status ${status}${lastError ? ` (${lastError})` : ''}` : undefined;
}

/** The better preview that a rehearsal gives. */
export function rehearsedPreview(
  gate: Gate,
  review: Review,
  predicted: Preview,
  rehearsal: OverlayResult<Rehearsal> | undefined,
): Preview {
  if (rehearsal === undefined) return predicted;
  if (!rehearsal.ok)
    return predicted.open ? { ...predicted, doubt: `it could not be rehearsed: ${rehearsal.reason}` } : predicted;
  const { files, errorsHidden } = rehearsal.value;
  // A rehearsal runs no hooks.
  const distortion = rehearsal.value.distortion ?? hookDoubt(review, gate.env);
  // A write outside the workspace fails in the sandbox, and with its errors hidden nothing would show that.
  const silent = predicted.doubt && errorsHidden ? 'its errors are hidden' : undefined;
  const named = files
    .flatMap(({ path, from }) => [path, ...(from ? [from] : [])])
    .map((path) => ({ path, deep: false }));
  noteOverwrites(files, predicted);
  const doubt = distortion ?? failureOf(gate, rehearsal.value) ?? silent;
  return {
    how: 'rehearsed',
    files,
    processes: [],
    doubt,
    open: distortion !== undefined || (doubt !== undefined && predicted.open),
    removesUnlisted: doubt !== undefined && predicted.removesUnlisted,
    named: [...predicted.named, ...named],
    within: doubt ? predicted.within : [],
  };
}
