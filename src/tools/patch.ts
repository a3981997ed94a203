// OpenAI's patch format. A hunk has no line numbers: it is found by its context, after the hunk before it.
import { statSync } from 'node:fs';
import { bytewise, type MaskedFile } from '../gate/masked-file.ts';
import { passRead } from '../gate/read.ts';
import { currentContent } from '../gate/write.ts';
import { MASK } from '../masking/spans.ts';
import { resolvePath } from '../system/paths.ts';
import { noSuchFile } from './near-names.ts';
import { nearestText, type Replacement, replaceRanges } from './replace.ts';
import { carryOut, type FileView, type PlannedWrite, planWrite, viewFile } from './rewrite.ts';
import type { ToolContext, ToolResult } from './tool.ts';

interface Section {
  action: 'Add' | 'Delete' | 'Update';
  path: string;
  moveTo?: string;
  lines: string[];
}

interface Hunk {
  /** Lines that come somewhere before it, such as its class and its function. */
  anchors: string[];
  lines: string[];
  atEnd: boolean;
}

/** From strict to loose: models drop trailing space, and get indentation wrong. */
const COMPARISONS = [
  (line: string) => line.replace(/\r?\n$/, ''),
  (line: string) => line.replace(/[ \t\r\n]+$/, ''),
  (line: string) => line.replace(/^[ \t]+|[ \t\r\n]+$/g, ''),
];

function parseSections(input: string): Section[] {
  const body = /^\*\*\* Begin Patch[ \t\r]*\n(.*)^\*\*\* End Patch/ms.exec(input.trimStart())?.[1];
  if (!body) throw new Error('A patch begins with "*** Begin Patch" and ends with "*** End Patch".');
  const sections: Section[] = [];
  for (const line of body.replace(/[\r\n]+$/, '').split(/\r?\n/)) {
    const [, action, path = ''] = /^\*\*\* (Add File|Delete File|Update File|Move to): (.+?)\s*$/.exec(line) ?? [];
    const last = sections.at(-1);
    if (action && action !== 'Move to')
      sections.push({ action: action.split(' ')[0] as Section['action'], path, lines: [] });
    else if (!last) throw new Error(`The patch names no file before the line "${line.slice(0, 80)}".`);
    else if (action) last.moveTo = path;
    else last.lines.push(bytewise(line));
  }
  return sections;
}

function parseHunks({ path, lines }: Section): Hunk[] {
  const hunks: Hunk[] = [{ anchors: [], lines: [], atEnd: false }];
  for (const line of lines.slice(0, lines.findLastIndex(Boolean) + 1)) {
    if (line.startsWith('@@') && hunks.at(-1)?.lines.length) hunks.push({ anchors: [], lines: [], atEnd: false });
    const hunk = hunks.at(-1) as Hunk;
    if (line.startsWith('@@')) hunk.anchors.push(line.replace(/^@@( -\d\S* \+\d\S* @@)?/, '').trim());
    else if (line.trim() === '*** End of File') hunk.atEnd = true;
    else if (/^([ +-]|$)/.test(line)) hunk.lines.push(line || ' ');
    else
      throw new Error(
        `${path}: each line of a hunk begins with a space, "-" or "+", but one is "${line.slice(0, 80)}".`,
      );
  }
  return hunks.filter((hunk) => hunk.lines.length);
}

/** `versions` has the file's lines as each comparison sees them. */
function findLines(versions: string[][], wanted: string[], from: number): number | undefined {
  for (const [level, lines] of versions.entries()) {
    const sought = wanted.map(COMPARISONS[level] as (line: string) => string);
    for (let at = from; at + sought.length <= lines.length; at++)
      if (sought.every((line, offset) => line === lines[at + offset])) return at;
  }
  return undefined;
}

function locate(
  file: MaskedFile,
  versions: string[][],
  { anchors, lines, atEnd }: Hunk,
  from: number,
  path: string,
): number {
  const total = versions[0]?.length ?? 0;
  const old = lines.filter((line) => !line.startsWith('+')).map((line) => line.slice(1));
  const named = anchors.filter(Boolean);
  const anchor = named.reduce<number | undefined>(
    (at, line) => (at === undefined ? at : findLines(versions, [line], at)),
    from,
  );
  if (anchor === undefined) throw new Error(`${path}: the line after @@ was not found, so nothing was changed.`);
  if (!old.length) return named.length ? anchor + 1 : total;
  const at = findLines(versions, old, atEnd ? Math.max(anchor, total - old.length) : anchor);
  if (at !== undefined) return at;
  const sought = Buffer.from(old.join('\n'), 'latin1').toString();
  throw new Error(`${path}: a hunk's lines were not found, so nothing was changed. ${nearestText(file.text, sought)}`);
}

