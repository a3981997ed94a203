// An example from a tool description, or a habit, serves as a recipe: its names and numbers are its slots.
import { shellQuote } from '../../system/text.ts';
import type { Example } from '../descriptions/parse.ts';
import { stems, type Token, WEIGHT } from '../reading/token.ts';

const isSameWord = (a: Token, b: Token): boolean =>
  (a.senses[0] !== undefined && a.senses[0] !== 'thing' && a.senses[0] !== 'quoted' && a.senses[0] === b.senses[0]) ||
  stems(a.text.toLowerCase()).some((stem) => stems(b.text.toLowerCase()).includes(stem));

/** The example's command for a request that differs from the example's only in words that the command repeats. */
export function adapt({ command }: Example, own: Token[], asked: Token[]): string | undefined {
  const lacking = (tokens: Token[], others: Token[]): Token[] =>
    tokens.filter((token) => token.weight > WEIGHT.vague && !others.some((other) => isSameWord(token, other)));
  const [old, fresh] = [lacking(own, asked), lacking(asked, own)];
  const kept = own.filter((token) => token.weight > WEIGHT.vague).length - old.length;
  // Names in another order are another request: "copy a to b" is not "copy b to a".
  const order = (tokens: Token[], others: Token[]): string =>
    tokens
      .flatMap(({ text, values }) =>
        (values.n ?? values.text ?? values.entry) && others.some((other) => other.text === text) ? text : [],
      )
      .join();
  if (old.length !== fresh.length || !kept || order(own, asked) !== order(asked, own)) return undefined;
  const words = command.split(/(\s+|=)/);
  const values = new Map(old.map((token, at) => [token.values.n ?? token.text, { token, to: fresh[at] as Token }]));
  for (const [value, { token, to }] of values) {
    const isOnce = words.filter((word) => word === value).length === 1;
    const isName = Boolean(to.values.n ?? to.values.text ?? to.values.entry) || to.weight === WEIGHT.unknown;
    // Inside quotes, Tiller's own quoting would be wrong.
    if (!isOnce || !isName || /['"]/.test(command) || Boolean(token.values.n) !== Boolean(to.values.n))
      return undefined;
  }
  const replacement = (word: string): string => {
    const to = values.get(word)?.to;
    return to ? shellQuote(to.values.n ?? to.text) : word;
  };
  return words.map(replacement).join('');
}
