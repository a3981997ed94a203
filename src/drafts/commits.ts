// A draft's commits arrive as objects and refs, through git itself. No file of its `.git` is ever copied.
import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { TreeEditRequest } from '../gate/tree-edit.ts';
import { TillerError } from '../system/errors.ts';
import { inScratchFolder } from '../system/files.ts';
import { gitOutput, withQuietGit } from '../system/git.ts';
import { type Commit, MAX_COMMITS } from '../undo/commits.ts';
import { isFolder, itemAt } from './changes.ts';
import { baseOf, type Draft, type DraftStore, filesOf } from './store.ts';

interface Refs {
  tips: Map<string, string>;
  /** The ref that is checked out. Empty if HEAD is detached. */
  branch: string;
  /** Empty before the first commit. */
  head: string;
}

export interface RefUpdate {
  ref: string;
  /** Empty for a new ref. */
  from: string;
  to: string;
  /** The commits go to a branch of their own, because the one that they were made on is not free to move. */
  isAside: boolean;
}

export interface CommitPlan {
  commits: Commit[];
  updates: RefUpdate[];
  /** The branch to switch to, as the draft did. */
  checkout?: string;
  work: NonNullable<TreeEditRequest['also']>;
}

const UNDER_WAY = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD', 'rebase-merge', 'rebase-apply'];

/** Paths and refs are any bytes, so what passes from one git command to the next is a Buffer or a file. */
function git(folder: string, args: string[], input?: string | Buffer | number, output?: number): Buffer {
  const { status, stdout, stderr, error } = spawnSync('git', ['--git-dir=.git', ...args], {
    cwd: folder,
    env: withQuietGit(process.env),
    input: typeof input === 'number' ? undefined : input,
    stdio: [typeof input === 'number' ? input : 'pipe', output ?? 'pipe', 'pipe'],
    maxBuffer: 1 << 30,
  });
  if (status !== 0) throw new TillerError(`git ${args[0]} failed: ${error?.message ?? stderr.toString().trim()}`);
  return stdout;
}

const ask = (folder: string, ...args: string[]): string =>
  gitOutput(folder, process.env, ['--git-dir=.git', ...args])?.replace(/\n$/, '') ?? '';
const gitPath = (folder: string, name: string): string => resolve(folder, ask(folder, 'rev-parse', '--git-path', name));

function refsOf(folder: string): Refs {
  const lines = git(folder, [
    'for-each-ref',
    '--format=%(refname) %(objectname)',
    'refs/heads',
    'refs/tags',
  ]).toString();
  return {
    tips: new Map([...lines.matchAll(/^([^ \n]+) (\w+)$/gm)].map(([, ref = '', hash = '']) => [ref, hash])),
    branch: ask(folder, 'symbolic-ref', '-q', 'HEAD'),
    head: ask(folder, 'rev-parse', '-q', '--verify', 'HEAD'),
  };
}

function copyObjects(from: string, to: string, revisions: string): void {
  inScratchFolder((scratch) => {
    const [write, read] = ['w', 'r'].map((flag) => openSync(join(scratch, 'pack'), flag)) as [number, number];
    try {
      git(from, ['pack-objects', '-q', '--revs', '--stdout'], revisions, write);
      git(to, ['unpack-objects', '-q', '--strict'], read);
    } finally {
      for (const descriptor of [write, read]) closeSync(descriptor);
    }
  });
}

/** Brings the index along with HEAD. What the user has staged for other files stays staged. */
function moveIndex(workspace: string, from: string, to: string): void {
  const start = from || git(workspace, ['hash-object', '-t', 'tree', '--stdin'], '').toString().trim();
  const raw = git(workspace, ['diff-tree', '-r', '-z', '--no-renames', start, to]).toString('latin1');
  const entries = [...raw.matchAll(/:\d+ (\d+) \w+ (\w+) \w+\0([^\0]+)\0/g)].map(
    ([, mode, hash, path]) => `${mode} ${hash}\t${path}\0`,
  );
  git(workspace, ['update-index', '-z', '--index-info'], Buffer.from(entries.join(''), 'latin1'));
}

