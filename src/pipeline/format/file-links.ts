// Makes a step wait for the steps that write the files it reads.

import { basename, normalize, sep } from 'node:path';
import { memoized } from '../../system/memoized.ts';
import { resolvePath } from '../../system/paths.ts';
import { link, type StepGraph, waitingIn } from './graph.ts';
import type { StepNode } from './parse.ts';
import { isTemplate } from './template.ts';

/** The files that a path may mean: its `fixed` start, and if `open`, anything below that. */
interface PathRange {
  fixed: string;
  open: boolean;
  /** How every file that it can mean ends, such as `.md`. */
  ending: string;
}

function rangeOf(folder: string, path: string): PathRange | undefined {
  if (/^\{[{%]/.test(path)) return undefined;
  const start = path.search(/[*?[{]/);
  if (start < 0) return { fixed: resolvePath(folder, path), open: false, ending: '' };
  const fixed = resolvePath(folder, path.slice(0, start).replace(/[^/]*$/, ''));
  return { fixed, open: true, ending: /\.\w+$/.exec(path)?.[0] ?? '' };
}

const holds = (outer: PathRange, inner: PathRange): boolean =>
  inner.fixed.startsWith(outer.fixed) && (inner.fixed[outer.fixed.length] ?? sep) === sep;

function overlaps(input: PathRange, output: PathRange, outputIsFile: boolean): boolean {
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

type Writer = { node: StepNode; path: string; range: PathRange; isFile: boolean };

function writersAmong(nodes: StepNode[], folder: string): Writer[] {
  return nodes.flatMap((node) => {
    const path = node.paths.output;
    const range = path && rangeOf(folder, path);
    return range ? [{ node, path, range, isFile: !range.open && !path.endsWith('/') }] : [];
  });
}

/** Links a step to the earlier writers of what it reads or names in its prompt. Returns the later writers. */
function linkReader(graph: StepGraph, reader: StepNode, writers: Writer[], folder: string): StepNode[] {
  const { step } = reader;
  const inputs = reader.paths.inputs.flatMap((path) => rangeOf(folder, path) ?? []);
  const later: StepNode[] = [];
  for (const { node: writer, path, range, isFile } of writers.filter(({ node }) => node !== reader)) {
    const read = inputs.filter((input) => overlaps(input, range, isFile));
    if (writer.step.number > step.number) {
      if (read.some((input) => holds(range, input))) later.push(writer);
      continue;
    }
    const named = !read.length && !isTemplate(path) && namesPath(step.prompt, path);
    if (named && !step.input.includes(path)) step.input.push(path);
    if (named || read.length) link(graph, reader, writer);
  }
  return later;
}

export function linkPaths(graph: StepGraph, nodes: StepNode[], folder: string): void {
  const writers = writersAmong(nodes, folder);
  const later = new Map(nodes.map((reader) => [reader, linkReader(graph, reader, writers, folder)]));
  let waitsFor = waitingIn(graph);
  for (const [reader, candidates] of later) {
    // A later step that waits for this one replaces what it read, and is not its source.
    const sources = candidates.filter((writer) => !waitsFor(writer, reader));
    for (const source of sources) link(graph, reader, source);
    if (sources.length) waitsFor = waitingIn(graph);
  }
}

/** Two steps may write one path only if one of them waits for the other. */
export function checkWriteConflicts(graph: StepGraph, nodes: StepNode[], folder: string): void {
  const waitsFor = waitingIn(graph);
  const earlier = new Map<string, StepNode[]>();
  for (const { node, path } of writersAmong(nodes, folder)) {
    const perItem = isTemplate(path) && JSON.stringify(node.spec.for_each);
    const rivals = memoized(earlier, resolvePath(folder, path), () => []);
    const sameItems = (other: StepNode): boolean => !perItem || JSON.stringify(other.spec.for_each) === perItem;
    const rival = rivals.findLast((other) => sameItems(other) && !waitsFor(node, other) && !waitsFor(other, node));
    if (rival)
      node.addProblem(`"${rival.step.name}" writes ${path} too, and neither step waits for the other`, 'output');
    rivals.push(node);
  }
}
