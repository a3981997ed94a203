// Reads a request against the real tree, data and repository.
import type { Environment } from '../../shell/environment.ts';
import { repositoryRoot } from '../../system/paths.ts';
import { type Data, readData } from './data.ts';
import type { Lexicon } from './lexicon.ts';
import { extensionsIn, unusualNames, withLikenesses } from './names.ts';
import { joinQuotations, markSettings } from './quotations.ts';
import { withDenialsSpread } from './rephrase.ts';
import { repositoryGlossary } from './repository.ts';
import { joinRights } from './rights.ts';
import { split } from './split.ts';
import { hasSense, type Token } from './token.ts';
import { readTree, type Tree } from './tree.ts';

export interface Reading {
  request: string;
  tree: Tree;
  tokens: Token[];
  /** The same request, read with the columns and values of the data file that it is about. */
  data?: Data;
}

const GIT_SENSES = /^(git|commit|branch|tag|merge|checkout|repository|blame|restore|stash|pick)$/;
/** No ordinary word is spelt so. */
const PLAINLY_A_REF = /\d|\/|^HEAD/;

export function readRequest(lexicon: Lexicon, request: string, cwd: string, env: Environment): Reading {
  const tree = readTree(cwd);
  const glossaries = [unusualNames(tree), extensionsIn(tree, (text) => lexicon.words.has(text))];
  let vocabulary = { lexicon, tree, glossaries };
  let tokens = split(vocabulary, request);
  const aboutGit = tokens.some((token) => hasSense(token, GIT_SENSES));
  const mayNameRef = tokens.some(({ values }) => !values.entry && PLAINLY_A_REF.test(values.text ?? ''));
  if ((aboutGit || mayNameRef || !tokens.some(({ values }) => values.entry ?? values.glob)) && repositoryRoot(cwd)) {
    const wider = { ...vocabulary, glossaries: [...glossaries, repositoryGlossary(request, cwd, env)] };
    const withRefs = split(wider, request);
    const refs = withRefs.filter(({ values }) => values.ref);
    // One word may be a branch's name by chance, but hardly two.
    if (aboutGit || refs.length > 1 || refs.some(({ text }) => PLAINLY_A_REF.test(text)))
      [tokens, vocabulary] = [withRefs, wider];
  }
  tokens = withLikenesses(tokens);
  const data = readData(vocabulary, request, tokens);
  tokens = withDenialsSpread(joinRights(tokens, request));
  if (data && tokens.some(({ values }) => values.file))
    tokens = markSettings(joinQuotations(tokens, data.sample, lexicon.nouns), data.sample);
  return { request, tree, tokens, data };
}
