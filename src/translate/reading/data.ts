// Reads a request again as a question about a data file: its columns, its values, and a second file to look them up in.
import picomatch from 'picomatch';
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

/** The tokens that name the data, and its files. */
interface Sources {
  naming: Token[];
  paths: string[];
}

/** The first file that is named, and those of its kind that "and" joins to it. */
function namedSources(tokens: Token[]): Sources | undefined {
  const words = tokens.filter((token) => token.weight > 0 || hasSense(token, /^and$/));
  const first = words.findIndex(({ values }) => values.file);
  if (first < 0) return undefined;
  const kindAt = (at: number): string | undefined => words[at]?.values.file?.split('.').at(-1);
  let last = first;
  while (hasSense(words[last + 1], /^and$/) && kindAt(last + 2) === kindAt(first)) last += 2;
  const naming = words.slice(first, last + 1).filter(({ values }) => values.file);
  return { naming, paths: naming.flatMap(({ values }) => values.file ?? []) };
}

/** The files that `data/*.csv` or "the CSV files in data" stands for, if they are few and all are known. */
function matchedSources(tokens: Token[], { entries, complete }: Tree): Sources | undefined {
  const pattern = tokens.find(({ values }) => /^\S*\*\S*\.(csv|tsv|log|jsonl)$/.test(values.glob ?? '') && !values.dir);
  const folder = tokens.find(({ values }) => values.dir);
  const glob = pattern?.values.glob ?? '';
  if (!pattern || !complete || !(folder || glob.includes('/'))) return undefined;
  const matches = picomatch(glob.includes('/') ? glob : `${folder?.values.dir}/**/${glob}`);
  const paths = entries.flatMap(({ path }) => (matches(path) ? path : [])).sort();
  return paths.length > MAX_FILES ? undefined : { naming: folder ? [pattern, folder] : [pattern], paths };
}

export function readData(vocabulary: Vocabulary, request: string, plain: Token[]): Data | undefined {
  const { tree, lexicon, glossaries } = vocabulary;
  const { naming = [], paths = [] } = namedSources(plain) ?? matchedSources(plain, tree) ?? {};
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
  const plainWords = wordsWith(new Map());
  const defined = definedNames(plainWords, table);
  const words = defined.size ? wordsWith(defined) : plainWords;
  const isSource = ({ text, values }: Token): boolean =>
    values.file ? paths.includes(values.file) || values.file === path : naming.some((one) => one.text === text);
  const marked = withoutIdleText(withoutDefinitions(joinColumnPhrases(words, table)), sample).map((token) =>
    isSource(token) ? { ...token, senses: ['source'], values: { entry: token.values.file ?? token.text } } : token,
  );
  const tabular = lookup ? withLookup(marked, lookup) : marked;
  const tokens = table.header || table.language === 'jq' ? tabular : joinQuotations(tabular, sample, lexicon.nouns);
  return { paths: paths.length ? paths : [path], sample, table, tokens };
}
