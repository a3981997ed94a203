// The names that a git repository gives a meaning: its authors, branches, tags and commits.

import type { Environment } from '../../shell/environment.ts';
import { askGit } from '../../system/git.ts';
import { type Glossary, WEIGHT } from './token.ts';

const GIT_TIMEOUT_MS = 500;
const REVISION = /\bHEAD[~^]\d*|\b(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,40}\b/g;

export function repositoryGlossary(request: string, cwd: string, env: Environment): Glossary {
  const glossary: Glossary = new Map();
  const ask = (...args: string[]): string[] =>
    (askGit(cwd, env, args, GIT_TIMEOUT_MS) ?? []).map((text) => text.trim()).filter(Boolean);
  for (const author of ask('rev-list', '--all', '-n', '500', '--no-commit-header', '--format=%an%x00')) {
    for (const name of [author, ...author.split(' ')])
      glossary.set(name.toLowerCase(), { values: { author: name }, weight: WEIGHT.firm });
  }
  const refs = ask('for-each-ref', '--count=500', '--format=%(refname:short)%00').filter((ref) => ref !== 'stash');
  for (const ref of ['HEAD', ...refs, ...(request.match(REVISION) ?? [])]) {
    glossary.set(ref.toLowerCase(), { values: { ref, word: ref }, weight: WEIGHT.firm });
  }
  return glossary;
}
