import { type Draft, lineage, listOf } from './draft.ts';
import { checkRivals, linkPaths } from './flow.ts';
import { link, type Order, sideBySide } from './graph.ts';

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
  checkRivals(order, drafts, folder);
  checkCycles(order);
  return order;
}
