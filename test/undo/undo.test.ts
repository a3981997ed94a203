import { spawnSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BIN, until } from '../support/home.ts';
import { bash, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';
import { brief, describeTree, workspace } from './support.ts';

const COMMIT = 'git -c user.name=t -c user.email=t@example.com commit -qm x';

function expectRoundTrip(space, command, root = space.cwd) {
  const before = describeTree(root);
  expect(space.exec(command)).toMatchObject({ status: 0 });
  const after = describeTree(root);
  expect(after).not.toEqual(before);
  expect(space.undo()).toMatchObject({ status: 0 });
  expect(describeTree(root)).toEqual(before);
  expect(space.redo()).toMatchObject({ status: 0 });
  expect(describeTree(root)).toEqual(after);
}

describe.each([false, true])('undo and redo are exact (ordinary user: %s)', (ordinary) => {
  test.each([
    ['a folder made anew', 'mkdir -p d/e/empty; echo 1 > d/f', 'rm -r d; mkdir -p d/s'],
    [
      'a file that becomes a folder or a link',
      'echo 1 > f; echo 2 > g; mkdir d e; echo 3 > d/x; echo 4 > e/x',
      'rm -r f g d; mkdir f; echo 5 > f/x; ln -s f g; ln -s e d',
    ],
    ['a dangling link', 'ln -s nowhere l; ln -s made m', 'rm l; ln -s elsewhere k; echo 1 > m'],
    [
      'closed folders',
      'mkdir -p d/e r; echo 1 > d/e/f; echo 2 > d/g; echo 3 > r/f; chmod 555 r',
      'rm d/g; echo 9 > d/e/f; chmod 000 d/e/f d/e d; chmod 755 r; rm r/f; chmod 555 r',
    ],
    [
      'odd names',
      String.raw`echo 1 > 'a b'; echo 2 > $'x\ny'; echo 3 > ./-rf; mkdir $'\xff\xfe'; echo 4 > $'\xff\xfe/\xc4'; echo 5 > 中文`,
      'rm -r ./*',
    ],
    [
      'hard links',
      'echo 1 > a; ln a b; echo 2 > c; ln c d; echo 3 > e; ln e f',
      'echo more >> a; rm c; sed -i s/3/4/ e; ln b g',
    ],
    ['the same size and time', 'echo one > f; touch -d 2020-01-01 f', 'echo two > f; touch -d 2020-01-01 f'],
    [
      'ignored files and nested repositories',
      `git init -q .; echo .env > .gitignore; echo A=1 > .env; chmod 600 .env; git init -q sub; cd sub; echo 1 > f; git add f; ${COMMIT}`,
      'git clean -qffdx',
    ],
  ])('%s', (_, setup, command) => expectRoundTrip(workspace({ ordinary, setup }), command));
});

test('times come back too', () => {
  const space = workspace({ setup: 'echo 1 > f; touch -d "2020-01-01 UTC" f' });
  space.exec('rm f');
  space.undo();
  expect(statSync(space.path('f')).mtime).toEqual(new Date('2020-01-01'));
});

test('paths outside the workspace that the command names, also through a link', () => {
  const space = workspace({
    setup: 'mkdir ../out; echo 1 > ../out/f; echo 2 > ../out/g; echo 3 > a.txt; ln -s ../out/f link',
  });
  expectRoundTrip(
    space,
    'echo changed > link; rm ../out/g; mv *.txt ../out/; mkdir -p ../out/p/q',
    space.path('../out'),
  );
});

test('with the home as workspace, the named paths are covered', () => {
  const space = workspace({ setup: 'echo 1 > f' });
  const inHome = { cwd: space.home };
  expect(space.exec('rm project/f', inHome).status).toBe(0);
  space.tiller(['undo', '--yes'], inHome);
  expect(space.read('f')).toBe('1\n');
  expect(space.exec('python3 -c pass', inHome).stderr).toMatch(/won't cover.*too large/);
});

test('past the budget of files, the named paths are covered', () => {
  const space = workspace({ setup: 'touch {1..30}; mkdir d; echo 1 > d/f', env: { TILLER_UNDO_MAX_FILES: '10' } });
  expectRoundTrip(space, 'rm -r d');
});

test('a file past the size budget is named first, is never deleted by undo, and can be moved back', () => {
  const space = workspace({ setup: 'yes | head -c 2000000 > big; echo 1 > small', env: { TILLER_UNDO_MAX_MB: '1' } });
  expectRoundTrip(space, 'mkdir d; mv big d/moved; rm small');
  expect(space.exec('cat d/moved d/moved > twice; rm d/moved; touch new').stderr).toMatch(/won't cover.*d\/moved/);
  expect(space.undo().stderr).toMatch(/not saved: d\/moved.*all that remains.*twice/s);
  expect([space.has('twice'), space.has('new')]).toEqual([true, false]);
});

test('quick edits of one size are each seen, and are undone in order', () => {
  const space = workspace({ setup: 'echo 0 > f' });
  for (const n of [1, 2, 3]) space.exec(`echo x > f; echo ${n} > f`);
  const after = (step) => step().status === 0 && space.read('f').trim();
  expect([space.undo, space.undo, space.redo, space.undo, space.undo, space.undo].map(after)).toEqual([
    '2',
    '1',
    '2',
    '1',
    '0',
    false,
  ]);
});

test('a later edit stops the undo, and --keep-edits restores the rest', () => {
  const space = workspace({ setup: 'echo 1 > a; echo 1 > b' });
  space.exec('echo 2 > a; echo 2 > b; mkdir d; touch d/made');
  space.sh('echo mine > a; echo mine > d/new');
  const edited = space.tree();
  expect(space.undo()).toMatchObject({ status: 3, stderr: expect.stringContaining('a, d') });
  expect(space.tree()).toEqual(edited);
  space.undo('--keep-edits');
  expect([space.read('a'), space.read('b'), space.read('d/new'), space.has('d/made')]).toEqual([
    'mine\n',
    '1\n',
    'mine\n',
    false,
  ]);
});

test('a folder that became a link is not written through', () => {
  const space = workspace({ setup: 'mkdir d ../out; echo 1 > d/f' });
  space.exec('rm d/f');
  space.sh('rmdir d; ln -s ../out d');
  expect([space.undo().status, space.has('../out/f')]).toEqual([3, false]);
});

test('git status after a git command is no later edit', () => {
  const space = workspace({ setup: `git init -q .; mkdir sub; echo 1 > f; git add f; ${COMMIT}; echo work > f` });
  space.exec('git reset -q --hard', { cwd: space.path('sub') });
  space.sh('touch -d "1 minute ago" f; git status');
  expect(space.undo().status).toBe(0);
  expect(space.read('f')).toBe('work\n');
});

test('undo shows its plan, and without a terminal or --yes touches nothing', () => {
  const space = workspace({ setup: 'echo 1 > f' });
  space.exec('rm f');
  expect(space.tiller(['undo'])).toMatchObject({ status: 3, stderr: expect.stringMatching(/rm f.*\+ f.*--yes/s) });
  expect(space.has('f')).toBe(false);
});

test('changes lists diffs, but not of secret files; the store is private', () => {
  const space = workspace({ setup: 'echo old > f; echo A=hunter2-hunter2 > .env; echo same > m' });
  space.exec('sed -i s/old/new/ f; rm .env; mv m n');
  const { stdout } = space.tiller(['changes']);
  expect(stdout).toMatch(/#1 sed.*-old\n\s+\+new/s);
  expect(stdout).not.toContain('hunter2');
  expect(brief(space, space.changes()[0].files)).toEqual(['changed f', 'deleted .env', 'renamed m n']);
  for (const name of readdirSync(space.state, { recursive: true })) {
    if (!name.endsWith('swept')) expect(statSync(join(space.state, name)).mode & 0o077).toBe(0);
  }
});

test('the store keeps to its cap by dropping the oldest changes', () => {
  const space = workspace({ env: { TILLER_UNDO_STORE_MB: '1' } });
  for (let round = 0; round < 6; round++) space.exec('head -c 300000 /dev/urandom > f');
  expect(Number.parseInt(space.sh(`du -sk ${space.state}/undo/*/packs`).stdout, 10)).toBeLessThan(1000);
  expect(space.changes().map(({ id }) => id)).toEqual([6, 5]);
  expect([space.undo().status, space.undo().status]).toEqual([0, 0]);
});

test('a large undo shows its progress on a terminal, and leaves none of it behind', async () => {
  const space = workspace({ setup: 'echo 1 | tee f{1..1000}' });
  space.exec('sed -i 1d f*');
  const terminal = openTerminal(space, ['undo', '--yes']);
  expect(await terminal.exited).toBe(0);
  expect(terminal.raw).toMatch(
    /Checking for later changes {2}0%.*Writing the saved files {2}50% of 1,000 paths.*place {2}99%/s,
  );
  expect(terminal.text()).toMatch(/Restored 1,000 files.$/);
  expect(terminal.text()).not.toContain('%');
  expect(space.redo()).toMatchObject({ status: 0, stderr: expect.not.stringContaining('%') });

  const { home } = await withModel([]);
  const chat = openTerminal(space, ['--yes'], { env: { ...home.env, HOME: space.home } });
  await chat.see('custom/mock');
  chat.type('/undo\r');
  await chat.see('Restored 1,000 files.');
  expect(chat.raw).toContain('Writing the saved files  50% of 1,000 paths');
  expect(chat.text()).not.toContain('of 1,000 paths');
});

test('old changes expire', () => {
  const space = workspace();
  space.exec('touch a');
  space.sh(`cd ${space.state}/undo; touch -d yesterday swept; perl -pi -e 's/"at":\\d+/"at":1/' */changes/1.json`);
  space.exec('touch b');
  expect(space.changes().map(({ label }) => label)).toEqual(['touch b']);
});

test('one turn of the agent is one change', async () => {
  const { home } = await withModel([bash('echo 1 > a'), bash('echo 2 >> a; rm b'), 'done'], { files: { b: 'kept' } });
  await home.run(['ask', '--yes', 'tidy up']);
  expect((await home.run(['undo', '--yes'])).stderr).toContain('tidy up');
  expect([home.exists('a'), home.read('b')]).toEqual([false, 'kept']);
});

test('Tillers at once in one folder each record their own change', async () => {
  const space = workspace();
  await Promise.all([1, 2, 3, 4].map((n) => space.run(['exec', '--yes', '--', `sleep 0.1; touch f${n}`])));
  expect(
    space
      .changes()
      .map(({ files }) => brief(space, files).join())
      .sort(),
  ).toEqual([1, 2, 3, 4].map((n) => `created f${n}`));
});

test('an edit during the run is noticed, and listed with the rest', async () => {
  const space = workspace({ setup: 'echo 1 > notes' });
  const run = space.start(['exec', '--yes', '--', 'touch begun; until grep -q mine notes; do sleep 0.02; done']);
  await until(() => space.has('begun'));
  space.write({ notes: 'mine' });
  expect((await run.done).stderr).toMatch(/differed from its preview.*notes/);
  expect(space.undo('--dry-run').stderr).toMatch(/- begun\s+~ notes/);
});

describe.runIf(spawnSync('unshare', ['-Urm', 'true']).status === 0)('a full disk', () => {
  const onSmallDisk = (space, folder, script, size = '400k') =>
    spawnSync(
      'unshare',
      [
        '-Urm',
        'bash',
        '-c',
        `tiller() { node ${BIN} "$@"; }; mkdir -p ${folder}; mount -t tmpfs -o size=${size} none ${folder}; ${script}`,
      ],
      { cwd: space.cwd, env: space.env, encoding: 'utf8' },
    );

  test('under the store: the command does not run', () => {
    const space = workspace({ setup: 'head -c 900000 /dev/urandom > f' });
    const run = onSmallDisk(space, space.state, "tiller exec --yes -- 'gzip f'");
    expect([run.status, run.stderr, space.has('f')]).toEqual([
      1,
      expect.stringMatching(/Nothing was run.*disk is full/),
      true,
    ]);
  });

  test('under both, with not a byte free: a deletion runs, and is undone', () => {
    const script = `cd w; export XDG_STATE_HOME=$PWD/state; mkdir p; cd p; seq 100000 > f; tiller exec --yes -- 'touch g'
      cat /dev/zero > ../filler; tiller exec --yes -- 'rm f'; echo $? $(ls); tiller undo --yes; echo $? $(ls)`;
    expect(onSmallDisk(workspace(), 'w', script, '8m').stdout).toBe('0 g\n0 f g\n');
  });

  test('under the workspace: undo touches nothing, and works once there is room', () => {
    const script = `cd w; head -c 300000 /dev/urandom > f; tiller exec --yes -- 'rm f; touch g'; head -c 300000 /dev/zero > filler
      tiller undo --yes; echo $? $(ls -A); rm filler; tiller undo --yes; echo $? $(ls -A)`;
    expect(onSmallDisk(workspace(), 'w', script).stdout).toBe('1 filler g\n0 f\n');
  });
});

describe('later work in git', () => {
  const repository = () => workspace({ setup: `git init -q .; echo a > a; git add a; ${COMMIT}; echo b > b` });
  const isSound = (space) => space.sh('git fsck --no-dangling && git show HEAD --stat').status === 0;

  test('with none, staging is undone exactly', () => expectRoundTrip(repository(), 'git add b'));

  test('a commit that rests on the change stops the undo, and survives --keep-edits', () => {
    const space = repository();
    space.exec('git add b');
    space.sh(COMMIT);
    expect(space.undo().status).toBe(3);
    space.undo('--keep-edits');
    expect([isSound(space), space.sh('git status --short').stdout]).toEqual([true, '']);
  });

  test('a tag keeps the objects that it needs', () => {
    const space = repository();
    space.exec(`git add b; ${COMMIT}`);
    space.sh('git tag kept');
    expect(space.undo().status).toBe(0);
    expect([isSound(space), space.sh('git show kept:b; git rev-list --count HEAD').stdout]).toEqual([true, 'b\n1\n']);
  });

  test('a commit in a linked work tree is covered', () => {
    const space = repository();
    space.sh('git worktree add -q ../linked');
    const there = { cwd: space.path('../linked') };
    space.exec(`${COMMIT} --allow-empty`, there);
    space.tiller(['undo', '--yes'], there);
    expect(space.sh('git rev-list --count linked').stdout).toBe('1\n');
  });
});

test('a change that broke the settings can be undone', () => {
  const space = workspace({ setup: 'echo "global: {}" > tiller.yaml' });
  expectRoundTrip(space, 'echo "oops: [" >> tiller.yaml');
});

test.each([
  ['that deleted the .git above', 'git init -q .', 'rm -rf ../.git', 'sub', '.git/HEAD'],
  ['made from the folder above', 'touch sub/f', 'rm sub/f', '', 'sub/f'],
])('undo finds a change %s', (_, setup, command, from, restored) => {
  const space = workspace({ setup: `mkdir sub; ${setup}` });
  space.exec(command, { cwd: space.path(from) });
  space.tiller(['undo', '--yes'], { cwd: space.path('sub') });
  expect(space.has(restored)).toBe(true);
});
