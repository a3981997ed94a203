// How `xargs` and `while read` cut their input into arguments.
import type { CompoundList } from 'unbash';
import { has, type Options, valuesOf } from '../options.ts';
import { isExact } from '../values.ts';
import type { Feed } from './query.ts';

function xargsItems(input: string, options: Options, byLine: boolean): string[] | undefined {
  const [delimiter = has(options, '-0 --null') ? '\\0' : undefined] = valuesOf(options, '-d --delimiter').slice(-1);
  if (delimiter !== undefined) {
    const separator = { '\\0': '\0', '\\n': '\n' }[delimiter] ?? delimiter;
    return separator.length === 1 ? input.split(separator).filter(Boolean) : undefined;
  }
  if (/["'\\]/.test(input)) return undefined;
  return input.split(byLine ? /(?:^|\n)[ \t]*/ : /[ \t\n]+/).filter(Boolean);
}

/** The commands that xargs will run. Undefined if that can't be told. */
export function xargsCommands(feed: Feed, options: Options, placeholder: string | undefined): string[][] | undefined {
  const command = options.operands;
  const [size] = valuesOf(options, '-n --max-args').slice(-1).map(Number);
  const regroups = has(options, '-J -L -l -s -E -e --max-chars') || (size !== undefined && !(size >= 1));
  if (regroups || options.unknown !== undefined || command.length === 0 || (size && placeholder)) return undefined;
  const input = feed();
  const items = input === undefined ? undefined : xargsItems(input, options, placeholder !== undefined);
  if (!items?.every(isExact)) return undefined;
  if (placeholder !== undefined)
    return items.map((item) => command.map((word) => word.replaceAll(placeholder, () => item)));
  // With no input, GNU xargs still runs the command once.
  if (items.length === 0) return has(options, '-r --no-run-if-empty') ? [] : [command];
  const each = size ?? items.length;
  return Array.from({ length: Math.ceil(items.length / each) }, (_, at) =>
    command.concat(items.slice(at * each, (at + 1) * each)),
  );
}

const READ = /^(IFS=(?:''|""|\$'\\n')? +)?read((?: +-r| +-r?d *(?:''|""|\$'\\0'))*) +([A-Za-z_]\w*)[\s;]*$/;

/** The variable of a `while read` loop, and its value in each round. */
export function readRounds(
  source: string,
  clause: CompoundList,
  feed: Feed,
): { name: string; values: string[] } | undefined {
  const [, keepsSpaces, flags = '', name] = READ.exec(source.slice(clause.pos, clause.end)) ?? [];
  const input = name && feed();
  if (!name || input === undefined || (!flags.includes('r') && input.includes('\\'))) return undefined;
  const lines = input.split(flags.includes('d') ? '\0' : '\n').slice(0, -1);
  const values = keepsSpaces ? lines : lines.map((line) => line.replace(/^[ \t\n]+|[ \t\n]+$/g, ''));
  return values.every(isExact) ? { name, values } : undefined;
}
