import fc from 'fast-check';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/home.ts';
import { HAS_SANDBOX, workspace } from '../undo/support.ts';
import { draftSpace, REPOSITORY } from './support.ts';

// With this many files, the ignored folder is overlaid.
const setup = `${REPOSITORY}; echo edited >> c.txt; echo 1 > a.log; mkdir out; echo 1 > out/f; ln -s lib link; mkdir -p deps/one deps/two deps/many; echo 1 > deps/one/f; echo 2 > deps/two/f; (cd deps/many; seq 1001 | xargs touch)`;
const NAMES = [
  'c.txt',
  'lib',
  'lib/a.txt',
  'lib/b.txt',
  'lib/x',
  'link',
  'link/b.txt',
  'new',
  'new/f',
  "'文 件'",
  "$'\\xff'",
  'a.log',
  'out',
  'out/f',
  'deps/one',
  'deps/one/f',
  'deps/two',
  'deps/new',
];
const COMMANDS = [
  (a, _, n) => `echo ${n} > ${a}`,
  (a, _, n) => `echo ${n} >> ${a}`,
  (a, _, n) => `printf '\\0${n}' > ${a}`,
  (a) => `rm -rf ${a}`,
  (a) => `rm -rf ${a}; mkdir -p ${a}`,
  (a, _, n) => `rm -rf ${a}; echo ${n} > ${a}`,
  (a, b) => `rm -rf ${a}; ln -s ${b} ${a}`,
  (a, b) => `mv ${a} ${b}`,
  (a, b) => `cp -r ${a} ${b}`,
  (a, _, n) => `chmod ${n % 2 ? 700 : 755} ${a}`,
  (a, b) => `git mv ${a} ${b}`,
  (_, __, n) => `git add -A; git commit -qm ${n}`,
];
const name = fc.constantFrom(...NAMES);
const command = fc.tuple(fc.constantFrom(...COMMANDS), name, name, fc.nat(99)).map(([make, a, b, n]) => make(a, b, n));
const scripts = fc.sample(fc.array(command, { minLength: 8, maxLength: 20 }), {
  seed: Number(process.env.SEED ?? 23),
  numRuns: Number(process.env.RUNS ?? 6),
});

test.each(scripts.map((lines, index) => [index, lines.join('\n')]))(
  'script %i leaves the same tree in a draft that is applied as when it is run directly',
  async (index, script) => {
    const ordinary = index % 2 === 1;
    const sandbox = HAS_SANDBOX && index % 3 < 2;
    const space = await draftSpace({ ordinary, sandbox, setup });
    const direct = workspace({ ordinary, setup });
    direct.sh(script);
    const [before, files] = [space.tree(), space.files()];
    writeFiles(space.home, { 'script.sh': `${script}\necho ended` });
    await space.draft(`bash ${space.home}/script.sh`, '--yes');
    expect(space.model.results()[0]).toContain('ended');
    expect(space.tree(), script).toEqual(before);

    expect(space.apply(), script).toMatchObject({ status: 0 });
    const expected = Object.entries(direct.tree()).filter(([path]) => !/^\.\/\.git(\/|$)/.test(path));
    expect(space.files(), script).toEqual(Object.fromEntries(expected));
    expect(space.git('log --format=%T%s'), script).toBe(direct.sh('git log --format=%T%s').stdout.trim());
    space.undo();
    expect(space.files(), script).toEqual(files);
  },
);
