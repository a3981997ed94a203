import { spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseLsof } from '../../src/undo/writers.ts';
import { until } from '../support/home.ts';
import { bash, withModel } from '../support/model.ts';
import { brief, workspace } from './support.ts';

const COMMIT = 'git -c user.name=t -c user.email=t@example.com commit -qm';
const SMALL_BUDGET = { TILLER_UNDO_MAX_MB: '1' };
const listing = (space) => space.sh('find . -path ./.git -prune -o -type f -print | sort | xargs').stdout.trim();

async function turn(commands, options) {
  const { home } = await withModel([...commands.map((command) => bash(command)), 'done'], options);
  await home.run(['ask', '--yes', 'work']);
  return home;
}

describe('what may be the only copy stays', () => {
  test.each([
    ['compressed', 'gzip big', './big.gz ./small'],
    ['archived', 'tar czf all.tgz big small && rm big small', './all.tgz ./small'],
    ['appended to another', 'cat big >> small; rm big', './small'],
  ])('a file past the budget that was %s', (_, command, files) => {
    const space = workspace({ setup: 'seq 400000 > big; echo 1 > small', env: SMALL_BUDGET });
    space.exec(command);
    expect(space.undo().status).toBe(0);
    expect(listing(space)).toBe(files);
    expect(space.sh('zcat -f * | grep -ac ^400000').stdout).toBe('1\n');
  });

  test('the kept file follows a later step back to where it was made', async () => {
    const commands = ['gzip big', 'mkdir old; mv big.gz old/', 'echo 1 > note'];
    const home = await turn(commands, { files: { big: 'x'.repeat(2_000_000) }, env: SMALL_BUDGET });
    await home.run(['undo', '--yes']);
    expect(home.sh('ls').stdout).toBe('big.gz\n');
  });

  test.each([
    [
      'a list that is only known at run time',
      'for f in $(python3 -c "print(\'../in/a.jpg\')"); do mv $f photos/; done',
    ],
    ['a script', 'bash ../fetch.sh'],
    ['a substitution', 'for f in $(ls ../in/*.jpg); do mv $f photos/; done'],
  ])('a file moved in from outside by %s', (_, command) => {
    const space = workspace({
      setup: 'mkdir photos ../in; echo picture > ../in/a.jpg; echo "mv ../in/* photos/" > ../fetch.sh; sleep 0.1',
    });
    space.exec(command);
    expect(space.has('photos/a.jpg')).toBe(true);
    space.undo();
    expect(space.has('photos/a.jpg') || space.has('../in/a.jpg')).toBe(true);
  });

  test('but not what a script wrote, copied or unpacked from what is still there', () => {
    const space = workspace({ setup: 'echo 1 > a; echo 2 > b; tar cf b.tar b; rm b; sleep 0.1' });
    space.exec(`bash -c 'eval "echo new > c; cp -p a d"'`);
    space.exec('tar xf b.tar');
    space.undo();
    space.undo();
    expect(listing(space)).toBe('./a ./b.tar');
  });

  test("what a script absorbed from outside can't be told from new text, and redo has it", () => {
    const space = workspace({ setup: 'echo 1 > a; echo 2 > ../b; echo "cat ../b >> a; rm ../b" > ../absorb.sh' });
    space.exec('sh ../absorb.sh');
    expect(space.undo().stderr).toMatch(/Not covered.*outside the workspace/);
    space.redo();
    expect(space.read('a')).toBe('1\n2\n');
  });

  test('a copy whose original has since been deleted', () => {
    const space = workspace({ setup: 'echo 1 > a' });
    space.exec('cp a b');
    space.sh('rm a');
    space.undo();
    expect(listing(space)).toBe('./b');
  });

  test.each(['mv a b', 'gzip -c a > b; rm a'])('the result of `%s`, when the old name is taken', (command) => {
    const space = workspace({ setup: 'echo 1 > a' });
    space.exec(command);
    space.sh('echo mine > a');
    space.undo('--keep-edits');
    expect([listing(space), space.read('a')]).toEqual(['./a ./b', 'mine\n']);
  });

  test("the user's edit between two steps of a turn", async () => {
    const replies = [
      bash('echo 1 >> f'),
      bash('until grep -q mine f; do sleep 0.02; done'),
      bash('echo 2 >> f'),
      'done',
    ];
    const { home, model } = await withModel(replies, { files: { f: '0\n' } });
    const run = home.start(['ask', '--yes', 'work']);
    await until(() => model.requests.length > 1);
    home.sh('echo mine >> f');
    await run.done;
    expect((await home.run(['undo', '--yes'])).status).toBe(3);
    expect(home.read('f')).toBe('0\n1\nmine\n2\n');
  });

  test('what is written after Tiller was killed', async () => {
    const space = workspace({ setup: 'echo 1 > f' });
    const run = space.start(['exec', '--yes', '--', 'echo 2 > f; sleep 1']);
    await until(() => space.read('f') === '2\n');
    run.child.kill('SIGKILL');
    await run.done;
    space.sh('echo mine > later');
    space.undo();
    expect([space.read('f'), space.read('later')]).toEqual(['1\n', 'mine\n']);
  });
});

