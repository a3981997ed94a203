import { fuzzyFilter } from '@earendil-works/pi-tui/dist/fuzzy.js';
import { matchesKey } from '@earendil-works/pi-tui/dist/keys.js';
import { exactLine } from '../safe.ts';
import type { Live } from '../screen.ts';
import { colors } from '../style.ts';
import { truncate, widthOf } from '../width.ts';

const VISIBLE = 8;

/** A list that narrows as the user types. */
export class Picker {
  private query = '';
  protected selected: number;
  protected matches: number[];
  private readonly title: string;
  protected readonly labels: string[];
  private readonly done: (index: number | undefined) => void;

  constructor(title: string, labels: string[], done: (index: number | undefined) => void, selected = 0) {
    this.selected = selected;
    this.title = title;
    this.labels = labels.map((label) => exactLine(label.slice(0, 300).replace(/\s+/g, ' ')));
    this.matches = [...labels.keys()];
    this.done = done;
  }

  press(key: string): void {
    const is = (...names: Parameters<typeof matchesKey>[1][]): boolean => names.some((name) => matchesKey(key, name));
    if (is('enter', 'tab')) this.done(this.matches[this.selected]);
    else if (is('escape', 'ctrl+c', 'ctrl+g')) this.done(undefined);
    else if (is('up', 'ctrl+p')) this.selected = Math.max(0, this.selected - 1);
    else if (is('down', 'ctrl+n', 'ctrl+r'))
      this.selected = Math.max(0, Math.min(this.matches.length - 1, this.selected + 1));
    else if (is('backspace')) this.search([...this.query].slice(0, -1).join(''));
    else if (!/\p{Cc}/u.test(key)) this.search(this.query + key);
  }

  render(columns: number): Required<Live> {
    const first = Math.max(0, this.selected - VISIBLE + 1);
    const rows = this.matches.slice(first, first + VISIBLE).map((index, row) => {
      const label = truncate(this.label(index), columns - 3, '…');
      return first + row === this.selected ? colors.cyan(`→ ${label}`) : `  ${label}`;
    });
    const head = `${colors.dim(`${this.title}:`)} ${this.query}`;
    return {
      rows: [head, ...(rows.length ? rows : [colors.dim('  no match')])],
      cursor: { row: 0, column: widthOf(head) },
    };
  }

  protected label(index: number): string {
    return this.labels[index] ?? '';
  }

  private search(query: string): void {
    this.query = query;
    this.selected = 0;
    this.matches = fuzzyFilter([...this.labels.keys()], query, (index) => this.labels[index] ?? '');
  }
}
