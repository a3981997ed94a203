import { nameKind } from '../../masking/names.ts';
import { MASK } from '../../masking/spans.ts';
import { count } from '../../system/text.ts';
import type { Cell, Rows } from './database.ts';

const SHOWN_BYTES = 32;
const MIN_CELL_CHARACTERS = 200;

type Mask = (text: string) => string;

function cellText(cell: Cell, width: number, mask: Mask): string {
  if (cell === null) return 'NULL';
  if (cell instanceof Uint8Array) {
    const rest = cell.length > SHOWN_BYTES ? `… (${count(cell.length, 'byte')})` : '';
    return `0x${Buffer.from(cell.subarray(0, SHOWN_BYTES)).toString('hex')}${rest}`;
  }
  const whole = String(cell);
  // Half a secret, or a quoted one, would no longer be recognised.
  const safe = whole.length > width || /["\\\n]/.test(whole) ? mask(whole) : whole;
  const text =
    safe.length > width ? `${safe.slice(0, width).toWellFormed()}… (${count(whole.length, 'character')})` : safe;
  return /^(NULL)?$|^["\s]|[|\n\r]|\s$/.test(text) ? JSON.stringify(text) : text;
}

/** Masks a cell whose column name, such as `password`, marks it as a secret. */
function maskByColumn(column: string, cell: Cell, mask: Mask): Cell {
  if (typeof cell !== 'string' || !nameKind(column)) return cell;
  return mask(`${column}: "${cell}"`) === `${column}: "${MASK}"` ? MASK : cell;
}

/** As many of the lines as fit, from the first on. */
function fitting(lines: string[], limit: number): string[] {
  let used = 0;
  return lines.filter((line) => {
    used += line.length + 1;
    return used <= limit;
  });
}

export function formatRows({ columns, rows }: Rows, most: number, limit: number, mask: Mask): string {
  if (rows.length === 0) return 'No rows.';
  const share = Math.floor((0.8 * limit) / columns.length);
  const width = Math.min(share, Math.max(MIN_CELL_CHARACTERS, Math.floor(share / rows.length)));
  const line = (cells: Cell[]): string => cells.map((cell) => cellText(cell, width, mask)).join(' | ');
  const shownRows = rows
    .slice(0, most)
    .map((row) => row.map((cell, index) => maskByColumn(columns[index] ?? '', cell, mask)));
  const lines = fitting([columns, ...shownRows].map(line), limit);
  const shown = Math.max(0, lines.length - 1);
  const more = shown < rows.length ? ' shown, and there are more. Aggregate, filter, or page with OFFSET' : '';
  return `${lines.join('\n')}\n(${count(shown, 'row')}${more})`;
}

/** A line for each table whose name holds `wanted`; or their names alone, if that is too long. */
export function formatSchema({ rows }: Rows, wanted: string, limit: number): string {
  const tables = new Map<string, string[]>();
  for (const [table, ...column] of rows) {
    const name = String(table);
    if (!name.toLowerCase().includes(wanted.toLowerCase())) continue;
    if (!tables.has(name)) tables.set(name, []);
    tables.get(name)?.push(column.join(' ').trim());
  }
  if (tables.size === 0) return wanted ? `No table's name holds "${wanted}".` : 'There are no tables.';
  const whole = [...tables].map(([name, columns]) => `${name}(${columns.join(', ')})`).join('\n');
  if (whole.length <= limit || tables.size === 1) return whole;
  const names = fitting([...tables.keys()], limit);
  const exact = tables.has(wanted) ? `${wanted}(${tables.get(wanted)?.join(', ')})\n` : '';
  return `${exact}${names.join('\n')}\n(${names.length} of ${count(tables.size, 'table')}. Give \`table\` to see columns.)`;
}
