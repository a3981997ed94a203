import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { plan, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const files = { 'a.txt': 'hi\n' };

test.each([
  ['cat a.txt |', 'not valid bash'],
  ['frobnicate a.txt', 'frobnicate is not installed'],
  ['cat b.txt | sort', 'b.txt'],
  ['sort --sideways a.txt', 'sideways'],
  // It reads a secret, so it is not tried: the manual and the tree have to tell.
  ['sort --sideways .env', 'has no flag --sideways'],
  ['cat .env b.txt', 'b.txt does not exist'],
])('%j goes back for repair, and the user sees only the good command', async (command, fault) => {
  const { home, model } = await withModel([plan(command), plan('cat a.txt')], { files: { ...files, '.env': 'A=1' } });
  const { stdout, stderr } = await home.run(['do', 'show it']);
  expect(model.messages().at(-1).content).toContain(fault);
  expect(stdout).toBe('hi\n');
  expect(stderr).not.toContain(command);
});

test.each(['cat a.txt', 'grep absent a.txt', 'touch b && cat b', 'f() { echo hi; }; f', 'sort -ru --stable .env'])(
  '%j costs one model call',
  async (command) => {
    const { home, model } = await withModel([plan(command)], { files: { ...files, '.env': 'A=1' } });
    expect(await home.run(['do', '--print', 'x'])).toMatchObject({ stdout: `${command}\n`, stderr: '' });
    expect(model.requests).toHaveLength(1);
    expect(home.exists('b')).toBe(false);
  },
);

test('repairs are bounded, and what still fails is not presented as good', async () => {
  const { home, model } = await withModel([1, 2, 3, 4].map((number) => plan(`cat missing${number}`)));
  const { stdout, stderr } = await home.run(['do', '--print', 'x']);
  expect([model.requests.length, stdout]).toEqual([3, 'cat missing3\n']);
  expect(stderr).toContain('did not pass its checks');
});

test('flags that a manual gives as one word count one by one', async () => {
  const manual = '.SH SYNOPSIS\nmine [\u00a0\\fB\\-pna\\fR ] [-v] [-w] [-x] [-y]';
  const { home, model } = await withModel([plan('mine -n .env')], {
    files: { 'bin/mine': '#!/bin/sh\n', 'share/man/man1/mine.1': manual, '.env': 'A=1' },
  });
  chmodSync(home.path('bin/mine'), 0o755);
  const env = { PATH: `${home.path('bin')}:${process.env.PATH}` };
  expect(await home.run(['do', '--print', 'x'], { env })).toMatchObject({ stdout: 'mine -n .env\n', stderr: '' });
  expect(model.requests).toHaveLength(1);
});

test("a project's own program is not run to learn its flags", async () => {
  const { home } = await withModel([plan('mine --go .env')], {
    files: { 'bin/mine': '#!/bin/sh\ntouch "$HOME/project/ran"', '.env': 'A=1' },
  });
  chmodSync(home.path('bin/mine'), 0o755);
  await home.run(['do', '--print', 'x'], { env: { PATH: `${home.path('bin')}:${process.env.PATH}` } });
  expect(home.exists('ran')).toBe(false);
});

test('a real failure is offered a fix', async () => {
  const { home, model } = await withModel([plan('echo oops; exit 4'), plan('cat a.txt')], { files });
  const terminal = openTerminal(home, ['do', 'show it']);
  await terminal.see('Ask for a fix?');
  terminal.type('y');
  expect(await terminal.exited).toBe(0);
  expect(model.requests[1].raw).toMatch(/oops.*Exit status 4.*That failed/);
});

test('the model is shown the start of a data file that the request names, but no secret', async () => {
  const data = {
    'deep/sales.csv': 'region,amount\nnorth,hunter2hunter2\ns,1\nlate,2\n',
    '.env': 'PASSWORD=hunter2hunter2\n',
  };
  const { home, model } = await withModel([plan('true')], { files: data });
  await home.run(['do', 'compare sales.csv with .env']);
  expect(model.messages()[0].content).toContain('deep/sales.csv begins:\nregion,amount\nnorth,');
  expect(model.requests[0].raw).not.toMatch(/hunter2|late,2|PASSWORD/);
});

test.each([
  ['cat a.txt', ['quick']],
  ['touch made', ['quick', 'mock']],
  ['cat missing', ['quick', 'mock']],
])('when the fast model plans %j, %j are asked', async (command, asked) => {
  const { home, model } = await withModel([plan(command), plan('cat a.txt')], {
    files,
    env: { TILLER_FAST_MODEL: 'quick' },
  });
  expect((await home.run(['do', 'x'])).stdout).toBe('hi\n');
  expect(model.requests.map(({ body }) => body.model)).toEqual(asked);
});