/** `starts` has the offset of each line. Returns the number of the line after the hunk. */
function addReplacements(
  replacements: Replacement[],
  { lines }: Hunk,
  starts: number[],
  first: number,
  lineEnd: string,
): number {
  let next = first;
  for (const line of lines) {
    const start = starts[next] as number;
    if (line.startsWith('+')) replacements.push({ start, end: start, text: line.slice(1) + lineEnd });
    else next++;
    if (line.startsWith('-')) replacements.push({ start, end: starts[next] as number, text: '' });
  }
  return next;
}

function applyHunks(file: MaskedFile, section: Section): MaskedFile {
  const lineEnd = file.text.includes('\r\n') ? '\r\n' : '\n';
  const bom = file.text.startsWith('\xef\xbb\xbf') ? 3 : 0;
  const isOpenEnded = file.text.length > bom && !file.text.endsWith('\n');
  const ended = isOpenEnded ? { ...file, text: file.text + lineEnd } : file;
  const lines = ended.text.slice(bom).match(/[^\n]*\n/g) ?? [];
  const starts = [bom];
  for (const line of lines) starts.push((starts.at(-1) as number) + line.length);
  const versions = COMPARISONS.map((comparable) => lines.map(comparable));
  const replacements: Replacement[] = [];
  let next = 0;
  for (const hunk of parseHunks(section)) {
    next = locate(file, versions, hunk, next, section.path);
    next = addReplacements(replacements, hunk, starts, next, lineEnd);
  }
  const patched = replaceRanges(ended, replacements);
  return isOpenEnded ? { ...patched, text: patched.text.replace(/\r?\n$/, '') } : patched;
}

async function planSection(section: Section, view: FileView, context: ToolContext): Promise<PlannedWrite[]> {
  const { action, moveTo, lines } = section;
  const { path } = view;
  const added = lines.slice(0, lines.findLastIndex(Boolean) + 1).map((line) => `${line.replace(/^\+/, '')}\n`);
  if (action === 'Add')
    return [await planWrite(view, () => ({ text: added.join(''), placeholders: [] }), context, true)];
  const update = (before: MaskedFile | undefined): MaskedFile => {
    if (!before) throw noSuchFile(path);
    return applyHunks(before, section);
  };
  const write = await planWrite(view, update, context);
  const removal = {
    path,
    before: write.before,
    after: undefined,
    contents: (): [Buffer, Buffer] => [write.contents()[0], Buffer.alloc(0)],
  };
  const target = resolvePath(context.gate.cwd, moveTo ?? path);
  if (action === 'Delete' || target === path) return [action === 'Delete' ? removal : write];
  if (currentContent(target))
    throw new Error(`${moveTo} exists, so nothing was changed. Move the file with a command.`);
  return [{ ...write, path: target, before: undefined, mode: statSync(path).mode }, removal];
}

/** Every section is worked out before any file is written. */
export async function runPatch(input: string, context: ToolContext): Promise<ToolResult> {
  const { gate, signal } = context;
  const sections = parseSections(input);
  const writes: PlannedWrite[] = [];
  for (const section of sections) {
    const path = resolvePath(gate.cwd, section.path);
    // A hunk with a placeholder was written for the file as it looks before reading it is approved.
    const view = section.lines.some((line) => line.includes(MASK)) ? viewFile(context, path) : undefined;
    // Whether a hunk matches tells what the file holds.
    const refusal = section.action !== 'Add' && (await passRead(gate, path, signal));
    if (refusal) return { content: refusal.message, failed: true };
    writes.push(...(await planSection(section, view ?? viewFile(context, path), context)));
  }
  const twice = writes.find(({ path }, index) => writes.findIndex((other) => other.path === path) < index);
  if (twice) throw new Error(`The patch names ${twice.path} twice, so nothing was changed. Give a file one section.`);
  return carryOut(writes, context);
}
