import { colors } from '../style.ts';
import { widthOf, wrap } from '../width.ts';
import { inline } from './inline.ts';

const GAP = '  ';
const NARROWEST = 8;

const cellsOf = (row: string): string[] =>
  row
    .trim()
    .replace(/^\||(?<!\\)\|$/g, '')
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim().replaceAll('\\|', '|'));

export const isRule = (row: string): boolean =>
  row.includes('|') && cellsOf(row).every((cell) => /^:?-+:?$/.test(cell));

/** Narrows the widest columns until the table fits. Undefined if it can't. */
function fit(natural: number[], columns: number): number[] | undefined {
  const total = (cap: number): number =>
    natural.reduce((sum, width) => sum + Math.min(width, cap) + GAP.length, -GAP.length);
  for (let cap = columns; cap >= NARROWEST; cap--)
    if (total(cap) <= columns) return natural.map((width) => Math.min(width, cap));
  return undefined;
}

function pad(text: string, width: number, rule: string): string {
  const room = Math.max(0, width - widthOf(text));
  const left = rule.endsWith(':') ? (rule.startsWith(':') ? room >> 1 : room) : 0;
  return ' '.repeat(left) + text + ' '.repeat(room - left);
}

/** `source` is a header, its rule and the rows. */
export function tableLines(source: string[], columns: number): string[] {
  const [head = [], rules = [], ...body] = source.map(cellsOf);
  const rows = [head.map((cell) => colors.bold(inline(cell))), ...body.map((row) => row.map(inline))];
  const natural = Array.from({ length: rows.reduce((most, row) => Math.max(most, row.length), 0) }, (_, column) =>
    rows.reduce((most, row) => Math.max(most, widthOf(row[column] ?? '')), 1),
  );
  const widths = fit(natural, columns);
  const [header = [], ...records] = rows;
  if (!widths) {
    return records.flatMap((row) => [
      ...row.flatMap((cell, column) => wrap(`${header[column] ?? ''}: ${cell}`, columns)),
      '',
    ]);
  }
  const draw = (row: string[]): string[] => {
    const cells = widths.map((width, column) => wrap(row[column] ?? '', width));
    return Array.from({ length: Math.max(...cells.map((lines) => lines.length)) }, (_, line) =>
      widths
        .map((width, column) => pad(cells[column]?.[line] ?? '', width, rules[column] ?? ''))
        .join(GAP)
        .trimEnd(),
    );
  };
  return [...draw(header), colors.dim(widths.map((width) => '─'.repeat(width)).join(GAP)), ...records.flatMap(draw)];
}
