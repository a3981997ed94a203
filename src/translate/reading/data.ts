// Reads a request again as a question about a data file: its columns, its values, and a second file to look them up in.
import { basename, dirname } from 'node:path';
import { resolvePath } from '../../system/paths.ts';
import type { Vocabulary } from './chunks.ts';
import { tableGlossaries } from './columns.ts';
import { definedNames, withoutDefinitions, withoutListing } from './definitions.ts';
import { withDerived } from './derived.ts';
import { logTable } from './logs.ts';
import { lookupIn, withLookup } from './lookup.ts';
import { impliedFile } from './names.ts';
import { joinColumnPhrases, withPlaces } from './places.ts';
import { joinQuotations, withoutIdleText } from './quotations.ts';
import { split } from './split.ts';
import { delimitedTable, jsonTable, linesOf, sampleOf, type Table } from './table.ts';
import { type Glossary, hasSense, stems, type Token, WEIGHT } from './token.ts';
import { stemOf, type Tree } from './tree.ts';

export interface Data {
  /** The files, which all have the first one's columns. */
  paths: string[];
  sample: string;
  table: Table;
  tokens: Token[];
}

const MAX_FILES = 12;

function tableOf(path: string, sample: string, request: string): Table {
  const [name, lines] = [path.replace(/\.gz$/, ''), linesOf(sample)];
  return withDerived(
    jsonTable(sample, lines, request) ?? logTable(name, lines) ?? delimitedTable(name, lines, sample.includes('\r\n')),
  );
}

/** The tokens that name the data, and its files: one, several joined by "and", or those that a pattern matches. */
function sourcesOf(tokens: Token[], tree: Tree): { naming: Token[]; paths: string[] } {
  const weighty = tokens.filter((token) => token.weight > 0 || hasSense(token, /^and$/));
  const first = weighty.findIndex(({ values }) => values.file);
  const naming = weighty.slice(first, first + 1);
  const isAlike = ({ values }: Token): boolean =>
    values.file?.split('.').at(-1) === naming[0]?.values.file?.split('.').at(-1);
  for (
    let at = first + 2;
    naming[0] && hasSense(weighty[at - 1], /^and$/) && weighty[at] && isAlike(weighty[at] as Token);
    at += 2
  )
    naming.push(weighty[at] as Token);
  if (first >= 0) return { naming, paths: naming.map(({ values }) => values.file as string) };
  const pattern = tokens.find(({ values }) => /^\S*\*\S*\.(csv|tsv|log|jsonl)$/.test(values.glob ?? '') && !values.dir);
  const folder = tokens.find(({ values }) => values.dir);
  const glob = pattern?.values.glob ?? '';
  const home = glob.includes('/') ? dirname(glob) : folder?.values.dir;
  const [start = '', end = ''] = basename(glob).split(/\*.*?(?=[^*]*$)/);
  const paths = tree.entries.flatMap(({ path }) =>
    path.startsWith(`${home}/`) &&
    basename(path).startsWith(start) &&
    path.endsWith(end) &&
    (!glob.includes('/') || dirname(path) === home)
      ? path
      : [],
  );
  if (!pattern || paths.length > MAX_FILES) return { naming: [], paths: [] };
  return { naming: [pattern, ...(folder ? [folder] : [])], paths: paths.sort() };
}

export function readData(vocabulary: Vocabulary, request: string, plain: Token[]): Data | undefined {
  const { tree, lexicon, glossaries } = vocabulary;
  const { naming, paths } = sourcesOf(plain, tree);
  const path = paths[0] ?? impliedFile(tree, request, lexicon.nouns);
  const sample = path && sampleOf(resolvePath(tree.cwd, path));
  if (!path || !sample) return undefined;
  const table = tableOf(path, sample, request);
  const second = plain.find(({ values }) => values.file && values.file !== path && !paths.includes(values.file))?.values
    .file;
  const lookup = second ? lookupIn(second, resolvePath(tree.cwd, second), table) : undefined;
  const asked = withoutListing(request, table, lookup);
  if (lookup) table.columns.push(...lookup.columns, lookup.test);
  // What a file is named after is what its rows are: the orders in orders.csv.
  const subjects = stems(stemOf(path)).flatMap((stem) => [
    stem,
    ...(lexicon.nouns.find((group) => group.includes(stem)) ?? []),
  ]);
  const rows: Glossary = new Map(subjects.map((name) => [name, { senses: ['row'], weight: WEIGHT.vague }]));
  const known = [...glossaries, ...tableGlossaries(table, asked, lexicon), rows];
  const wordsWith = (own: Glossary): Token[] =>
    withPlaces(split({ ...vocabulary, glossaries: [own, ...known] }, asked), table);
  const undefinedWords = wordsWith(new Map());
  const defined = definedNames(undefinedWords, table);
  const words = defined.size ? wordsWith(defined) : undefinedWords;
  const isSource = ({ text, values }: Token): boolean =>
    values.file ? paths.includes(values.file) || values.file === path : naming.some((one) => one.text === text);
  const marked = withoutIdleText(withoutDefinitions(joinColumnPhrases(words, table)), sample).map((token) =>
    isSource(token) ? { ...token, senses: ['source'], values: { entry: token.values.file ?? token.text } } : token,
  );
  const tabular = lookup ? withLookup(marked, lookup) : marked;
  const tokens = table.header || table.language === 'jq' ? tabular : joinQuotations(tabular, sample, lexicon.nouns);
  return { paths: paths.length ? paths : [path], sample, table, tokens };
}
