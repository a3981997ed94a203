import { checkWriteConflicts, linkPaths } from './file-links.ts';
import { asSiblings, link, type StepGraph } from './graph.ts';
import { lineage, listOf, type StepNode } from './parse.ts';

function linkNeeds(graph: StepGraph, nodes: StepNode[], byName: Map<string, StepNode>): void {
  const previous = new Map<StepNode | undefined, StepNode>();
  for (const node of nodes) {
    const named = listOf(node.spec.needs).flatMap((name, index) => {
      const source = byName.get(name);
      if (source && asSiblings(node, source)) return [source];
      const problem = source
        ? `"${node.step.name}" can't wait for "${name}": that is a cycle`
        : `unknown step "${name}"`;
      node.addProblem(problem, 'needs', index);
      return [];
    });
    const follows = node.spec.needs === undefined ? listOf(previous.get(node.parent)) : named;
    graph.follows.set(node, follows);
    for (const source of follows) link(graph, node, source);
    previous.set(node.parent, node);
  }
}

function linkMentions(graph: StepGraph, node: StepNode, byName: Map<string, StepNode>, vars: object): void {
  const { step, addProblem } = node;
  const reads = new Set<string>();
  for (const { key, name } of node.mentions) {
    const [root, member] = name;
    // A step's own `for_each` is worked out before it has an item or a round.
    const around = lineage(key === 'for_each' ? node.parent : node);
    const source = byName.get(member as string);
    if (root === 'vars') {
      const tested = key === 'if' || key === 'until' || /\{%|\|\s*default/.test(JSON.stringify(step[key as 'prompt']));
      if (typeof member === 'string' && !(member in vars) && !tested) {
        addProblem(`\`vars.${member}\` has no value: add it to \`vars\`, or pass --var ${member}=…`, key);
      }
    } else if (root === 'item') {
      if (!around.some(({ spec }) => spec.for_each)) addProblem('`item` needs a `for_each`', key);
    } else if (root !== 'steps' && root !== 'last' && root !== 'round') {
      addProblem(`unknown name \`${root}\`: a template can use vars, steps, item, round and last`, key);
    } else if (root !== 'steps' && !around.some((outer) => outer.step.until)) {
      addProblem(`\`${root}\` needs an \`until\``, key);
    } else if (typeof member !== 'string') {
      if (root === 'steps') addProblem('name the step, as in `steps.review.text`', key);
    } else if (!source) {
      addProblem(`unknown step "${member}"`, key);
    } else if (root === 'steps' && !asSiblings(node, source) && !(key === 'until' && lineage(source).includes(node))) {
      addProblem(`"${step.name}" can't read "${member}" before that has ended: that is a cycle`, key);
    } else {
      reads.add(member);
      if (root === 'steps') link(graph, node, source);
    }
  }
  step.reads = [...reads];
}

function checkCycles({ needs }: StepGraph): void {
  const cleared = new Set<StepNode>();
  const trail: StepNode[] = [];
  function visit(node: StepNode): void {
    if (cleared.has(node)) return;
    if (trail.includes(node)) {
      const names = [...trail.slice(trail.indexOf(node)), node].map(({ step }) => step.name);
      node.addProblem(`these steps wait for each other in a cycle: ${names.join(' → ')}`, 'needs');
      return;
    }
    trail.push(node);
    for (const next of needs.get(node) ?? []) visit(next);
    trail.pop();
    cleared.add(node);
  }
  for (const node of needs.keys()) visit(node);
}

export function buildGraph(nodes: StepNode[], folder: string, vars: object): StepGraph {
  const empty = (): Map<StepNode, Set<StepNode>> => new Map(nodes.map((node) => [node, new Set()]));
  const graph: StepGraph = { follows: new Map(), needs: empty(), reads: empty() };
  const byName = new Map(nodes.map((node) => [node.step.name, node]));
  linkNeeds(graph, nodes, byName);
  for (const node of nodes) linkMentions(graph, node, byName, vars);
  linkPaths(graph, nodes, folder);
  checkWriteConflicts(graph, nodes, folder);
  checkCycles(graph);
  return graph;
}
