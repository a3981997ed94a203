// Shows what a draft changed, asks, and applies what the user chooses.
import { applyChanges, notePartApplied, settleTask, withFoldersAbove } from '../../drafts/apply.ts';
import { changesOf, type DraftChange, describeChanges } from '../../drafts/changes.ts';
import { type CommitPlan, planCommits } from '../../drafts/commits.ts';
import { type Hunk, hunksOf } from '../../drafts/hunks.ts';
import { withFiles } from '../../drafts/layers.ts';
import type { Chosen } from '../../drafts/merge.ts';
import { type Draft, EXPIRY_DAYS, tidy, withDraft } from '../../drafts/store.ts';
import { isWithin } from '../../gate/paths.ts';
import { UsageError } from '../../system/errors.ts';
import { memoized } from '../../system/memoized.ts';
import { displayPath, listPaths } from '../../system/paths.ts';
import { count, formatNumber } from '../../system/text.ts';
import { detailLines } from '../../terminal/diff.ts';
import { fileLine, fileLines } from '../../terminal/files.ts';
import { writeJson } from '../../terminal/json.ts';
import { commitLine } from '../../terminal/outline.ts';
import { indented } from '../../terminal/proposal.ts';
import { exactLine } from '../../terminal/safe.ts';
import { notice, say } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import type { FileChange } from '../../undo/summary.ts';
import type { DraftContext } from './open.ts';

const MAX_LISTED = 20;
const MAX_DIFF_LINES = 2000;

/** All of a draft, or its part under some paths. */
interface Contents {
  changes: Chosen[];
  /** These come only with the whole draft. */
  commits?: CommitPlan;
  repositories: string[];
  isWhole: boolean;
}

export interface ReviewOptions {
  /** Absolute paths. */
  only?: string[];
  ask: boolean;
  pick?: boolean;
  /** Goes before the question. */
  lead?: string;
}

function withContents<T>(
  { store, gate }: DraftContext,
  draft: Draft,
  only: string[] | undefined,
  use: (contents: Contents) => T | Promise<T>,
): Promise<T> {
  function read(root: string): Contents {
    const { changes, repositories } = changesOf(store, draft, root);
    if (!only) return { changes, repositories, commits: planCommits(store, draft), isWhole: true };
    const missing = only.filter((wanted) => !changes.some(({ path }) => isWithin(wanted, path)));
    if (missing.length) throw new UsageError(`Draft #${draft.id} did not change ${listPaths(gate.cwd, missing)}.`);
    const chosen = changes.filter(({ path }) => only.some((wanted) => isWithin(wanted, path)));
    return { changes: withFoldersAbove(changes, chosen), repositories: [], isWhole: false };
  }
  return withDraft(store, draft.id, () => withFiles(store, draft, (root) => use(read(root))));
}

/** What is inside an ignored folder is shown as one line for that folder. */
function outlineOf(changes: DraftChange[]): { files: FileChange[]; ignored: Map<string, DraftChange[]> } {
  const ignored = new Map<string, DraftChange[]>();
  const folders = new Set(changes.flatMap(({ path, ignoredRoot }) => (ignoredRoot !== path && ignoredRoot) || []));
  const isInFolder = ({ ignoredRoot = '' }: DraftChange): boolean => folders.has(ignoredRoot);
  for (const change of changes.filter(isInFolder))
    memoized(ignored, change.ignoredRoot as string, () => []).push(change);
  return { files: describeChanges(changes.filter((change) => !isInFolder(change))), ignored };
}

function ignoredLine(cwd: string, [folder, changes]: [string, DraftChange[]]): string {
  const deleted = changes.filter(({ after }) => !after).length;
  const amount = `${count(changes.length, 'path')}${deleted ? `, ${formatNumber(deleted)} deleted` : ''}`;
  return colors.dim(`~ ${exactLine(displayPath(cwd, folder))}/ (ignored by git, ${amount})`);
}

