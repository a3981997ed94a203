import { structuredPatch } from 'diff';
import { isSecretPath } from '../review/secrets.ts';
import { type FileChange, isGitInternal } from '../undo/summary.ts';
import { byImportance, fileLine } from './files.ts';
import { exactText } from './safe.ts';
import { colors } from './style.ts';

const TIMEOUT_MS = 500;
const MAX_LINE = 2000;

function paint(line: string): string {
  const text = exactText(
    line.length > MAX_LINE ? `${line.slice(0, MAX_LINE)}… (${line.length - MAX_LINE} more characters)` : line,
  );
  if (line.startsWith('+')) return colors.green(text);
  return line.startsWith('-') ? colors.red(text) : colors.dim(text);
}

/** A coloured unified diff. A secret file's content is never shown. */
export function diffLines(file: FileChange): string[] {
  if (!file.contents || isGitInternal(file)) return [];
  if (isSecretPath(file.path)) return [colors.dim('(a secret file: its content is not shown)')];
  const contents = file.contents();
  if (contents.some((bytes) => bytes.includes(0))) return [colors.dim('(binary)')];
  const [before = '', after = ''] = contents.map(String);
  const patch = structuredPatch('', '', before, after, '', '', { context: 2, timeout: TIMEOUT_MS });
  if (!patch) return [colors.dim('(too different to compare)')];
  // A carriage return is shown only where it is what changed.
  const tidy = (line: string): string =>
    before.includes('\r\n') === after.includes('\r\n') || !before || !after ? line.replace(/\r$/, '') : line;
  return patch.hunks.flatMap(({ newStart, lines }) => [
    colors.cyan(`@@ line ${newStart}`),
    ...lines.map((line) => paint(tidy(line))),
  ]);
}

/** Each file with its diff, in about `most` lines. `how` says how to see the rest. */
export function detailLines(files: FileChange[], cwd: string, most: number, how?: string): string[] {
  const lines: string[] = [];
  for (const file of byImportance(files.filter((each) => !isGitInternal(each)))) {
    if (lines.length > most) break;
    lines.push(fileLine(file, cwd));
    for (const line of diffLines(file)) lines.push(`    ${line}`);
  }
  return lines.length > most
    ? [...lines.slice(0, most), colors.dim(`…${how ? ` (${how} shows the rest)` : ''}`)]
    : lines;
}
