// The few lines that end a turn of the agent: what it changed, and how to see or undo that.
import type { Gate } from '../../gate/types.ts';
import { fileLines, tally } from '../../terminal/files.ts';
import { linesAfterSources } from '../../terminal/outline.ts';
import { colors } from '../../terminal/style.ts';
import { changeIds, netPaths, readChange } from '../../undo/changes.ts';
import { countLines, type LineCounts } from '../../undo/line-counts.ts';
import { type Outline, outlineOf } from '../../undo/outline.ts';

const LISTED_FILES = 6;
const LISTED_OTHERS = 3;
/** Past this many files, comparing them would keep the user waiting. */
const COUNTED_FILES = 100;

/** The commands of a face that show a change and undo it. */
export interface ChangeCommands {
  show: string;
  undo: string;
}

const formatCounts = ({ added, removed }: LineCounts): string =>
  [added && `+${added}`, removed && `−${removed}`].filter(Boolean).join(' ');

function sourceLines({ sources }: Outline, cwd: string): { summary: string; lines: string[] } {
  const files = sources.filter(({ folder }) => !folder);
  const shown = files.length ? files : sources;
  const counts = shown.length > COUNTED_FILES ? [] : shown.map(countLines);
  const sum = (side: keyof LineCounts): number => counts.reduce((total, each) => total + (each?.[side] ?? 0), 0);
  const noted = shown.map((file, index) => {
    const own = counts[index];
    return { ...file, note: file.note ?? (own && formatCounts(own)) };
  });
  const total = formatCounts({ added: sum('added'), removed: sum('removed') });
  return {
    summary: [shown.length && tally(shown), total].filter(Boolean).join(', '),
    lines: fileLines(noted, cwd, LISTED_FILES),
  };
}

function changeLines({ undo: store, cwd }: Gate, id: number, { show, undo }: ChangeCommands): string[] {
  const outline = outlineOf(store, netPaths(readChange(store.folder, id)));
  const { summary, lines } = sourceLines(outline, cwd);
  const others = linesAfterSources(outline, { cwd, most: LISTED_OTHERS }, 'change');
  return [
    `${colors.bold(`Change #${id}`)}${summary && `: ${summary}`}`,
    ...lines,
    ...others.map((line) => `  ${line}`),
    colors.dim(`${show} ${id} shows it, and ${undo} ${id} takes it back`),
  ];
}

/** A turn has several changes if something else, such as a job, was recorded in the middle of it. */
export function describeTurnChanges(gate: Gate, ids: Set<number>, commands: ChangeCommands): string {
  // A change whose steps cancel out has been removed.
  const standing = changeIds(gate.undo.folder).filter((id) => ids.has(id));
  const lines = standing.reverse().flatMap((id) => changeLines(gate, id, commands));
  return gate.secrets.mask(lines.join('\n'));
}
