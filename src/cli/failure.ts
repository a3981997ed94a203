import { EXIT, errorCode, errorMessage, TillerError } from '../system/errors.ts';
import { debug } from '../system/log.ts';
import { safeText } from '../terminal/safe.ts';
import { say } from '../terminal/status.ts';
import { colors } from '../terminal/style.ts';

const NOT_WRITABLE = "Fix its permissions, or put Tiller's state elsewhere with XDG_STATE_HOME.";
const SYSTEM_FAILURES: Record<string, [cause: string, hint: string]> = {
  ENOSPC: ['The disk is full', 'Free some space and try again.'],
  EDQUOT: ['Your disk quota is used up', 'Free some space and try again.'],
  EROFS: ['The file system is read-only', NOT_WRITABLE],
  EACCES: ['Permission denied', NOT_WRITABLE],
};

function explain(error: unknown): TillerError {
  if (error instanceof TillerError) return error;
  const { path, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (syscall === 'uv_cwd') return new TillerError('The current folder no longer exists.', 'Change to one that does.');
  const known = SYSTEM_FAILURES[errorCode(error) ?? ''];
  if (known) return new TillerError(`${known[0]}${path ? `: ${path}` : '.'}`, known[1]);
  debug('error', () => String((error as Error)?.stack));
  return new TillerError(errorMessage(error), 'Run it again with DEBUG=tiller:* for the details.');
}

/** Says what went wrong in a line or two, and returns the exit status. */
export function reportFailure(error: unknown): number {
  const { message, hint, status } = explain(error);
  const paint = status === EXIT.notRun ? colors.yellow : colors.red;
  say(paint(safeText(message)) + (hint ? `\n${safeText(hint)}` : ''));
  return status;
}