const shortRef = (ref: string): string => exactLine(ref.replace(/^refs\/\w+\//, ''));

function gitLines({ commits, repositories }: Contents, cwd: string): string[] {
  const { commits: made = [], updates = [], checkout } = commits ?? {};
  return [
    ...made.slice(0, MAX_LISTED).map((commit) => `commit ${commitLine(commit)}`),
    ...updates.map(({ ref, from, isAside }) =>
      isAside
        ? `Your branch has moved, is in use or is missing, so the commits go to ${shortRef(ref)}.`
        : `${from ? 'moves' : 'creates'} ${ref.startsWith('refs/tags/') ? 'tag' : 'branch'} ${shortRef(ref)}`,
    ),
    ...(checkout ? [`switches to ${shortRef(checkout)}`] : []),
    ...repositories.map((path) =>
      colors.yellow(
        `${exactLine(displayPath(cwd, path))} is not applied: commits in a submodule or a new repository stay in the draft.`,
      ),
    ),
  ];
}

/** `diffLines` is how many lines of diffs to show. With none, the files are only listed. */
function linesOf(contents: Contents, cwd: string, diffLines = 0): string[] {
  const { files, ignored } = outlineOf(contents.changes);
  const how = '`tiller drafts diff`';
  return [
    ...(diffLines
      ? detailLines(files, cwd, diffLines, how)
      : fileLines(files, cwd, MAX_LISTED, how).map((line) => line.trimStart())),
    ...[...ignored].map((entry) => ignoredLine(cwd, entry)),
    ...gitLines(contents, cwd),
  ];
}

export function showDiff(context: DraftContext, draft: Draft, only: string[] | undefined): Promise<void> {
  const { cwd, flags } = context.invocation;
  return withContents(context, draft, only, (contents) => {
    if (flags.json) {
      const { files, ignored } = outlineOf(contents.changes);
      return writeJson({
        type: 'diff',
        id: draft.id,
        files,
        ignored: [...ignored.keys()],
        commits: contents.commits?.commits ?? [],
      });
    }
    const lines = linesOf(contents, cwd, Number.POSITIVE_INFINITY);
    process.stdout.write(`${lines.join('\n') || `Draft #${draft.id} changed nothing.`}\n`);
  });
}

function hunkLabel({ line, removed, added }: Hunk): string {
  const lines = (text: string): number => text.match(/[^\n]*\n|[^\n]+/g)?.length ?? 0;
  const [first = ''] = Buffer.from(added.trim() || removed, 'latin1')
    .toString()
    .trim()
    .split(/\r?\n/);
  return `line ${line} +${lines(added)} −${lines(removed)}: ${exactLine(first.slice(0, 100))}`;
}

/** A row for each hunk of a text file that has several, and else for each file or ignored folder. */
async function pickChanges(all: DraftChange[], title: string, cwd: string, signal: AbortSignal): Promise<Chosen[]> {
  const { askChecklist } = await import('../../terminal/prompt/checklist.ts');
  const { files, ignored } = outlineOf(all);
  const byPath = new Map(all.map((change) => [change.path, change]));
  const rows: { label: string; changes: DraftChange[]; hunk?: Hunk }[] = files.flatMap((file) => {
    const changes = [file.from, file.path].flatMap((path) => byPath.get(path ?? '') ?? []);
    const hunks = changes.flatMap(hunksOf);
    const label = fileLine(file, cwd);
    return hunks.length > 1
      ? hunks.map((hunk) => ({ label: `${label} ${hunkLabel(hunk)}`, changes, hunk }))
      : [{ label, changes }];
  });
  for (const entry of ignored) rows.push({ label: ignoredLine(cwd, entry), changes: entry[1] });
  const marked = await askChecklist(
    title,
    rows.map(({ label }) => label),
    signal,
  );
  const chosen = new Map<string, Chosen>();
  for (const { changes, hunk } of rows.filter((_, index) => marked.has(index)))
    for (const change of changes)
      chosen.set(change.path, { ...change, hunks: hunk && [...(chosen.get(change.path)?.hunks ?? []), hunk] });
  return withFoldersAbove(all, [...chosen.values()]);
}

/** What the user wants applied, if anything. */
async function choosePart(
  { invocation }: DraftContext,
  { id }: Draft,
  contents: Contents,
  options: ReviewOptions,
): Promise<Contents | undefined> {
  const { cwd, signal } = invocation;
  const { choose } = await import('../../terminal/keyboard.ts');
  const ask = (): Promise<string> =>
    choose(`${options.lead ?? ''}Apply #${id}?`, ['yes', 'no', 'diff', 'pick files'], signal);
  let key = options.pick ? 'p' : await ask();
  for (; key === 'd'; key = await ask()) say(indented(linesOf(contents, cwd, MAX_DIFF_LINES)));
  if (key !== 'p') return key === 'y' ? contents : undefined;
  const changes = await pickChanges(contents.changes, `Apply from #${id}`, cwd, signal);
  return changes.length ? { changes, repositories: [], isWhole: false } : undefined;
}

async function apply({ gate, store, invocation }: DraftContext, draft: Draft, part: Contents): Promise<void> {
  const { cwd, flags, signal } = invocation;
  const plan = await applyChanges(gate, store, draft, part, signal);
  const { edits, merged, left } = plan;
  if (!part.isWhole) notePartApplied(store, draft, plan);
  const expiring = part.isWhole ? settleTask(store, draft, left.length + part.repositories.length > 0) : [];
  if (flags.json) writeJson({ type: 'applied', id: draft.id, paths: edits.map(({ path }) => path), merged, left });
  const undo = gate.noUndo ? '' : ' `tiller undo` takes that back.';
  say(
    edits.length || part.commits
      ? `  Applied ${part.isWhole ? '' : 'part of '}#${draft.id}.${undo}`
      : '  Nothing was left to apply.',
  );
  if (merged.length) say(`  Merged with your edits: ${exactLine(listPaths(cwd, merged))}.`);
  if (left.length)
    notice(
      `  Left as it is, since git ignores it, and it changed here too or is too large for undo: ${listPaths(cwd, left)}.`,
    );
  if (expiring.length)
    say(`  ${expiring.map(({ id }) => `#${id}`).join(', ')} will be dropped in ${EXPIRY_DAYS} days, unless continued.`);
}

/** Returns whether the user agreed to apply anything. */
export async function reviewAndApply(context: DraftContext, draft: Draft, options: ReviewOptions): Promise<boolean> {
  const applied = await withContents(context, draft, options.only, async (contents) => {
    const lines = linesOf(contents, context.invocation.cwd);
    say(indented(lines.length ? lines : [`Draft #${draft.id} changed nothing.`]));
    const part = options.ask ? lines.length && (await choosePart(context, draft, contents, options)) : contents;
    if (part) await apply(context, draft, part);
    return !!part;
  });
  tidy(context.store);
  return applied;
}
