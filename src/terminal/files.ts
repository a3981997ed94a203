import { displayPath } from '../system/paths.ts';
import { count, formatBytes } from '../system/text.ts';
import type { Change } from '../undo/changes.ts';
import { ancestors } from '../undo/difference.ts';
import { type FileChange, isGitInternal } from '../undo/summary.ts';
import { exactLine } from './safe.ts';
import { colors } from './style.ts';

type Kind = FileChange['kind'];

/** In the order of what a person most needs to see. */
const STYLES: Record<Kind, [sign: string, color: 'red' | 'yellow' | 'green' | 'cyan']> = {
  overwritten: ['!', 'red'],
  deleted: ['-', 'red'],
  changed: ['~', 'yellow'],
  renamed: ['>', 'cyan'],
  moved: ['>', 'cyan'],
  created: ['+', 'green'],
};
const KINDS = Object.keys(STYLES) as Kind[];

/** Leaves out folders that were created or deleted only because the files in them were renamed. */
function essential(files: FileChange[]): FileChange[] {
  const renamed = files.filter(({ from }) => from);
  if (!renamed.length) return files;
  const carried = new Set(renamed.flatMap(({ from = '', path }) => [...ancestors(from), ...ancestors(path)]));
  return files.filter(({ folder, kind, path }) => !folder || kind === 'changed' || !carried.has(path));
}

/** Such as "14 files deleted (212 MB), 1 folder created". */
export function tally(all: FileChange[]): string {
  const own = all.filter((file) => !isGitInternal(file));
  const files = essential(own);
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
  if (own.length < all.length) phrases.push("git's own records changed");
  return phrases.join(', ') || 'no file changes';
}

export function fileLine({ kind, path, from, folder, note }: FileChange, cwd: string): string {
  const [sign, color] = STYLES[kind];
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

export const moreLine = (rest: string, how?: string): string =>
  colors.dim(`… ${rest} more${how ? ` (${how} lists them)` : ''}`);

/** The first `most` files, a line each. `how` says how to see the rest. */
export function fileLines(all: FileChange[], cwd: string, most: number, how?: string): string[] {
  const files = essential(all);
  const shown = byImportance(files).slice(0, files.length === most + 1 ? undefined : most);
  const rest = files.length - shown.length;
  return [...shown.map((file) => `  ${fileLine(file, cwd)}`), ...(rest ? [`  ${moreLine(String(rest), how)}`] : [])];
}

export function ago(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : `${count(Math.floor(minutes / 1440), 'day')} ago`;
}

const MAX_LABEL = 200;
const MAX_STEP_LABEL = 80;

function undoneState(change: Change, steps: Change['steps']): string | undefined {
  if (change.undoneAt || steps.every(({ paths }) => paths.every(({ undoneAt }) => undoneAt))) return 'undone';
  return steps.some(({ paths }) => paths.some(({ undoneAt }) => undoneAt)) ? 'partly undone' : undefined;
}

/** Of the whole change, or of one step, counted from 1. */
export function changeHeading(change: Change, step?: number): string {
  const one = step ? change.steps[step - 1] : undefined;
  const { label, at } = one ?? change;
  const remarks = [ago(at), undoneState(change, one ? [one] : change.steps)].filter(Boolean).join(', ');
  const id = one ? `#${change.id}.${step}` : `#${change.id}`;
  return `${colors.bold(id)} ${exactLine(label.slice(0, MAX_LABEL))} ${colors.dim(`(${remarks})`)}`;
}

/** A step's line in the list of its change's steps. */
export function stepHeading(change: Change, step: number): string {
  const steps = change.steps.slice(step - 1, step);
  const label = steps[0]?.label ?? '';
  const state = undoneState(change, steps);
  const short = label.length > MAX_STEP_LABEL ? `${label.slice(0, MAX_STEP_LABEL)}…` : label;
  return `${colors.bold(`${change.id}.${step}`)} ${exactLine(short)}${state ? ` (${state})` : ''}`;
}
