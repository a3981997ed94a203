import { EXIT, errorCode, errorMessage, TillerError } from '../system/errors.ts';
import { stateFolder } from '../system/folders.ts';
import { debug } from '../system/log.ts';
import { isInside } from '../system/paths.ts';
import { safeText } from '../terminal/safe.ts';
import { say } from '../terminal/status.ts';
import { colors } from '../terminal/style.ts';

const FREE_SPACE = 'Free some space and try again.';
const SYSTEM_FAILURES: Record<string, [cause: string, hint?: string]> = {
  ENOSPC: ['The disk is full', FREE_SPACE],
  EDQUOT: ['Your disk quota is used up', FREE_SPACE],
  EROFS: ['The file system is read-only'],
  EACCES: ['Permission denied'],
  EPERM: ['Not permitted'],
  ENOENT: ['There is no such file or folder'],
  ENOTDIR: ['A part of the path is not a folder'],
  EISDIR: ['This is a folder'],
  ELOOP: ['A link leads to itself'],
};
const MOVE_STATE = "Fix that, or put Tiller's state elsewhere with XDG_STATE_HOME.";

function explain(error: unknown): TillerError {
  if (error instanceof TillerError) return error;
  const { path, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (syscall === 'uv_cwd') return new TillerError('The current folder no longer exists.', 'Change to one that does.');
  const known = SYSTEM_FAILURES[errorCode(error) ?? ''];
  debug('error', () => String((error as Error)?.stack));
  if (known) {
    const ofState = path && (isInside(stateFolder(), path) || isInside(path, stateFolder()));
    return new TillerError(`${known[0]}${path ? `: ${path}` : '.'}`, known[1] ?? (ofState ? MOVE_STATE : undefined));
  }
  return new TillerError(errorMessage(error), 'Run it again with DEBUG=tiller:* for the details.');
}

/** Says what went wrong in a line or two, and returns the exit status. */
export function reportFailure(error: unknown): number {
  const { message, hint, status } = explain(error);
  const paint = status === EXIT.notRun ? colors.yellow : colors.red;
  say(paint(safeText(message)) + (hint ? `\n${safeText(hint)}` : ''));
  return status;
}
