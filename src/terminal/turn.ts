import { stripVTControlCharacters } from 'node:util';
import type { AgentEvent } from '../agent/types.ts';
import type { ToolCall } from '../model/types.ts';
import { count } from '../system/text.ts';
import type { ToolResult } from '../tools/tool.ts';
import { tally } from './files.ts';
import { MarkdownStream } from './markdown/stream.ts';
import { callSummary, retryNotice } from './plain.ts';
import { safeText } from './safe.ts';
import type { Screen } from './screen.ts';
import { FRAME_MS, spinnerFrame } from './status.ts';
import { colors } from './style.ts';
import { truncate, wrap } from './width.ts';

const RESULT_LINES = 4;
const DIFF_LINES = 30;
const LIVE_OUTPUT_BYTES = 4096;

const outputLine = (line: string, columns: number): string =>
  colors.dim(`  ${truncate(safeText(line.slice(0, 1000)).replaceAll('\t', '  '), columns - 3, '…')}`);

/** Shows a turn on a screen: Markdown, reasoning, and each call in a few lines. */
export class TurnView {
  /** What the spinner says. With none, nothing is going on. */
  private label: string | undefined;
  private since = 0;
  private ticker: NodeJS.Timeout | undefined;
  private readonly markdown = new MarkdownStream();
  private thought = '';
  private streaming: 'text' | 'reasoning' | undefined;
  /** The calls that are running, each with the end of its output. */
  private readonly running = new Map<ToolCall, Buffer>();
  /** A diff that was shown for approval is not shown again. */
  diffShown = false;
  /** Follows the count of the lines that were left out. */
  moreHint = '';
  private readonly screen: Screen;

  constructor(screen: Screen) {
    this.screen = screen;
  }

  setStatus(label: string | undefined): void {
    if (label && !this.label) this.since = Date.now();
    this.label = label;
    clearInterval(this.ticker);
    if (label) this.ticker = setInterval(() => this.screen.refresh(), FRAME_MS).unref();
    this.screen.refresh();
  }

  rows(hint = ''): string[] {
    const { columns } = this.screen;
    const calls = [...this.running].flatMap(([call, output]) => {
      const lines = stripVTControlCharacters(output.toString()).trimEnd().split('\n').slice(-RESULT_LINES);
      const latest = lines.flatMap((line) => line.split('\r').findLast(Boolean) ?? []);
      return [`${colors.yellow('●')} ${callSummary(call)}`, ...latest.map((line) => outputLine(line, columns))];
    });
    const seconds = Math.floor((Date.now() - this.since) / 1000);
    const spinner = this.label
      ? [colors.dim(`${spinnerFrame()} ${this.label}${seconds ? ` ${seconds} s` : ''}${hint}`)]
      : [];
    return [
      ...(this.thought ? this.thoughtLines(this.thought.slice(-2000)) : []),
      ...this.markdown.live(columns),
      ...calls,
      ...spinner,
    ];
  }

  async show(event: AgentEvent): Promise<void> {
    if (event.type === 'tool_output') {
      const output = Buffer.concat([
        this.running.get(event.call) ?? Buffer.alloc(0),
        event.chunk.subarray(-LIVE_OUTPUT_BYTES),
      ]);
      if (this.running.has(event.call)) this.running.set(event.call, output.subarray(-LIVE_OUTPUT_BYTES));
      return;
    }
    if (this.streaming && event.type !== this.streaming) await this.endStream();
    switch (event.type) {
      case 'text':
        this.streaming = 'text';
        return this.screen.print(await this.markdown.push(event.text, this.screen.columns));
      case 'reasoning': {
        this.streaming = 'reasoning';
        const lines = (this.thought + event.text).split('\n');
        this.thought = lines.pop() ?? '';
        return this.screen.print(lines.flatMap((line) => this.thoughtLines(line)));
      }
      case 'request':
        return this.setStatus('Thinking');
      case 'hook':
        return this.setStatus('Running');
      case 'tool_call':
        this.running.set(event.call, Buffer.alloc(0));
        this.diffShown = false;
        return this.setStatus('Running');
      case 'subagent_call':
        return this.show({
          type: 'tool_output',
          call: event.call,
          chunk: Buffer.from(`${callSummary(event.inner)}\n`),
        });
      case 'tool_result':
        this.running.delete(event.call);
        return this.screen.print([...(await this.resultLines(event.call, event.result)), '']);
      case 'notice':
      case 'retry':
        return this.screen.print([
          colors.yellow(safeText(event.type === 'retry' ? retryNotice(event) : event.message)),
        ]);
      case 'end':
        this.running.clear();
        return this.setStatus(undefined);
    }
  }

  private thoughtLines(text: string): string[] {
    return wrap(safeText(text), this.screen.columns).map(colors.dim);
  }

  private async endStream(): Promise<void> {
    const lines = this.thought ? this.thoughtLines(this.thought) : await this.markdown.end(this.screen.columns);
    this.thought = '';
    this.streaming = undefined;
    this.screen.print([...lines, '']);
  }

  private async resultLines(call: ToolCall, { content, failed, changes = [] }: ToolResult): Promise<string[]> {
    const { columns } = this.screen;
    const head = `${failed ? colors.red('●') : colors.green('●')} ${truncate(callSummary(call), columns * 2, '…')}`;
    const lines = content.trimEnd().split('\n');
    if (call.name === 'read' && !failed) return [`${head} ${colors.dim(`(${count(lines.length, 'line')})`)}`];
    const [change] = changes;
    if (change?.contents) {
      const diff = this.diffShown ? [] : (await import('./diff.ts')).diffLines(change);
      const rest =
        diff.length > DIFF_LINES
          ? [colors.dim(`… ${count(diff.length - DIFF_LINES, 'more line')}${this.moreHint}`)]
          : [];
      return [head, ...[...diff.slice(0, DIFF_LINES), ...rest].map((line) => `  ${line}`)];
    }
    const hidden = lines.length > RESULT_LINES + 1 ? lines.length - RESULT_LINES : 0;
    const shown = [
      ...(hidden ? [`… ${count(hidden, 'line')}${this.moreHint}`] : []),
      ...lines.slice(hidden),
      ...(change ? [tally(changes)] : []),
    ];
    return [head, ...shown.map((line) => outputLine(line, columns))];
  }
}
