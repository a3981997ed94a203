// Fills a recipe's template. All quoting happens here, so no value from a request or a file can become code.
import { basename, dirname } from 'node:path';
import { shellQuote } from '../../system/text.ts';
import type { Slots } from './phrasing.ts';

/** Pieces of shell text, already quoted, by the name of their slot. */
export type Fragments = Record<string, string | undefined>;

const DAY = 1440;

/** The first day after a year, a month or a day. */
function dayAfter(date: string): string {
  const [year = 0, month, day] = date.split('-').map(Number);
  const next = day ? Date.UTC(year, (month ?? 1) - 1, day + 1) : Date.UTC(year, month ?? 12, 1);
  return new Date(next).toISOString().slice(0, 10);
}

function findSize(bytes: string): string {
  const power = [3, 2, 1].find((one) => Number(bytes) > 0 && Number(bytes) % 1024 ** one === 0) ?? 0;
  return `${Number(bytes) / 1024 ** power}${'ckMG'[power]}`;
}

const FILTERS: Record<string, (value: string) => string> = {
  regex: (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&').replaceAll('\t', '\\t'),
  basic: (text) => text.replace(/[\\^$.*[]/g, '\\$&').replace(/^-/, '[-]'),
  replacement: (text) => text.replace(/[\\&/]/g, '\\$&').replaceAll('\t', '\\t'),
  literal: (text) => text.replace(/[\\*?[\]]/g, '\\$&'),
  string: (text) => JSON.stringify(text),
  json: (text) => (/^(true|false|null|-?\d+(\.\d+)?)$/.test(text) ? text : JSON.stringify(text)),
  base: (path) => basename(path),
  parent: (path) => dirname(path),
  bare: (path) => path.replace(/(\.tar)?\.\w+$/, ''),
  suffix: (glob) => glob.replace('*.', '\\.'),
  unpacker: (path) => /\.(xz|bz2|zst)$/.exec(path)?.[1]?.replace('bz2', 'bzip2').replace('zst', 'zstd') ?? 'gzip',
  tip: (ext) => ext.replace(/.*\./, ''),
  bits: (bits) => bits.slice(1),
  plus: (bits) => bits.replace('/', '+'),
  heading: (code) => JSON.stringify(code.replace(/.*\./, '')),
  field: (code) => code.replace(/^\$/, ''),
  next: (number) => String(Number(number) + 1),
  find: findSize,
  unit: (minutes) => (Number(minutes) % DAY ? 'min' : 'time'),
  units: (minutes) => String(Number(minutes) % DAY ? minutes : Number(minutes) / DAY),
  span: (minutes) => (Number(minutes) % DAY ? `${minutes} minutes` : `${Number(minutes) / DAY} days`),
  start: (date) => `${date}-01-01`.slice(0, 10),
  end: dayAfter,
};

/** `~/` must stay outside the quotes, and a name must not pass for an option. */
export function quotePath(path: string): string {
  if (/^~(\/|$)/.test(path)) return path.length > 2 ? `~/${shellQuote(path.slice(2))}` : path;
  return shellQuote(path.replace(/^-/, './-'));
}

export const inSingleQuotes = (text: string): string => text.replaceAll("'", String.raw`'\''`);

const PATH_SLOT = /^(file|dir|entry|path|new|archive|from|to)$/;
const PIECE = /\\.|'|(?<!\$)\{([a-z]+)(?:\.([a-z]+))?(?:=((?:[^{}]|\{[^{}]*\})*))?\}/g;

type Quoting = 'shell' | 'quoted' | 'prose';

function spell(name: string, filter: string, given: string[], quoting: Quoting): string {
  const values = given.map(FILTERS[filter] ?? String);
  if (quoting === 'prose') return values.join(', ');
  if (quoting === 'quoted') return inSingleQuotes(values.join(filter === 'regex' ? '|' : ', '));
  return values.map(PATH_SLOT.test(name) && filter !== 'plain' ? quotePath : shellQuote).join(' ');
}

/** `{name}`, `{name.filter}` or `{name=default}`. Undefined if a slot with no default is empty. */
export function fill(template: string, slots: Slots, fragments: Fragments, start: Quoting): string | undefined {
  let quoting = start;
  let complete = true;
  const text = template.replace(PIECE, (piece, name?: string, filter = '', fallback?: string) => {
    if (piece === "'" && start !== 'prose') quoting = quoting === 'shell' ? 'quoted' : 'shell';
    if (!name) return piece;
    if (slots[name]) return spell(name, filter, slots[name], quoting);
    const fragment = fragments[name] ?? (fallback && fill(fallback, slots, fragments, 'shell'));
    complete &&= fragment !== undefined;
    return fragment || '\0';
  });
  // An empty fragment takes the space beside it along.
  return complete ? text.replace(/(?<=^|[ '])(\0 )+|( \0)+(?=$|[ '.])|\0/g, '') : undefined;
}
