// `/init` and `/review`: commands that write a request to the agent.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Gate } from '../../gate/types.ts';
import { UsageError } from '../../system/errors.ts';
import { gitOutput } from '../../system/git.ts';
import { displayPath, repositoryRoot } from '../../system/paths.ts';
import type { Task } from './commands.ts';

const INIT = `It is read by coding agents at the start of every conversation, so keep it under 60 lines. First look at the README, \
the build and CI files, the layout, a few source and test files, the latest commit subjects, and any rules for other tools \
(CLAUDE.md, .cursor/rules, .github/copilot-instructions.md). Give the exact commands to build, lint, run all tests and run one; \
the architecture that takes several files to see; and the conventions and traps particular to this project. \
State only what you found, with no general advice and no secrets. Change no other file.`;

const REVIEW = `Change nothing: only commands that are proved to only read will run, so tests can't. Read the code around each change, and its callers. \
Report faults that these changes bring in: wrong behaviour, security, lost data, broken callers, missing tests, a breach of the project's \
instructions. Leave out taste, and what you can't support from the code. List them worst first, each with its severity, path:line, \
the input that triggers it, and a fix in a sentence. If there is none, say so. End with a one-line verdict.`;

const withWishes = (request: string, words: string): string =>
  words ? `${request}\n\nThe user adds: ${words}` : request;

export function initTask({ cwd }: Gate, words: string): Task {
  const path = join(repositoryRoot(cwd) ?? cwd, 'AGENTS.md');
  const name = displayPath(cwd, path);
  const goal = existsSync(path)
    ? `Read ${name}, and improve it with small edits: keep what its authors wrote, mend what is out of date, and add what is missing.`
    : `Write ${name} for this project. A CLAUDE.md beside it will no longer be read, so carry over all of it that holds.`;
  return { request: withWishes(`${goal} ${INIT}`, words) };
}

type Git = (...args: string[]) => string | undefined;

/** False where it is not known: to compare files, git would run the repository's own filters outside the sandbox. */
function isUnchangedSince(git: Git, commit: string): boolean {
  if (git('config', '--local', '--includes', '--get-regexp', '^filter\\.') !== '') return false;
  const changed = git(
    'diff',
    '--name-only',
    '--no-ext-diff',
    '--no-textconv',
    '--ignore-submodules=dirty',
    commit,
    '--',
  );
  return changed === '' && git('ls-files', '--others', '--exclude-standard', ':/') === '';
}

/** `text` is a branch or a commit to compare with, or what to look at, or the one and then the other. */
export function reviewTask({ cwd, env }: Gate, text: string): Task {
  if (!repositoryRoot(cwd))
    throw new UsageError('/review needs a git repository.', "/diff shows the agent's latest change.");
  const git: Git = (...args) => gitOutput(cwd, env, args)?.trim();
  const commitOf = (name: string): string | undefined =>
    git('rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`);
  const [first = ''] = text.split(/\s/);
  const other = first && commitOf(first);
  if (!other && /^[!-~]+$/.test(text))
    throw new UsageError(`There is no branch or commit "${text}".`, 'To say what to look at, use several words.');
  const base = other ? git('merge-base', 'HEAD', other) : commitOf('HEAD');
  if (other && !base) throw new UsageError(`HEAD and ${first} have no commit in common.`);
  const subject = other ? `changes since this branch left ${first}` : 'uncommitted changes';
  if (base && isUnchangedSince(git, base))
    throw new UsageError(`There are no ${subject}.`, other ? undefined : '/review BRANCH compares with a branch.');
  const diff = base ? `\`git diff ${base.slice(0, 12)}\` shows them, and ` : '';
  const request = `Review the ${subject}. ${diff}\`git status --short -uall\` lists the new files, which count too. ${REVIEW}`;
  return { request: withWishes(request, other ? text.slice(first.length).trim() : text), readOnly: 'review' };
}
