import { stripVTControlCharacters } from 'node:util';
import { matchesKey } from '@earendil-works/pi-tui/dist/keys.js';
import { formatNumber } from '../../system/text.ts';
import { withTerminal } from '../owner.ts';
import { type Live, Screen } from '../screen.ts';
import { colors } from '../style.ts';
import { wrap } from '../width.ts';
import { readKeys } from './input.ts';
import { Picker } from './picker.ts';

const KEYS = 'Space marks · Ctrl+A marks all · type to search · Enter goes ahead · Esc cancels';

/** A picker in which any number of rows can be marked. */
class Checklist extends Picker {
  readonly marked = new Set<number>();

  override press(key: string): void {
    if (key === ' ' || matchesKey(key, 'tab')) this.toggle(this.matches.slice(this.selected, this.selected + 1));
    else if (matchesKey(key, 'ctrl+a')) this.toggle(this.matches);
    else super.press(key);
  }

  override render(columns: number): Required<Live> {
    const { rows, cursor } = super.render(columns);
    const footer = `${formatNumber(this.marked.size)} of ${formatNumber(this.labels.length)} marked · ${KEYS}`;
    return { rows: [...rows, ...wrap(footer, columns - 3).map((line) => colors.dim(`  ${line}`))], cursor };
  }

  protected override label(index: number): string {
    return `[${this.marked.has(index) ? 'x' : ' '}] ${super.label(index)}`;
  }

  private toggle(indexes: number[]): void {
    const action = indexes.every((index) => this.marked.has(index)) ? 'delete' : 'add';
    for (const index of indexes) this.marked[action](index);
  }
}

/** Returns the indexes of the rows that the user marked: none if they cancelled. */
export function askChecklist(title: string, labels: string[], signal: AbortSignal): Promise<Set<number>> {
  return withTerminal(async () => {
    let finish = (_accepted: boolean): void => {};
    const finished = new Promise<boolean>((resolve) => (finish = resolve));
    const cancel = (): void => finish(false);
    const list = new Checklist(title, labels.map(stripVTControlCharacters), cancel);
    const screen: Screen = new Screen(
      () => list.render(screen.columns),
      () => {},
    );
    const press = (key: string): void => {
      if (matchesKey(key, 'enter')) finish(true);
      else list.press(key);
      screen.refreshNow();
    };
    const keys = readKeys(press, (pasted) => press(pasted.trim()));
    signal.addEventListener('abort', cancel);
    keys.start();
    screen.open();
    const accepted = await finished;
    screen.close();
    keys.stop();
    signal.removeEventListener('abort', cancel);
    signal.throwIfAborted();
    return accepted ? list.marked : new Set();
  });
}
