import { basename, normalize, sep } from 'node:path';
import { resolvePath } from '../../system/paths.ts';
import { type Draft, lineage, listOf } from './draft.ts';
import { isTemplate } from './template.ts';

/** Which steps wait for which. Both maps join only steps of the same group. */
export interface Order {
  /** By `needs`, or else by the order of the file. Context travels along these. */
  follows: Map<Draft, Draft[]>;
  /** Those, and the steps whose results or outputs it reads. */
  needs: Map<Draft, Set<Draft>>;
  /** The steps, in any group, whose results or outputs it reads. */
  reads: Map<Draft, Set<Draft>>;
}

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

const holds = (outer: Reach, inner: Reach): boolean => `${inner.fixed}${sep}`.startsWith(`${outer.fixed}${sep}`);

function overlaps(input: Reach, output: Reach, outputIsFile: boolean): boolean {
  if (outputIsFile) return holds(input, output) && output.fixed.endsWith(input.ending);
  if (input.ending && output.ending && input.ending !== output.ending) return false;
  // A plain file beside a fan-out's outputs may be one of them only if it ends as they do.
  return holds(input, output) || (holds(output, input) && (input.open || input.fixed.endsWith(output.ending)));
}

/** The two steps, or the groups around them, that stand side by side. None if one holds the other. */
function sideBySide(one: Draft, other: Draft): [Draft, Draft] | undefined {
  const others = lineage(other);
  for (const own of lineage(one)) {
    const peer = others.find(({ parent }) => parent === own.parent);
    if (peer) return peer === own ? undefined : [own, peer];
  }
  return undefined;
}

function waitsFor({ needs }: Order, one: Draft, other: Draft): boolean {
  const [own, peer] = sideBySide(one, other) ?? [];
  if (!own || !peer) return false;
  const found = new Set(needs.get(own));
  for (const earlier of found) {
    if (found.has(peer)) return true;
    for (const next of needs.get(earlier) ?? []) found.add(next);
  }
  return false;
}

function link(order: Order, reader: Draft, source: Draft): void {
  order.reads.get(reader)?.add(source);
  const pair = sideBySide(reader, source);
  if (pair) order.needs.get(pair[0])?.add(pair[1]);
}

function linkNeeds(order: Order, drafts: Draft[], byName: Map<string, Draft>): void {
  const previous = new Map<Draft | undefined, Draft>();
  for (const draft of drafts) {
    const named = listOf(draft.spec.needs).flatMap((name, index) => {
      const source = byName.get(name);
      if (source && sideBySide(draft, source)) return [source];
      const problem = source
        ? `"${draft.step.name}" can't wait for "${name}": that is a cycle`
        : `unknown step "${name}"`;
      draft.complain(problem, 'needs', index);
      return [];
    });
    const follows = draft.spec.needs === undefined ? listOf(previous.get(draft.parent)) : named;
    order.follows.set(draft, follows);
    for (const source of follows) link(order, draft, source);
    previous.set(draft.parent, draft);
  }
}

