// A workspace of this size is scanned ahead of time, and a command rescans only what was reported.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { until } from '../support/home.ts';
import { bash, mockModel } from '../support/model.ts';
import { HAS_SANDBOX, workspace } from './support.ts';

const PLANT = `mkdir -p a/a b; echo 1 > a/b; echo 2 > a/a/文; echo 3 > b/a; echo 4 > 文
for n in $(seq 30); do mkdir -p lib/$n; for m in $(seq 40); do echo $n $m > lib/$n/$m; done; done`;
const mapped = (path, byte) =>
  `python3 -c "import mmap; f = open('${path}', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = ${byte}"`;
/** A write whose only report names a file that is gone. */
const throughLink = (path, text) => `ln ${path} other-name && echo ${text} >> other-name; rm -f other-name`;

/** Starts a conversation in which the model calls for each command in turn. `between(n)` runs before the nth. */
async function converse(space, commands, between, mode = '--yes') {
  const replies = [...commands.map((command) => bash(command)), 'Done.'];
  const model = await mockModel(...replies.map((reply, index) => async () => (await between(index)) ?? reply));
  return space.start(['ask', '--new', mode, 'go'], { env: model.env });
}

const idleAtFirst = (index) => sleep(index ? 0 : 700);
const withoutTwins = (tree) =>
  Object.fromEntries(Object.entries(tree).map(([name, state]) => [name, state.replace(/ \.(\/\S*)?$/, '')]));

const name = fc.constantFrom('a', 'b', '文');
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
const edit = fc
  .tuple(path, path, fc.integer({ min: 65, max: 90 }), fc.nat(11))
  .map(
    ([one, other, n, kind]) =>
      [
        `mkdir -p ${one} && echo ${n} > ${one}/a`,
        `echo ${n} > ${one}`,
        `echo ${n} >> ${one}`,
        `rm -rf ${one}`,
        `rm -rf ${one}; mkdir ${one}`,
        `mv -f ${one} ${other}`,
        `cp -R ${one} ${other}`,
        `chmod ${n % 2 ? 700 : 755} ${one}`,
        `sed -i 1s/^/${n}/ lib/${n - 64}/1`,
        `mv lib/${n - 64} ${one}`,
        mapped(`lib/${n - 64}/2`, n),
        throughLink(`lib/${n - 64}/3`, n),
      ][kind],
  );
const script = fc.array(edit, { maxLength: 4 }).map((lines) => `${lines.join('\n')}\nsh -c true`);
const round = fc.record({ earlier: script, command: script, during: script, pauseMs: fc.constantFrom(0, 150) });
const { UNDO_RUNS = 3, UNDO_SEED = 1 } = process.env;

test('each step holds what full scans before and after it differ in', { timeout: 3_000_000 }, async () => {
  async function check(rounds) {
    const space = workspace({ setup: PLANT });
    const [pause, started, resume] = ['pause', 'started', 'resume'].map((file) => `${space.home}/${file}`);
    writeFileSync(pause, `#!/bin/sh\n: > ${started}$1; until [ -e ${resume}$1 ]; do sleep .01; done`, { mode: 0o755 });
    // Each command leaves a mark, so that it is a step, and then waits until the outside edits are made.
    const commands = rounds.map(({ command }, n) => `${command}\necho ${n} > mark; ${pause} ${n}`);
    const states = [];
    const run = await converse(space, commands, async (n) => {
      if (n) states[n - 1].after = space.tree();
      if (!rounds[n]) return;
      await idleAtFirst(n);
      // Unreported outside writes go to other files than the commands': see the limit in docs/undo.md.
      space.sh(rounds[n].earlier.replace(/(lib\/\d+\/)([23])/g, (_, folder, file) => `${folder}1${file}`));
      await sleep(30 + rounds[n].pauseMs);
      states.push({ before: space.tree() });
      void until(() => existsSync(`${started}${n}`)).then(() => space.sh(`${rounds[n].during}\n: > ${resume}${n}`));
    });
    expect((await run.done).status).toBe(0);
    const [file] = space.sh(`ls ${space.state}/undo/*/changes/1.json`).stdout.split('\n');
    const { steps } = JSON.parse(readFileSync(file, 'utf8'));
    expect(steps).toHaveLength(rounds.length);
    for (const [n, step] of steps.entries()) {
      const [before, after] = [states[n].before, states[n].after].map(withoutTwins);
      const expected = Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
      // A file that is written again as it was has only a new time.
      const state = (row) => row && [row[0], row[1], row[7]].join();
      const rows = step.paths.filter(([, was, now]) => state(was) !== state(now));
      const key = (absolute) => Buffer.from(absolute.replace(space.cwd, '.')).toString('latin1');
      expect(rows.map(([absolute]) => key(absolute)).sort()).toEqual(expected.sort());
      const size = (described) => described?.split(' ').slice(2).join(' ').length ?? 0;
      for (const [absolute, was, now] of rows)
        expect([was[1] ?? 0, now[1] ?? 0]).toEqual([size(before[key(absolute)]), size(after[key(absolute)])]);
    }
  }
  const rounds = fc.array(round, { minLength: 3, maxLength: 5 });
  await fc.assert(fc.asyncProperty(rounds, check), { numRuns: +UNDO_RUNS, seed: +UNDO_SEED, endOnFailure: true });
});

