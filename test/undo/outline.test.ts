import { describe, expect, test } from 'vitest';
import { bash, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';
import { workspace } from './support.ts';

const GIT = 'git init -qb main; git config user.name t; git config user.email t@example.com';
const PROJECT = `${GIT}; mkdir src; for f in a b c; do echo old > src/$f.py; done
  printf '.venv/\\n.env\\n' > .gitignore; git add .; git commit -qm first`;
const CACHES = `mkdir -p .venv/lib .cache/v; touch .venv/lib/m{1..30}.py .cache/v/x; echo '*' > .cache/.gitignore`;
const EDIT = 'sed -i s/old/new/ src/*.py';
const project = () => workspace({ setup: PROJECT });
const sources = (space) => ['a', 'b', 'c'].map((name) => space.read(`src/${name}.py`).trim()).join();
const head = (space) => space.sh('git log -1 --format=%h --abbrev=7').stdout.trim();

describe('the outline', () => {
  test('has the sources first, a line for each ignored folder, and nothing of .git', () => {
    const space = project();
    space.exec(`${CACHES}; ${EDIT}; git add src`);
    const shown = () => [space.tiller(['changes', '1']).stdout];
    for (const output of [...shown(), space.undo().stderr, ...shown(), space.redo().stderr]) {
      const listing = output.slice(output.indexOf('\n'));
      expect(listing).toMatch(/~ src\/a.py.*\.venv\/ \(ignored\): 30 files.*\.cache\/ \(ignored\): 2 files/s);
      expect(listing).not.toMatch(/m1\.py|\.git\/|someone else/);
    }
    expect(space.tiller(['changes', '1', '--', '.venv']).stdout).toContain('+ .venv/lib/m1.py');
  });

  test('names commits before and after an undo, and they are in the reflog as it says', () => {
    const space = project();
    space.exec(`${EDIT}; git commit -qam 'Mend 修复'`);
    const line = `${head(space)} Mend 修复`;
    expect(space.tiller(['changes']).stdout).toMatch(new RegExp(`added to main:\\s+${line}`));
    const taken = `taken off main \\(they stay in the reflog\\):\\s+${line}`;
    expect(space.undo().stderr).toMatch(new RegExp(`${taken}.*Restored 3 files.*${taken}`, 's'));
    expect(space.sh('git reflog').stdout).toContain(line.slice(0, 7));
    expect(space.redo().stderr).toMatch(new RegExp(`put back on main:\\s+${line}`));
  });

  test.each([
    ['git reset -q --hard HEAD~', /put back on main:\s+\w{7} second\n(?!.*first)/s],
    [
      'git commit -q --amend --allow-empty -m better',
      /taken off main.*\w{7} better.*put back on main:\s+\w{7} second/s,
    ],
    ['git checkout -qb x; git commit -q --allow-empty -m third', /off x.*:\s+\w{7} third\s+Checked out: main/],
    ['git branch -D side', /put back on side:\s+\w{7} aside\n(?!.*second)/s],
    ['rm -rf .git', /put back on main:\s+\w{7} second\s+\w{7} first/],
    ['git pack-refs --all; git branch -m other', /^(?!.*Commits)/s],
  ])('tells the commits of `%s`', (command, expected) => {
    const space = project();
    space.sh(`git commit -q --allow-empty -m second; git checkout -qb side; git commit -q --allow-empty -m aside
      git checkout -q main; git gc -q`);
    space.exec(command);
    const { status, stderr } = space.undo('--dry-run');
    expect([status, stderr]).toEqual([0, expect.stringMatching(expected)]);
  });

  test('still shows a deletion, with its commits, once it is undone', () => {
    const space = project();
    space.exec('rm -rf src .git');
    space.undo();
    expect(space.tiller(['changes']).stdout).toMatch(/- src\/a.py.*-old.*taken off main:\s+\w{7} first/s);
    expect(space.redo().stderr).toMatch(/taken off main \(they go with the repository\):\s+\w{7} first/);
  });

  test('names an ignored folder that was changed later, once', () => {
    const space = project();
    space.exec(`${CACHES}; ${EDIT}`);
    space.sh('echo later | tee .venv/lib/m{1..5}.py');
    expect(space.undo().stderr).toContain('git ignores them and they were changed again later: .venv.');
    expect(sources(space)).toBe('old,old,old');
  });

  test('names the process that has a file open', () => {
    const space = project();
    space.exec('echo new > src/a.py');
    const { stdout } = space.sh('sleep 20 >> src/a.py 2>&- & echo $!');
    const { status, stderr } = space.undo();
    process.kill(Number(stdout));
    expect([status, stderr]).toEqual([3, expect.stringContaining(`(process ${stdout.trim()}) has src/a.py open`)]);
  });
});

describe('part of a change', () => {
  test('paths go back from the latest change that touched them, and the rest can follow', () => {
    const space = project();
    space.exec(EDIT);
    space.exec('touch 1');
    expect(space.tiller(['undo', '--yes', '--', 'a.py'], { cwd: space.path('src') }).status).toBe(0);
    expect([sources(space), space.has('1')]).toEqual(['old,new,new', true]);
    expect(space.tiller(['changes', '1']).stdout).toMatch(/partly undone.*2 files changed.*Undone: src\/a.py/s);
    space.undo('--', '1');
    expect([sources(space), space.has('1')]).toEqual(['old,new,new', false]);
    space.undo();
    space.redo('1', '--', 'src/b.py');
    expect(sources(space)).toBe('old,new,old');
  });

  test.each([
    [['--'], 2, 'no path after'],
    [['--', ''], 2, 'is empty'],
    [['1.2'], 2, 'has 1 step'],
    [['1.0'], 2, 'has 1 step'],
    [['last'], 2, 'no change "last"'],
    [['1', '--', 'src/a'], 1, 'did not touch src/a'],
    [['--', '.gitignore'], 1, 'nothing to undo in .gitignore'],
    [['--pick'], 3, 'needs a terminal'],
  ])('undo %j touches nothing', (args, status, message) => {
    const space = workspace({ setup: 'mkdir src; for f in a b c; do echo old > src/$f.py; done' });
    space.exec(EDIT);
    expect(space.undo(...args)).toMatchObject({ status, stderr: expect.stringContaining(message) });
    expect(sources(space)).toBe('new,new,new');
  });

  test('the steps of a turn are listed, and one can be undone', async () => {
    const { home } = await withModel([bash('echo 1 > a'), bash('echo 2 > b'), 'done']);
    await home.run(['ask', '--yes', 'make two files']);
    expect((await home.run(['changes', '1'])).stdout).toMatch(/1\.1 echo 1 > a.*1\.2 echo 2 > b/s);
    expect((await home.run(['undo', '--yes', '1.1'])).stderr).toContain('#1.1 echo 1 > a');
    expect([home.exists('a'), home.exists('b')]).toEqual([false, true]);
    expect((await home.run(['undo', '--yes', '1.1'])).stderr).toContain('Step 1.1 is already undone');
    await home.run(['redo', '--yes']);
    expect(home.read('a')).toBe('1\n');
  });

  test('on a terminal, files are picked from a list', async () => {
    const space = project();
    space.exec(`${CACHES}; ${EDIT}; mkdir new; touch new/file`);
    const open = async () => {
      const terminal = openTerminal(space, ['undo']);
      await terminal.see('[p]ick');
      terminal.type('p');
      await terminal.see('0 of 6 marked');
      return terminal;
    };
    const cancelled = await open();
    expect(cancelled.text()).toMatch(/\[ \] ~ src\/a.py.*\[ \] \.venv\/ \(ignored\)/s);
    cancelled.type(' \x03');
    expect([await cancelled.exited, sources(space)]).toEqual([3, 'new,new,new']);

    const terminal = await open();
    terminal.type(' \x1b[B\x1b[B venv ');
    await terminal.see('3 of 6 marked');
    terminal.type('\r');
    expect(await terminal.exited).toBe(0);
    expect([sources(space), ...['new', '.venv', '.cache'].map(space.has)]).toEqual(['new,old,new', false, false, true]);
  });
});

test('/diff, /undo and the model get the same outline', async () => {
  const { home, model } = await withModel([bash(`${EDIT}; git commit -qam Mend; ${CACHES}`), 'Mended.', 'Seen.']);
  home.sh(PROJECT);
  const chat = openTerminal(home, ['--yes']);
  const send = async (keys, answer, times) => {
    chat.type(keys);
    await chat.see(answer, times);
  };
  await chat.see('custom/mock');
  await send('mend it\r', 'takes it back');
  await send('/diff\r', '.cache/ (ignored)', 2);
  await send('/undo "src/a.py"\r', 'Restored 1 file.');
  await send('/undo --pick\r', '0 of 5 marked');
  await send('\x01', '5 of 5 marked');
  await send('\r', 'Restored 2 files and 2 ignored folders.');
  await send('and now?\r', 'Seen.');
  const told = model.requests.at(-1).raw.split('The user undid').at(-1);
  expect(told).toMatch(/src\/b.py.*taken off main.*\w{7} Mend.*\.venv\/ \(ignored\)/);
  expect(told).not.toMatch(/\.git\/|m1\.py|u001b/);
  expect(sources(home)).toBe('old,old,old');
});

test('a dropped change frees its space, and is gone', () => {
  const space = workspace({ setup: 'head -c 2000000 /dev/urandom > big' });
  space.exec('rm big');
  expect(space.tiller(['changes', 'drop']).status).toBe(2);
  expect(space.tiller(['changes', 'drop', '1']).stderr).toContain('freed 2.0 MB');
  expect(space.changes()).toEqual([]);
});

test('--no-undo runs the command and records nothing', () => {
  const space = workspace({ setup: 'touch f' });
  const { status, stderr } = space.tiller(['exec', '--no-undo', '--yes', '--', 'rm f']);
  expect([status, space.has('f'), space.changes()]).toEqual([0, false, []]);
  expect(stderr).not.toContain('takes that back');
});