function linkMentions(order: Order, draft: Draft, byName: Map<string, Draft>, vars: object): void {
  const { step, complain } = draft;
  const reads = new Set<string>();
  for (const { key, name } of draft.mentions) {
    const [root, member] = name;
    // A step's own `for_each` is worked out before it has an item or a round.
    const around = lineage(key === 'for_each' ? draft.parent : draft);
    const source = byName.get(member as string);
    if (root === 'vars') {
      const tested = key === 'if' || key === 'until' || /\{%|\|\s*default/.test(JSON.stringify(step[key as 'prompt']));
      if (typeof member === 'string' && !(member in vars) && !tested) {
        complain(`\`vars.${member}\` has no value: add it to \`vars\`, or pass --var ${member}=…`, key);
      }
    } else if (root === 'item') {
      if (!around.some(({ spec }) => spec.for_each)) complain('`item` needs a `for_each`', key);
    } else if (root !== 'steps' && root !== 'last' && root !== 'round') {
      complain(`unknown name \`${root}\`: a template can use vars, steps, item, round and last`, key);
    } else if (root !== 'steps' && !around.some((outer) => outer.step.until)) {
      complain(`\`${root}\` needs an \`until\``, key);
    } else if (typeof member !== 'string') {
      if (root === 'steps') complain('name the step, as in `steps.review.text`', key);
    } else if (!source) {
      complain(`unknown step "${member}"`, key);
    } else if (
      root === 'steps' &&
      !sideBySide(draft, source) &&
      !(key === 'until' && lineage(source).includes(draft))
    ) {
      complain(`"${step.name}" can't read "${member}" before that has ended: that is a cycle`, key);
    } else {
      reads.add(member);
      if (root === 'steps') link(order, draft, source);
    }
  }
  step.reads = [...reads];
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

function linkPaths(order: Order, drafts: Draft[], folder: string): void {
  const writers = drafts.flatMap((draft) => {
    const path = draft.paths.output;
    const reach = path && reachOf(folder, path);
    return reach ? [{ draft, path, reach, isFile: !reach.open && !path.endsWith('/') }] : [];
  });
  const later: [Draft, Draft][] = [];
  for (const reader of drafts) {
    const inputs = reader.paths.inputs.flatMap((path) => reachOf(folder, path) ?? []);
    for (const { draft: writer, path, reach, isFile } of writers) {
      if (writer === reader) continue;
      const read = inputs.filter((input) => overlaps(input, reach, isFile));
      if (writer.step.number > reader.step.number) {
        if (read.some((input) => holds(reach, input))) later.push([reader, writer]);
        continue;
      }
      const named = !read.length && !isTemplate(path) && namesPath(reader.step.prompt, path);
      if (named) reader.step.input.push(path);
      if (named || read.length) link(order, reader, writer);
    }
  }
  // A later step that waits for this one replaces what it read, and is not its source.
  for (const [reader, writer] of later) if (!waitsFor(order, writer, reader)) link(order, reader, writer);

  const earlier = new Map<string, Draft[]>();
  for (const { draft, path } of writers) {
    const target = resolvePath(folder, path);
    const perItem = isTemplate(path) && draft.spec.for_each;
    const rivals = earlier.get(target) ?? [];
    const sameItems = (other: Draft): boolean => !perItem || String(other.spec.for_each) === String(perItem);
    const rival = rivals.findLast(
      (other) => sameItems(other) && !waitsFor(order, draft, other) && !waitsFor(order, other, draft),
    );
    if (rival)
      draft.complain(`"${rival.step.name}" writes ${path} too, and neither step waits for the other`, 'output');
    earlier.set(target, [...rivals, draft]);
  }
}

function checkCycles({ needs }: Order): void {
  const cleared = new Set<Draft>();
  const trail: Draft[] = [];
  function visit(draft: Draft): void {
    if (cleared.has(draft)) return;
    if (trail.includes(draft)) {
      const names = [...trail.slice(trail.indexOf(draft)), draft].map(({ step }) => step.name);
      draft.complain(`these steps wait for each other in a cycle: ${names.join(' → ')}`, 'needs');
      return;
    }
    trail.push(draft);
    for (const next of needs.get(draft) ?? []) visit(next);
    trail.pop();
    cleared.add(draft);
  }
  for (const draft of needs.keys()) visit(draft);
}

export function orderSteps(drafts: Draft[], folder: string, vars: object): Order {
  const empty = (): Map<Draft, Set<Draft>> => new Map(drafts.map((draft) => [draft, new Set()]));
  const order: Order = { follows: new Map(), needs: empty(), reads: empty() };
  const byName = new Map(drafts.map((draft) => [draft.step.name, draft]));
  linkNeeds(order, drafts, byName);
  for (const draft of drafts) linkMentions(order, draft, byName, vars);
  linkPaths(order, drafts, folder);
  checkCycles(order);
  return order;
}
