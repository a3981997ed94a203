import type { Coverage, Preview } from '../gate/types.ts';
import { isGitInternal } from '../undo/summary.ts';
import { fileLines, tally } from './files.ts';
import { exactLine } from './safe.ts';
import { colors } from './style.ts';

/** `how` says how to see the files beyond the first `most`. */
export function previewLines(
  { how: method, files, processes, doubt, abridged }: Preview,
  cwd: string,
  most: number,
  how?: string,
): string[] {
  const source = method === 'rehearsed' ? 'Rehearsed in a sandbox' : 'Predicted, not rehearsed';
  const lines = files.length || !doubt ? [`${source}: ${abridged ? 'at least ' : ''}${tally(files)}`] : [];
  lines.push(
    ...fileLines(
      files.filter((file) => !isGitInternal(file)),
      cwd,
      most,
      how,
    ),
  );
  if (processes.length)
    lines.push('It would signal:', ...processes.slice(0, most * 3).map((row) => `  ${exactLine(row)}`));
  if (processes.length > most * 3) lines.push(`  … ${processes.length - most * 3} more`);
  if (doubt)
    lines.push(
      colors.yellow(`${lines.length ? 'This may be incomplete' : `${source}, and incomplete`}: ${exactLine(doubt)}.`),
    );
  return lines;
}

export function coverageLines({ uncovered }: Coverage): string[] {
  return uncovered.length ? [colors.yellow(`Undo won't cover ${exactLine(uncovered.join('; '))}.`)] : [];
}