function planUpdates(
  workspace: string,
  id: number,
  base: Refs,
  theirs: Refs,
  ours: Refs,
): Pick<CommitPlan, 'updates' | 'checkout'> {
  const inStep =
    ours.branch === base.branch &&
    ours.head === base.head &&
    !UNDER_WAY.some((name) => existsSync(gitPath(workspace, name)));
  const checkedOut = [...ask(workspace, 'worktree', 'list', '--porcelain').matchAll(/^branch (.+)$/gm)].map(
    ([, ref]) => ref,
  );
  const isFree = (ref: string): boolean => (ref === ours.branch ? inStep : !checkedOut.includes(ref));
  const taken = new Set(ours.tips.keys());
  function aside(to: string, kind: 'heads' | 'tags', number = 1): RefUpdate[] {
    const ref = `refs/${kind}/draft-${id}${number > 1 ? `-${number}` : ''}`;
    if (ours.tips.get(ref) === to) return [];
    if (taken.has(ref) || theirs.tips.has(ref)) return aside(to, kind, number + 1);
    taken.add(ref);
    return [{ ref, from: '', to, isAside: true }];
  }
  const updates = [...theirs.tips].flatMap(([ref, to]): RefUpdate[] => {
    const from = ours.tips.get(ref);
    if (to === base.tips.get(ref) || to === from) return [];
    if (from === base.tips.get(ref) && isFree(ref)) return [{ ref, from: from ?? '', to, isAside: false }];
    return aside(to, ref.startsWith('refs/tags/') ? 'tags' : 'heads');
  });
  if (!theirs.branch && theirs.head && theirs.head !== base.head) updates.push(...aside(theirs.head, 'heads'));
  const tip = updates.find(({ ref }) => ref === theirs.branch)?.to ?? ours.tips.get(theirs.branch);
  const follows = inStep && theirs.branch !== ours.branch && tip === theirs.head && isFree(theirs.branch);
  return { updates, checkout: follows ? theirs.branch : undefined };
}

/** Undefined if the draft moved no branch or tag. A ref that it deleted stays. */
export function planCommits(store: DraftStore, draft: Draft): CommitPlan | undefined {
  const { workspace } = store;
  const [baseFolder, files] = [baseOf(store, draft.taskId), filesOf(store, draft.id)];
  const hasRepository = (folder: string): boolean => isFolder(itemAt(join(folder, '.git')));
  if (!hasRepository(baseFolder) || !hasRepository(files)) return undefined;
  const [base, theirs, ours] = [baseFolder, files, workspace].map(refsOf) as [Refs, Refs, Refs];
  const { updates, checkout } = planUpdates(workspace, draft.id, base, theirs, ours);
  if (!updates.length && !checkout) return undefined;

  const known = [...base.tips.values(), base.head].filter(Boolean).map((hash) => `^${hash}\n`);
  const revisions = [...updates.map(({ to }) => `${to}\n`), ...known].join('');
  const listed = git(files, ['rev-list', '--pretty=oneline', `-${MAX_COMMITS}`, '--stdin'], revisions).toString();
  const head = checkout ? theirs.head : (updates.find(({ ref }) => ref === ours.branch)?.to ?? ours.head);
  const message = `tiller: apply draft #${draft.id}`;
  const names = ['HEAD', 'index', 'packed-refs', 'refs', 'reftable', 'logs', 'logs/HEAD'];
  return {
    commits: [...listed.matchAll(/^(\w+) ?(.*)$/gm)].map(([, hash = '', subject = '']) => ({ hash, subject })),
    updates,
    checkout,
    work: {
      paths: names.map((name) => gitPath(workspace, name)),
      prepare() {
        const state = (refs: Refs): string => JSON.stringify([refs.branch, refs.head, [...refs.tips]]);
        if (state(refsOf(workspace)) !== state(ours) || existsSync(`${gitPath(workspace, 'index')}.lock`))
          throw new TillerError('Git was used here meanwhile, so nothing was written.', 'Try again.');
        copyObjects(files, workspace, revisions);
      },
      finish() {
        // The index goes first: while the refs have not moved, applying again after a crash repeats this step.
        if (head !== ours.head) moveIndex(workspace, ours.head, head);
        const lines = updates.map(({ ref, from, to }) =>
          from ? `update ${ref} ${to} ${from}\n` : `create ${ref} ${to}\n`,
        );
        git(workspace, ['update-ref', '-m', message, '--stdin'], lines.join(''));
        if (checkout) git(workspace, ['symbolic-ref', '-m', message, 'HEAD', checkout]);
      },
    },
  };
}
