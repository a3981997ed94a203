import { spawnSync } from 'node:child_process';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BIN, isRunning, makeHome, until } from '../support/home.ts';
import { bash, call, mockModel, withModel } from '../support/model.ts';
import { openTerminal } from '../support/terminal.ts';

const HAS_TMUX = spawnSync('tmux', ['-V']).status === 0;

async function sit(replies, { args = [], files, env, ...size } = {}) {
  const { home, model } = await withModel(replies, { files, env });
  const terminal = openTerminal(
    home,
    args.some((arg) => /^--(yes|auto|contained)$/.test(arg)) ? args : ['--ask', ...args],
    size,
  );
  await terminal.see('custom/mock');
  const send = async (text, wanted, times) => {
    terminal.type(`${text}\r`);
    await terminal.see(wanted, times);
    // Until the prompt is back, the terminal would turn the next Enter into a plain new line.
    await until(() => {
      const shown = terminal.text();
      return /\[y\]es.*$/.test(shown) || (/custom\/.*$/.test(shown) && !shown.includes('Esc interrupts'));
    });
  };
  return { home, model, terminal, send, last: () => model.messages().at(-1).content };
}

test('a scripted model mends a failing test, and /undo restores it and tells the model', async () => {
  const files = {
    'sum.js': 'exports.sum = (a, b) => a - b;\n',
    'test.js': "require('assert').equal(require('./sum').sum(1, 2), 3); console.log('PASS')",
  };
  const fix = call('edit', { path: 'sum.js', edits: [{ old: 'a - b', new: 'a + b' }] });
  const { home, model, terminal, send } = await sit(
    [bash('node test.js'), call('read', { path: 'sum.js' }), fix, bash('node test.js | tee log'), 'Mended.', 'Seen.'],
    { files },
  );
  await send('mend the test', 'Run it?');
  terminal.type('y');
  await terminal.see('Write it?');
  expect(terminal.text()).toContain('+exports.sum = (a, b) => a + b;');
  terminal.type('y');
  await terminal.see('Run it?', 2);
  terminal.type('y');
  await terminal.see('Mended.');
  expect(home.read('log')).toBe('PASS\n');
  await send('/diff', '+PASS');
  await send('/undo last', 'no change "last"');
  await send('/undo', 'Restored 2 files');
  expect([home.read('sum.js'), home.exists('log')]).toEqual([files['sum.js'], false]);
  await send('and now?', 'Seen.');
  expect(model.requests.at(-1).raw).toMatch(/undid.*sum.js/);
  await send('/redo', 'Restored 2 files', 2);
  expect(home.read('sum.js')).toContain('a + b');
});

test.each(['\x03', '\x1b'])('%j interrupts: the partial answer stays, and the prompt works', async (key) => {
  const { model, terminal, send } = await sit([{ text: 'Once upon a time', end: 'hang' }, 'The end.']);
  terminal.type('a story\r');
  await terminal.see('a time');
  terminal.type(key);
  await terminal.see('Interrupted');
  await send('go on', 'The end.');
  expect([terminal.text().split('Once upon').length, model.messages()[2].content]).toEqual([2, 'Once upon a time']);
  terminal.type('\x03');
  await terminal.see('again to exit');
  terminal.type('\x03');
  expect(await terminal.exited).toBe(0);
});

test('a long command shows live output; what is typed meanwhile joins the next step', async () => {
  const { home, terminal, last } = await sit([bash('echo $((6 * 7)); until [ -e go ]; do sleep 0.02; done'), 'Done.'], {
    args: ['--yes'],
  });
  terminal.type('start\r');
  await terminal.see('42');
  terminal.type('also this\r');
  await terminal.see('queued: also this');
  home.write({ go: '' });
  await terminal.see('Done.');
  expect(last()).toBe('also this');
});

test('Ctrl+C at a question, and during a command, ends only the turn', async () => {
  const sleeper = bash('sleep 200 & echo $! > pid; wait');
  const { home, terminal, send } = await sit([sleeper, sleeper, 'Fine.']);
  await send('go', '[y]es');
  terminal.type('\x03');
  await terminal.see('Interrupted');
  terminal.type('again\r');
  await terminal.see('[y]es', 2);
  terminal.type('y');
  await until(() => home.exists('pid') && home.read('pid'));
  terminal.type('\x03');
  await until(() => !isRunning(home.read('pid')));
  await terminal.see('Interrupted', 2);
  await send('ok?', 'Fine.');
});

