// What a difference means in git's terms, read from the saved refs, HEAD and reflogs.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gitOutput } from '../system/git.ts';
import { memoized } from '../system/memoized.ts';
import type { PathChange } from './difference.ts';
import type { TreeEntry } from './entry.ts';

export interface Commit {
  hash: string;
  /** Empty if neither the repository nor a reflog knows it. */
  subject: string;
}

/** The commits that a branch, or a detached `HEAD`, gains and loses. Newest first. */
export interface BranchChange {
  branch: string;
  added: Commit[];
  removed: Commit[];
}

export interface RepositoryChange {
  /** Its `.git` folder. */
  folder: string;
  branches: BranchChange[];
  /** The branch or commit that is checked out afterwards, if that is another one. */
  checkout?: string;
  /** The repository itself goes, and its reflog with it. */
  deleted: boolean;
}

/** The most commits that are listed for a branch. */
export const MAX_COMMITS = 1000;
const SHORT_HASH = 7;
export const shortHash = (hash: string): string => hash.slice(0, SHORT_HASH);

type Side = 'before' | 'after';
type Tips = Partial<Record<Side, string>>;

/** One repository's changed refs and reflogs, by their names in its `.git` folder. */
interface Records {
  folder: string;
  files: Map<string, PathChange>;
  read(entry: TreeEntry | undefined): string | undefined;
}

const RECORD =
  /^(.*\/\.git(?:\/(?:modules|worktrees)\/.+?)??)\/((?:logs\/)?(?:HEAD|refs\/(?:heads|remotes)\/.+)|packed-refs)$/;
const HASH = /^[0-9a-f]{40,64}$/;

function packedRefs({ folder, files, read }: Records, side: Side): Map<string, string> {
  const [changed, path] = [files.get('packed-refs'), join(folder, 'packed-refs')];
  const text = changed ? read(changed[side]) : existsSync(path) && readFileSync(path, 'utf8');
  const lines = (text || '').matchAll(/^([0-9a-f]{40,64}) (refs\/(?:heads|remotes)\/.+)$/gm);
  return new Map([...lines].map(([, hash = '', name = '']) => [name, hash]));
}

/** The refs that name another commit afterwards. A ref's own file counts before its line in `packed-refs`. */
function movedRefs(records: Records): Map<string, Tips> {
  const { folder, files, read } = records;
  const packed = { before: packedRefs(records, 'before'), after: packedRefs(records, 'after') };
  const repacked = [...packed.before.keys(), ...packed.after.keys()].filter(
    (name) => packed.before.get(name) !== packed.after.get(name) && !existsSync(join(folder, name)),
  );
  const tip = (name: string, side: Side): string | undefined => {
    const text = read(files.get(name)?.[side])?.trim() ?? packed[side].get(name);
    return text && HASH.test(text) ? text : undefined;
  };
  const names = [...files.keys(), ...repacked].filter((name) => name === 'HEAD' || name.startsWith('refs/'));
  const all = names.map((name): [string, Tips] => [name, { before: tip(name, 'before'), after: tip(name, 'after') }]);
  return new Map(all.filter(([, { before, after }]) => before !== after));
}

/** For when the repository lacks the commits, as after `rm -rf .git`: follows the reflog back from `tip`. */
function fromReflog({ files, read }: Records, name: string, tip: string, base: string | undefined): Commit[] {
  const log = files.get(`logs/${name}`);
  const lines = `${read(log?.before) ?? ''}\n${read(log?.after) ?? ''}`.matchAll(
    /^(\w+) (\w+) .*?\tcommit.*?: (.*)$/gm,
  );
  const made = new Map([...lines].map(([, parent = '', hash = '', subject = '']) => [hash, { parent, subject }]));
  const commits: Commit[] = [];
  for (let hash = tip, found = made.get(hash); found && hash !== base; found = made.get(hash)) {
    commits.push({ hash, subject: found.subject });
    made.delete(hash);
    hash = found.parent;
  }
  return commits.length ? commits.slice(0, MAX_COMMITS) : [{ hash: tip, subject: '' }];
}

/** Unlike `git log`, `rev-list` runs no program that the settings name. */
function listCommits(folder: string, revisions: string[]): Commit[] {
  const args = [`--git-dir=${folder}`, 'rev-list', '--ignore-missing', '--pretty=oneline', `-${MAX_COMMITS}`];
  const lines = (gitOutput('/', process.env, [...args, ...revisions, '--']) ?? '').matchAll(/^(\w+) ?(.*)$/gm);
  return [...lines].map(([, hash = '', subject = '']) => ({ hash, subject }));
}

/** The revisions for every branch as it is on one side, whichever side the disk shows now. */
function allBranches(moved: Map<string, Tips>, side: Side): string[] {
  const unmoved = (kind: string): string[] => [
    ...[...moved.keys()].map((name) => `--exclude=${name}`),
    `--glob=refs/${kind}`,
  ];
  return [...unmoved('heads'), ...unmoved('remotes'), ...[...moved.values()].flatMap((tips) => tips[side] ?? [])];
}

function branchChanges(records: Records): BranchChange[] {
  const moved = movedRefs(records);
  function onlyIn(name: string, side: Side, other: Side): Commit[] {
    const { [side]: tip, [other]: base } = moved.get(name) ?? {};
    if (!tip) return [];
    // A branch that comes or goes counts only the commits that no other branch has.
    const known = base && name !== 'HEAD' ? [base] : allBranches(moved, other);
    const commits = listCommits(records.folder, [tip, '--not', ...known]);
    const isMissing = !commits.length && !listCommits(records.folder, ['--no-walk', tip]).length;
    return isMissing ? fromReflog(records, name, tip, base) : commits;
  }
  return [...moved.keys()]
    .filter((name) => !name.startsWith('refs/remotes/'))
    .map((name) => ({
      branch: name.replace('refs/heads/', ''),
      added: onlyIn(name, 'after', 'before'),
      removed: onlyIn(name, 'before', 'after'),
    }))
    .filter(({ added, removed }) => added.length || removed.length);
}

function repositoryChange(records: Records): RepositoryChange {
  const head = records.files.get('HEAD');
  const [from, to] = [head?.before, head?.after].map((entry) => records.read(entry)?.trim());
  const name = to && HASH.test(to) ? shortHash(to) : to?.replace('ref: refs/heads/', '');
  return {
    folder: records.folder,
    branches: branchChanges(records),
    checkout: from && from !== to ? name : undefined,
    deleted: head !== undefined && !head.after,
  };
}

/** What going from `before` to `after` does to each repository. `read` gives a saved file's text. */
export function repositoryChanges(paths: PathChange[], read: Records['read']): RepositoryChange[] {
  const repositories = new Map<string, Records>();
  for (const change of paths) {
    const [, folder, name] = (change.path.includes('.git') && RECORD.exec(change.path.replaceAll('\\', '/'))) || [];
    if (!folder || !name) continue;
    memoized(repositories, folder, () => ({ folder, files: new Map(), read })).files.set(name, change);
  }
  return [...repositories.values()]
    .map(repositoryChange)
    .filter(({ branches, checkout }) => branches.length || checkout);
}