test('a database that a program holds open is not replaced', async () => {
  const space = workspace({ setup: 'sqlite3 app.db "create table t(x); insert into t values (1), (2)"' });
  const holder = spawn('sqlite3', ['app.db'], { cwd: space.cwd });
  onTestFinished(() => void holder.kill());
  holder.stdin.write('select count(*) from t;\n');
  await new Promise((resolve) => holder.stdout.once('data', resolve));
  space.exec('sqlite3 app.db "delete from t"');
  expect(space.undo()).toMatchObject({ status: 3, stderr: expect.stringMatching(`sqlite3.*${holder.pid}`) });
  holder.stdin.end();
  await new Promise((resolve) => holder.on('exit', resolve));
  space.undo();
  expect(space.sh('sqlite3 app.db "select count(*) from t"').stdout).toBe('2\n');
});

test("lsof's listing gives the files that are open for writing", () => {
  expect(parseLsof('p7\ncnode\nf3\nar\nn/w/read\nf4\nau\nn/w/app.db\np9\ncsh\nf1\naw\nn/w/log\n')).toEqual([
    { path: '/w/app.db', pid: 7, program: 'node' },
    { path: '/w/log', pid: 9, program: 'sh' },
  ]);
});

describe('commits', () => {
  const repository = () => workspace({ setup: `git init -q .; echo a > a; git add a; ${COMMIT} first; echo b > b` });
  const log = (space, command) => space.sh(`git ${command} --format=%s`).stdout.trim().split('\n');

  test('leave the branch, and stay in the reflog', () => {
    const space = repository();
    space.exec('git add b');
    space.exec(`${COMMIT} second`);
    space.undo();
    expect([log(space, 'log'), log(space, 'show -s HEAD@{1}')]).toEqual([['first'], ['second']]);
    expect([space.undo().status, space.sh('git status --short').stdout]).toEqual([0, '?? b\n']);
    expect([space.sh('git fsck').status, space.sh('git show HEAD@{1}:b').stdout]).toEqual([0, 'b\n']);
    expect([space.redo().status, space.redo().status, log(space, 'log')]).toEqual([0, 0, ['second', 'first']]);
  });

  test('of the user, made while a command runs, stay in the reflog too', async () => {
    const space = repository();
    const run = space.start(['exec', '--yes', '--', 'touch begun; until [ -e go ]; do sleep 0.02; done']);
    await until(() => space.has('begun'));
    space.sh(`git add b; ${COMMIT} mine; touch go`);
    await run.done;
    space.undo();
    expect(log(space, 'reflog')).toContain('mine');
    expect(space.sh('git fsck').status).toBe(0);
  });

  test('a stash is undone with its list', () => {
    const space = repository();
    space.sh('echo work > a');
    space.exec('git -c user.name=t -c user.email=t@example.com stash');
    space.undo();
    expect([space.read('a'), space.sh('git stash list').stdout]).toEqual(['work\n', '']);
  });
});

