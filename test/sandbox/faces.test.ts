import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { editor } from '../support/editor.ts';
import { until } from '../support/home.ts';
import { bash, call, withModel } from '../support/model.ts';
import { serve } from '../support/server.ts';
import { openTerminal } from '../support/terminal.ts';
import { HAS_SANDBOX } from '../undo/support.ts';

const write = (path) => call('write', { path, content: 'one\ntwo\n' });
const JOB = call('bash', { command: 'node -e "setInterval(() => {}, 1000)"', background: true });
const jobs = async (home) => (await home.run(['jobs'])).stdout;

async function sit(replies, options, args = []) {
  const { home, model } = await withModel(replies, options);
  const terminal = openTerminal(home, args);
  await terminal.see(/custom\/mock · [a-z]+ · /);
  /** Types once the prompt is back and idle. */
  const send = async (text, wanted, times) => {
    await until(() => /custom\/.*$/.test(terminal.text()) && !terminal.text().includes('Esc interrupts'));
    terminal.type(`${text}\r`);
    await terminal.see(wanted, times);
  };
  const answer = async (key, times) => {
    await terminal.see('[y]es', times);
    terminal.type(key);
  };
  return { home, model, terminal, send, answer };
}

test('with no sandbox the agent asks, and says why only once', async () => {
  const { home, terminal } = await sit([], { env: { PATH: '/nowhere' } });
  await terminal.see('· ask ·');
  expect(terminal.text()).toContain('has no sandbox here');
  const again = openTerminal(home, []);
  await again.see('· ask ·');
  expect(again.text()).not.toContain('sandbox');
});

describe.runIf(HAS_SANDBOX)('contained by default', () => {
  test.each([
    ['contained', [], {}],
    ['ask', ['--ask'], { env: { TILLER_MODE: 'yes' } }],
    ['auto', [], { env: { TILLER_MODE: 'auto' } }],
  ])('the mode is %s with %j and %j', async (mode, args, options) => {
    const { terminal } = await sit([], options, args);
    expect(terminal.text()).toContain(`· ${mode} ·`);
  });

  test('a turn asks nothing, and ends with its changes', async () => {
    const { home, terminal, send } = await sit([write('a'), bash('echo new > b'), 'Done.'], { files: { b: 'old\n' } });
    await send('go', '/undo 1 takes it back');
    expect(terminal.text()).toContain('Change #1: 1 file changed, 1 file created, +3 −1\n  ~ b (+1 −1)\n  + a (+2)\n');
    await send('/undo 1', 'Restored');
    expect([home.exists('a'), home.read('b')]).toEqual([false, 'old\n']);
  });

  test.each(['tiller.yaml', 'sub/.mcp.json', 'hooks/pre-commit'])('writing %s needs a yes', async (path) => {
    const config = '[core]\nrepositoryformatversion = 0\nhooksPath = hooks\n';
    const files = {
      '.git/config': config,
      '.git/HEAD': 'ref: refs/heads/main\n',
      '.git/refs/a': '',
      '.git/objects/a': '',
    };
    const { home, terminal, send, answer } = await sit([write(path), 'Done.'], { files });
    await send('go', 'outside the sandbox');
    await answer('n');
    await terminal.see('Done.');
    expect(home.exists(path)).toBe(false);
  });

  test('a new conversation ends the jobs, and forgets what was allowed', async () => {
    const { url } = await serve((_, response) => response.end('mine'));
    const curl = bash(`curl -s ${url}`);
    const { home, model, terminal, send, answer } = await sit([JOB, curl, curl, 'First.', curl, 'Second.']);
    await send('go', `For: curl -s ${url}`);
    await answer('c');
    await terminal.see('First.');
    expect(model.results().slice(1)).toEqual(['mine', 'mine']);
    await send('/clear', 'fresh session');
    expect(await jobs(home)).not.toContain('running');
    await send('again', '[y]es', 2);
  });

  test('the status line counts jobs, and leaving asks before it stops them', async () => {
    const { home, terminal, send, answer } = await sit([JOB, 'Started.']);
    await send('go', 'Started.');
    await terminal.see('· 1 job');
    await send('/exit', 'Stop it and leave?');
    await answer('n');
    expect(await jobs(home)).toContain('running');
    await terminal.see('· 1 job');
    terminal.type('\x04');
    await answer('y', 2);
    expect([await terminal.exited, await jobs(home)]).toEqual([0, expect.not.stringContaining('running')]);
  });

  test('an editor is asked only for access, is told the changes, and leaves no job', async () => {
    const { url } = await serve((_, response) => response.end('mine'));
    const fetching = bash(`node -e "fetch('http://' + process.env.AT).then((r) => r.text()).then(console.log)" > got`);
    const { home } = await withModel([JOB, fetching, 'Done.'], { env: { AT: new URL(url).host } });
    const { child, prompt, questions, said } = await editor(home, undefined, []);
    await prompt('go');
    expect([questions.length, home.read('got')]).toEqual([1, 'mine\n']);
    expect(questions[0].options.map(({ optionId }) => optionId)).toEqual(['yes', 'always', 'project', 'user', 'no']);
    expect(said('agent_message_chunk')).toMatch(/\+ got \(\+1\).*tiller undo 1/s);
    child.stdin.end();
    await once(child, 'exit');
    expect(await jobs(home)).not.toContain('running');
  });
});
