import { lineage, type StepNode } from './parse.ts';

/** Which steps wait for which. `needs` joins only steps of the same group. */
export interface StepGraph {
  /** By `needs`, or else by the order of the file. Context travels along these. */
  follows: Map<StepNode, StepNode[]>;
  /** The steps that it follows, and those whose results or outputs it reads. */
  needs: Map<StepNode, Set<StepNode>>;
  /** The steps, in any group, whose results or outputs it reads. */
  reads: Map<StepNode, Set<StepNode>>;
}

/** The two steps, or the groups around them, that share a parent. Undefined if one contains the other. */
export function asSiblings(one: StepNode, other: StepNode): [StepNode, StepNode] | undefined {
  if (one.parent === other.parent) return one === other ? undefined : [one, other];
  const others = lineage(other);
  for (const own of lineage(one)) {
    const peer = others.find(({ parent }) => parent === own.parent);
    if (peer) return peer === own ? undefined : [own, peer];
  }
  return undefined;
}

/** Tells whether one step waits for another, however indirectly, by the links that there are now. */
export function waitingIn({ needs }: StepGraph): (one: StepNode, other: StepNode) => boolean {
  const bits = new Map([...needs.keys()].map((node, index) => [node, 1n << BigInt(index)]));
  const closures = new Map<StepNode, bigint>();
  function closureOf(node: StepNode): bigint {
    let closure = closures.get(node);
    if (closure !== undefined) return closure;
    // A cycle ends here, and is reported later.
    closure = 0n;
    closures.set(node, closure);
    for (const next of needs.get(node) ?? []) closure |= (bits.get(next) as bigint) | closureOf(next);
    closures.set(node, closure);
    return closure;
  }
  return (one, other) => {
    const pair = asSiblings(one, other);
    return pair !== undefined && (closureOf(pair[0]) & (bits.get(pair[1]) as bigint)) !== 0n;
  };
}

export function link(graph: StepGraph, reader: StepNode, source: StepNode): void {
  graph.reads.get(reader)?.add(source);
  const pair = asSiblings(reader, source);
  if (pair) graph.needs.get(pair[0])?.add(pair[1]);
}
