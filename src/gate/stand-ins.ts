import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeScratchFolder } from '../system/scratch.ts';
import { diskProbe } from './probe.ts';

let folder: string | undefined;
const copies = new Map<string, string>();

/**
 * Sandbox mounts that put a masked copy in the place of each secret file. Masking a search's output comes too late if
 * the search is piped through `base64`.
 */
export function standIns(masked: [path: string, text: string][]): string[] {
  return masked.flatMap(([path, text]) => {
    if (!folder) {
      const made = makeScratchFolder();
      process.on('exit', () => rmSync(made, { recursive: true, force: true }));
      folder = made;
    }
    const copy = copies.get(text) ?? join(folder, String(copies.size));
    if (!copies.has(text)) writeFileSync(copy, text);
    copies.set(text, copy);
    return ['--ro-bind', copy, diskProbe.realpath(path) ?? path];
  });
}
