import { matchesKey } from '@earendil-works/pi-tui/dist/keys.js';
import type { AgentEvent } from '../../agent/types.ts';
import { editInEditor } from '../editor.ts';
import { setOwner, withTerminal } from '../owner.ts';
import { exactLine, safeText } from '../safe.ts';
import { type Live, Screen } from '../screen.ts';
import { colors } from '../style.ts';
import { TurnView } from '../turn.ts';
import { truncate, wrap } from '../width.ts';
import { type Completions, completionOf } from './completion.ts';
import { Draft } from './draft.ts';
import { type Keys, readKeys } from './input.ts';
import { Picker } from './picker.ts';

export interface PromptOptions extends Completions {
  /** Earlier messages, oldest first. */
  history: string[];
  statusLine(): string;
  /** The messages that wait for the turn's next step. */
  queued(): string[];
  onSubmit(text: string): void;
  /** The text to put in the draft for pasted text that may name images, or with none, for the clipboard's image. */
  pasteImage(pasted?: string): Promise<string>;
  /** Returns whether there was anything to interrupt. */
  onInterrupt(): boolean;
  onCycleMode(): void;
  onExit(): void;
}

/** A question waits for an empty draft and this long a pause, so that a letter of the next message can't answer it. */
const TYPING_PAUSE_MS = 1000;
const DOUBLE_PRESS_MS = 1000;
/** How many of the latest calls Ctrl+O can show. */
const KEPT_RESULTS = 20;
const MAX_PATHS_LENGTH = 20_000;
const IMAGE_NAME = /\.(png|jpe?g|gif|webp)['"]?$/i;

/** The interactive terminal: a turn's output above, and below it the draft and the status line. */
export class Prompt {
  private readonly options: PromptOptions;
  private readonly screen: Screen;
  private readonly view: TurnView;
  private readonly draft: Draft;
  private readonly keys: Keys;
  private picker: Picker | undefined;
  private leaving = false;
  private lastKeyAt = 0;
  /** When the last key was an Esc that had nothing to interrupt. */
  private idleEscapeAt = 0;
  private inTurn = false;
  private questionWaits = false;
  /** The user's own key has asked for the terminal. */
  private givingWay = false;
  private status = '';
  /** The latest calls, oldest first, and how many of them Ctrl+O has shown since the last one. */
  private readonly results: Extract<AgentEvent, { type: 'tool_result' }>[] = [];
  private expanded = 0;
  /** While an image is read, what is typed waits here, so that it follows the image's mark. */
  private held: (() => void)[] | undefined;

  constructor(options: PromptOptions) {
    this.options = options;
    this.screen = new Screen(
      () => this.live(),
      (label) => this.inTurn || this.view.setStatus(label),
    );
    this.view = new TurnView(this.screen);
    this.view.moreHint = ' (Ctrl+O)';
    this.draft = new Draft(this.screen, completionOf(options), (text) => this.submit(text));
    this.keys = readKeys(
      (key) => this.inOrder(() => this.press(key)),
      (text) => this.inOrder(() => this.paste(text)),
    );
    for (const text of options.history.slice(-100)) this.draft.remember(text);
  }

  open(): void {
    setOwner({
      pause: () => this.stepAside(),
      resume: () => this.open(),
      takesText: () => this.inTurn,
      type: (text) => {
        for (const key of text) this.press(key);
      },
    });
    this.keys.start();
    this.refresh();
    this.screen.open();
  }

  close(): void {
    setOwner(undefined);
    this.screen.close();
    this.keys.stop();
  }

  /** Works out the status line again, which is too slow to do for every frame. */
  refresh(): void {
    this.status = exactLine(this.options.statusLine());
    this.screen.refresh();
  }

  print(lines: string[]): void {
    this.screen.print(lines);
  }

  printMessage(text: string): void {
    const lines = safeText(text).replaceAll('\t', '    ').split('\n');
    const shown = lines.length > 20 ? [...lines.slice(0, 15), `… ${lines.length - 15} more lines`] : lines;
    const rows = shown.flatMap((line) => wrap(line.slice(0, 2000), this.screen.columns - 2));
    this.screen.print([...rows.map((row, index) => `${index ? ' ' : colors.cyan('›')} ${colors.bold(row)}`), '']);
  }

  show(event: AgentEvent): Promise<void> {
    this.inTurn = event.type !== 'end';
    if (event.type === 'request') this.refresh();
    if (event.type === 'tool_result') {
      if (this.results.push(event) > KEPT_RESULTS) this.results.shift();
      this.expanded = 0;
    }
    return this.view.show(event);
  }

  get hasDraft(): boolean {
    return this.draft.text !== '';
  }

  /** Puts text back for the user to go on with. */
  restore(texts: string[]): void {
    this.draft.text = [...texts, this.draft.text].filter(Boolean).join('\n');
    this.screen.refresh();
  }

  pick(title: string, labels: string[], selected?: number): Promise<number | undefined> {
    return new Promise((resolve) => {
      this.picker = new Picker(
        title,
        labels,
        (index) => {
          this.picker = undefined;
          resolve(index);
        },
        selected,
      );
      this.screen.refresh();
    });
  }

  private isTyping(): boolean {
    return Date.now() - this.lastKeyAt < TYPING_PAUSE_MS && this.draft.text !== '';
  }

  private async stepAside(): Promise<void> {
    const isBusy = (): boolean => this.draft.text !== '' || Date.now() - this.lastKeyAt < TYPING_PAUSE_MS;
    this.questionWaits = this.inTurn && !this.givingWay && (this.draft.text !== '' || this.options.queued().length > 0);
    if (this.questionWaits) this.screen.refresh();
    while (this.questionWaits && isBusy()) await new Promise((resolve) => setTimeout(resolve, 50));
    this.questionWaits = this.givingWay = false;
    this.view.diffShown = true;
    this.screen.close();
    this.keys.stop();
  }

  private live(): Live {
    const { columns } = this.screen;
    const queued = this.options.queued().map((text) => colors.dim(`  queued: ${exactLine(text.slice(0, 200))}`));
    const above = [...this.view.rows(this.inTurn ? ' · Esc interrupts' : ''), ...queued];
    const { rows, cursor } = (this.picker ?? this.draft).render(columns);
    const waiting = this.questionWaits
      ? 'A question is waiting: send your message, or clear it with Ctrl+U'
      : undefined;
    const status = waiting ?? (this.leaving ? 'Press Ctrl+C again to exit' : this.status);
    const footer = colors.dim(`  ${truncate(status, columns - 3, '…')}`);
    // While a reply is watched the editor's own caret will do, and the cursor rests where no resize can move it.
    const watching = this.inTurn && !this.picker && !this.isTyping();
    return {
      rows: [...above, ...rows, footer],
      cursor: watching ? undefined : { ...cursor, row: above.length + cursor.row },
    };
  }

  private submit(text: string): void {
    if (!text) return;
    this.draft.remember(text);
    this.options.history.push(text);
    this.options.onSubmit(text);
  }

  private inOrder(input: () => void): void {
    if (this.held) this.held.push(input);
    else input();
  }

  private paste(text: string): void {
    // In a command of the user's own, a path stays a path.
    const mayNameImages =
      text.length < MAX_PATHS_LENGTH &&
      IMAGE_NAME.test(text.trim()) &&
      !/^!|^\/(undo|redo|diff|apply)/.test(this.draft.text);
    if (this.picker) this.picker.press(text.replace(/\s+/g, ' '));
    // Some terminals send an empty paste when the clipboard holds an image.
    else if (mayNameImages || !text) void this.pasteImage(text || undefined);
    else this.draft.paste(text);
    this.screen.refresh();
  }

  private async pasteImage(pasted?: string): Promise<void> {
    const held: (() => void)[] = [];
    this.held = held;
    const text = await this.options.pasteImage(pasted);
    if (text) this.draft.paste(text);
    this.held = undefined;
    for (const input of held) this.inOrder(input);
    this.screen.refresh();
  }

  private async showWholeOutput(): Promise<void> {
    const event = this.results.at(-++this.expanded);
    if (event) return this.print((await import('./whole-output.ts')).wholeOutput(event.call, event.result));
    this.expanded = 0;
    this.print([colors.dim('There is no earlier output to show.'), '']);
  }

  private press(key: string): void {
    const is = (name: Parameters<typeof matchesKey>[1]): boolean => matchesKey(key, name);
    const wasLeaving = this.leaving;
    const sinceEscape = Date.now() - this.idleEscapeAt;
    this.idleEscapeAt = 0;
    this.leaving = false;
    this.lastKeyAt = Date.now();
    if (this.picker) this.picker.press(key);
    else if (is('ctrl+c')) this.cancel(wasLeaving);
    else if (is('escape') && !this.draft.completing) this.escape(sinceEscape < DOUBLE_PRESS_MS);
    // Two quick presses can arrive as one key.
    else if (key === '\x1b\x1b') this.escape(true);
    else if (is('ctrl+d') && !this.draft.text && !this.inTurn) this.options.onExit();
    else if (is('shift+tab')) this.options.onCycleMode();
    else if (is('ctrl+r')) void this.searchHistory();
    else if (is('ctrl+o')) void this.showWholeOutput();
    else if (is('ctrl+v')) void this.pasteImage();
    else if (is('ctrl+g')) this.giveWay(() => (this.draft.text = editInEditor(this.draft.text, 'message.md')));
    else if (is('ctrl+z')) this.suspend();
    else this.draft.press(key);
    this.screen.refreshNow();
  }

  private suspend(): void {
    // A command that can go to the background is listening for the signal.
    if (process.listenerCount('SIGTSTP')) process.emit('SIGTSTP');
    // The signal stops the process there and then, and it goes on from here when the shell resumes it.
    else this.giveWay(() => process.kill(0, 'SIGTSTP'));
  }

  private giveWay(use: () => unknown): void {
    if (this.questionWaits) return;
    this.givingWay = true;
    void withTerminal(use);
  }

  private interrupt(): boolean {
    this.questionWaits = false;
    return this.options.onInterrupt();
  }

  private escape(again: boolean): void {
    if (this.interrupt() || this.draft.text) return;
    if (again) this.options.onSubmit('/rewind');
    else this.idleEscapeAt = Date.now();
  }

  private cancel(again: boolean): void {
    if (this.interrupt()) return;
    if (this.draft.text) this.draft.text = '';
    else if (again) this.options.onExit();
    else this.leaving = true;
  }

  private async searchHistory(): Promise<void> {
    const entries = [...new Set(this.options.history.toReversed())];
    const chosen = entries[(await this.pick('History', entries)) ?? -1];
    if (chosen) this.draft.text = chosen;
    this.screen.refresh();
  }
}
