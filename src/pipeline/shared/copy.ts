import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isWithin } from '../../gate/paths.ts';
import { isSecretPath } from '../../review/secrets.ts';
import { TillerError } from '../../system/errors.ts';
import { findFiles, statOf } from '../task/files.ts';
import { STATE_FOLDER } from '../task/paths.ts';
import type { Entry, FileEntry } from './board.ts';
import { attachFile, receiveFile } from './files.ts';
import type { Log } from './log.ts';

/** A sweep looks at every file, so the next waits this many times as long as it took. */
const REST_AFTER_SWEEP = 4;

/** A worker's copy of the project, kept in step with the others'. */
export interface Copy {
  receive(file: FileEntry): Promise<void>;
  send(path: string): void;
  /** Sends whatever has changed. Tasks that ask at about the same time share one look. */
  sweep(): Promise<void>;
}

export function openCopy(log: Log<Entry>, folder: string): Copy {
  const stamps = new Map<string, string | undefined>();
  let next: Promise<void> | undefined;
  let restUntil = 0;

  function stampOf(name: string): string | undefined {
    const stats = statOf(join(folder, name));
    return stats && `${stats.size} ${stats.ctimeMs}`;
  }
  function send(name: string): void {
    stamps.set(name, stampOf(name));
    log.tell(attachFile(log, folder, name));
  }
  async function sweep(): Promise<void> {
    await sleep(Math.max(0, restUntil - Date.now()));
    next = undefined;
    const start = Date.now();
    for (const name of new Set([...(await findFiles(folder)), ...stamps.keys()])) {
      const changed = stampOf(name) !== stamps.get(name);
      if (changed && !name.startsWith(STATE_FOLDER) && !isSecretPath(join(folder, name))) send(name);
    }
    restUntil = Date.now() + REST_AFTER_SWEEP * (Date.now() - start);
  }

  return {
    async receive(file) {
      await receiveFile(log, folder, file);
      stamps.set(file.name, stampOf(file.name));
    },
    send(path) {
      if (!isWithin(folder, path)) throw new TillerError("A bucket can't carry an output from outside the project.");
      send(relative(folder, path));
    },
    sweep: () => (next ??= sweep()),
  };
}
