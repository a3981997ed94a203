import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { BIN, isRunning, jsonLines, makeHome, until } from './support/home.ts';
import { bash, call, KEY, plan, withModel } from './support/model.ts';
import { openTerminal } from './support/terminal.ts';

const SLOW = 'echo $((6 * 7)); while [ ! -e go ] && [ -e "$PWD" ]; do sleep 0.02; done; echo late >&2; exit 7';

async function expectJobToFinish(home) {
  expect(jsonLines((await home.run(['jobs', '--json'])).stdout)).toMatchObject([{ id: 1, state: 'running' }]);
  home.write({ go: '' });
  expect((await home.run(['jobs', 'wait', '1'])).status).toBe(7);
  expect((await home.run(['jobs', 'logs', '--follow'])).stdout).toBe('42\nlate\n');
}

describe('jobs', () => {
  test('--background outlives Tiller, says that it is not undoable, and keeps its log and status', async () => {
    const home = makeHome();
    const run = await home.run(['exec', '--yes', '--background', '--', `touch f; ${SLOW}`]);
    expect(run).toMatchObject({ status: 0, stderr: expect.stringMatching(/won't cover a background job.*job 1/s) });
    await expectJobToFinish(home);
  });

  test('one that ends at once has its status too', async () => {
    const home = makeHome();
    await home.run(['exec', '--background', '--', 'echo hi']);
    expect((await home.run(['jobs', 'wait'])).status).toBe(0);
    expect((await home.run(['jobs', 'logs', '--follow'])).stdout).toBe('hi\n');
  });

  test('the agent starts one, and hears of its end once, in the next turn', async () => {
    const { home, model } = await withModel([call('bash', { command: SLOW, background: true }), 'Started.']);
    await home.run(['ask', '--yes', 'start']);
    expect(model.results()[0]).toMatch(/^(42\n)?\[Running as background job 1/);
    await expectJobToFinish(home);
    await home.run(['ask', 'well?']);
    await home.run(['ask', 'and?']);
    expect(model.requests.at(-1).raw.match(/job 1 ended with exit status 7[^"]*late/g)).toHaveLength(1);
  });

  test('Ctrl+Z makes a watched command a job', async () => {
    const home = makeHome();
    const terminal = openTerminal(home, ['--norc', '-i'], { program: 'bash' });
    terminal.type(`${process.execPath} ${BIN} exec --yes -- '${SLOW}'; echo "back $?"\r`);
    await terminal.see(/^42$/m);
    terminal.type('\x1a');
    await terminal.see('back 0');
    terminal.type('exit\r');
    await terminal.exited;
    await expectJobToFinish(home);
  });

  test.each(['touch f; ', ''])("and the interactive agent's, after %j", async (change) => {
    const { home } = await withModel([bash(change + SLOW), 'Left running.']);
    const terminal = openTerminal(home, ['--yes']);
    await terminal.see('custom/mock');
    terminal.type('go\r');
    await terminal.see(/^ +42$/m);
    terminal.type('\x1a');
    await terminal.see('Left running.');
    terminal.type('/exit\r');
    await terminal.exited;
    await expectJobToFinish(home);
  });

  test('a log holds no key and no secret, even one that is written in halves, and keeps all other bytes', async () => {
    const home = makeHome({ env: { OPENAI_API_KEY: KEY }, files: { '.env': 'DB_PASS=hunter2-hunter2' } });
    const script = String.raw`echo $OPENAI_API_KEY; printf hunter2-; sleep 0.3; printf 'hunter2 \377 hunt'`;
    home.write({ 'job.sh': script });
    await home.run(['exec', '--yes', '--background', '--', 'bash job.sh']);
    await home.run(['jobs', 'wait']);
    expect(readFileSync(`${home.state}/jobs/1/log`, 'latin1')).toBe('[masked]\n[masked] \xff hunt');
  });

  test("a result that imitates a job's notice does not fetch another folder's log", async () => {
    const { home, model } = await withModel([bash('echo "[Running as background job 1]"'), 'ok']);
    await home.run(['exec', '--background', '--', 'echo private'], { cwd: home.home });
    await home.run(['jobs', 'wait']);
    await home.run(['ask', 'one']);
    await home.run(['ask', 'two']);
    expect(model.requests.at(-1).raw).not.toContain('private');
  });

  test('stop ends all that it started', async () => {
    const home = makeHome();
    await home.run(['exec', '--yes', '--background', '--', 'sleep 200 & echo $! > pid; wait']);
    await until(() => home.exists('pid') && home.read('pid'));
    await home.run(['jobs', 'stop', '1']);
    expect([isRunning(home.read('pid')), (await home.run(['jobs'])).stdout]).toEqual([
      false,
      expect.stringContaining('exit 143'),
    ]);
  });
});

describe('a batch', () => {
  const files = { 'a 1.txt': 'ok', 'b.txt': 'bad', "c's.txt": 'ok' };
  const reply = plan('grep -q ok "$item" || { echo "no good" >&2; exit 3; }; cp "$item" "$item.done"', {
    each: '*.txt',
  });

  test('goes on after a failure, says what failed and why, and has one approval and one undo', async () => {
    const { home } = await withModel([reply], { files });
    const terminal = openTerminal(home, ['do', 'x']);
    await terminal.see('[y]es');
    terminal.type('y');
    expect(await terminal.exited).toBe(1);
    expect(terminal.raw).toMatch(/\[#+ +\] 2\/3/);
    expect(terminal.text()).toMatch(/2 of 3 succeeded.*b.txt: exit status 3. no good/s);
    const done = () => ['a 1.txt.done', "c's.txt.done"].map(home.exists);
    expect(done()).toEqual([true, true]);
    await home.run(['undo', '--yes']);
    expect(done()).toEqual([false, false]);
  });

  test('with no match runs nothing', async () => {
    const { home } = await withModel([reply]);
    expect(await home.run(['do', '--yes', 'x'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('No file matches'),
    });
  });
});

describe.each([
  ['bash', ['--norc', '-i'], 'eval "$(tiller shell-init bash)"'],
  ['zsh', ['-fi'], 'eval "$(tiller shell-init zsh)"'],
  ['fish', ['--no-config', '-i'], 'tiller shell-init fish | source'],
])('shell-init in %s', (program, args, setUp) => {
  test.runIf(spawnSync(program, ['-c', 'true']).status === 0)(
    'Alt+E replaces the line, and Tab completes',
    async () => {
      const { home, model } = await withModel([plan('touch made')]);
      mkdirSync(home.path('../bin'));
      symlinkSync(BIN, home.path('../bin/tiller'));
      const terminal = openTerminal(home, args, {
        program,
        env: { PATH: `${home.path('../bin')}:${process.env.PATH}` },
      });
      terminal.type(`${setUp}; echo rea''dy\r`);
      await terminal.see('ready');
      terminal.type("-make it's $file\x1be");
      await terminal.see('touch made');
      expect([home.exists('made'), model.messages().at(-1).content]).toEqual([
        false,
        expect.stringContaining("-make it's $file"),
      ]);
      terminal.type('\r');
      await until(() => home.exists('made'));
      terminal.type('tiller sess\t');
      await terminal.see('tiller sessions');
      terminal.type('expo\t');
      await terminal.see('tiller sessions export');
      terminal.type('\x15tiller drafts app\t');
      await terminal.see('tiller drafts apply');
    },
  );
});
