// Reads a request against the real tree, data and repository.
import { askGit } from '../../gate/git.ts';
import type { Environment } from '../../shell/environment.ts';
import { repositoryRoot, resolvePath } from '../../system/paths.ts';
import { joinColumnPhrases, tableGlossaries } from './columns.ts';
import type { Lexicon } from './lexicon.ts';
import { logTable } from './logs.ts';
import { extensionsIn, impliedFile, unusualNames } from './names.ts';
import { split } from './split.ts';
import { delimitedTable, jsonTable, SAMPLE_ROWS, sampleOf, type Table } from './table.ts';
import { type Glossary, merge, stems, type Token, WEIGHT } from './token.ts';
import { readTree, stemOf, type Tree } from './tree.ts';

export interface Reading {
  request: string;
  tree: Tree;
  tokens: Token[];
  /** The same request, read with the columns and values of the data file that it is about. */
  data?: { path: string; sample: string; table: Table; tokens: Token[] };
}

const GIT_SENSES = /^(git|commit|branch|tag|merge|checkout|repository|blame|restore)$/;
const GIT_TIMEOUT_MS = 500;

function repositoryGlossary(cwd: string, env: Environment): Glossary {
  const glossary: Glossary = new Map();
  const ask = (...args: string[]): string[] =>
    (askGit(cwd, env, args, GIT_TIMEOUT_MS) ?? []).map((text) => text.trim());
  for (const author of ask('rev-list', '--all', '-n', '500', '--no-commit-header', '--format=%an%x00').filter(
    Boolean,
  )) {
    for (const name of [author, ...author.split(' ')]) {
      glossary.set(name.toLowerCase(), { values: { author: name }, weight: WEIGHT.firm });
    }
  }
  for (const ref of ['HEAD', ...ask('for-each-ref', '--count=500', '--format=%(refname:short)%00')].filter(Boolean)) {
    glossary.set(ref.toLowerCase(), { values: { ref, word: ref }, weight: WEIGHT.firm });
  }
  return glossary;
}

/** Unquoted words that stand in the file, such as `connection refused`, are text to look for. */
function joinQuotations(tokens: Token[], sample: string): Token[] {
  const lower = sample.toLowerCase();
  const joined: Token[] = [];
  const isPlain = ({ values, weight }: Token): boolean => weight > 0 && !values.file && !values.n && !values.column;
  for (let at = 0; at < tokens.length; at++) {
    const quotation = [4, 3, 2, 1]
      .map((length) => tokens.slice(at, at + length))
      .find((run) => {
        const isNews = run.length > 1 ? run.some((token) => token.weight > WEIGHT.vague) : !run[0]?.senses.length;
        const text = run.map((token) => token.text.toLowerCase()).join(' ');
        const ends = [run[0], run.at(-1)].every((token) => token && isPlain(token) && !token.values.value);
        return isNews && ends && text.length > 1 && lower.includes(text);
      });
    const token = tokens[at] as Token;
    if (!quotation || (quotation.length === 1 && token.values.text)) {
      joined.push(token);
      continue;
    }
    const said = quotation.map(({ text }) => text).join(' ');
    const start = lower.indexOf(said.toLowerCase());
    const text = sample.includes(said) ? said : sample.slice(start, start + said.length);
    const meaning = { values: { text, word: text }, weight: WEIGHT.firm };
    joined.push(merge(said, quotation.length > 1 ? [meaning] : [{ values: meaning.values }, token]));
    at += quotation.length - 1;
  }
  return joined;
}

/** Marks the words that are set in a file of `name = value` lines. */
function markSettings(tokens: Token[], sample: string): Token[] {
  const names = [...sample.matchAll(/^[ \t]*([\w.-]+)[ \t]*[=:]/gm)].map(([, name = '']) => name);
  return tokens.map((token) => {
    const setting = names.find((name) => name.toLowerCase() === token.text.toLowerCase().replaceAll(' ', '_'));
    return setting && token.weight ? { ...token, values: { ...token.values, setting } } : token;
  });
}

/** An unquoted name that is in no row, or in all, is not what picks the rows: "HTTP status". */
function withoutIdleText(tokens: Token[], sample: string): Token[] {
  const lines = sample.trimEnd().split('\n', SAMPLE_ROWS);
  return tokens.map((token) => {
    const { text, ...values } = token.values;
    if (!text || token.senses.includes('quoted')) return token;
    if (values.new && !sample.includes(text)) return { ...token, values };
    if (!/^[a-z]+$/i.test(text)) return token;
    const holding = lines.filter((line) => line.includes(text)).length;
    if (holding < lines.length && (holding || text === text.toUpperCase())) return token;
    const isIdle = !values.column && !values.value && !values.key && !token.senses.length;
    return { ...token, values, weight: isIdle ? WEIGHT[holding ? 'vague' : 'unknown'] : token.weight };
  });
}

function tableOf(path: string, sample: string, request: string): Table {
  const lines = sample.split(/\r?\n/, SAMPLE_ROWS).filter((line) => line.trim());
  return (
    jsonTable(sample, lines, request) ?? logTable(path, lines) ?? delimitedTable(path, lines, sample.includes('\r\n'))
  );
}

export function readRequest(lexicon: Lexicon, request: string, cwd: string, env: Environment): Reading {
  const tree = readTree(cwd);
  const glossaries = [unusualNames(tree), extensionsIn(tree, (text) => lexicon.words.has(text))];
  const splitWith = (...more: Glossary[]): Token[] =>
    split({ lexicon, tree, glossaries: [...glossaries, ...more] }, request);
  let tokens = splitWith();
  const aboutGit = tokens.some(({ senses }) => senses.some((sense) => GIT_SENSES.test(sense)));
  if ((aboutGit || !tokens.some(({ values }) => values.entry ?? values.glob)) && repositoryRoot(cwd)) {
    const withRefs = splitWith(repositoryGlossary(cwd, env));
    // One word may be a branch's name by chance, but hardly two.
    if (aboutGit || withRefs.filter(({ values }) => values.ref).length > 1) tokens = withRefs;
  }

  const named = tokens.find(({ values }) => values.file)?.values.file;
  const path = named ?? impliedFile(tree, request, lexicon.nouns);
  const sample = path && sampleOf(resolvePath(cwd, path));
  if (!path || !sample) return { request, tree, tokens };
  const table = tableOf(path, sample, request);
  // What a file is named after is what its rows are: the orders in orders.csv.
  const subjects = stems(stemOf(path)).flatMap((stem) => [
    stem,
    ...(lexicon.nouns.find((group) => group.includes(stem)) ?? []),
  ]);
  const rows: Glossary = new Map(subjects.map((name) => [name, { senses: ['row'], weight: WEIGHT.vague }]));
  const tabular = withoutIdleText(
    joinColumnPhrases(splitWith(...tableGlossaries(table, request, lexicon.nouns), rows), table),
    sample,
  );
  const data = {
    path,
    sample,
    table,
    tokens: table.header || table.language === 'jq' ? tabular : joinQuotations(tabular, sample),
  };
  return { request, tree, tokens: named ? markSettings(joinQuotations(tokens, sample), sample) : tokens, data };
}
