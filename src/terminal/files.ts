import { displayPath } from '../system/paths.ts';
import { count, formatBytes } from '../system/text.ts';
import type { Change } from '../undo/changes.ts';
import { ancestors } from '../undo/difference.ts';
import type { FileChange } from '../undo/summary.ts';
import { exactLine } from './safe.ts';
import { colors } from './style.ts';

type Kind = FileChange['kind'];

/** In the order of what a person most needs to see. */
const LOOKS: Record<Kind, [sign: string, color: 'red' | 'yellow' | 'green' | 'cyan']> = {
  overwritten: ['!', 'red'],
  deleted: ['-', 'red'],
  changed: ['~', 'yellow'],
  renamed: ['>', 'cyan'],
  moved: ['>', 'cyan'],
  created: ['+', 'green'],
};
const KINDS = Object.keys(LOOKS) as Kind[];

/** Git's own records, which are counted rather than listed. Its hooks and settings can run programs, so they are shown. */
export function isGitInternal({ path }: FileChange): boolean {
  return /[\\/]\.git[\\/](?!config$|hooks[\\/][^.]+$)/.test(path);
}

export const gitRecordsLine = (paths: number): string => `and git's own records (${count(paths, 'path')} in .git)`;

/** Without the folders that come and go only because the files in them are renamed. */
function essential(files: FileChange[]): FileChange[] {
  const carried = new Set(files.flatMap(({ from, path }) => (from ? [...ancestors(from), ...ancestors(path)] : [])));
  return files.filter(({ folder, kind, path }) => !folder || kind === 'changed' || !carried.has(path));
}

/** Such as "14 files deleted (212 MB), 1 folder created". */
export function tally(all: FileChange[]): string {
  const files = essential(all.filter((file) => !isGitInternal(file)));
  const internal = all.filter(isGitInternal).length;
  const phrases = KINDS.flatMap((kind) => {
    const ofKind = files.filter((file) => file.kind === kind);
    const folders = ofKind.filter((file) => file.folder).length;
    const things = [
      ofKind.length > folders && count(ofKind.length - folders, 'file'),
      folders && count(folders, 'folder'),
    ];
    const bytes = kind === 'deleted' || kind === 'overwritten' ? ofKind.reduce((sum, file) => sum + file.bytes, 0) : 0;
    return ofKind.length
      ? `${things.filter(Boolean).join(' and ')} ${kind}${bytes ? ` (${formatBytes(bytes)})` : ''}`
      : [];
  });
  if (internal) phrases.push(`${count(internal, 'change')} inside .git`);
  return phrases.join(', ') || 'no file changes';
}

export function fileLine({ kind, path, from, folder, note }: FileChange, cwd: string): string {
  const [sign, color] = LOOKS[kind];
  const name = (of: string): string => exactLine(displayPath(cwd, of)) + (folder ? '/' : '');
  const remark = note ?? (kind === 'overwritten' ? 'exists, and will be overwritten' : undefined);
  return (
    colors[color](`${sign} ${from ? `${name(from)} → ` : ''}${name(path)}`) + (remark ? colors.dim(` (${remark})`) : '')
  );
}

export function byImportance(files: FileChange[]): FileChange[] {
  const rank = (file: FileChange): number => KINDS.indexOf(file.kind) * 2 + Number(file.folder);
  return files.toSorted((a, b) => rank(a) - rank(b));
}

/** The first `most` files, a line each. `how` says how to see the rest. */
export function fileLines(all: FileChange[], cwd: string, most: number, how?: string): string[] {
  const files = essential(all);
  const shown = byImportance(files).slice(0, files.length === most + 1 ? undefined : most);
  const rest = files.length - shown.length;
  return [
    ...shown.map((file) => `  ${fileLine(file, cwd)}`),
    ...(rest ? [colors.dim(`  … ${rest} more${how ? ` (${how} lists them)` : ''}`)] : []),
  ];
}

export function ago(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : `${count(Math.floor(minutes / 1440), 'day')} ago`;
}

export function changeHeading({ id, label, at, undoneAt }: Change): string {
  return `${colors.bold(`#${id}`)} ${exactLine(label.slice(0, 200))} ${colors.dim(`(${ago(at)}${undoneAt ? ', undone' : ''})`)}`;
}
