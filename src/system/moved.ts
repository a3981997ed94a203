// State is kept under a folder's path. A folder that is renamed or moved on its disk keeps its inode and its time of
// creation, so those tell which path it had before.
import { existsSync, realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makePrivateFolder, readIfPresent } from './files.ts';
import { draftsFolder, stateFolder } from './folders.ts';

function identityOf(folder: string): string | undefined {
  const stats = statSync(folder, { throwIfNoEntry: false });
  // Without a time of creation, a new folder that reuses an inode would look the same.
  return stats?.birthtimeMs ? `${stats.ino}-${stats.birthtimeMs}` : undefined;
}

/**
 * Returns `placeFor(folder)`, after moving there what was kept under the folder's earlier path. `kind` names the state.
 * `rewrite` mends the paths in it first.
 */
export function followingMoves(
  kind: string,
  folder: string,
  placeFor: (folder: string) => string,
  rewrite?: (place: string, from: string) => void,
): string {
  const place = placeFor(folder);
  // A draft's files have also been seen at the workspace's path, but the workspace has not moved here.
  if (folder.startsWith(draftsFolder())) return place;
  try {
    const identity = identityOf(folder);
    const record = join(stateFolder(), 'folders', `${identity}.${kind}`);
    const from = identity && readIfPresent(record);
    // A second mount of the folder is no move.
    if (!identity || from === folder || (from && identityOf(from) === identity && realpathSync.native(from) === from))
      return place;
    if (from && existsSync(placeFor(from)) && !existsSync(place)) {
      rewrite?.(placeFor(from), from);
      renameSync(placeFor(from), place);
    }
    makePrivateFolder(join(stateFolder(), 'folders'));
    writeFileSync(record, folder, { mode: 0o600 });
  } catch {
    // Another Tiller has moved it first, or the state folder is read-only. The state is then where it was.
  }
  return place;
}
