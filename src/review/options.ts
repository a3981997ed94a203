import { isGlob, isKnown, isLiteral } from './values.ts';

/** What a program does with an operand, or with an option's value. */
export type Role = 'text' | 'pattern' | 'name' | 'read' | 'mention' | 'filter' | 'write';

type Takes = 'nothing' | 'attached' | Role;

export interface Options {
  /** Each option given, with its values. */
  given: Map<string, string[]>;
  /** The options' values, by what the program does with them. */
  values: [Role, string][];
  operands: string[];
  /** The first word that is, or could be, an option that the row doesn't list. */
  unknown?: string;
}

export interface Syntax {
  /** See `Row.flags`. */
  flags: string;
  /** Options are whole words after one dash, as in `-version`. */
  wholeWords?: boolean | undefined;
  /** Options end at the first operand. */
  ordered?: boolean | undefined;
  /** Options go on after `--`. */
  endless?: boolean | undefined;
  mayBeOption(word: string): boolean;
}

const tables = new Map<string, Map<string, Takes>>();

function tableOf({ flags, wholeWords }: Syntax): Map<string, Takes> {
  const key = wholeWords ? ` ${flags}` : flags;
  const cached = tables.get(key);
  if (cached) return cached;
  const table = new Map<string, Takes>();
  for (const entry of flags.split(/\s+/)) {
    const [name = '', value] = entry.split('=');
    const takes = value === undefined ? 'nothing' : value === '?' ? 'attached' : ((value || 'text') as Role);
    if (wholeWords || !/^-[^-]/.test(name)) table.set(name, takes);
    else for (const letter of name.slice(1)) table.set(`-${letter}`, takes);
  }
  tables.set(key, table);
  return table;
}

/** What could follow one, two or more letters of a cluster, if that looks like a file's name. */
function tailsOf(word: string): string[] {
  const letters = /^-[a-zA-Z\d]{1,16}(?=.*[./_])/.exec(word)?.[0].length ?? 1;
  return Array.from({ length: letters - 1 }, (_, cut) => word.slice(cut + 2));
}

export function parseOptions(args: string[], syntax: Syntax): Options {
  const table = tableOf(syntax);
  const open = table.has('*');
  const allKnown = args.every(isKnown);
  const options: Options = { given: new Map(), values: [], operands: [] };
  let index = 0;

  /** Records one option, and says if it took a value. */
  const take = (name: string, attached: string | undefined, word: string): boolean => {
    const takes = table.get(name) ?? (/^-\d$/.test(name) ? table.get('-#') : undefined);
    const values = options.given.get(name) ?? [];
    options.given.set(name, values);
    if (takes === undefined && !open) options.unknown ??= word;
    if (takes === undefined || takes === 'nothing') return false;
    const value = attached ?? (takes === 'attached' ? undefined : args[++index]);
    if (value === undefined) return true;
    values.push(value);
    if (takes !== 'attached') options.values.push([takes, value]);
    if (attached !== undefined) return true;
    // Another version of the program may not take a value here, and would then obey this word.
    const surely = takes === 'pattern' && allKnown;
    if (!open && !surely && /^--?[a-z]/i.test(value)) options.unknown ??= value;
    // A glob's further matches land among the operands.
    if (isGlob(value)) {
      options.values.push(['mention', value]);
      if (!open && (syntax.ordered || syntax.mayBeOption(value))) options.unknown ??= value;
    }
    return true;
  };

  for (; index < args.length; index++) {
    const word = args[index] ?? '';
    if (word === '--') {
      if (syntax.endless) continue;
      index++;
      break;
    }
    if (word === '-' || !word.startsWith('-')) {
      if (!open && syntax.mayBeOption(word)) options.unknown ??= word;
      if (syntax.ordered) break;
      options.operands.push(word);
    } else if (word.startsWith('--') || syntax.wholeWords) {
      const [, typed = word, attached] =
        /^([^=]*)=(.*)$/s.exec(word) ?? (table.has(word) ? null : /^(-[a-z])(\d+)$/.exec(word)) ?? [];
      // Where unlisted options exist that do harm, what looks like an abbreviation could be one of them.
      const name = (open && !table.has(typed) && [...table.keys()].find((key) => key.startsWith(typed))) || typed;
      if (!take(name, attached, word) && attached !== undefined) {
        // To exiftool, `-csv` prints a table and `-csv=a` writes one into the files.
        if (!open && !word.startsWith('--') && word.includes('=')) options.unknown ??= word;
        options.given.get(name)?.push(attached);
        if (isLiteral(attached)) options.values.push(['mention', attached]);
      }
    } else {
      let at = 1;
      while (at < word.length && !take(`-${word[at]}`, word.slice(at + 1) || undefined, word)) at++;
      // An option that the row doesn't list may take the rest of the word for a file, as in `hexdump -f.env`.
      if (open && at === word.length)
        options.values.push(...tailsOf(word).map((tail): [Role, string] => ['mention', tail]));
    }
  }
  options.operands = options.operands.concat(args.slice(index));
  return options;
}

/** Whether one of the options, named with spaces between, was given. */
export const has = (options: Options, names: string): boolean =>
  names.split(/\s+/).some((name) => options.given.has(name));

export const valuesOf = (options: Options, names: string): string[] =>
  names.split(/\s+/).flatMap((name) => options.given.get(name) ?? []);
