// Sums up the work in a draft: for the table, and as a diff for a model.
import { relative } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { isSecretPath } from '../review/secrets.ts';
import { countLines } from '../undo/line-counts.ts';
import type { FileChange } from '../undo/summary.ts';
import { changesOf, type DraftChange, describeChanges } from './changes.ts';
import { withFiles } from './layers.ts';
import { alteredCheckFiles } from './rank.ts';
import { type Draft, type DraftStore, type Outcome, saveDraft } from './store.ts';

const DIFF_TIMEOUT_MS = 500;
const MAX_DIFF_CHARACTERS = 60_000;

/** One stretch of work. Its `cost` is NaN if the price is unknown. */
export type Effort = Pick<Outcome, 'verdict' | 'message'> & { cost: number; ms: number };

const sourcesOf = (store: DraftStore, draft: Draft, root: string): DraftChange[] =>
  changesOf(store, draft, root).changes.filter(({ ignoredRoot }) => !ignoredRoot);

/** Saves how the work ended, with its cost and time added to those of `draft`. Call it with the draft's lock. */
export function recordOutcome(
  store: DraftStore,
  draft: Draft,
  { verdict, message, ...effort }: Effort,
): Promise<Draft> {
  const { cost: costBefore = Number.NaN, seconds } = draft.outcome ?? { cost: 0, seconds: 0 };
  const cost = costBefore + effort.cost;
  return withFiles(store, draft, (root) => {
    const sources = sourcesOf(store, draft, root);
    const files = describeChanges(sources);
    const counts = files.flatMap((file) => countLines(file) ?? []);
    const outcome: Outcome = {
      verdict,
      message,
      files: files.length,
      added: counts.reduce((sum, { added }) => sum + added, 0),
      removed: counts.reduce((sum, { removed }) => sum + removed, 0),
      checkFiles: alteredCheckFiles(store.workspace, draft, sources),
      seconds: seconds + Math.round(effort.ms / 1000),
      cost: Number.isNaN(cost) ? undefined : cost,
    };
    const recorded = { ...draft, outcome, expiresAt: undefined };
    saveDraft(store, recorded);
    return recorded;
  });
}

function fileDiff(workspace: string, { kind, path, from, note, contents }: FileChange): string {
  const name = relative(workspace, path);
  const [before, after] = (!isSecretPath(path) && contents?.()) || [];
  const names = [
    kind === 'created' ? '/dev/null' : `a/${name}`,
    kind === 'deleted' ? '/dev/null' : `b/${name}`,
  ] as const;
  const options = { timeout: DIFF_TIMEOUT_MS, headerOptions: FILE_HEADERS_ONLY };
  const isText = before && after && !before.equals(after) && !before.includes(0) && !after.includes(0);
  const patch = isText && createTwoFilesPatch(...names, String(before), String(after), undefined, undefined, options);
  return patch || `${name}: ${kind}${from ? ` from ${relative(workspace, from)}` : ''}${note ? `, ${note}` : ''}\n`;
}

/** A unified diff, not yet masked, of what git does not ignore. Call it with the draft's lock. */
export function diffOf(store: DraftStore, draft: Draft): Promise<string> {
  return withFiles(store, draft, (root) => {
    let text = '';
    let leftOut = 0;
    for (const file of describeChanges(sourcesOf(store, draft, root))) {
      const piece = text.length < MAX_DIFF_CHARACTERS ? fileDiff(store.workspace, file) : undefined;
      if (piece && text.length + piece.length <= MAX_DIFF_CHARACTERS) text += piece;
      else leftOut++;
    }
    return leftOut ? `${text}(Left out for their length: the changes of ${leftOut} more of its files.)\n` : text;
  });
}