test('a build sees that undo has changed its source', () => {
  const space = workspace({ setup: 'echo one > in; touch -d 2020-01-01 in' });
  const build = () => space.sh('[ out -nt in ] || cp in out; sleep 0.02; cat out').stdout;
  space.exec('sed -i s/one/two/ in');
  space.sh('sleep 0.02');
  expect(build()).toBe('two\n');
  space.undo();
  expect(build()).toBe('one\n');
});

test('an ignored path that was changed later does not stop the undo', () => {
  const space = workspace({ setup: 'git init -q .; echo cache > .gitignore; echo 1 > f' });
  space.exec('echo 2 > f; mkdir cache; echo 1 > cache/last');
  space.sh('echo 2 > cache/last; echo 2 > cache/more');
  expect(space.undo()).toMatchObject({ status: 0, stderr: expect.stringContaining('cache') });
  expect([space.read('f'), space.read('cache/last')]).toEqual(['1\n', '2\n']);
});

describe('a deletion', () => {
  test.each(['rm -r d', 'find d -type f -delete', 'find d -type f | xargs rm', 'git clean -qfd'])(
    'by `%s` keeps the file itself, whatever its size',
    (command) => {
      const space = workspace({ setup: 'git init -q .; mkdir d; seq 1000000 > d/big', env: SMALL_BUDGET });
      const { ino, mtimeMs } = statSync(space.path('d/big'));
      expect(space.exec(command).stderr).toMatch(/tiller changes drop 1/);
      for (const step of [space.undo, space.redo, space.undo]) expect(step().status).toBe(0);
      expect(statSync(space.path('d/big'))).toMatchObject({ ino, mtimeMs, nlink: 1 });
    },
  );

  test('leaves no link on a file that survives, and copies one that has another name', () => {
    const space = workspace({ setup: 'echo 1 > a; echo 1 > shared; ln shared ../other; echo 1 > stays' });
    space.exec('rm a shared; [ -e a ] && rm stays');
    space.sh('echo 2 > ../other');
    space.undo();
    expect([statSync(space.path('stays')).nlink, space.read('shared')]).toEqual([1, '1\n']);
  });

  test('of a pipe is not called undoable', () => {
    expect(workspace({ setup: 'mkfifo p' }).exec('rm p').stderr).toMatch(/won't cover p/);
  });

  test('and a new file in its place, in one turn, go back and forth', async () => {
    const home = await turn(['rm f', 'echo new > f'], { files: { f: 'old\n' } });
    const seen = [];
    for (const verb of ['undo', 'redo', 'undo']) seen.push((await home.run([verb, '--yes'])).status, home.read('f'));
    expect(seen).toEqual([0, 'old\n', 0, 'new\n', 0, 'old\n']);
  });
});

test('a new file past the budget is undone and redone', () => {
  const space = workspace({ env: SMALL_BUDGET });
  space.exec('seq 400000 > big');
  expect([space.undo().status, space.has('big'), space.redo().status]).toEqual([0, false, 0]);
  expect(space.sh('wc -l < big').stdout).toBe('400000\n');
});

test("beside another Tiller's server, each change holds its own work", async () => {
  const space = workspace({ setup: 'echo 1 > f' });
  const server = space.start([
    'exec',
    '--yes',
    '--',
    `bash -c 'eval "echo up > log"; until [ -e ../stop ]; do sleep 0.02; done'`,
  ]);
  await until(() => space.has('log'));
  expect(space.exec('echo 2 > f; echo 1 > g').stderr).not.toContain('Waiting');
  space.sh('touch ../stop');
  await server.done;
  expect(space.changes().map(({ files }) => brief(space, files))).toEqual([
    ['created log'],
    ['changed f', 'created g'],
  ]);
});

test('with --no-undo nothing is saved', () => {
  const space = workspace({ setup: 'echo 1 > f' });
  expect(space.tiller(['exec', '--yes', '--no-undo', '--', 'rm f']).status).toBe(0);
  expect([space.has('f'), space.changes()]).toEqual([false, []]);
});
