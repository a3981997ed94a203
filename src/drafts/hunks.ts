// Splits the change of a text file into hunks, so that some can be applied without the others.
import { diffLines } from 'diff';
import { isSecretPath } from '../review/secrets.ts';
import { contentOf, type DraftChange, MAX_TEXT_BYTES } from './changes.ts';

const TIMEOUT_MS = 1000;

/** Lines in a row that were replaced. The texts are Latin-1, in which any bytes come through unchanged. */
export interface Hunk {
  /** Where `removed` starts in the old content, in bytes and in lines from 1. */
  offset: number;
  line: number;
  removed: string;
  added: string;
}

/** Empty for a change that can only be taken whole. */
export function hunksOf({ path, before, after }: DraftChange): Hunk[] {
  if (!before || !after || isSecretPath(path)) return [];
  if ([before, after].some(({ stats }) => !stats.isFile() || stats.size > MAX_TEXT_BYTES)) return [];
  const [old = '', now = ''] = [before, after].map((item) => contentOf(item).toString('latin1'));
  return old.includes('\0') || now.includes('\0') ? [] : split(old, now);
}

function split(old: string, now: string): Hunk[] {
  const hunks: Hunk[] = [];
  let [offset, line] = [0, 1];
  let open: Hunk | undefined;
  for (const { added, removed, value, count } of diffLines(old, now, { timeout: TIMEOUT_MS }) ?? []) {
    if (added || removed) {
      open ??= { offset, line, removed: '', added: '' };
      if (hunks.at(-1) !== open) hunks.push(open);
      open[added ? 'added' : 'removed'] += value;
    } else open = undefined;
    if (!added) [offset, line] = [offset + value.length, line + count];
  }
  return hunks;
}

/** The old content with these of its hunks, which are in order. */
export function withHunks(old: Buffer, hunks: Hunk[]): Buffer {
  let from = 0;
  const pieces = hunks.flatMap(({ offset, removed, added }) => {
    const kept = old.subarray(from, offset);
    from = offset + removed.length;
    return [kept, Buffer.from(added, 'latin1')];
  });
  return Buffer.concat([...pieces, old.subarray(from)]);
}
