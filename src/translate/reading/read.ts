// Reads a request against the real tree, data and repository.
import { delimiter } from 'node:path';
import type { Environment } from '../../shell/environment.ts';
import { repositoryRoot, resolvePath } from '../../system/paths.ts';
import { type Data, readData } from './data.ts';
import type { Lexicon } from './lexicon.ts';
import { treeGlossary, type Vocabulary } from './names.ts';
import { repositoryGlossary } from './repository.ts';
import { joinRights } from './rights.ts';
import { split } from './split.ts';
import { sampleOf } from './table.ts';
import { hasSense, isMeaningful, type Token } from './token.ts';
import { readTree, type Tree } from './tree.ts';

export interface Reading {
  request: string;
  tree: Tree;
  tokens: Token[];
  /** The same request, read with the columns and values of the data file that it is about. */
  data?: Data;
}

/** Marks the words that stand in the file, and those that are a `setting=`, a `label:` or a `[heading]` there. */
function withSample(tokens: Token[], sample: string): Token[] {
  const namesBy = (pattern: RegExp): string[] => [...sample.matchAll(pattern)].map(([, name = '']) => name);
  const [settings, headings] = [namesBy(/^[ \t]*(?:export )?([\w.-]+)[ \t]*=/gm), namesBy(/^\[(.+)\]\r?$/gm)];
  const labels = namesBy(/^[ \t]*"?([\w.-]+)"?:/gm);
  return tokens.map((token) => {
    if (!isMeaningful(token)) return token;
    const isSaid = (name: string): boolean => [name, `[${name}]`].includes(token.text);
    const isFound = sample.includes(token.text);
    const values = { ...token.values, setting: settings.find(isSaid), heading: headings.find(isSaid) };
    values.label = labels.find(isSaid);
    if (isFound && !token.senses.length) values.found = values.word;
    // A capital is no sign that a word is to be looked for, unless the file has it: "as ASCII".
    if (!isFound && /^[a-z]+$/i.test(token.text) && !hasSense(token, 'quoted')) values.text = undefined;
    return { ...token, values };
  });
}

function isAboutGit(token: Token): boolean {
  const mayBeRef = !token.values.entry && /\d|\/|^HEAD/.test(token.values.text ?? '');
  return mayBeRef || hasSense(token, 'git', 'commit', 'branch', 'tag', 'merge', 'checkout', 'repository', 'restore');
}

export function readRequest(lexicon: Lexicon, request: string, cwd: string, env: Environment): Reading {
  const tree = readTree(cwd);
  const programFolders = env.PATH?.split(delimiter) ?? [];
  const vocabulary: Vocabulary = { lexicon, tree, programFolders, glossaries: [treeGlossary(tree, lexicon)] };
  const plain = split(vocabulary, request);
  const isGit = plain.some(isAboutGit) && repositoryRoot(cwd);
  const glossaries = [...vocabulary.glossaries, ...(isGit ? [repositoryGlossary(request, cwd, env)] : [])];
  const tokens = joinRights(isGit ? split({ ...vocabulary, glossaries }, request) : plain);
  const path = tokens.find(({ values }) => values.file)?.values.file;
  const sample = path && sampleOf(resolvePath(cwd, path));
  if (!path || !sample) return { request, tree, tokens };
  const data = readData(vocabulary, request, path, sample);
  if (data) data.tokens = withSample(data.tokens, sample);
  return { request, tree, tokens: withSample(tokens, sample), data };
}
