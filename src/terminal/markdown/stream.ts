import { safeText } from '../safe.ts';
import { colors } from '../style.ts';
import { widthOf, wrap } from '../width.ts';
import { inline } from './inline.ts';
import { isRule, tableLines } from './table.ts';

interface Fence {
  marker: string;
  paint?: (line: string) => string;
}

/** How much of an unfinished line, and of an unfinished table, is drawn in each frame. */
const LIVE_CHARACTERS = 4000;
const LIVE_TABLE_ROWS = 12;
/** A longer line is left for the terminal to wrap. */
const MAX_WRAPPED = 20_000;

function hanging(lead: string, text: string, columns: number, next = ' '.repeat(widthOf(lead))): string[] {
  if (text.length > MAX_WRAPPED || lead.length + text.length * 2 <= columns) return [lead + text];
  return wrap(text, Math.max(8, columns - widthOf(lead))).map((row, index) => (index ? next : lead) + row);
}

function proseLines(source: string, columns: number): string[] {
  const line = source.replaceAll('\t', '    ');
  const heading = /^ {0,3}#{1,6} +(.*)/.exec(line);
  if (heading) return hanging('', colors.bold(colors.blue(inline(heading[1] ?? ''))), columns);
  if (line.length < 200 && /^ {0,3}([-*_])( *\1){2,} *$/.test(line))
    return [colors.dim('─'.repeat(Math.min(columns, 40)))];
  const quote = /^ {0,3}> ?(.*)/.exec(line);
  if (quote) return hanging(colors.dim('│ '), inline(quote[1] ?? ''), columns, colors.dim('│ '));
  const [lead = '', indent = '', marker] = /^( *)(?:([-*+]|\d{1,9}[.)]) +)?/.exec(line) ?? [];
  const bullet = marker ? `${colors.dim(/\d/.test(marker) ? marker : '•')} ` : '';
  return hanging(indent + bullet, inline(line.slice(lead.length)), columns);
}

/** Renders Markdown as it arrives. Each line is rendered once, when it is whole, so the time is linear in the text. */
export class MarkdownStream {
  private tail = '';
  private fence: Fence | undefined;
  /** A table can be aligned only once all of it is known. */
  private table: string[] = [];

  /** Returns the lines that the text finishes. */
  async push(text: string, columns: number): Promise<string[]> {
    const [first = '', ...rest] = safeText(text).split('\n');
    this.tail += first;
    const finished: string[] = [];
    for (const next of rest) {
      for (const line of await this.render(this.tail, columns)) finished.push(line);
      this.tail = next;
    }
    return finished;
  }

  /** Returns all that was still unfinished. */
  async end(columns: number): Promise<string[]> {
    const finished = [...(this.tail ? await this.push('\n', columns) : []), ...this.takeTable(columns)];
    this.fence = undefined;
    return finished;
  }

  /** What is not finished yet, as it looks so far. */
  live(columns: number): string[] {
    const { table } = this;
    const rows =
      table.length > 1 ? tableLines([...table.slice(0, 2), ...table.slice(2).slice(-LIVE_TABLE_ROWS)], columns) : table;
    const tail = this.tail.slice(-LIVE_CHARACTERS);
    if (!tail) return rows;
    return [...rows, ...(this.fence || table.length ? [tail.replaceAll('\t', '    ')] : proseLines(tail, columns))];
  }

  private takeTable(columns: number): string[] {
    const rows = this.table.splice(0);
    return rows.length > 1 ? tableLines(rows, columns) : rows.flatMap((row) => proseLines(row, columns));
  }

  private async render(line: string, columns: number): Promise<string[]> {
    const { fence, table } = this;
    const [, marker = '', info = ''] = /^\s*(`{3,}|~{3,})\s*([^`]*)$/.exec(line) ?? [];
    if (fence) {
      if (!marker.startsWith(fence.marker) || info) return [fence.paint?.(line) ?? line];
      this.fence = undefined;
      return [colors.dim(line)];
    }
    if (table.length > 1 ? line.includes('|') : table.length && isRule(line)) {
      table.push(line);
      return [];
    }
    const before = this.takeTable(columns);
    if (marker) {
      const language = /^[\w+#-]+/.exec(info)?.[0];
      const paint =
        language && colors.isColorSupported ? await (await import('./highlight.ts')).highlighter(language) : undefined;
      this.fence = { marker, paint };
      return [...before, colors.dim(line)];
    }
    if (!/^\s*\||^[^`]* \| /.test(line)) return [...before, ...proseLines(line, columns)];
    table.push(line);
    return before;
  }
}
