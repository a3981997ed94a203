import type { AutocompleteProvider } from '@earendil-works/pi-tui/dist/autocomplete.js';
import { Editor } from '@earendil-works/pi-tui/dist/components/editor.js';
import type { TUI } from '@earendil-works/pi-tui/dist/tui.js';
import { safeText } from '../safe.ts';
import type { Live, Screen } from '../screen.ts';
import { colors } from '../style.ts';
import { widthOf } from '../width.ts';

/** How the editor marks the caret, and its other private marks. */
const CARET = '\x1b_pi:c\x07';
const MARKS = /\x1b_[^\x07]*\x07/g;
/** The editor turns tabs into spaces, which would spoil a pasted Makefile. So it is given this in their place. */
const TAB = '⇥';
const BORDER = '\0';

const forEditor = (text: string): string => safeText(text.replace(/\r\n?/g, '\n')).replaceAll('\t', TAB);

class BorderlessEditor extends Editor {
  protected override renderTopBorder(_width: number, hidden: number): string {
    return hidden ? colors.dim(`↑ ${hidden} more`) : BORDER;
  }

  protected override renderBottomBorder(_width: number, hidden: number): string {
    return hidden ? colors.dim(`↓ ${hidden} more`) : BORDER;
  }
}

/** The message being written. */
export class Draft {
  private readonly editor: Editor;
  /** The draft seldom changes while a reply streams, and laying it out is the larger part of a frame. */
  private drawn: { columns: number; live: Required<Live> } | undefined;

  constructor(screen: Screen, completion: AutocompleteProvider, onSubmit: (text: string) => void) {
    const host = {
      requestRender: () => {
        this.drawn = undefined;
        screen.refresh();
      },
      terminal: screen,
    };
    const selectList = {
      selectedPrefix: colors.cyan,
      selectedText: colors.cyan,
      description: colors.dim,
      scrollInfo: colors.dim,
      noMatch: colors.dim,
    };
    this.editor = new BorderlessEditor(
      host as unknown as TUI,
      { borderColor: String, selectList },
      { autocompleteMaxVisible: 8 },
    );
    this.editor.focused = true;
    this.editor.onSubmit = (text) => onSubmit(text.replaceAll(TAB, '\t'));
    this.editor.setAutocompleteProvider(completion);
  }

  get text(): string {
    return this.editor.getExpandedText().replaceAll(TAB, '\t');
  }

  set text(text: string) {
    this.drawn = undefined;
    this.editor.setText(forEditor(text));
  }

  get completing(): boolean {
    return this.editor.isShowingAutocomplete();
  }

  press(key: string): void {
    this.drawn = undefined;
    this.editor.handleInput(key);
  }

  paste(text: string): void {
    this.press(`\x1b[200~${forEditor(text)}\x1b[201~`);
  }

  remember(text: string): void {
    this.editor.addToHistory(forEditor(text));
  }

  render(columns: number): Required<Live> {
    if (this.drawn?.columns !== columns) this.drawn = { columns, live: this.layOut(columns) };
    return this.drawn.live;
  }

  private layOut(columns: number): Required<Live> {
    const [top = '', ...body] = this.editor.render(columns - 2);
    const marked = [
      ...(top === BORDER ? [] : [`  ${top}`]),
      ...body
        .filter((row) => row !== BORDER)
        .map((row, index) => `${index || top !== BORDER ? ' ' : colors.cyan('›')} ${row}`),
    ];
    const row = Math.max(
      0,
      marked.findIndex((text) => text.includes(CARET)),
    );
    const column = widthOf((marked[row] ?? '').split(CARET)[0]?.replace(MARKS, '') ?? '');
    return { rows: marked.map((text) => text.replace(MARKS, '').trimEnd()), cursor: { row, column } };
  }
}
