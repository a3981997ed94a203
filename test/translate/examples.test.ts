// Each recipe's examples: the rules must choose that recipe, and its command must do what the example says.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { library } from '../../src/translate/library/index.ts';
import { topicsOf } from '../../src/translate/recipes/index.ts';
import { scratch } from '../support/home.ts';
import { FIXTURE, offered } from './support.ts';

const tree = realpathSync(mkdtempSync(join(tmpdir(), 'tiller-test-')));
const env = { PATH: process.env.PATH, HOME: tree, LC_ALL: 'C.UTF-8', TZ: 'UTC' };
const bash = (script, cwd) =>
  spawnSync('bash', ['-c', script], { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });
execFileSync('bash', [FIXTURE], { cwd: tree, env });
afterAll(() => rmSync(tree, { recursive: true }));

const examples = library.recipes.flatMap((recipe) => recipe.examples.map((line) => [...line.split(/ => ?/), recipe]));

const isOnlyCompared = (recipe) => recipe.examples.some((line) => line.includes('=> ~ '));

test('every recipe has an example', () => {
  expect(library.recipes.filter((recipe) => !recipe.examples.length)).toEqual([]);
});

test.each(examples)('%s', (request, expected, recipe) => {
  const candidates = offered(request, tree);
  const [best] = candidates;
  const own = candidates.find((candidate) => candidate.recipe === recipe);
  expect(own, best?.command).toBeDefined();
  expect(
    bash(`bash -n <<'END'\n${offered(request, tree, true).find((one) => one.recipe === recipe).command}\nEND`, tree)
      .stderr,
  ).toBe('');
  // Where two recipes say the same thing, either may be chosen, and both must be right.
  expect(isOnlyCompared(best.recipe) && !isOnlyCompared(recipe), best.command).toBe(false);
  for (const { command, changes } of new Set([best, own])) {
    // What would signal a process, reach the network or change the system is only compared as text.
    if (expected.startsWith('~ ')) {
      expect(command).toMatch(new RegExp(`^(${expected.slice(2)})$`));
    } else if (expected.startsWith('$ ')) {
      const copy = scratch();
      execFileSync('cp', ['-pPR', `${tree}/.`, copy]);
      const { stderr } = bash(command, copy);
      expect(bash(expected.slice(2), copy).status, `${command}\n${stderr}`).toBe(0);
    } else {
      expect(changes, command).toBe(false);
      const { stdout, stderr } = bash(command, tree);
      expect((stdout + stderr).replace(/\s+/g, ' ').trim(), command).toMatch(new RegExp(`^(${expected})$`));
    }
  }
});

// The model is shown these. After a change to the library, `npx vitest run examples -u` writes them anew.
test('library/examples.txt has the command of each example', async () => {
  const rows = examples.map(([request, , recipe]) => {
    const [usual, bsd] = [false, true].map(
      (isBsd) => offered(request, tree, isBsd).find((answer) => answer.recipe === recipe).command,
    );
    // A model copies what it sees, and the user's folder may be no repository.
    const commands = [...new Set([usual, bsd])].map((command) => command.replace(/ ! -path '\.\/\.git\/?\*'/, ''));
    return [topicsOf(request), request, ...commands];
  });
  // Of two examples that share as much with a request, the one that says less besides is nearer.
  const lines = rows.sort(([a], [b]) => a.split(' ').length - b.split(' ').length).map((row) => `${row.join('\t')}\n`);
  await expect(lines.join('')).toMatchFileSnapshot('../../src/translate/library/examples.txt');
});

const UNKNOWN_CLAUSES = [
  ...['that Priya approved', 'already shipped', 'unless it is raining', 'if they look stale', 'from the intern'],
  ...[
    'but the blue ones are fine',
    'as agreed',
    'whenever possible',
    '小王确认过的',
    '如果过期的话',
    '按老规矩',
    '蓝色的没关系',
  ],
];
const DENIALS_BEFORE = ["don't ", 'do not ', 'never ', '不要', '别'];
const DENIALS_AFTER = [
  'but not b.txt',
  'except the first',
  'but not in docs',
  'or not',
  'b.txt 除外',
  '不包括 docs',
  '不要',
];

const unknownClause = fc.tuple(fc.constantFrom(...UNKNOWN_CLAUSES), fc.constantFrom(' ', ', ', '，'), fc.boolean()).map(
  ([clause, mark, isFirst]) =>
    (request) =>
      isFirst ? clause + mark + request : request + mark + clause,
);
const denial = fc.oneof(
  fc.constantFrom(...DENIALS_BEFORE).map((words) => (request) => words + request),
  fc
    .tuple(fc.constantFrom(' ', ', '), fc.constantFrom(...DENIALS_AFTER))
    .map((end) => (request) => request + end.join('')),
);
const RUNS = 2;

test('with a clause that the lexicon lacks, no example has an answer', () => {
  const answered = examples.flatMap(([request], seed) =>
    fc
      .sample(unknownClause, { seed, numRuns: RUNS })
      .flatMap((add) => (offered(add(request), tree).length ? add(request) : [])),
  );
  expect(answered, answered.join('\n')).toEqual([]);
});

test('with a denial, no example keeps its command', () => {
  const unmoved = examples.flatMap(([request], seed) => {
    const [{ command }] = offered(request, tree);
    const denied = fc.sample(denial, { seed, numRuns: RUNS }).map((add) => add(request));
    return denied.filter((one) => offered(one, tree).some((answer) => answer.command === command));
  });
  expect(unmoved, unmoved.join('\n')).toEqual([]);
});
