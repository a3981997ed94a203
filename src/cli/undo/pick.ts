import { count } from '../../system/text.ts';
import { byImportance, fileLine } from '../../terminal/files.ts';
import { commitLine, GIT_RECORDS, ignoredFolderLine } from '../../terminal/outline.ts';
import { ancestors } from '../../undo/difference.ts';
import type { Outline } from '../../undo/outline.ts';
import type { FileChange } from '../../undo/summary.ts';

interface Choice {
  label: string;
  files: FileChange[];
}

const pathsOf = (files: FileChange[]): string[] => files.flatMap(({ path, from }) => (from ? [from, path] : path));

function foldersAbove(files: FileChange[]): Set<string> {
  const folders = new Set<string>();
  for (const path of pathsOf(files)) for (const folder of ancestors(path)) folders.add(folder);
  return folders;
}

function gitLabel({ repositories }: Outline): string {
  const commits = repositories.flatMap(({ branches }) =>
    branches.flatMap(({ added, removed }) => [...removed, ...added]),
  );
  return commits.length ? `${count(commits.length, 'commit')}: ${commits.map(commitLine).join(', ')}` : GIT_RECORDS;
}

/** In the outline's order. A folder that holds other choices is not listed: it is restored or removed along with them. */
function choicesIn(outline: Outline, cwd: string): { choices: Choice[]; holders: FileChange[] } {
  const { sources, gitInternals, ignoredFiles, ignoredFolders } = outline;
  const above = foldersAbove([
    ...sources,
    ...gitInternals,
    ...ignoredFiles,
    ...ignoredFolders.flatMap(({ files }) => files.slice(0, 1)),
  ]);
  const isHolder = ({ folder, path }: FileChange): boolean => folder && above.has(path);
  const single = (file: FileChange): Choice => ({ label: fileLine(file, cwd), files: [file] });
  return {
    holders: sources.filter(isHolder),
    choices: [
      ...byImportance(sources.filter((file) => !isHolder(file))).map(single),
      ...(gitInternals.length ? [{ label: gitLabel(outline), files: gitInternals }] : []),
      ...ignoredFiles.map(single),
      ...ignoredFolders.map((folder) => ({ label: ignoredFolderLine(folder, cwd), files: folder.files })),
    ],
  };
}

export function hasChoices(outline: Outline): boolean {
  return choicesIn(outline, '/').choices.length > 1;
}

/** Lets the user mark parts of the outline, and returns their paths: none if the list was left with Esc. */
export async function pickPaths(outline: Outline, title: string, cwd: string, signal: AbortSignal): Promise<string[]> {
  const { askChecklist } = await import('../../terminal/prompt/checklist.ts');
  const { choices, holders } = choicesIn(outline, cwd);
  const marked = await askChecklist(
    title,
    choices.map(({ label }) => label),
    signal,
  );
  if (!marked.size) return [];
  const filesWhere = (isMarked: boolean): FileChange[] =>
    choices.flatMap(({ files }, index) => (marked.has(index) === isMarked ? files : []));
  // Naming a folder would cover all that is below it.
  const partlyLeft = foldersAbove(filesWhere(false));
  const emptied = holders.filter(({ kind }) => kind === 'deleted' || marked.size === choices.length);
  return pathsOf([...filesWhere(true), ...emptied].filter(({ folder, path }) => !folder || !partlyLeft.has(path)));
}
