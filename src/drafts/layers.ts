// Dependencies and build output are most of a workspace. A draft overlays such a folder instead of copying it.
import { chmodSync, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type Mounts, whileMounted } from '../shell/mounts.ts';
import { askGit } from '../system/git.ts';
import { realPath } from '../system/links.ts';
import { tickOf } from '../undo/entry.ts';
import { ignoredRoots } from '../undo/ignored.ts';
import { scan } from '../undo/scan.ts';
import { type Draft, type DraftStore, draftFolder, filesOf } from './store.ts';

/** A smaller folder is copied, which is quick enough and leaves it free to be renamed or removed. */
const LARGE = { entries: 1000, bytes: 50_000_000 };
const MAX_LAYERS = 64;

const entriesIn = (path: string, most = Number.POSITIVE_INFINITY) =>
  scan([{ path, deep: true }], { skip: [], most })?.entries;

function isLarge(folder: string): boolean {
  const entries = entriesIn(folder, LARGE.entries);
  return !entries || entries.reduce((sum, { size }) => sum + size, 0) > LARGE.bytes;
}

/** Relative to the workspace. */
export function largeIgnoredFolders(workspace: string): string[] {
  const listed = askGit(workspace, process.env, ['ls-files', '-z', '-oi', '--exclude-standard', '--directory']) ?? [];
  const folders = listed.filter((name) => name.endsWith('/')).map((name) => join(workspace, name.slice(0, -1)));
  // Git also lists a folder that merely holds nothing but ignored files.
  const roots = ignoredRoots(workspace, folders);
  return folders
    .filter((folder) => roots.get(folder) === folder && isLarge(folder))
    .slice(0, MAX_LAYERS)
    .map((folder) => folder.slice(workspace.length + 1));
}

/** The file that marks a layer's mount point. The mount hides it, and it moves along with a folder above it. */
const markerOf = (index: number): string => `.tiller-layer-${index}`;
export const scratchOf = (store: DraftStore, id: number, index: number): string =>
  join(draftFolder(store, id), 'layers', String(index));

export function makeMountPoints(files: string, layers: string[]): void {
  for (const [index, layer] of layers.entries()) {
    mkdirSync(join(files, layer), { recursive: true });
    writeFileSync(join(files, layer, markerOf(index)), '');
  }
}

export function makeUpperFolders(store: DraftStore, id: number, layers: string[]): void {
  for (const [index, layer] of layers.entries()) {
    const scratch = scratchOf(store, id, index);
    for (const name of ['upper', 'work']) mkdirSync(join(scratch, name), { recursive: true });
    chmodSync(join(scratch, 'upper'), statSync(join(store.workspace, layer)).mode);
  }
}

/** Where the layer is in the draft now. */
export function mountPointOf(files: string, layer: string, index: number): string | undefined {
  const first = join(files, layer);
  if (realPath(first) === first && existsSync(join(first, markerOf(index)))) return first;
  const marker = entriesIn(files)?.find(({ path }) => basename(path) === markerOf(index));
  return marker && dirname(marker.path);
}

export function mountsOf(store: DraftStore, { id, layers }: Pick<Draft, 'id' | 'layers'>): Mounts {
  const folder = filesOf(store, id);
  const overlays = layers.flatMap((layer, index) => {
    const [target, scratch] = [mountPointOf(folder, layer, index), scratchOf(store, id, index)];
    const real = join(store.workspace, layer);
    // The user may have deleted theirs since.
    const lower = realPath(real) === real && statSync(real).isDirectory() ? real : join(scratch, 'empty');
    if (lower !== real) mkdirSync(lower, { recursive: true });
    return target ? [{ lower, target, scratch }] : [];
  });
  return { folder, at: store.workspace, overlays };
}

/** Gives `use` the folder in which this process sees all of the draft's files. */
export async function withFiles<T>(store: DraftStore, draft: Draft, use: (root: string) => T | Promise<T>): Promise<T> {
  return draft.layers.length ? whileMounted(mountsOf(store, draft), use) : use(filesOf(store, draft.id));
}

/** Whether the user's own folder under a layer has changed since the draft began. */
export function hasMoved({ workspace }: DraftStore, { createdAt }: Draft, layer: string): boolean {
  const entries = entriesIn(join(workspace, layer)) ?? [];
  return !entries.length || entries.some(({ ctime }) => ctime >= createdAt - tickOf(ctime));
}