describe('the editor', () => {
  test.each([
    ['bracketed', '\x1b[200~one\r\ttwo\r三\x1b[201~'],
    ['plain', 'one\r\ttwo\r三\r'],
  ])('a %s paste is one draft, sent only by Enter', async (_, keys) => {
    const { model, terminal, send, last } = await sit(['Got it.']);
    terminal.type(keys);
    await terminal.see('三');
    expect(model.requests).toHaveLength(0);
    await send('', 'Got it.');
    expect([last(), model.requests.length]).toEqual(['one\n\ttwo\n三', 1]);
  });

  test('the cursor counts wide characters', async () => {
    const { terminal } = await sit([]);
    terminal.type('你好a\x1b[D\x1b[D');
    await terminal.see('你好a');
    await until(() => terminal.screen.buffer.active.cursorX === 4);
  });

  test('@ completes a file, which is attached; / completes a command', async () => {
    const { terminal, send, last } = await sit(['Read.'], { files: { 'src/my notes.md': 'the contents' } });
    terminal.type('see @nts');
    await terminal.see('src/my notes.md');
    terminal.type('\t');
    await terminal.see('@"src/my notes.md"');
    await send('', 'Read.');
    expect(last()).toContain('the contents');
    terminal.type('/cos');
    await terminal.see('show tokens and cost');
    await send('', 'Session: 10 tokens in');
  });

  test('@ with the whole name of an ignored file attaches that file', async () => {
    const files = { '.gitignore': 'out.log', 'out.log': 'ignored text', 'out.log.md': '' };
    const { home, terminal, send, last } = await sit(['Read.'], { files });
    home.sh('git init -q');
    terminal.type('see @out.lo');
    await terminal.see('out.log.md');
    terminal.type('g');
    await until(() => !terminal.text().includes('out.log.md'));
    await send('', 'Read.');
    expect(last()).toContain('ignored text');
  });

  test('history outlives the process, and Ctrl+R searches it; -c continues the session', async () => {
    const { home, model, terminal, send } = await sit(['One.', 'Two.', 'Three.']);
    await send('deploy the staging site', 'One.');
    await send('something else', 'Two.');
    terminal.type('\x04');
    await terminal.exited;
    const next = openTerminal(home, ['-c']);
    await next.see('Two.');
    next.type('\x12dplstg');
    await next.see('History: dplstg');
    next.type('\r');
    await next.see('› deploy the staging site', 2);
    next.type('\r');
    await next.see('Three.');
    expect(model.messages()).toHaveLength(6);
  });

  test('Ctrl+G opens $EDITOR', async () => {
    const { terminal } = await sit([], { env: { EDITOR: 'sh -c \'echo " and more" >> "$0"\'' } });
    terminal.type('draft\x07');
    await terminal.see('› draft and more');
  });

  test('!command passes the gate, and the model is told', async () => {
    const { home, model, terminal, send } = await sit(['Seen.']);
    await send('!printf %s $((6 * 7))', '42');
    await send('!touch made', '[y]es');
    terminal.type('y');
    await terminal.see('1 file created');
    await terminal.see('custom/mock');
    await send('what?', 'Seen.');
    expect([home.exists('made'), model.messages()[1].content]).toEqual([true, expect.stringMatching(/user ran.*42/s)]);
  });
});

test('the commands', async () => {
  const { home, model, terminal, send } = await sit([
    ({ body }) =>
      body.messages[0].content.startsWith('Summarise') ? 'GIST' : `${'word '.repeat(300)}end${body.messages.length}`,
  ]);
  await send('/help', '/sessions');
  await send('/nope', 'no command /nope');
  await send('first topic', 'end2');
  await send('more', 'end4');
  await send('/context', 'for 4 messages');
  await send('/export notes.html', 'Wrote notes.html');
  expect(home.read('notes.html')).toContain('first topic');
  await send('/fork branch', 'Now in');
  await send('/compact', 'Compacted from');
  await send('/mode yes', 'custom/mock · yes');
  await send('/clear', 'Started a');
  await send('/model other', 'custom/other · yes');
  await send('anew', 'end2', 2);
  expect(model.requests.at(-1).body.model).toBe('other');
  await send('/sessions', 'Sessions:');
  terminal.type('branch');
  await terminal.see('Sessions: branch');
  await send('', 'Continuing "branch"');
  terminal.type('/exit\r');
  expect(await terminal.exited).toBe(0);
});