test.each([
  ['a write through mmap', mapped('lib/3/3', 65)],
  ['a write through a passing hard link', throughLink('lib/3/3', 'x')],
  ['a write in a folder that was just moved', 'mv lib moved; sh -c "echo x >> moved/3/3"'],
  [
    'more events than the kernel queues',
    'sh -c "for n in \\$(seq 9000); do echo >> a/b; echo >> b/a; done"; rm lib/3/3',
  ],
])('%s is undone', async (_, command) => {
  const space = workspace({ setup: PLANT });
  const before = space.tree();
  await (await converse(space, [command, 'sh -c "echo y >> a/b"'], idleAtFirst)).done;
  expect(space.tree()).not.toEqual(before);
  expect(space.undo().status).toBe(0);
  expect(space.tree()).toEqual(before);
});

test("an edit whose report the kernel dropped is not taken for the command's", async () => {
  const space = workspace({ setup: PLANT });
  const run = await converse(space, ['sh -c "echo command >> lib/3/3"'], async (n) => {
    if (n) return;
    await idleAtFirst(n);
    run.child.kill('SIGSTOP');
    space.sh('for n in $(seq 9000); do echo >> a/b; echo >> b/a; done; echo user >> lib/3/3');
    run.child.kill('SIGCONT');
  });
  await run.done;
  space.undo();
  expect(space.read('lib/3/3')).toBe('3 3\nuser\n');
});

test('contents that were dropped from the store meanwhile are saved again', async () => {
  const space = workspace({ setup: PLANT });
  const commands = ['sh -c "echo x >> lib/1/1"', 'sh -c "echo x >> lib/1/2"'];
  const run = await converse(space, commands, async (n) => {
    await idleAtFirst(n);
    if (n !== 1) return;
    await until(() => space.changes().length);
    expect(space.tiller(['changes', 'drop', '1', '--yes']).status).toBe(0);
  });
  await run.done;
  space.undo();
  expect([space.read('lib/1/1'), space.read('lib/1/2')]).toEqual(['1 1\nx\n', '1 2\n']);
});

test('a command is undone after Tiller was killed in it, and what came before it stays', async () => {
  const space = workspace({ setup: PLANT });
  let before = {};
  const run = await converse(space, ['sh -c "rm -r lib/2 a/new; touch ready; sleep 2"'], async (n) => {
    await idleAtFirst(n);
    space.sh('echo user > a/new; rm -r lib/1');
    before = space.tree();
  });
  await until(() => space.has('ready'));
  run.child.kill('SIGKILL');
  expect(space.undo().status).toBe(0);
  expect(space.tree()).toEqual(before);
});

test.runIf(HAS_SANDBOX)('a hook that is rewritten with no report is still taken back at once', async () => {
  const hook = 'inner/.git/hooks/pre-commit';
  const space = workspace({ setup: `${PLANT}; git init -q inner; echo true > ${hook}` });
  await (await converse(space, [mapped(hook, 65)], idleAtFirst, '--contained')).done;
  expect(space.read(hook)).toBe('true\n');
});
