import { stems } from './reading/token.ts';

const COMMON = new Set(
  'a all an and are for from how in is it me my of on show that the this to what which with'.split(' '),
);

/** The English words of a text without their endings, and its Chinese as overlapping pairs of characters. */
function termsOf(text: string): Set<string> {
  const words = (text.toLowerCase().match(/[a-z][a-z\d]+/g) ?? []).filter((word) => !COMMON.has(word));
  const pairs = [...text.matchAll(/(?=(\p{Script=Han}{2}))/gu)].map(([, pair = '']) => pair);
  return new Set([...words.map((word) => (stems(word)[1] ?? word).replace(/e$/, '')), ...pairs]);
}

/** The items that share the most with a request, where a term that few of them have counts for more. */
export function mostRelevant<Item>(
  items: Item[],
  textOf: (item: Item) => string,
  request: string,
  most: number,
  least = 1,
): Item[] {
  const wanted = [...termsOf(request)];
  const shares = items.map((item) => {
    const terms = termsOf(textOf(item));
    return { item, shared: wanted.filter((term) => terms.has(term)) };
  });
  const holders = new Map(wanted.map((term) => [term, shares.filter(({ shared }) => shared.includes(term)).length]));
  const rarity = (term: string): number => Math.log(1 + items.length / (holders.get(term) ?? 1));
  const ranked = shares
    .filter(({ shared }) => shared.length >= Math.max(1, Math.min(least, wanted.length)))
    .map(({ item, shared }) => ({ item, score: shared.reduce((sum, term) => sum + rarity(term), 0) }))
    .sort((a, b) => b.score - a.score);
  return ranked.flatMap(({ item, score }) => (score >= (ranked[0]?.score ?? 0) / 2 ? item : [])).slice(0, most);
}
