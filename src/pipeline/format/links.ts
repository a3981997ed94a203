import { checkWriteConflicts, linkPaths } from './file-links.ts';
import { asSiblings, link, type StepGraph } from './graph.ts';
import { lineage, listOf, type StepNode } from './parse.ts';

type Mention = StepNode['mentions'][number];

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

function varProblem({ step }: StepNode, { key, name: [, name] }: Mention, vars: object): string | undefined {
  const optional = key === 'if' || key === 'until' || /\{%|\|\s*default/.test(JSON.stringify(step[key as 'prompt']));
  if (typeof name !== 'string' || name in vars || optional) return undefined;
  return `\`vars.${name}\` has no value: add it to \`vars\`, or pass --var ${name}=…`;
}

/** Why a template can't use this name here, if it can't. */
function scopeProblem(node: StepNode, mention: Mention, vars: object): string | undefined {
  const [root, member] = mention.name;
  // A step's own `for_each` is worked out before it has an item or a round.
  const around = lineage(mention.key === 'for_each' ? node.parent : node);
  if (root === 'vars') return varProblem(node, mention, vars);
  // Text from a model or a file must not become a command.
  if (mention.key === 'check') return '`check` can use only `vars`';
  if (root === 'item') return around.some(({ spec }) => spec.for_each) ? undefined : '`item` needs a `for_each`';
  if (root === 'steps') return typeof member === 'string' ? undefined : 'name the step, as in `steps.review.text`';
  if (root !== 'last' && root !== 'round') {
    return `unknown name \`${root}\`: a template can use vars, steps, item, round and last`;
  }
  return around.some(({ step }) => step.until) ? undefined : `\`${root}\` needs an \`until\``;
}

/** Records that a template reads another step's result. With `steps.NAME` it must also wait for that step. */
function linkResult(graph: StepGraph, node: StepNode, { key, name: [root] }: Mention, source: StepNode): void {
  const { step } = node;
  const { name } = source.step;
  if (!step.reads.includes(name)) step.reads.push(name);
  if (root !== 'steps') return;
  if (asSiblings(node, source) || (key === 'until' && lineage(source).includes(node))) link(graph, node, source);
  else node.addProblem(`"${step.name}" can't read "${name}" before that has ended: that is a cycle`, key);
}

function linkMentions(graph: StepGraph, node: StepNode, byName: Map<string, StepNode>, vars: object): void {
  for (const mention of node.mentions) {
    const [root, member] = mention.name;
    const problem = scopeProblem(node, mention, vars);
    if (problem) node.addProblem(problem, mention.key);
    if (problem || root === 'vars' || root === 'item' || typeof member !== 'string') continue;
    const source = byName.get(member);
    if (source) linkResult(graph, node, mention, source);
    else node.addProblem(`unknown step "${member}"`, mention.key);
  }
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
