import { statfsSync } from 'node:fs';
import { TillerError } from '../../system/errors.ts';
import { formatBytes } from '../../system/text.ts';

export const DISK_HINT = 'Free some space, or set XDG_CACHE_HOME to a folder on a larger disk.';

/** Fails before the work starts, rather than after it has filled the disk. */
export function requireSpace(folder: string, bytes: number): void {
  const { bavail, bsize, blocks } = statfsSync(folder);
  // Some network and virtual file systems report no size at all.
  if (blocks === 0 || bavail * bsize >= bytes) return;
  throw new TillerError(
    `The model needs ${formatBytes(bytes)} more in ${folder}, where ${formatBytes(bavail * bsize)} is free.`,
    DISK_HINT,
  );
}
