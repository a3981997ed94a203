import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { SandboxPolicy } from '../shell/sandbox.ts';
import { makeScratchFolder } from '../system/files.ts';
import { memoized } from '../system/memoized.ts';
import { diskProbe } from './disk.ts';

let folder: string | undefined;
/** By content, so any agent may use any of them. */
const copies = new Map<string, string>();

function writeCopy(text: string): string {
  if (!folder) {
    const made = makeScratchFolder();
    process.on('exit', () => rmSync(made, { recursive: true, force: true }));
    folder = made;
  }
  const copy = join(folder, String(copies.size));
  writeFileSync(copy, text);
  return copy;
}

/** Masked copies for a sandbox to show in place of secret files. Masking the output is too late after `base64`. */
export function maskedCopies(masked: [path: string, text: string][]): SandboxPolicy['replaced'] {
  return masked.map(([path, text]) => ({
    path: diskProbe.realpath(path) ?? path,
    by: memoized(copies, text, () => writeCopy(text)),
  }));
}
