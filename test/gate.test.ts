import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { jsonLines, makeHome } from './support/home.ts';
import { bash, plan, withModel } from './support/model.ts';
import { openTerminal } from './support/terminal.ts';

describe('tiller risk', () => {
  test('shows each part with its level, and runs nothing', async () => {
    const home = makeHome();
    const { status, stdout } = await home.run(['risk', 'ls && touch made']);
    expect([status, home.exists('made')]).toEqual([0, false]);
    expect(stdout).toMatch(/^L3 .*\n {2}ls {2}L1.*touch made {2}L3.*writes: made/s);
  });

  test('--batch answers every line in step, and --cwd sets the folder', async () => {
    const input = '\ufeff{"command":"ls"}\r\n\r\nnonsense\r\n{"command":"rm -rf *"}';
    const home = makeHome();
    const levels = async (...flags) =>
      jsonLines((await home.run(['risk', '--batch', ...flags], { input })).stdout).map((row) => row.level);
    expect(await levels()).toEqual([1, 3, 3]);
    expect(await levels('--cwd', home.home)).toEqual([1, 3, 4]);
  });
});

describe("a folder's git settings run nothing unasked", () => {
  const SETUP =
    'git init -q . && echo 1 > f && echo "f diff=x filter=x" > .gitattributes && git add . && git -c user.name=t -c user.email=t@example.com commit -qm x && echo 2 > f';

  async function look(arrange) {
    const { home, model } = await withModel([
      bash('git status --short'),
      bash('git diff'),
      bash('git log -p'),
      plan('true'),
    ]);
    home.write({ '../trap': `#!/bin/sh\ntouch ${home.home}/sprung\ncat "$1"\n` });
    chmodSync(home.path('../trap'), 0o755);
    expect(home.sh(`${SETUP}; TRAP=${home.home}/trap; ${arrange}`).status).toBe(0);
    await home.run(['ask', 'x']);
    const results = model.results();
    await home.run(['do', 'x']);
    expect(home.exists('../sprung')).toBe(false);
    return results;
  }

  test.each([
    'git config core.fsmonitor $TRAP',
    'git config core.pager $TRAP',
    'cp $TRAP .git/hooks/post-index-change',
  ])('%s is switched off', async (arrange) => {
    expect((await look(arrange))[0]).toBe(' M f');
  });

  test.each([
    'git config diff.external $TRAP',
    'git config diff.x.textconv $TRAP',
    'git config filter.x.clean $TRAP',
    'git config -f more filter.x.clean $TRAP; git config include.path ../more',
    `mkdir sub; (cd sub; ${SETUP}); git add sub 2>/dev/null; git -C sub config filter.x.clean $TRAP`,
  ])('%s makes git L3', async (arrange) => {
    expect((await look(arrange))[1]).toContain('git settings can run a program');
  });
});

test('the rest of a refused command is offered, and confirmed even under --yes', async () => {
  const { home } = await withModel([plan('echo kept > note; rm -rf ~')]);
  const terminal = openTerminal(home, ['do', '--yes', 'x']);
  await terminal.see('[y]es');
  expect([terminal.text(), home.exists('note')]).toEqual([expect.stringMatching(/rm -rf ~ {2}L4/), false]);
  terminal.type('y');
  expect(await terminal.exited).toBe(0);
  expect(home.read('note')).toBe('kept\n');
});

describe('rules', () => {
  const files = { Makefile: 'one:\n\t@touch one\n' };

  test("the user's rules hold; a folder's allow rules need trust", async () => {
    const home = makeHome({ files: { 'tiller.yaml': 'rules: { allow: [make one, rm], ask: [ls] }' } });
    home.userSettings('rules: { refuse: [git push] }');
    const input = ['make one', 'ls', 'env git push', 'rm -rf /']
      .map((command) => JSON.stringify({ command }))
      .join('\n');
    const levels = async (...flags) =>
      jsonLines((await home.run(['risk', '--batch', ...flags], { input })).stdout).map((row) => row.level);
    expect(await levels()).toEqual([3, 3, 4, 4]);
    expect(await levels('--trust')).toEqual([2, 3, 4, 4]);
  });

  test("allowing a tool's call does not allow a program of its name", async () => {
    const home = makeHome();
    home.userSettings(
      '{ rules: { allow: [git push] }, tools: { git: { mcp: { command: [server], env: { API_KEY: "${K}" } } } } }',
    );
    expect((await home.run(['risk', 'git push'])).stdout).toMatch(/^L3/);
  });

  async function allowAlways(home, args, scope) {
    const terminal = openTerminal(home, args);
    await terminal.see('[a]lways');
    terminal.type('a');
    await terminal.see('[p]roject');
    terminal.type(scope);
    return { status: await terminal.exited, screen: terminal.text() };
  }

  test('always, for this conversation', async () => {
    const { home } = await withModel([bash('make one'), bash('make one'), 'ok'], { files });
    expect((await allowAlways(home, ['ask', 'x'], 'c')).status).toBe(0);
    expect([home.exists('one'), home.exists('tiller.yaml')]).toEqual([true, false]);
  });

  test.each([undefined, '# mine\n', '# mine\r\nglobal:\r\n  retries: 1 # why\r\nrules:\r\n'])(
    'always, for this project, with the file %j',
    async (text) => {
      const { home } = await withModel([plan('make one')], {
        files: { ...files, ...(text && { 'tiller.yaml': text }) },
      });
      await allowAlways(home, ['do', 'x'], 'p');
      for (const comment of text?.match(/# \w+/g) ?? []) expect(home.read('tiller.yaml')).toContain(comment);
      expect(await home.run(['do', 'x'])).toMatchObject({ status: 0, stderr: expect.stringContaining('your rule') });
    },
  );

  test('a file with a syntax error is not saved over', async () => {
    const { home } = await withModel([() => home.write({ 'tiller.yaml': 'rules: [\n' }) ?? plan('make one')], {
      files,
    });
    expect(await allowAlways(home, ['do', 'x'], 'p')).toEqual({
      status: 2,
      screen: expect.stringMatching(/tiller.yaml:\d+/),
    });
    expect(home.read('tiller.yaml')).toBe('rules: [\n');
  });
});

test('undo is not promised for a file that was too large to save', async () => {
  const home = makeHome({ env: { TILLER_UNDO_MAX_MB: '1' }, files: { big: 'x'.repeat(1_000_001) } });
  expect((await home.run(['exec', '--yes', '--', 'mv big moved'])).stderr).toContain('takes that back');
  expect((await home.run(['exec', '--yes', '--', ': > moved'])).stderr).toContain("can't restore 1 file");
});

test("a git hook is listed, and git's records are only counted", async () => {
  const home = makeHome({ files: { f: '' } });
  home.sh('git init -q; mkdir -p .git/hooks');
  await home.run(['exec', '--yes', '--', 'git add f; echo planted > .git/hooks/pre-commit']);
  const { stdout } = await home.run(['changes']);
  expect(stdout).toMatch(/\+ .git\/hooks\/pre-commit.*\+planted.*git's own records/s);
  expect(stdout).not.toContain('objects');
  const planned = JSON.parse((await home.run(['undo', '--dry-run', '--json'])).stdout);
  expect(planned.paths).toContain(home.path('.git/hooks/pre-commit'));
});

test('--yes is not suggested where it would not help', async () => {
  expect((await makeHome().run(['exec', '--yes', '--', 'echo "open'])).stderr).toContain('--yes does not cover it');
});
