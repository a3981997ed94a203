import type { CommandProposal, Coverage, Preview, Proposal } from '../gate/types.ts';
import type { Effect, Level, Part, Review } from '../review/types.ts';
import { displayPath } from '../system/paths.ts';
import { count } from '../system/text.ts';
import { isGitInternal } from '../undo/summary.ts';
import { fileLine, fileLines, tally } from './files.ts';
import { exactLine, exactText, safeText } from './safe.ts';
import { colors } from './style.ts';

const MAX_PARTS = 12;
const SHORT_FILES = 6;
const DRAFT_FILES = 20;
const DRY_RUN_FILES = 200;

function levelLabel(level: Level, reason: string): string {
  const paint = [colors.green, colors.green, colors.yellow, colors.red][level - 1] as (text: string) => string;
  return paint(`L${level} ${exactLine(reason)}`);
}

function partLine({ text, level, reason }: Part): string {
  return `  ${exactLine(text.replace(/\n.*/s, ' …'))}  ${levelLabel(level, reason)}`;
}

/** Each part of a compound command with its level. Past `most`, the lowest levels are left out. */
function partLines({ parts }: Review, most = MAX_PARTS): string[] {
  if (parts.length < 2) return [];
  const shown = new Set(parts.toSorted((a, b) => b.level - a.level).slice(0, most));
  const lines = parts.filter((part) => shown.has(part)).map(partLine);
  return parts.length > most ? [...lines, `  … ${count(parts.length - most, 'more part')}`] : lines;
}

/** A whole review: every part, and what each touches. */
export function reviewLines(review: Review, cwd: string): string[] {
  const effectLines = ({ kind, paths, globs, complete }: Effect): string[] => {
    const names = [...paths, ...globs].map((path) => exactLine(displayPath(cwd, path)));
    return names.length ? [colors.dim(`    ${kind}: ${names.join(', ')}${complete ? '' : ', and perhaps more'}`)] : [];
  };
  return [
    levelLabel(review.level, review.reason),
    ...review.parts.flatMap((part) => [partLine(part), ...part.effects.flatMap(effectLines)]),
  ];
}

function commandLines(proposal: CommandProposal, cwd: string, asking: boolean): string[] {
  const { command, level, reason, review, expectedEffect, preview, coverage } = proposal;
  const lines = exactText(command).split('\n').map(colors.bold);
  const label = levelLabel(level, reason);
  return [
    ...(lines.length === 1 ? [`${lines[0]}  ${label}`] : [...lines, label]),
    ...(expectedEffect ? [safeText(expectedEffect).replace(/\s+/g, ' ')] : []),
    ...(level > 2 ? partLines(review) : []),
    // Only a dry run has `coverage` at this point. It has no prompt to ask for details at, so it lists more files.
    ...(preview ? previewLines(preview, cwd, coverage ? DRY_RUN_FILES : SHORT_FILES, asking ? 'd' : undefined) : []),
    ...(coverage ? coverageLines(coverage) : []),
  ];
}

export function proposalLines(proposal: Proposal, cwd: string, asking: boolean): string[] {
  if (proposal.kind === 'command') return commandLines(proposal, cwd, asking);
  if (proposal.kind === 'write') return [`${fileLine(proposal.change, cwd)}  ${levelLabel(3, proposal.reason)}`];
  if (proposal.kind === 'apply')
    return [levelLabel(3, proposal.reason), ...fileLines(proposal.files, cwd, DRAFT_FILES, asking ? 'd' : undefined)];
  if (proposal.kind === 'call') {
    const head = `${colors.bold(exactLine(proposal.words.join(' ')))}  ${levelLabel(3, proposal.reason)}`;
    return [head, ...exactText(proposal.detail).split('\n')];
  }
  if (proposal.kind === 'access') {
    const names = proposal.names.map((name) => (proposal.list === 'ports' ? `localhost:${name}` : name));
    const command = colors.dim(`For: ${exactLine(proposal.command.replace(/\n.*/s, ' …'))}`);
    return [`${colors.bold(exactLine(names.join(', ')))}  ${levelLabel(3, proposal.reason)}`, command];
  }
  const reason = proposal.kind === 'read' ? 'reads a secret file' : proposal.reason;
  return [`${colors.bold(exactLine(displayPath(cwd, proposal.path)))}  ${levelLabel(3, reason)}`];
}

export const indented = (lines: string[]): string => lines.map((line) => `  ${line}`).join('\n');

/** `how` says how to see the files beyond the first `most`. */
function previewLines(
  { how: method, files, processes, doubt, abridged }: Preview,
  cwd: string,
  most: number,
  how?: string,
): string[] {
  const source = method === 'rehearsed' ? 'Rehearsed in a sandbox' : 'Predicted, not rehearsed';
  const lines = files.length || !doubt ? [`${source}: ${abridged ? 'at least ' : ''}${tally(files)}`] : [];
  lines.push(
    ...fileLines(
      files.filter((file) => !isGitInternal(file)),
      cwd,
      most,
      how,
    ),
  );
  if (processes.length)
    lines.push('It would signal:', ...processes.slice(0, most * 3).map((row) => `  ${exactLine(row)}`));
  if (processes.length > most * 3) lines.push(`  … ${processes.length - most * 3} more`);
  if (doubt)
    lines.push(
      colors.yellow(`${lines.length ? 'This may be incomplete' : `${source}, and incomplete`}: ${exactLine(doubt)}.`),
    );
  return lines;
}

export function coverageLines({ uncovered }: Coverage): string[] {
  return uncovered.length ? [colors.yellow(`Undo won't cover ${exactLine(uncovered.join('; '))}.`)] : [];
}
