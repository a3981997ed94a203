// Makes the drafts of a task: one base, which is the workspace as it stands, and a copy of that for each attempt.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { whileMounted } from '../shell/mounts.ts';
import { removeScratch } from '../shell/overlay.ts';
import { UsageError } from '../system/errors.ts';
import { makePrivateFolder, readIfPresent, writeAtomic } from '../system/files.ts';
import { allFinished } from '../system/finished.ts';
import { gitOutput } from '../system/git.ts';
import { lock } from '../system/lock.ts';
import { isInside } from '../system/paths.ts';
import { isHomeOrAbove } from '../undo/store.ts';
import { ownFolders } from '../undo/survey.ts';
import { isFolder, itemAt } from './changes.ts';
import { type Copying, copyExcept, copyFolder, copyNames } from './copy.ts';
import { largeIgnoredFolders, makeMountPoints, makeUpperFolders, mountsOf } from './layers.ts';
import {
  baseOf,
  type Draft,
  type DraftStore,
  draftFolder,
  filesOf,
  objectsFolder,
  removeUnused,
  reserveIds,
  saveDraft,
  storeLock,
  taskFolder,
  VERSION,
} from './store.ts';

export interface TaskRequest {
  task: string;
  check?: string;
  cwd: string;
  /** One for each draft. With no `model`, it has that of the settings. */
  attempts: Pick<Draft, 'model' | 'role' | 'session'>[];
}

/** What a linked worktree shares with its repository, objects apart. */
const SHARED_BY_WORKTREES = ['config', 'hooks', 'info', 'packed-refs', 'refs', 'shallow'];
/** These would lead git back to the user's own folders. The objects are linked instead. */
const NOT_COPIED = ['objects', 'worktrees', 'commondir', 'gitdir', 'config.worktree', 'index.lock'];

/** A pipeline's cache and journals, which may be large, and which a run is writing. */
function pipelineState(folder: string): string[] {
  const state = join(folder, '.tiller');
  if (!isFolder(itemAt(state))) return [];
  return readdirSync(state).flatMap((name) =>
    ['.gitignore', 'tools', 'context'].includes(name) ? [] : join(state, name),
  );
}

/** Tries the mounts in the folder of a draft that is yet to be made. */
async function canMount(store: DraftStore, id: number, layers: string[]): Promise<boolean> {
  if (process.platform !== 'linux') return false;
  makeMountPoints(makePrivateFolder(filesOf(store, id)), layers);
  makeUpperFolders(store, id, layers);
  const works = await whileMounted(mountsOf(store, { id, layers }), () => true).catch(() => false);
  removeScratch(draftFolder(store, id));
  return works;
}

/**
 * Git never rewrites an object, so hard links keep them safe from the user's `git gc`. They lie outside the draft,
 * where its commands can't write, and its repository borrows them.
 */
async function borrowObjects(from: string, git: string, objects: string, how: Copying): Promise<void> {
  const names = readdirSync(from).filter((name) => /^([0-9a-f]{2}|pack)$/.test(name));
  await copyNames(from, names, makePrivateFolder(objects), how, true).catch(() => {
    rmSync(objects, { recursive: true });
    return copyNames(from, names, makePrivateFolder(objects), how);
  });
  const borrowed = (readIfPresent(join(from, 'info/alternates')) ?? '')
    .split('\n')
    .filter((line) => /^[^#]/.test(line));
  writeAtomic(
    join(git, 'objects/info/alternates'),
    `${[objects, ...borrowed.map((path) => resolve(from, path))].join('\n')}\n`,
  );
}

/** Gives the base a repository of its own, also where the workspace is a linked worktree or a submodule. */
async function copyRepository(store: DraftStore, taskId: number, how: Copying): Promise<void> {
  const { workspace } = store;
  if (!existsSync(join(workspace, '.git'))) return;
  const [own, common] = ['--git-dir', '--git-common-dir'].map((option) => {
    const path = gitOutput(workspace, process.env, ['rev-parse', option])?.replace(/\n$/, '');
    return path && resolve(workspace, path);
  });
  if (!own || !common) return;
  const git = join(baseOf(store, taskId), '.git');
  if (own !== common)
    await copyNames(
      common,
      readdirSync(common).filter((name) => SHARED_BY_WORKTREES.includes(name)),
      git,
      how,
    );
  await copyNames(
    own,
    readdirSync(own).filter((name) => !NOT_COPIED.includes(name)),
    git,
    how,
  );
  if (/worktree|bare = true/i.test(readIfPresent(join(git, 'config')) ?? ''))
    for (const name of ['core.worktree', 'core.bare'])
      gitOutput('/', process.env, ['config', '--file', join(git, 'config'), '--unset', name]);
  const name = randomUUID();
  writeFileSync(join(taskFolder(store, taskId), 'objects'), name);
  await borrowObjects(join(common, 'objects'), git, objectsFolder(name), how);
}

async function makeDrafts(store: DraftStore, request: TaskRequest, how: Copying): Promise<Draft[]> {
  const { workspace } = store;
  const { task, check, attempts } = request;
  const createdAt = Date.now();
  const taskId = reserveIds(store, attempts.length);
  const state = [workspace, request.cwd].flatMap(pipelineState);
  const large = largeIgnoredFolders(workspace).filter((name) => !state.includes(join(workspace, name)));
  const layers = large.length && (await canMount(store, taskId, large)) ? large : [];
  const mounted = layers.length > 0 || (await canMount(store, taskId, []));
  const base = baseOf(store, taskId);
  const leftOut = [...['.git', ...layers].map((name) => join(workspace, name)), ...state];
  await allFinished([copyExcept(workspace, base, leftOut, how), copyRepository(store, taskId, how)]);
  makeMountPoints(base, layers);

  const cwd = relative(workspace, request.cwd);
  return allFinished(
    attempts.map(async (attempt, index): Promise<Draft> => {
      const id = taskId + index;
      mkdirSync(draftFolder(store, id));
      await copyFolder(base, filesOf(store, id), how);
      mkdirSync(join(draftFolder(store, id), 'layers'));
      makeUpperFolders(store, id, layers);
      const readyAt = statSync(draftFolder(store, id)).ctimeMs;
      return { version: VERSION, id, taskId, task, check, ...attempt, cwd, createdAt, readyAt, mounted, layers };
    }),
  );
}

export async function createDrafts(store: DraftStore, request: TaskRequest, how: Copying): Promise<Draft[]> {
  const { workspace } = store;
  if (isHomeOrAbove(workspace) || [store.folder, ...ownFolders()].some((folder) => isInside(workspace, folder)))
    throw new UsageError(
      "A draft can't be made of a home folder, or of one that holds Tiller's own.",
      "Run it in a project's folder.",
    );
  const release = await lock(storeLock(store), how.signal);
  try {
    const drafts = await makeDrafts(store, request, how);
    for (const draft of drafts) saveDraft(store, draft);
    return drafts;
  } catch (error) {
    removeUnused(store);
    throw error;
  } finally {
    release();
  }
}
