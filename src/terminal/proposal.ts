import type { Proposal } from '../gate/types.ts';
import type { Level, Review } from '../review/types.ts';
import { displayPath } from '../system/paths.ts';
import { count } from '../system/text.ts';
import { exactLine, exactText, safeText } from './safe.ts';
import { colors } from './style.ts';

const MAX_PARTS = 12;

export function levelLabel(level: Level, reason: string): string {
  const paint = [colors.green, colors.green, colors.yellow, colors.red][level - 1] as (text: string) => string;
  return paint(`L${level} ${exactLine(reason)}`);
}

/** Each part of a compound command with its level. Past `most`, the harmless ones give way. */
export function partLines({ parts }: Review, most = MAX_PARTS): string[] {
  if (parts.length < 2) return [];
  const shown = new Set(parts.toSorted((a, b) => b.level - a.level).slice(0, most));
  const lines = parts
    .filter((part) => shown.has(part))
    .map((part) => `  ${exactLine(part.text.replace(/\n.*/s, ' …'))}  ${levelLabel(part.level, part.reason)}`);
  return parts.length > most ? [...lines, `  … ${count(parts.length - most, 'more part')}`] : lines;
}

export function proposalLines(proposal: Proposal, cwd: string): string[] {
  if (proposal.kind === 'read') {
    return [
      `${colors.bold(`read ${exactLine(displayPath(cwd, proposal.path))}`)}  ${levelLabel(3, 'reads a secret file')}`,
    ];
  }
  const { command, level, reason, review, expectedEffect } = proposal;
  const lines = exactText(command).split('\n').map(colors.bold);
  const label = levelLabel(level, reason);
  return [
    ...(lines.length === 1 ? [`${lines[0]}  ${label}`] : [...lines, label]),
    ...(expectedEffect ? [safeText(expectedEffect).replace(/\s+/g, ' ')] : []),
    ...(level > 2 ? partLines(review) : []),
  ];
}

export const indented = (lines: string[]): string => lines.map((line) => `  ${line}`).join('\n');
