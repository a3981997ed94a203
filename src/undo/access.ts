import { chmodSync, lstatSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorCode } from '../system/errors.ts';
import { native } from './names.ts';

/** Gets at the user's own files that a `chmod` has closed, and closes them again afterwards. */
export interface Access {
  /** Runs `action`. If it is denied, opens what the user owns on the way to `path`, and runs it again. */
  reach<T>(path: string, action: () => T): T;
  /** Sets the mode that a path is left with. It is applied last, since it may deny further access. */
  leave(path: string, mode: number): void;
  /** The mode that a path had before it was opened. */
  modeOf(path: string): number | undefined;
  /** The path is gone, or is another file now. */
  forget(path: string): void;
}

export function withAccess<T>(use: (access: Access) => T, writing = false): T {
  const modes = new Map<string, number>();

  function open(path: string): void {
    if (path !== dirname(path)) open(dirname(path));
    const stats = lstatSync(native(path), { throwIfNoEntry: false });
    if (!stats || stats.isSymbolicLink() || stats.uid !== process.getuid?.()) return;
    const wanted = stats.mode | (stats.isDirectory() ? 0o500 : 0o400) | (writing ? 0o200 : 0);
    if (wanted === stats.mode) return;
    if (!modes.has(path)) modes.set(path, stats.mode);
    chmodSync(native(path), wanted & 0o7777);
  }

  try {
    return use({
      reach(path, action) {
        try {
          return action();
        } catch (error) {
          if (errorCode(error) !== 'EACCES') throw error;
          open(path);
          return action();
        }
      },
      leave: (path, mode) => void modes.set(path, mode),
      modeOf: (path) => modes.get(path),
      forget: (path) => void modes.delete(path),
    });
  } finally {
    for (const [path, mode] of [...modes].sort(([a], [b]) => b.length - a.length)) {
      try {
        chmodSync(native(path), mode & 0o7777);
      } catch {
        // It has gone meanwhile.
      }
    }
  }
}
