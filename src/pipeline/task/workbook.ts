// Reads an .xlsx file's sheets as text. The readers on npm either hold a whole sheet as objects or drop the number
// formats, by which 7 is 007. So this joins a library each for the archive, the XML and the formats.
import { posix } from 'node:path';
import { unzipSync } from 'fflate';
import { SaxesParser } from 'saxes';
import { errorMessage, TillerError } from '../../system/errors.ts';
import { count, formatBytes } from '../../system/text.ts';
import { type NumberFormat, numberFormat, numberText } from './cell-format.ts';
import { MAX_CELLS } from './table.ts';

const MAX_PART_BYTES = 400_000_000;
const MAX_ROWS = 1_048_576;
const CHUNK_BYTES = 65_536;
const GENERAL = numberFormat('General');

/** The formats that a workbook names by number alone. Those from 27 to 36 and from 50 to 58 are East Asian. */
const BUILT_IN: [pattern: string, ids: number[]][] = [
  ['0', [1]],
  ['0.00', [2]],
  ['#,##0', [3, 37, 38]],
  ['#,##0.00', [4, 39, 40]],
  ['0%', [9]],
  ['0.00%', [10]],
  ['yyyy-mm-dd', [14, 15, 16, 17, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58]],
  ['yyyy-mm-dd hh:mm', [22]],
  ['[h]:mm:ss', [18, 19, 20, 21, 32, 33, 34, 35, 45, 46, 47, 55, 56]],
];

type Attributes = Record<string, string | undefined>;

/** By an element's name without its prefix. `close` is given the text that ends the element. */
interface XmlHandlers {
  open?: Record<string, (attributes: Attributes) => void>;
  close?: Record<string, (text: string) => void>;
}

export interface Sheet {
  /** Empty rows are kept, so that a row's number is the one that a spreadsheet shows. */
  rows: string[][];
  /** By column: the format of its first number, and the index of the last row in which it has anything else. */
  columns: { format?: NumberFormat; lastText?: number }[];
}

export interface Workbook {
  sheets: { name: string; hidden: boolean; read(): Sheet }[];
}

function parsePart(archive: Uint8Array, path: string | undefined, { open = {}, close = {} }: XmlHandlers): void {
  const [bytes] = Object.values(
    unzipSync(archive, {
      filter({ name, originalSize }) {
        if (name.toLowerCase() !== path?.toLowerCase()) return false;
        if (originalSize > MAX_PART_BYTES) throw new Error(`it unpacks to more than ${formatBytes(MAX_PART_BYTES)}`);
        return true;
      },
    }),
  );
  if (!bytes) throw new Error(`${path ?? 'a part'} is missing from it`);
  const [opens, closes] = [new Map(Object.entries(open)), new Map(Object.entries(close))];
  const local = (name: string): string => name.slice(name.indexOf(':') + 1);
  const parser = new SaxesParser({ position: false });
  let text = '';
  const addText = (more: string): void => {
    text += more;
  };
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('opentag', ({ name, attributes }) => {
    text = '';
    opens.get(local(name))?.(attributes as Attributes);
  });
  parser.on('closetag', ({ name }) => closes.get(local(name))?.(text));
  const decoder = new TextDecoder();
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
    parser.write(decoder.decode(bytes.subarray(at, at + CHUNK_BYTES), { stream: true }));
  }
  parser.close();
}

/** The parts that a part refers to. */
function linksOf(archive: Uint8Array, path: string): { id?: string; type: string; path: string }[] {
  const { dir, base } = posix.parse(path);
  const links: ReturnType<typeof linksOf> = [];
  const Relationship = ({ Id, Type = '', Target = '' }: Attributes): void =>
    void links.push({ id: Id, type: posix.basename(Type), path: posix.resolve('/', dir, Target).slice(1) });
  parsePart(archive, posix.join(dir, '_rels', `${base}.rels`), { open: { Relationship } });
  return links;
}

