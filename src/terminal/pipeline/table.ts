import { exactLine } from '../safe.ts';
import { colors } from '../style.ts';

const widthOf = (text: string): number => text.replace(/[\u2e80-\ua4cf\uac00-\ud7a3\uff00-\uff60]/g, '..').length;

/** Rows in columns under their headings. The first `textColumns` are set left, and the figures after them right. */
export function table(headings: string[], rows: string[][], textColumns: number): string {
  const all = [headings, ...rows].map((row) => row.map(exactLine));
  const widths = headings.map((_, column) => all.reduce((most, row) => Math.max(most, widthOf(row[column] ?? '')), 0));
  const padded = (cell: string, column: number): string => {
    const gap = ' '.repeat((widths[column] ?? 0) - widthOf(cell));
    return column < textColumns ? cell + gap : gap + cell;
  };
  const [head = '', ...lines] = all.map((row) => row.map(padded).join('  ').trimEnd());
  return [colors.dim(head), ...lines].join('\n');
}
