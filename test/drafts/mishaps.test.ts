// What goes wrong in real work: other Tillers, crashes, closed files and large builds.
import { chmodSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { until } from '../support/home.ts';
import { call } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';
import { testServer } from '../tools/mcp-support.ts';
import { HAS_SANDBOX } from '../undo/support.ts';
import { DEPENDENCIES, draftSpace, REPOSITORY } from './support.ts';

describe.skipIf(!HAS_SANDBOX)('in the sandbox', () => {
  test('an attempt that is dropped while the others run is not offered', async () => {
    const space = await draftSpace();
    async function dropTheFirst() {
      await until(async () => (await space.run('drafts')).stdout.includes('· finished'));
      await until(async () => (await space.run('drafts', 'drop', '1')).status === 0);
      return 'seq 5 > c.txt';
    }
    Object.assign(space.scripts, { quick: ['echo 1 > c.txt'], slow: [dropTheFirst] });
    const terminal = openTerminal(space, ['draft', '-m', 'quick,slow', 'edit']);
    await terminal.see('Apply #');
    expect(terminal.text()).toMatch(/~ c.txt\n.*Apply #2\?/);
  });

  test("a role's timeout is given as the reason why its draft stopped", async () => {
    const space = await draftSpace();
    const roles = { b: { tools: ['bash'], timeout: 1 } };
    space.write({
      'tiller.yaml': stringify({ roles, pipeline: [{ step: 's', roles: ['b'], draft: true, prompt: 'go' }] }),
    });
    space.scripts.mock = ['sleep 60'];
    await space.run('run');
    expect(space.drafts()[0].message).toContain('timeout of 1 s');
  });

  test("a configured tool is outside the sandbox, so a rule lets a draft call it, and --yes doesn't", async () => {
    const space = await draftSpace();
    const tools = { tracker: testServer().entry };
    for (const [allow, result] of [
      [[], 'needs approval'],
      [['tracker echo'], '{"a":1}'],
    ]) {
      space.userSettings(JSON.stringify({ tools, rules: { allow } }));
      await space.draft(call('tracker_echo', { a: 1 }), '--yes');
      expect(space.model.results()[0]).toContain(result);
    }
  });

  test('files that the user or the draft may not read block nothing', async () => {
    const space = await draftSpace({ ordinary: true });
    space.write({ 'out/data/f': 'kept', 'root.log': 'kept' });
    const closed = ['out/data', 'root.log'].map(space.path);
    for (const path of closed) chmodSync(path, 0);
    expect((await space.draft('mkdir d; echo 1 > d/f; chmod 0 d/f d; echo new > c.txt')).status).toBe(0);
    expect(space.apply().status).toBe(0);
    for (const path of closed) chmodSync(path, 0o700);
    expect(['c.txt', 'd/f', 'out/data/f', 'root.log'].map(space.read)).toEqual(['new\n', '1\n', 'kept', 'kept']);
  });

  test('a name that is not UTF-8 is in the draft, so a commit there does not delete it', async () => {
    const space = await draftSpace({ setup: `echo 1 > $'gbk\\xd6\\xd0 \\n'; echo 1 > "it's"; ${REPOSITORY}` });
    await space.draft('echo 2 >> gbk*; git commit -qam more');
    expect([space.apply().status, space.git('status -s'), space.sh('cat gbk*').stdout]).toEqual([0, '', '1\n2\n']);
  });

  test('the agent is told which folders it cannot remove, and the user sees that one was emptied', async () => {
    const space = await draftSpace({ setup: `${REPOSITORY}; ${DEPENDENCIES}` });
    await space.draft('rm -rf deps');
    expect(JSON.stringify(space.model.messages())).toContain('not removed or renamed: deps.');
    expect(space.tiller(['drafts', 'diff']).stdout).toContain('deps/ (ignored by git, 5 paths, 5 deleted)');
  });

  test('when two sub-agents commit, the agent learns where the later commit went', async () => {
    const space = await draftSpace();
    const delegation = { name: 'delegate', args: { task: 'commit', draft: true } };
    const commit = (name) => async () => {
      await until(() => space.model.requests.length >= 3);
      return `touch ${name}; git add ${name}; git commit -qm ${name}`;
    };
    space.scripts.mock = [{ calls: [delegation, delegation] }, commit('x'), commit('y')];
    await space.run('ask', '--yes', 'go');
    expect([space.has('x'), space.has('y')]).toEqual([true, true]);
    expect(space.model.results().join()).toMatch(/commits went to refs\/heads\/draft-[12]/);
  });

  test('a draft that moved the folder that it began in can be continued', async () => {
    const space = await draftSpace();
    space.scripts.mock = ['cd ..; git mv lib core', 'pwd'];
    await space.start(['draft', 'move it'], { cwd: space.path('lib') }).done;
    expect((await space.run('drafts', 'continue', 'where')).status).toBe(0);
    expect(space.model.results().at(-1)).toBe(space.cwd);
  });

  test('a build that is too large for undo is left, and the sources arrive', async () => {
    const space = await draftSpace({ setup: `${REPOSITORY}; ${DEPENDENCIES}; echo old > a.log` });
    space.userSettings('global: {undo_max_mb: 5}');
    await space.draft('echo new | tee c.txt a.log deps/one/f; rm deps/big');
    expect(space.apply()).toMatchObject({ status: 0, stderr: expect.stringContaining('too large for undo: deps.') });
    expect(['c.txt', 'a.log', 'deps/one/f'].map(space.read)).toEqual(['new\n', 'new\n', '1\n']);
    expect([space.apply('1', '--no-undo').status, space.has('deps/big')]).toEqual([0, false]);
  });

  test('a part that was applied, and that the draft then takes back, goes with the next apply', async () => {
    const space = await draftSpace();
    await space.draft('echo 1 | tee new mine c.txt; rm lib/b.txt');
    space.apply('--', 'new', 'mine', 'c.txt', 'lib');
    space.write({ mine: 'my edit' });
    space.scripts.mock = ['mv new renamed; rm mine; git checkout -q .'];
    await space.run('drafts', 'continue', 'think again');
    expect(space.apply().status).toBe(0);
    expect([space.git('status -s'), space.read('mine')]).toEqual(['?? mine\n?? renamed', 'my edit']);
  });

  test.each(['SIGHUP', 'SIGKILL'])('after /clear and %s, --continue returns to the draft', async (signal) => {
    const space = await draftSpace();
    space.scripts.mock = ['echo 1 > one', 'echo 2 > two'];
    const terminal = openTerminal(space, ['--draft', 'first']);
    await terminal.see('done');
    terminal.type('/clear\r');
    await terminal.see('Started a fresh session');
    terminal.type('second\r');
    await terminal.see('done', 2);
    process.kill(-terminal.pty.pid, signal);
    await terminal.exited;
    const again = openTerminal(space, ['--draft', '--continue']);
    await again.see('second');
    expect(again.text()).toContain('draft #1 of');
    again.type('/exit\r');
    await again.see('Apply #1?');
    again.type('y');
    expect([await again.exited, space.has('one'), space.has('two')]).toEqual([0, true, true]);
  });
});