/** A workbook writes a character that XML can't hold as `_x000D_`. */
const unescaped = (text: string): string =>
  text.replace(/_x([\dA-F]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

/** Joins the runs of a string, without their phonetic guides. */
function stringCollector(): { close: XmlHandlers['close']; take(): string } {
  let runs: string[] = [];
  return {
    close: { t: (text) => runs.push(text), rPh: () => runs.pop() },
    take() {
      const text = unescaped(runs.join(''));
      runs = [];
      return text;
    },
  };
}

function sharedStrings(archive: Uint8Array, path: string | undefined): string[] {
  const strings: string[] = [];
  const { close, take } = stringCollector();
  const si = (): void => {
    if (strings.push(take()) > MAX_CELLS) throw new Error(`it has more than ${count(MAX_CELLS, 'cell')}`);
  };
  if (path) parsePart(archive, path, { close: { ...close, si } });
  return strings;
}

/** By the number of a cell's style. */
function cellFormats(archive: Uint8Array, path: string | undefined): NumberFormat[] {
  const byId = new Map(BUILT_IN.flatMap(([pattern, ids]) => ids.map((id) => [id, numberFormat(pattern)])));
  let formats: NumberFormat[] = [];
  const open: XmlHandlers['open'] = {
    numFmt: ({ numFmtId, formatCode = '' }) => byId.set(Number(numFmtId), numberFormat(formatCode)),
    // The named styles come first, and cells don't refer to them.
    cellXfs: () => (formats = []),
    xf: ({ numFmtId }) => formats.push(byId.get(Number(numFmtId)) ?? GENERAL),
  };
  if (path) parsePart(archive, path, { open });
  return formats;
}

/** The indexes of a cell such as `AB12`. */
function placeOf(reference: string): { row: number; column: number } {
  const [, letters, digits] = /^([A-Z]{1,3})(\d+)$/.exec(reference) ?? [];
  if (!letters) throw new Error(`"${reference.slice(0, 20)}" is not the name of a cell`);
  const column = [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
  return { row: Number(digits) - 1, column: column - 1 };
}

interface Shared {
  strings: string[];
  formats: NumberFormat[];
  from1904: boolean;
}

interface Cell {
  attributes: Attributes;
  value?: string;
  isFormula?: boolean;
}

/** A script that writes a workbook leaves its formulas for a spreadsheet program to work out. */
function requireResult({ attributes: { t: type, r: name = 'a cell' }, value, isFormula }: Cell): void {
  if (!isFormula || value || (type === 'str' && value === '')) return;
  throw new Error(`${name} is a formula with no saved result. Open it in a spreadsheet program, and save it`);
}

/** A cell's text, and its format if it is a number. */
function contentOf({ attributes, value }: Cell, shared: Shared): [text: string, format?: NumberFormat] {
  const { t: type = 'n', s: style = 0 } = attributes;
  if (!value) return [''];
  if (type === 's') return [shared.strings[Number(value)] ?? ''];
  if (type === 'b') return [value === '1' || value === 'true' ? 'TRUE' : 'FALSE'];
  if (type === 'd') return [value.replace(/T00:00:00(\.0+)?Z?$/, '').replace('T', ' ')];
  // A number past 15 digits, such as an id, would be rounded.
  if (type !== 'n' || /^\d{16,}$/.test(value)) return [type === 'inlineStr' ? value : unescaped(value)];
  const format = shared.formats[Number(style)] ?? GENERAL;
  return [numberText(Number(value), format, shared.from1904), format];
}

function readSheet(archive: Uint8Array, path: string | undefined, shared: Shared): Sheet {
  const { rows, columns }: Sheet = { rows: [], columns: [] };
  const inline = stringCollector();
  let [row, column, cells] = [-1, -1, 0];
  let cell: Cell = { attributes: {} };
  function spend(more: number): void {
    cells += more;
    if (cells > MAX_CELLS) throw new Error(`it has more than ${count(MAX_CELLS, 'cell')}`);
  }
  function put(top: number, left: number, text: string): void {
    if (!(top >= 0 && top < MAX_ROWS)) throw new Error(`a sheet has no row ${top + 1}`);
    while (rows.length <= top) rows.push([]);
    const line = rows[top] as string[];
    spend(Math.max(1, left + 1 - line.length));
    while (line.length < left) line.push('');
    line[left] = text;
  }
  function endCell(): void {
    if (cell.attributes.t === 'inlineStr') cell.value = inline.take();
    requireResult(cell);
    const [text, format] = contentOf(cell, shared);
    if (!text.trim()) return;
    put(row, column, text.trim());
    const known = columns[column] ?? {};
    if (format) known.format ??= format;
    else known.lastText = row;
    columns[column] = known;
  }
  /** A cell that is merged over several rows belongs to each of them. */
  function mergeCell({ ref = '' }: Attributes): void {
    const [from, to] = ref.split(':').map(placeOf);
    const text = from && rows[from.row]?.[from.column];
    if (!text || !to) return;
    const covered = rows.slice(from.row + 1, to.row + 1);
    spend(covered.length);
    for (const [index, line] of covered.entries()) if (line.length) put(from.row + 1 + index, from.column, text);
  }
  parsePart(archive, path, {
    open: {
      row: ({ r }) => ([row, column] = [r ? Number(r) - 1 : row + 1, -1]),
      c(attributes) {
        cell = { attributes };
        column = attributes.r ? placeOf(attributes.r).column : column + 1;
      },
      f: () => (cell.isFormula = true),
      mergeCell,
    },
    close: { ...inline.close, v: (text) => (cell.value = text), c: endCell },
  });
  return { rows, columns };
}

function readWorkbook(archive: Uint8Array, guarded: <T>(read: () => T) => T): Workbook {
  const main = linksOf(archive, '').find(({ type }) => type === 'officeDocument')?.path ?? '';
  const links = linksOf(archive, main);
  const pathOf = (wanted: string): string | undefined => links.find(({ type }) => type === wanted)?.path;
  const strings = sharedStrings(archive, pathOf('sharedStrings'));
  const shared = { strings, formats: cellFormats(archive, pathOf('styles')), from1904: false };
  const sheets: Workbook['sheets'] = [];
  function sheet({ name = '', state = 'visible', ...others }: Attributes): void {
    const id = Object.entries(others).find(([key]) => key.endsWith(':id'))?.[1];
    const link = links.find((each) => each.id === id);
    const read = (): Sheet => guarded(() => readSheet(archive, link?.path, shared));
    if (link?.type === 'worksheet') sheets.push({ name, hidden: state !== 'visible', read });
  }
  const workbookPr = ({ date1904 }: Attributes): void => {
    shared.from1904 ||= date1904 === '1' || date1904 === 'true';
  };
  parsePart(archive, main, { open: { sheet, workbookPr } });
  if (!sheets.length) throw new Error('it has no sheets');
  return { sheets };
}

/** `name` is for messages. */
export function openWorkbook(name: string, archive: Uint8Array): Workbook {
  function guarded<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      throw new TillerError(`${name} can't be read as an .xlsx workbook: ${errorMessage(error).replace(/\.$/, '')}.`);
    }
  }
  return guarded(() => readWorkbook(archive, guarded));
}
