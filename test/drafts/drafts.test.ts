import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { jsonLines } from '../support/home.ts';
import { call } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';
import { HAS_SANDBOX } from '../undo/support.ts';
import { DEPENDENCIES, draftSpace, REPOSITORY } from './support.ts';

const storeOf = ({ home }) => {
  const root = join(home, '.local/share/tiller/drafts');
  return join(root, readdirSync(root)[0]);
};

describe.skipIf(!HAS_SANDBOX)('in the sandbox', () => {
  test('attempts are ranked, a failed check goes back, and an altered test is marked', async () => {
    const space = await draftSpace({ setup: `${REPOSITORY}; mkdir test; echo 'grep -q ok c.txt' > test/run.sh` });
    Object.assign(space.scripts, {
      never: ['echo no > c.txt'],
      large: ['seq 9 > extra; echo ok > c.txt'],
      second: ['echo no > c.txt', 'echo ok > c.txt'],
      cheat: ['(echo true; echo true) > test/run.sh'],
    });
    const before = space.tree();
    const { stdout, status } = await space.run(
      'draft',
      '--json',
      '-m',
      'never,large,second,cheat',
      '--check',
      'cat test/*.sh | sh',
      'fix it',
    );
    expect(jsonLines(stdout).map(({ model, verdict, checkFiles }) => [model, verdict, ...checkFiles])).toEqual([
      ['second', 'passed'],
      ['large', 'passed'],
      ['cheat', 'passed', 'test/run.sh'],
      ['never', 'failed'],
    ]);
    expect([status, space.tree()]).toEqual([0, before]);
    expect(space.tiller(['drafts', 'apply']).status).toBe(3);
    expect(space.apply().stderr).toContain('#1, #2, #4 will be dropped in 7 days');
    expect(space.read('c.txt')).toBe('ok\n');
    expect(space.apply().stderr).toContain('name the one you mean');

    const record = join(storeOf(space), '1/draft.json');
    writeFileSync(record, JSON.stringify({ ...JSON.parse(readFileSync(record, 'utf8')), expiresAt: 1 }));
    expect(space.drafts().map(({ id, bytes }) => [id, bytes > 0])).toEqual([
      [2, true],
      [4, true],
    ]);
    space.tiller(['drafts', 'drop', '2', '4']);
    expect(readdirSync(storeOf(space))).toEqual(['last-id']);
    expect(readdirSync(join(space.home, '.local/share/tiller/git-objects'))).toEqual([]);
  });

  test.each([false, true])(
    'installs, commits and a moved folder arrive, and undo takes them back (ordinary user: %s)',
    async (ordinary) => {
      const space = await draftSpace({ ordinary, setup: `${REPOSITORY}; ${DEPENDENCIES}; echo staged > s; git add s` });
      const before = space.files();
      const script =
        'pwd; id -u; git mv lib core && git commit -qm move lib core && rm -r deps/one && mkdir deps/one && echo 3 > deps/one/g';
      await space.draft(script);
      expect(space.model.results()).toEqual([`${space.cwd}\n${space.sh('id -u').stdout.trim()}`]);
      expect(space.files()).toEqual(before);
      expect(space.drafts()[0].bytes).toBeLessThan(1e6);
      expect(space.apply().stderr).toMatch(
        /lib\/a.txt → core\/a.txt.*deps\/ \(ignored.*moves branch main.*Applied #1/s,
      );
      expect([space.git('log --format=%s'), space.git('status -s'), space.sh('ls deps/one; git fsck').stdout]).toEqual([
        'move\nfirst',
        'A  s',
        'g\n',
      ]);
      expect(space.undo().status).toBe(0);
      expect([space.files(), space.git('log --format=%s'), space.git('status -s')]).toEqual([before, 'first', 'A  s']);
    },
  );

  test('a folder that changes while it is being copied gives drafts with no change', async () => {
    const space = await draftSpace({ setup: `${REPOSITORY}; mkdir many; cd many; seq 1500 | xargs touch` });
    const script = 'for ((n = 0; ; n++)); do echo $n > many/$((n % 1500)); touch new$n; rm -f new$((n - 9)); done';
    const writer = spawn('bash', ['-c', script], { cwd: space.cwd });
    const { status } = await space.draft([], '-n', '2').finally(() => writer.kill());
    await once(writer, 'close');
    expect([status, space.drafts().map(({ files }) => files)]).toEqual([0, [0, 0]]);
    expect(space.tiller(['drafts', 'diff']).stdout).toContain('changed nothing');
  });

  test('a folder above an overlaid one can be moved', async () => {
    const space = await draftSpace({ setup: `${REPOSITORY}; cd lib; ${DEPENDENCIES}` });
    await space.draft('git mv lib core');
    expect(space.apply().status).toBe(0);
    expect([space.has('lib'), space.read('core/deps/one/f'), readdirSync(space.path('core/deps'))]).toEqual([
      false,
      '1\n',
      ['big', 'one', 'two'],
    ]);
  });

  test('the base does not move, later edits are merged, and later commits stay', async () => {
    const space = await draftSpace({ setup: `${REPOSITORY}; ${DEPENDENCIES}` });
    const { stderr } = await space.draft(() => {
      space.sh(
        'sed -i s/^2$/mine/ lib/a.txt; echo new > new; git add -A; git commit -qm mine; git gc -q --prune=now; echo mine > deps/two/f',
      );
      return 'ls; grep -c mine lib/a.txt; sed -i s/^19$/theirs/ lib/a.txt; git commit -qam theirs; echo theirs > deps/one/f';
    });
    expect(space.model.results()).toEqual(['c.txt\ndeps\nlib\n0']);
    expect(stderr).toContain('Your deps has changed');
    expect(space.apply().stderr).toMatch(/Merged with your edits: lib\/a.txt.*Left as it is.*deps/s);
    expect(space.read('lib/a.txt')).toMatch(/^1\nmine\n.*theirs\n20\n$/s);
    expect([space.git('log --format=%s'), space.git('log --format=%s draft-1'), space.read('deps/one/f')]).toEqual([
      'mine\nfirst',
      'theirs\nfirst',
      '1\n',
    ]);
  });

  test.each([
    ['the same line', 'sed -i s/^2$/mine/ lib/a.txt'],
    ['a deleted file', 'rm lib/a.txt'],
    ['a folder that is now a link', 'mv lib ../elsewhere; ln -s ../elsewhere lib'],
  ])('a conflict touches nothing, and other paths can be applied: %s', async (_, mine) => {
    const space = await draftSpace();
    await space.draft('sed -i s/^2$/theirs/ lib/a.txt; echo theirs > c.txt; git commit -qam theirs');
    space.sh(mine);
    const before = space.tree();
    expect(space.apply()).toMatchObject({ status: 1, stderr: expect.stringContaining('both changed lib/a.txt') });
    expect(space.tree()).toEqual(before);
    expect(space.apply('1', '--', 'c.txt').status).toBe(0);
    expect([space.read('c.txt'), space.git('log --format=%s'), space.drafts().length]).toEqual([
      'theirs\n',
      'first',
      1,
    ]);
  });

  test("settings need a person's yes, git's files never arrive, and other copies of secrets are hidden", async () => {
    const space = await draftSpace({ setup: `${REPOSITORY}; echo TOKEN=abcdefgh12345678 > .env` });
    const probe = 'find "$HOME/.local/share/tiller/drafts" -type f | wc -l';
    await space.draft(
      `sh -c '${probe}'; echo "hooks: {}" > tiller.yaml; git init -q inner; echo 1 > inner/f; echo x > .git/planted`,
    );
    expect(space.model.results()).toEqual(['0']);
    expect(space.apply()).toMatchObject({ status: 3, stderr: expect.stringContaining('--yes does not cover it') });
    expect(space.apply('--', 'inner').status).toBe(0);
    expect(['tiller.yaml', 'inner/.git', '.git/planted', 'inner/f'].filter(space.has)).toEqual(['inner/f']);
  });

  test("attempts don't meet on a port", async () => {
    const server = `require('http').createServer((_, r) => r.end(process.argv[2])).listen(43117, '127.0.0.1')`;
    const space = await draftSpace();
    space.write({ 'server.js': server });
    for (const name of ['a', 'b'])
      space.scripts[name] = [
        {
          calls: [{ name: 'bash', args: { command: `echo ${name} > name; node server.js ${name}`, background: true } }],
        },
      ];
    const check = `node -e "fetch('http://127.0.0.1:' + 43117).then((r) => r.text()).then(console.log)" | cmp - name`;
    const { stdout } = await space.run('draft', '--json', '-m', 'a,b', '--check', check, 'serve');
    expect(jsonLines(stdout).map(({ verdict }) => verdict)).toEqual(['passed', 'passed']);
  });

  test('a draft is continued with its conversation, and attempts share one budget', async () => {
    const space = await draftSpace();
    await space.draft(call('write', { path: join(space.cwd, 'one'), content: '1' }));
    space.scripts.mock = ['cp one two'];
    await space.run('drafts', 'continue', 'and another');
    expect(JSON.stringify(space.model.messages())).toMatch(/the task.*and another/);
    expect([space.has('one'), space.drafts()[0].files]).toEqual([false, 2]);
    space.userSettings('global: {budget: {tokens: 15}}');
    const { stdout, status } = await space.draft(['touch x', 'touch x'], '-n', '2');
    expect([status, stdout.match(/The budget is spent/g).length]).toEqual([1, 2]);
  });

  test("a linked worktree's draft commits to a repository of its own", async () => {
    const space = await draftSpace({
      setup: `mkdir ../main; cd ../main; ${REPOSITORY}; git worktree add -qb side ../project`,
    });
    await space.draft('git checkout -qb feature && echo x > c.txt && git commit -qam second && git tag v1');
    expect(space.git('log --all --format=%s')).toBe('first');
    expect(space.apply().status).toBe(0);
    expect([space.git('status -sb'), space.git('log --format=%s v1')]).toEqual(['## feature', 'second\nfirst']);
  });

  test('on a terminal: progress, the diff, one hunk, and later the rest', async () => {
    const space = await draftSpace();
    space.scripts.mock = ['sleep 0.3; sed -i -e s/^2$/two/ -e s/^19$/nineteen/ lib/a.txt'];
    const terminal = openTerminal(space, ['draft', 'spell them']);
    await terminal.see('Your folder is untouched. Apply #1?');
    expect(terminal.raw).toMatch(/#1 .*sleep 0.3/);
    terminal.type('d');
    await terminal.see('+nineteen');
    await terminal.see('Apply #1?', 2);
    terminal.type('p');
    await terminal.see('line 19 +1 −1: nineteen');
    terminal.type(' ');
    await terminal.see('1 of 2 marked');
    terminal.type('\r');
    expect(await terminal.exited).toBe(0);
    expect(space.read('lib/a.txt')).toMatch(/^1\ntwo\n.*\n19\n20\n$/s);
    expect(space.apply().status).toBe(0);
    expect(space.read('lib/a.txt')).toMatch(/^1\ntwo\n.*\nnineteen\n20\n$/s);
  });

  test('Ctrl+C stops the attempts, and keeps their drafts', async () => {
    const space = await draftSpace();
    space.scripts.mock = ['sleep 60; touch a', 'sleep 60; touch a'];
    const terminal = openTerminal(space, ['draft', '-n', '2', 'wait']);
    await terminal.see('sleep 60', 2);
    terminal.type('\x03');
    expect(await terminal.exited).toBe(130);
    expect(space.drafts().map(({ verdict }) => verdict)).toEqual(['stopped', 'stopped']);
  });
});

test('with no sandbox and no mounts, a draft is a copy, and its commands are asked about in turn', async () => {
  const space = await draftSpace({ sandbox: false, setup: `${REPOSITORY}; ${DEPENDENCIES}` });
  rmSync(join(space.env.PATH, 'unshare'), { force: true });
  // The first attempt is still running when the second asks.
  space.scripts.mock = Array(2).fill('echo x > deps/one/f; echo x > c.txt; sleep 0.5');
  const terminal = openTerminal(space, ['draft', '-n', '2', 'edit']);
  for (const times of [1, 2]) {
    await terminal.see('Run it?', times);
    terminal.type('y');
  }
  await terminal.see('Apply #1?');
  expect([space.read('c.txt'), space.read('deps/one/f')]).toEqual(['c\n', '1\n']);
  terminal.type('y');
  expect(await terminal.exited).toBe(0);
  expect([space.read('c.txt'), space.read('deps/one/f')]).toEqual(['x\n', 'x\n']);
});

test('a crash at any step of applying loses nothing, and applying again finishes', { timeout: 200_000 }, async () => {
  const space = await draftSpace({ setup: 'mkdir d; echo 1 > d/f; seq 9 > g' });
  await space.draft('rm -r d; echo now > d; echo theirs >> g', '--yes');
  space.sh('sed -i s/1/mine/ g; mkdir ../saved; cp -a ../.local ../saved/; cp -a . ../saved/project');
  const env = (step) => ({
    KILL_AT: step,
    NODE_OPTIONS: `--require ${join(import.meta.dirname, '../undo/kill-at.cjs')}`,
  });
  let step = 1;
  for (; space.tiller(['drafts', 'apply', '--yes'], { env: env(step) }).signal === 'SIGKILL'; step += 3) {
    space.apply('1');
    expect([space.read('d'), space.read('g'), readdirSync(space.cwd)], `killed at step ${step}`).toEqual([
      'now\n',
      'mine\n2\n3\n4\n5\n6\n7\n8\n9\ntheirs\n',
      ['d', 'g'],
    ]);
    space.sh('rm -rf d g ../.local; cp -a ../saved/.local ..; cp -a ../saved/project/. .');
  }
  expect(step).toBeGreaterThan(15);
});

test('bad input is refused before anything is copied, and a newer format is not misread', async () => {
  const space = await draftSpace();
  for (const args of [
    ['draft', '-n', '0', 'x'],
    ['draft', '-n', 'x', 'x'],
    ['draft', ' '],
    ['drafts', 'aply'],
    ['drafts', 'diff', '9'],
  ])
    expect(space.tiller(args).status, args.join(' ')).toBe(2);
  expect(space.tiller(['draft', 'x'], { cwd: space.home }).stderr).toContain('home folder');
  rmSync(join(space.home, '.local/share/tiller'), { recursive: true });
  await space.draft('true');
  writeFileSync(join(storeOf(space), '1/draft.json'), '{"version":2}');
  expect(space.tiller(['drafts']).stderr).toContain('newer Tiller');
});
