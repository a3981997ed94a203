// A second file that a request names: a list to look rows up in, or a table to join.
import { type Column, delimitedTable, linesOf, sampleOf, type Table } from './table.ts';
import { hasSense, type Token } from './token.ts';

export interface Lookup {
  path: string;
  /** Whether a row's key is in that file. */
  test: Column;
  /** That file's own columns, for the row with the same key. */
  columns: Column[];
}

/** The key is the pair of columns that share the most values. `location` is where `path` leads. */
export function lookupIn(path: string, location: string, { columns, language }: Table): Lookup | undefined {
  const sample = language === 'awk' && !path.endsWith('.gz') && sampleOf(location);
  if (!sample) return undefined;
  const other = delimitedTable(path, linesOf(sample), false);
  const distinct = columns.map((own) => [...new Set(own.cells)]);
  const pairs = other.columns.flatMap(({ cells, names: [name] }, at) => {
    const known = new Set(cells);
    return columns.map((own, place) => {
      const shared = (distinct[place] ?? []).filter((cell) => cell && known.has(cell)).length;
      const isKey = own.names[0] === name || /id$/i.test(`${own.names[0]}`) || /id$/i.test(`${name}`);
      return { key: own.code, at, merit: shared * (isKey ? 2 : 1) };
    });
  });
  const [best] = pairs.sort((a, b) => b.merit - a.merit);
  if (!best?.merit) return undefined;
  const store = `for (i in field) other[field[${best.at + 1}], i] = field[i]`;
  const setup = `NR == FNR { sub(/\\r$/, ""); split($0, field, ${JSON.stringify(other.separator)}); ${store}; next }`;
  const own = other.columns.map((column, at) => ({
    ...column,
    code: `other[${best.key}, ${at + 1}]`,
    setup,
    from: path,
  }));
  return {
    path,
    test: { names: [], code: `(${best.key}, 1) in other`, cells: [], setup, from: path },
    columns: own.filter(({ names }, at) => names.length && at !== best.at),
  };
}

/** Marks the second file's name, and drops "column 3 of" beside it: its key is known already. */
export function withLookup(tokens: Token[], { path, test }: Lookup): Token[] {
  const beside = (at: number, step: number): Token | undefined =>
    tokens[at + step]?.weight === 0 && !hasSense(tokens[at + step], /^pause$/)
      ? beside(at + step, step)
      : tokens[at + step];
  return tokens.flatMap((token, at) => {
    if (token.values.file === path) return { ...token, values: { ...token.values, listed: test.code } };
    return hasSense(token, /^placed$/) && [1, -1].some((step) => beside(at, step)?.values.file === path) ? [] : token;
  });
}
