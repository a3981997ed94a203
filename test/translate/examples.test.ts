// Each recipe's examples: the rules must choose that recipe, and its command must do what the example says.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { leftOut } from '../../src/translate/recipes/match.ts';
import { scratch } from '../support/home.ts';
import { candidatesFor, FIXTURE, library } from './support.ts';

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
  const candidates = candidatesFor(request, tree);
  const [best] = candidates;
  const own = candidates.find((candidate) => candidate.recipe === recipe);
  expect(own && leftOut(own).map(({ text }) => text), best?.command).toEqual([]);
  expect(
    bash(
      `bash -n <<'END'\n${candidatesFor(request, tree, true).find((one) => one.recipe === recipe).command}\nEND`,
      tree,
    ).stderr,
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
