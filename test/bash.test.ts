import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isRunning, until } from './support/home.ts';
import { bash, withModel } from './support/model.ts';
import { openTerminal } from './support/terminal.ts';

async function resultOf(command, timeout) {
  const { home, model } = await withModel([bash(command, timeout), 'done']);
  const run = await home.run(['ask', '--yes', 'go']);
  expect(run.status).toBe(0);
  return { home, run, result: model.results()[0] };
}

test('both streams arrive in order, without escape codes, with the exit status', async () => {
  const { result } = await resultOf(
    String.raw`printf '\e[31mred\e[0m\n'; echo err | tee /dev/stderr >/dev/null; printf '1%%\r99%%\n'; exit 4`,
  );
  expect(result).toBe('red\nerr\n99%\n[Exit status 4]');
});

test('a command returns when it exits, and its group ends with it', async () => {
  const { home, result } = await resultOf('sleep 200 & echo $! > pid; echo ok');
  expect(result).toBe('ok');
  await until(() => !isRunning(home.read('pid')));
});

test.runIf(process.platform === 'linux')('a daemon that holds the pipe is not waited for', async () => {
  const { home, result } = await resultOf(
    `setsid sh -c 'echo $$ > pid; exec sleep 200' & until [ -s pid ]; do :; done; echo ok`,
  );
  process.kill(Number(home.read('pid')));
  expect(result).toBe('ok');
});

test('a timeout ends a command that ignores SIGTERM', async () => {
  const { home, result } = await resultOf("trap '' TERM; sleep 200 & echo $! > pid; echo begun; wait", 3);
  expect(result).toMatch(/^begun\n.*timeout/);
  await until(() => !isRunning(home.read('pid')));
});

test('what needs a person fails at once, even when Tiller has a terminal', async () => {
  const commit = 'git init -q . && git -c user.name=t -c user.email=t@example.com commit --allow-empty';
  const { home, model } = await withModel([bash(commit), bash('read line </dev/tty'), 'done']);
  expect(await openTerminal(home, ['ask', '--yes', 'go']).exited).toBe(0);
  expect(model.results()).toEqual([
    expect.stringContaining('No editor'),
    expect.stringMatching(/\/dev\/tty.*Exit status 1/s),
  ]);
});

test.runIf(process.platform === 'linux').each(['yes', "tr '\\0' x </dev/zero"])(
  '600 MB from %s leaves memory flat',
  async (source) => {
    let peak = NaN;
    const { home, model } = await withModel([
      bash(`echo first; ${source} | head -c 600000000; echo last`),
      () => {
        peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${run.child.pid}/status`, 'utf8'))[1]);
        return 'done';
      },
    ]);
    const run = home.start(['ask', '--yes', 'go']);
    await run.done;
    expect(model.results()[0]).toMatch(/^first\n.*cut: .*600 MB.*last$/s);
    expect(model.results()[0].length).toBeLessThan(31_000);
    expect(peak).toBeLessThan(200_000);
  },
);

test('every byte value gives a clean result', async () => {
  const { run, result } = await resultOf(String.raw`for i in {0..255}; do printf "\\$(printf %o $i)"; done`);
  expect(result + run.stdout + run.stderr).not.toMatch(/[\0-\x08\x0b-\x1f\x7f-\x9f]/);
  expect(result).toMatch(/xyz.*\ufffd/);
});

test('150 quick calls lose no output', async () => {
  const numbers = Array.from({ length: 150 }, (_, index) => String(index));
  const { home, model } = await withModel([...numbers.map((n) => bash(`echo ${n}`)), 'done'], {
    env: { TILLER_MAX_STEPS: '200' },
  });
  await home.run(['ask', 'go']);
  expect(model.results()).toEqual(numbers);
});

test.each([
  ['SIGHUP', 129],
  ['SIGTERM', 143],
  ['SIGINT', 130],
])('%s ends the command too', async (signal, status) => {
  const { home } = await withModel([bash('sleep 200 & echo $! > pid; wait'), 'done']);
  const run = home.start(['ask', '--yes', 'go']);
  await until(() => home.exists('pid') && home.read('pid'));
  run.child.kill(signal);
  expect((await run.done).status).toBe(status);
  await until(() => !isRunning(home.read('pid')));
});
