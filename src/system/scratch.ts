import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A new private folder, which the caller removes. */
export const makeScratchFolder = (parent = tmpdir()): string => mkdtempSync(join(parent, 'tiller-'));

export function inScratchFolder<T>(action: (folder: string) => T): T {
  const folder = makeScratchFolder();
  try {
    return action(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
