// Chooses the parts that account for what a recipe's own phrasing leaves.
import type { Token } from '../reading/token.ts';
import type { Part } from './format.ts';
import { type Match, matchesOf } from './phrasing.ts';
import { type Fragments, fill } from './template.ts';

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

/** Slots whose fragments end up inside single quotes. */
const QUOTED_SLOTS = /^(where|glob|unlike|format|address)$/;

export function fitsOf(part: Part, form: string, tokens: Token[], defaults: Fragments): Fit[] {
  const [, slot = '', template = ''] = /^(\S*) ?(.*)/.exec(form) ?? [];
  const context = QUOTED_SLOTS.test(slot) ? 'quoted' : 'shell';
  return matchesOf(part.phrasings, tokens).flatMap((match) => {
    // A list in the request, such as "except a and b", gives one fragment an item.
    const [name, items = []] = Object.entries(match.slots).find(([, values]) => values.length > 1) ?? [];
    const variants = name ? items.map((item) => ({ ...match.slots, [name]: [item] })) : [match.slots];
    const fragments = variants.flatMap((slots) => fill(template, slots, defaults, context) ?? []);
    const note = part.note && fill(part.note, match.slots, defaults, 'prose');
    return fragments.length && match.used.length ? { part, match, slot, fragments, note } : [];
  });
}

/** Takes each fit, strongest first, whose words are still free. `own` are the recipe's own parts. */
export function chooseFits(core: Match, available: Fit[], own: Part[]): Fit[] {
  const used = new Set(core.used);
  const fits: Fit[] = [];
  for (const fit of available.toSorted((a, b) => b.match.strength - a.match.strength)) {
    const { used: wanted, slots } = fit.match;
    // One word may both call for a recipe and adjust it, as "descending" does for a sort.
    const isWord = own.includes(fit.part) && wanted.length === 1 && !Object.keys(slots).length;
    const adjusts = isWord && wanted.every((at) => core.used.includes(at));
    if (!adjusts && wanted.some((at) => used.has(at))) continue;
    for (const at of wanted) used.add(at);
    fits.push(adjusts ? { ...fit, match: { ...fit.match, strength: 0 } } : fit);
  }
  return fits.sort((a, b) => Math.min(...a.match.used) - Math.min(...b.match.used));
}

export function additionsOf(fits: Fit[]): Additions {
  const added: Additions = {};
  for (const { slot, fragments } of fits) if (slot) added[slot] = [...new Set([...(added[slot] ?? []), ...fragments])];
  return added;
}
