// The order that follows from the files that steps read and write.

import { basename, normalize, sep } from 'node:path';
import { memoized } from '../../system/memoized.ts';
import { resolvePath } from '../../system/paths.ts';
import type { Draft } from './draft.ts';
import { link, type Order, waitingIn } from './graph.ts';
import { isTemplate } from './template.ts';

/** The part of a path that is certain, and whether anything below it may be meant. */
interface Reach {
  fixed: string;
  open: boolean;
  /** How every file that it can mean ends, such as `.md`. */
  ending: string;
}

function reachOf(folder: string, path: string): Reach | undefined {
  if (/^\{[{%]/.test(path)) return undefined;
  const start = path.search(/[*?[{]/);
  if (start < 0) return { fixed: resolvePath(folder, path), open: false, ending: '' };
  const fixed = resolvePath(folder, path.slice(0, start).replace(/[^/]*$/, ''));
  return { fixed, open: true, ending: /\.\w+$/.exec(path)?.[0] ?? '' };
}

const holds = (outer: Reach, inner: Reach): boolean =>
  inner.fixed.startsWith(outer.fixed) && (inner.fixed[outer.fixed.length] ?? sep) === sep;

function overlaps(input: Reach, output: Reach, outputIsFile: boolean): boolean {
  if (outputIsFile) return holds(input, output) && output.fixed.endsWith(input.ending);
  if (input.ending && output.ending && input.ending !== output.ending) return false;
  // A plain file beside a fan-out's outputs may be one of them only if it ends as they do.
  return holds(input, output) || (holds(output, input) && (input.open || input.fixed.endsWith(output.ending)));
}

/** Whether the text names the path, whole or by its file's name. */
function namesPath(text: string, path: string): boolean {
  const name = path.endsWith('/') ? normalize(path) : basename(path);
  if (!/[./]/.test(name) || !text.includes(name)) return false;
  return new RegExp(
    `(?<![\\w.-])${name.replace(/[^\p{L}\p{N}]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`)}${path.endsWith('/') ? '' : '(?!\\w)'}`,
    'u',
  ).test(text);
}

function writersAmong(
  drafts: Draft[],
  folder: string,
): { draft: Draft; path: string; reach: Reach; isFile: boolean }[] {
  return drafts.flatMap((draft) => {
    const path = draft.paths.output;
    const reach = path && reachOf(folder, path);
    return reach ? [{ draft, path, reach, isFile: !reach.open && !path.endsWith('/') }] : [];
  });
}

export function linkPaths(order: Order, drafts: Draft[], folder: string): void {
  const writers = writersAmong(drafts, folder);
  const later = new Map<Draft, Draft[]>();
  for (const reader of drafts) {
    const inputs = reader.paths.inputs.flatMap((path) => reachOf(folder, path) ?? []);
    for (const { draft: writer, path, reach, isFile } of writers) {
      if (writer === reader) continue;
      const read = inputs.filter((input) => overlaps(input, reach, isFile));
      if (writer.step.number > reader.step.number) {
        if (read.some((input) => holds(reach, input))) memoized(later, reader, () => []).push(writer);
        continue;
      }
      const named = !read.length && !isTemplate(path) && namesPath(reader.step.prompt, path);
      if (named && !reader.step.input.includes(path)) reader.step.input.push(path);
      if (named || read.length) link(order, reader, writer);
    }
  }
  let waitsFor = waitingIn(order);
  for (const [reader, candidates] of later) {
    // A later step that waits for this one replaces what it read, and is not its source.
    const sources = candidates.filter((writer) => !waitsFor(writer, reader));
    for (const source of sources) link(order, reader, source);
    if (sources.length) waitsFor = waitingIn(order);
  }
}

/** Two steps may write one path only if one of them waits for the other. */
export function checkRivals(order: Order, drafts: Draft[], folder: string): void {
  const waitsFor = waitingIn(order);
  const earlier = new Map<string, Draft[]>();
  for (const { draft, path } of writersAmong(drafts, folder)) {
    const perItem = isTemplate(path) && JSON.stringify(draft.spec.for_each);
    const rivals = memoized(earlier, resolvePath(folder, path), () => []);
    const sameItems = (other: Draft): boolean => !perItem || JSON.stringify(other.spec.for_each) === perItem;
    const rival = rivals.findLast((other) => sameItems(other) && !waitsFor(draft, other) && !waitsFor(other, draft));
    if (rival)
      draft.complain(`"${rival.step.name}" writes ${path} too, and neither step waits for the other`, 'output');
    rivals.push(draft);
  }
}
