import { displayPath } from '../system/paths.ts';
import { formatNumber } from '../system/text.ts';
import { type Commit, MAX_COMMITS, type RepositoryChange, shortHash } from '../undo/commits.ts';
import type { IgnoredFolder, Outline } from '../undo/outline.ts';
import { fileLines, moreLine, tally } from './files.ts';
import { exactLine } from './safe.ts';
import { colors } from './style.ts';

/** How much of each part of an outline is listed, and the command that lists the rest. */
export interface ListOptions {
  cwd: string;
  most: number;
  how?: string;
}

/** The wording differs between a change and an undo or redo of it. */
export type OutlineKind = 'change' | 'restore';

export const GIT_RECORDS = "git's own records, such as what is staged";
const MAX_SUBJECT = 200;

export const commitLine = ({ hash, subject }: Commit): string =>
  `${colors.yellow(shortHash(hash))} ${exactLine(subject.slice(0, MAX_SUBJECT))}`.trimEnd();

function commitLines(heading: string, commits: Commit[], { most, how }: ListOptions): string[] {
  if (!commits.length) return [];
  const rest = commits.length - most;
  const more =
    rest > 0 ? [moreLine(`${commits.length < MAX_COMMITS ? '' : 'at least '}${formatNumber(rest)}`, how)] : [];
  return [heading, ...[...commits.slice(0, most).map(commitLine), ...more].map((line) => `  ${line}`)];
}

export function repositoryLines(repositories: RepositoryChange[], listing: ListOptions, kind: OutlineKind): string[] {
  return repositories.flatMap(({ folder, branches, checkout, deleted }) => {
    const root = folder.replace(/\/\.git$/, '');
    const where = `${listing.cwd}/`.startsWith(`${root}/`) ? '' : ` in ${exactLine(displayPath(listing.cwd, root))}`;
    const fate = deleted ? ' (they go with the repository)' : ' (they stay in the reflog)';
    const [gained, lost] = kind === 'restore' ? ['put back on', fate] : ['added to', ''];
    return [
      ...branches.flatMap(({ branch, added, removed }) => [
        ...commitLines(`Commits taken off ${exactLine(branch)}${where}${lost}:`, removed, listing),
        ...commitLines(`Commits ${gained} ${exactLine(branch)}${where}:`, added, listing),
      ]),
      ...(checkout ? [`Checked out${where}: ${exactLine(checkout)}`] : []),
    ];
  });
}

export function ignoredFolderLine({ path, files }: IgnoredFolder, cwd: string): string {
  const plain = files.filter(({ folder }) => !folder);
  return colors.dim(`${exactLine(displayPath(cwd, path))}/ (ignored): ${tally(plain.length ? plain : files)}`);
}

/** All that comes after the source files. */
export function linesAfterSources(outline: Outline, listing: ListOptions, kind: OutlineKind): string[] {
  const { cwd, most, how } = listing;
  const { repositories, ignoredFiles, ignoredFolders, gitInternals } = outline;
  const marked = ignoredFiles.map((file) => ({ ...file, note: file.note ? `ignored, ${file.note}` : 'ignored' }));
  const largestFirst = ignoredFolders.toSorted((a, b) => b.files.length - a.files.length);
  return [
    ...repositoryLines(repositories, listing, kind),
    ...fileLines(marked, cwd, most, how).map((line) => line.trimStart()),
    ...largestFirst.slice(0, most).map((folder) => ignoredFolderLine(folder, cwd)),
    ...(largestFirst.length > most ? [moreLine(formatNumber(largestFirst.length - most), how)] : []),
    ...(gitInternals.length && !repositories.length ? [colors.dim(GIT_RECORDS)] : []),
  ];
}

/** What an undo or a redo does, without diffs. */
export function restoreLines(outline: Outline, listing: ListOptions): string[] {
  return [
    ...fileLines(outline.sources, listing.cwd, listing.most, listing.how).map((line) => line.trimStart()),
    ...linesAfterSources(outline, listing, 'restore'),
  ];
}
