// A result that is too long for the model is cut, and kept whole in a file that the model can read.
import { hash } from 'node:crypto';
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { clip } from '../shell/output.ts';
import { makePrivateFolder, namesIn } from '../system/files.ts';
import { cacheFolder } from '../system/folders.ts';
import { count } from '../system/text.ts';

const KEEP_MS = 7 * 86_400_000;
const MAX_KEPT_BYTES = 200_000_000;
const MAX_LINE = 2000;
const PIECE = new RegExp(`[^]{1,${MAX_LINE}}`, 'gu');

const linesOver = (width: number): RegExp => new RegExp(`^.{${width}}.+`, 'gm');

function dropOldFiles(folder: string): void {
  const files = namesIn(folder).flatMap((name) => {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    return stats ? { path: join(folder, name), stats } : [];
  });
  let bytes = 0;
  for (const { path, stats } of files.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)) {
    bytes += stats.size;
    if (bytes > MAX_KEPT_BYTES || Date.now() - stats.mtimeMs > KEEP_MS) rmSync(path, { force: true });
  }
}

/** Long lines are broken, so that `read` can page through them. Undefined if the file could not be written. */
function keep(whole: string): string | undefined {
  const text = whole.replace(linesOver(MAX_LINE), (line) => line.match(PIECE)?.join('\n') ?? '');
  try {
    const folder = makePrivateFolder(join(cacheFolder(), 'output'));
    dropOldFiles(folder);
    const path = join(folder, `${hash('sha1', text).slice(0, 12)}.txt`);
    writeFileSync(path, text, { mode: 0o600 });
    return path;
  } catch {
    return undefined;
  }
}

/** `text` must be masked already. `totalBytes` is the size of the output that it was taken from. */
export function shorten(text: string, limit: number, totalBytes = Buffer.byteLength(text)): string {
  const half = Math.floor(Math.min(MAX_LINE, limit / 4) / 2);
  const path = keep(text);
  const where = path ? `; read or search the rest in ${path}` : '';
  const narrow = (line: string): string =>
    `${line.slice(0, half)} [… ${count(line.length - 2 * half, 'character')}${where} …] ${line.slice(-half)}`.toWellFormed();
  return clip(text.replace(linesOver(2 * half), narrow), limit, totalBytes, where);
}
