import type { AutocompleteItem, AutocompleteProvider } from '@earendil-works/pi-tui/dist/autocomplete.js';
import { fuzzyFilter } from '@earendil-works/pi-tui/dist/fuzzy.js';
import { exactLine } from '../safe.ts';

export interface Completions {
  commands(): { name: string; description: string }[];
  /** The workspace's files, as the user would name them. */
  files(): Promise<string[]>;
  isFile(name: string): boolean;
}

const MAX_ITEMS = 50;

export function completionOf(source: Completions): AutocompleteProvider {
  async function commandItems(prefix: string): Promise<AutocompleteItem[]> {
    const matches = fuzzyFilter(source.commands(), prefix.slice(1), ({ name }) => name);
    return matches.map(({ name, description }) => ({
      value: `/${name}`,
      label: `/${exactLine(name)}`,
      description: exactLine(description),
    }));
  }
  async function fileItems(prefix: string): Promise<AutocompleteItem[]> {
    // A file that git ignores is not on the list, and Enter would put another in its place.
    if (source.isFile(prefix.slice(1))) return [];
    const matches = fuzzyFilter(await source.files(), prefix.slice(1), String).slice(0, MAX_ITEMS);
    return matches
      .filter((path) => exactLine(path) === path)
      .map((path) => ({ value: /\s/.test(path) ? `@"${path}"` : `@${path}`, label: path }));
  }
  return {
    async getSuggestions(lines, row, column) {
      const typed = (lines[row] ?? '').slice(0, column);
      const command = row === 0 ? /^\/[^\s/]*$/.exec(typed)?.[0] : undefined;
      const prefix = command ?? /(?<![\w@])@\S*$/.exec(typed)?.[0];
      const items = prefix ? await (command ? commandItems : fileItems)(prefix) : [];
      // Once a name is typed in full, Enter should send the message rather than pick from a list.
      return prefix && items.length && !items.some(({ value }) => value === prefix) ? { items, prefix } : null;
    },
    applyCompletion(lines, row, column, item, prefix) {
      const line = lines[row] ?? '';
      const start = `${line.slice(0, line.lastIndexOf(prefix[0] ?? '', column))}${item.value} `;
      return { lines: lines.with(row, start + line.slice(column)), cursorLine: row, cursorCol: start.length };
    },
  };
}
