import { redirectStatus } from './status.ts';

/** The rows at the bottom that are redrawn. The cursor rests at `cursor`, or hidden on the first row. */
export interface Live {
  rows: string[];
  cursor?: { row: number; column: number };
}

const FRAME_MS = 66;
const [BEGIN_UPDATE, END_UPDATE] = ['\x1b[?2026h', '\x1b[?2026l'];
const [WRAP_OFF, WRAP_ON] = ['\x1b[?7l', '\x1b[?7h'];
const [HIDE_CURSOR, SHOW_CURSOR] = ['\x1b[?25l', '\x1b[?25h'];
const ERASE_LINE = '\x1b[2K';
/** In two steps: erasing from the top left corner makes some terminals push a copy of the screen into the scrollback. */
const ERASE_FROM_LINE = `${ERASE_LINE}\x1b[C\x1b[J\r`;
const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : '');

/**
 * An append-only terminal. Finished lines are printed once and become the user's scrollback; only a few live rows
 * below them are ever redrawn, and never more than fit on the screen.
 */
export class Screen {
  private finished: string[] = [];
  private shown: string[] = [];
  private cursorRow = 0;
  private timer: NodeJS.Timeout | undefined;
  private lastFrame = 0;
  private active = false;
  private readonly live: () => Live;
  private readonly onStatus: (label: string | undefined) => void;

  /** `onStatus` is told what other parts of Tiller would have shown as a spinner. */
  constructor(live: () => Live, onStatus: (label: string | undefined) => void) {
    this.live = live;
    this.onStatus = onStatus;
  }

  get columns(): number {
    return Math.max(10, process.stdout.columns || 80);
  }

  get rows(): number {
    return Math.max(3, process.stdout.rows || 24);
  }

  /** Takes the terminal. Messages from the rest of Tiller then go above the live rows. */
  open(): void {
    if (this.active) return;
    this.active = true;
    redirectStatus({
      say: (text) => this.print(text.split('\n'), true),
      status: this.onStatus,
      draw: () => this.draw(),
    });
    process.stdout.on('resize', this.onResize);
    process.on('exit', this.close);
    this.draw();
  }

  /** Gives the terminal back, with the cursor below the last finished line. */
  readonly close = (): void => {
    if (!this.active) return;
    this.draw({ rows: [], cursor: { row: 0, column: 0 } });
    this.active = false;
    redirectStatus(undefined);
    process.stdout.off('resize', this.onResize);
    process.off('exit', this.close);
  };

  /** With `now`, it is on the screen before any slow work that follows. */
  print(lines: string[], now = false): void {
    for (const line of lines) this.finished.push(line);
    if (now) this.draw();
    else this.refresh();
  }

  /** Redraws without waiting for the next frame, so that a typed key shows at once. */
  refreshNow(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.draw());
  }

  /** Redraws at once, or with the next frame if the last was a moment ago. */
  refresh(): void {
    this.timer ??= setTimeout(() => this.draw(), Math.max(0, this.lastFrame + FRAME_MS - Date.now()));
  }

  // A terminal may or may not have rewrapped the live rows. Those above the cursor are counted as they were, which
  // can leave a stale row behind, but can never erase a finished one.
  private readonly onResize = (): void => {
    this.shown = [];
    this.refresh();
  };

  private draw({ rows: wanted, cursor }: Live = this.live()): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.active) return;
    this.lastFrame = Date.now();
    const dropped = Math.max(0, wanted.length - (this.rows - 1));
    const rows = wanted.length ? wanted.slice(dropped) : [''];
    const kept = this.finished.length ? [] : this.shown;
    const row = cursor ? Math.max(0, cursor.row - dropped) : 0;
    const last = rows.length - 1;
    const frame = [
      `${BEGIN_UPDATE}${HIDE_CURSOR}\r${up(this.cursorRow)}`,
      // A finished line may wrap onto rows that still hold live text, so those go first.
      this.finished.length ? ERASE_FROM_LINE : '',
      ...this.finished.map((line) => `${line}\x1b[0m\r\n`),
      WRAP_OFF,
      ...rows.slice(0, last).map((text, index) => (text === kept[index] ? '\r\n' : `${ERASE_LINE}${text}\x1b[0m\r\n`)),
      `${ERASE_FROM_LINE}${rows[last]}\x1b[0m${WRAP_ON}\r${up(last - row)}`,
      cursor ? `\x1b[${cursor.column + 1}G${SHOW_CURSOR}` : '',
      END_UPDATE,
    ];
    this.finished = [];
    this.shown = rows;
    this.cursorRow = row;
    process.stdout.write(frame.join(''));
  }
}