describe('the screen', () => {
  test('escape sequences in a reply, a file or a name never reach the terminal', async () => {
    const files = { 'a\x1b[2Jb': 'x\x1b]52;c;aGk=\x07y' };
    const { terminal, send } = await sit(
      [bash('ls; cat a*'), { text: ['a\x1b', ']52;c;aGk=\x07 \x1b[', '2J \x9b2J &#27;[2J END'] }],
      { files },
    );
    await send('go', 'END');
    expect(terminal.raw).not.toMatch(/\x1b\]|\x1b\[[23]J|\x9b/);
  });

  test('a long answer and a resize leave the scrollback whole', async () => {
    const lines = Array.from({ length: 150 }, (_, n) => `line ${n} of the answer`);
    const { terminal, send } = await sit(
      [{ text: lines.flatMap((line) => [line.slice(0, 7), `${line.slice(7)}\n`]) }, 'After.'],
      { rows: 12 },
    );
    await send('go', 'line 149');
    for (const columns of [40, 160]) terminal.resize(columns);
    await send('again', 'After.');
    expect(terminal.text()).toContain(`› go\n\n${lines.join('\n')}\n`);
    expect(terminal.text().split('custom/mock')).toHaveLength(2);
    expect(terminal.raw).not.toMatch(/\x1b\[([23]J|H|\?1049h)/);
  });

  // In tmux, because xterm.js moves the cursor even for rows that it rewraps below it.
  test.runIf(HAS_TMUX)('narrowing the window during a stream leaves no stale row', async () => {
    const words = Array.from({ length: 36 }, (_, n) => `w${n}x`);
    const { home } = await withModel([{ text: `First.\n${words.join(' ')}`, end: 'hang' }]);
    const tmux = (line) => home.sh(`tmux -u -S ../socket ${line}`).stdout;
    const screen = () => tmux('capture-pane -p -S -');
    tmux(`new-session -d -x 100 -y 30 ${process.execPath} ${BIN}`);
    onTestFinished(() => void tmux('kill-server'));
    await until(() => screen().includes('custom/mock'));
    tmux('send-keys go Enter');
    await until(() => screen().includes('w35x'));
    tmux('resize-window -x 40');
    tmux('send-keys C-c');
    await until(() => screen().includes('Interrupted'));
    expect(tmux('capture-pane -pJ -S -').match(/First|w\d+x/g)).toEqual(['First', ...words]);
  });

  test.each([40, 200])('Markdown at %i columns, in ask too', async (cols) => {
    const text =
      '# Title\n\n- **重点：**内容 and `code`\n\n| 名称 | n |\n|---|--:|\n| 苹果 | 1 |\n| pear | 100 |\n\n```js\nconst a = `x\ny`; // z\n```\nDone';
    const { home } = await withModel([{ text: text.match(/.{1,3}/gs) }]);
    const terminal = openTerminal(home, ['ask', 'x'], { cols });
    await terminal.exited;
    expect(terminal.text()).toBe(
      'Title\n\n• 重点：内容 and code\n\n名称    n\n────  ───\n苹果    1\npear  100\n\n```js\nconst a = `x\ny`; // z\n```\nDone',
    );
    expect(terminal.raw).toContain('\x1b[32my`');
  });

  test.each(['exit', 'SIGTERM'])('the terminal is restored after %s', async (way) => {
    const home = makeHome({ env: (await mockModel()).env });
    const script = `stty -g; (echo $BASHPID > pid; exec ${process.execPath} ${BIN}); stty -g`;
    const terminal = openTerminal(home, ['-c', script], { program: 'bash', cols: 200 });
    await terminal.see('custom/mock');
    if (way === 'exit') terminal.type('\x04');
    else process.kill(Number(home.read('pid')), way);
    await terminal.exited;
    const lines = terminal.text().split('\n');
    expect(lines.at(-1)).toBe(lines[0]);
    expect(terminal.screen.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });
    expect(terminal.raw.lastIndexOf('\x1b[?25h')).toBeGreaterThan(terminal.raw.lastIndexOf('\x1b[?25l'));
  });
});

test('with no terminal it points to ask', async () => {
  expect(await makeHome().run([])).toMatchObject({ status: 2, stderr: expect.stringContaining('tiller ask') });
});
