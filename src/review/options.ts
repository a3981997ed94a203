import { memoized } from '../system/memoized.ts';
import { mayBeOption } from './paths.ts';
import type { Scope } from './scope.ts';
import { isExact, isGlob, isKnown } from './values.ts';

/**
 * What a program does with an operand, or with an option's value.
 * - `text`: it is not a file, like the words of `echo`.
 * - `pattern`: a search pattern or a script, as in `grep PATTERN`. With `-e` or `-f`, no operand has this role.
 * - `name`: a file whose content is not shown, as in `ls`. It may be a secret one.
 * - `read`: a file whose content is shown or passed on, as in `cat`. A secret one makes the command L3.
 * - `mention`: it may or may not be a file, and counts as read only if it names a secret.
 * - `filter`: a glob that selects the files to read, as in `grep --include`. It is L3 if it names secret files.
 * - `write`: a file that is written, which makes the command L3. `-` is standard output.
 */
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

/** How a program reads its options. */
export interface Syntax {
  /**
   * The options that are harmless, or whose only effect is their value's `Role`, with spaces between. Any other makes
   * the command L3.
   * - `-abc --all` are switches, and `-#` is a number such as `-5`.
   * - `-kt= --key=` (`-k`, `-t` and `--key`) each take a value; `-i=?` takes one only if it is attached.
   * - `-f=read`, `-o=write` and `--include=filter` give the value's `Role`.
   * - `*` is every other option, for a program that has no harmful one.
   */
  flags?: string;
  /** Options are whole words after one dash. */
  wholeWords?: boolean;
  /** Options end at the first operand. */
  ordered?: boolean;
  /** Options still count after `--`, because the program hands its words to another parser. */
  endless?: boolean;
}

interface Parser {
  /** Whether the shell could turn the word into an option that does harm. */
  mayHideOption(word: string): boolean;
  syntax: Syntax;
  table: Map<string, Takes>;
  /** The flags include `*`: the program has no harmful option. */
  acceptsAll: boolean;
  allKnown: boolean;
  args: string[];
  index: number;
  options: Options;
}

const tables = new Map<string, Map<string, Takes>>();

function buildTable(flags: string, wholeWords: boolean): Map<string, Takes> {
  const table = new Map<string, Takes>();
  for (const entry of flags.split(/\s+/)) {
    const [name = '', value = 'nothing'] = entry.split('=');
    const takes = value === '?' ? 'attached' : ((value || 'text') as Takes);
    if (wholeWords || !/^-[^-]/.test(name)) table.set(name, takes);
    else for (const letter of name.slice(1)) table.set(`-${letter}`, takes);
  }
  return table;
}

/** What could follow one, two or more letters of a cluster, if that looks like a file's name. */
function tailsOf(word: string): string[] {
  const letters = /^-[a-zA-Z\d]{1,16}(?=.*[./_])/.exec(word)?.[0].length ?? 1;
  return Array.from({ length: letters - 1 }, (_, cut) => word.slice(cut + 2));
}

function noteUnknown({ acceptsAll, options }: Parser, word: string): void {
  if (!acceptsAll) options.unknown ??= word;
}

/** Checks an option's value that is a word of its own. */
function checkSeparateValue(parser: Parser, takes: Takes, value: string): void {
  // Another version of the program may not take a value here, and would then obey this word.
  if (!(takes === 'pattern' && parser.allKnown) && /^--?[a-z]/i.test(value)) noteUnknown(parser, value);
  if (!isGlob(value)) return;
  // A glob's further matches become operands.
  parser.options.values.push(['mention', value]);
  if (parser.syntax.ordered || parser.mayHideOption(value)) noteUnknown(parser, value);
}

/** Records one option, and says if it takes a value. */
function takeOption(parser: Parser, name: string, attached: string | undefined, word: string): boolean {
  const { table, options } = parser;
  const takes = table.get(name) ?? (/^-\d$/.test(name) ? table.get('-#') : undefined);
  const values = memoized(options.given, name, (): string[] => []);
  if (takes === undefined) noteUnknown(parser, word);
  if (takes === undefined || takes === 'nothing') return false;
  const value = attached ?? (takes === 'attached' ? undefined : parser.args[++parser.index]);
  if (value === undefined) return true;
  values.push(value);
  if (takes !== 'attached') options.values.push([takes, value]);
  if (attached === undefined) checkSeparateValue(parser, takes, value);
  return true;
}

function takeLongOption(parser: Parser, word: string): void {
  const { table, options } = parser;
  const [, typed = word, attached] =
    /^([^=]*)=(.*)$/s.exec(word) ?? (table.has(word) ? null : /^(-[a-z])(\d+)$/.exec(word)) ?? [];
  // Abbreviations count only if no option is harmful. Otherwise one could stand for a harmful option that is not listed.
  const mayAbbreviate = parser.acceptsAll && !table.has(typed);
  const name = (mayAbbreviate && [...table.keys()].find((key) => key.startsWith(typed))) || typed;
  if (takeOption(parser, name, attached, word) || attached === undefined) return;
  // To exiftool, `-csv` prints a table and `-csv=a` writes one into the files.
  if (!word.startsWith('--') && word.includes('=')) noteUnknown(parser, word);
  options.given.get(name)?.push(attached);
  if (isExact(attached)) options.values.push(['mention', attached]);
}

/** Short options in one word, such as `-la`. */
function takeCluster(parser: Parser, word: string): void {
  for (let at = 1; at < word.length; at++)
    if (takeOption(parser, `-${word[at]}`, word.slice(at + 1) || undefined, word)) return;
  // An option that the row doesn't list may take the rest of the word for a file, as in `hexdump -f.env`.
  if (parser.acceptsAll) for (const tail of tailsOf(word)) parser.options.values.push(['mention', tail]);
}

/** Reads the word at `index`, and says if options may still follow. */
function takeWord(parser: Parser, word: string): boolean {
  const { syntax } = parser;
  if (word === '--') return !!syntax.endless;
  if (word === '-' || !word.startsWith('-')) {
    if (parser.mayHideOption(word)) noteUnknown(parser, word);
    parser.options.operands.push(word);
    return !syntax.ordered;
  }
  if (word.startsWith('--') || syntax.wholeWords) takeLongOption(parser, word);
  else takeCluster(parser, word);
  return true;
}

/** `scope` is undefined only if the caller has checked that no word can expand into an option. */
export function parseOptions(scope: Scope | undefined, args: string[], syntax: Syntax): Options {
  const { flags = '', wholeWords = false } = syntax;
  const table = memoized(tables, wholeWords ? ` ${flags}` : flags, () => buildTable(flags, wholeWords));
  const options: Options = { given: new Map(), values: [], operands: [] };
  const allKnown = args.every(isKnown);
  const acceptsAll = table.has('*');
  const mayHideOption = (word: string): boolean => !acceptsAll && !!scope && mayBeOption(scope, word);
  const parser: Parser = { mayHideOption, syntax, table, acceptsAll, allKnown, args, index: 0, options };
  while (parser.index < args.length && takeWord(parser, args[parser.index] ?? '')) parser.index++;
  return { ...options, operands: options.operands.concat(args.slice(parser.index + 1)) };
}

/** Whether one of the options, named with spaces between, was given. */
export const has = (options: Options, names: string): boolean =>
  names.split(/\s+/).some((name) => options.given.has(name));

export const valuesOf = (options: Options, names: string): string[] =>
  names.split(/\s+/).flatMap((name) => options.given.get(name) ?? []);
