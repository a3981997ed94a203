// Chooses the parts that account for what a recipe's own phrasing leaves.
import type { Token } from '../reading/token.ts';
import type { Forms, Part } from './format.ts';
import { type Match, matchesOf } from './phrasing.ts';
import { type Filling, fill } from './template.ts';

/** One place where a part fits, and what it would add. */
export interface Fit {
  part: Part;
  match: Match;
  slot: string;
  fragments: string[];
  note?: string;
}

/** What the parts of a request added to each slot, in the request's order. */
export type Additions = Record<string, string[] | undefined>;

export interface Assembly {
  fits: Fit[];
  used: Set<number>;
  strength: number;
  added: Additions;
}

/** Slots whose fragments end up inside single quotes. */
const QUOTED_SLOTS = /^(where|glob|unlike|format|address)$/;

export function fitsOf(
  part: Part,
  tokens: Token[],
  formOf: (forms: Forms) => string,
  defaults: Filling['fragments'],
): Fit[] {
  const [, slot = '', template = ''] = /^(\S*) ?(.*)/.exec(formOf(part.forms)) ?? [];
  const context = QUOTED_SLOTS.test(slot) ? 'quoted' : 'shell';
  return matchesOf(part.phrasings, tokens).flatMap((match) => {
    // A list in the request, such as "except a and b", gives one fragment an item.
    const [name, items = []] = Object.entries(match.slots).find(([, values]) => values.length > 1) ?? [];
    const variants = name ? items.map((item) => ({ ...match.slots, [name]: [item] })) : [match.slots];
    const fragments = variants.flatMap((slots) => fill(template, { slots, fragments: defaults }, context) ?? []);
    const note = part.note && fill(part.note, { slots: match.slots, fragments: defaults }, 'prose');
    return fragments.length && match.used.length ? { part, match, slot, fragments, note } : [];
  });
}

/** Takes each fit, strongest first, whose words are still free. `own` are the recipe's own parts. */
export function assemble(core: Match, available: Fit[], own: Part[]): Assembly {
  const used = new Set(core.used);
  const fits: Fit[] = [];
  let strength = core.strength;
  for (const fit of available.toSorted((a, b) => b.match.strength - a.match.strength)) {
    const {
      used: [first = -1, ...more],
      slots,
    } = fit.match;
    // One word may both call for a recipe and adjust it, as "descending" does for a sort.
    const adjusts = own.includes(fit.part) && !more.length && !Object.keys(slots).length && core.used.includes(first);
    if (!adjusts && fit.match.used.some((at) => used.has(at))) continue;
    for (const at of fit.match.used) used.add(at);
    if (!adjusts) strength += fit.match.strength * (fit.slot ? 0.9 : 0.5);
    fits.push(fit);
  }
  fits.sort((a, b) => Math.min(...a.match.used) - Math.min(...b.match.used));
  const added: Additions = {};
  for (const { slot, fragments } of fits) added[slot] = [...(added[slot] ?? []), ...fragments];
  return { fits, used, strength, added };
}
