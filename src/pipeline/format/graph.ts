import { type Draft, lineage } from './draft.ts';

/** Which steps wait for which. Both maps join only steps of the same group. */
export interface Order {
  /** By `needs`, or else by the order of the file. Context travels along these. */
  follows: Map<Draft, Draft[]>;
  /** Those, and the steps whose results or outputs it reads. */
  needs: Map<Draft, Set<Draft>>;
  /** The steps, in any group, whose results or outputs it reads. */
  reads: Map<Draft, Set<Draft>>;
}

/** The two steps, or the groups around them, that stand side by side. None if one holds the other. */
export function sideBySide(one: Draft, other: Draft): [Draft, Draft] | undefined {
  if (one.parent === other.parent) return one === other ? undefined : [one, other];
  const others = lineage(other);
  for (const own of lineage(one)) {
    const peer = others.find(({ parent }) => parent === own.parent);
    if (peer) return peer === own ? undefined : [own, peer];
  }
  return undefined;
}

/** Tells whether one step waits for another, however indirectly, by the links that there are now. */
export function waitingIn({ needs }: Order): (one: Draft, other: Draft) => boolean {
  const bits = new Map([...needs.keys()].map((draft, index) => [draft, 1n << BigInt(index)]));
  const closures = new Map<Draft, bigint>();
  function closureOf(draft: Draft): bigint {
    let closure = closures.get(draft);
    if (closure !== undefined) return closure;
    // A cycle ends here, and is reported later.
    closure = 0n;
    closures.set(draft, closure);
    for (const next of needs.get(draft) ?? []) closure |= (bits.get(next) as bigint) | closureOf(next);
    closures.set(draft, closure);
    return closure;
  }
  return (one, other) => {
    const pair = sideBySide(one, other);
    return pair !== undefined && (closureOf(pair[0]) & (bits.get(pair[1]) as bigint)) !== 0n;
  };
}

export function link(order: Order, reader: Draft, source: Draft): void {
  order.reads.get(reader)?.add(source);
  const pair = sideBySide(reader, source);
  if (pair) order.needs.get(pair[0])?.add(pair[1]);
}
