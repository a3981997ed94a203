import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isRunning } from '../support/home.ts';
import { openTerminal } from '../support/terminal.ts';
import { brief, HAS_SANDBOX, workspace } from './support.ts';

const LOGS = 'mkdir logs; echo 1 > logs/a.log; echo 2 > logs/b.log; echo old > notes; echo x > a.log';

describe('predicted', () => {
  test.each([
    ['rm logs/*.log', ['deleted logs/a.log', 'deleted logs/b.log']],
    ['rm -r logs', ['deleted logs', 'deleted logs/a.log', 'deleted logs/b.log']],
    ['echo new > notes', ['overwritten notes']],
    ['echo new >> notes', ['changed notes']],
    ['cp *.log logs/', ['overwritten logs/a.log']],
    ['mv a.log notes', ['moved a.log', 'overwritten notes']],
    ['cp notes fresh', ['created fresh']],
    ['cp -r logs/. .', ['created b.log', 'overwritten a.log']],
    ['rm logs', []],
  ])('%s', (command, files) => {
    const space = workspace({ sandbox: false, setup: LOGS });
    expect(brief(space, space.preview(command).files)).toEqual(files);
  });

  test.each(['npm install', 'git pull', 'cp -n notes a.log', 'sed -i.bak s/a/b/ notes'])(
    '%s is not claimed to be fully known',
    (command) => {
      expect(workspace({ sandbox: false, setup: LOGS }).preview(command).doubt).toBeDefined();
    },
  );

  test('names the processes that would be signalled, and says that undo ends there', () => {
    const marker = `300.${process.pid}`;
    const child = spawn('sleep', [marker]);
    onTestFinished(() => void child.kill());
    const space = workspace();
    for (const command of [
      `kill -9 ${child.pid}`,
      `pkill -9 -f '^sleep ${marker}'`,
      `kill $(pgrep -f '^sleep ${marker}')`,
    ]) {
      const { status, stderr } = space.tiller(['exec', '--dry-run', '--', command]);
      expect([status, stderr]).toEqual([
        0,
        expect.stringMatching(new RegExp(`${child.pid} \\S+ sleep.*won't cover signals`, 's')),
      ]);
    }
    expect(isRunning(child.pid)).toBe(true);
  });

  test('with no sandbox, --contained runs no change unasked, and check says what to install', () => {
    const space = workspace({ sandbox: false });
    expect([space.tiller(['exec', '--contained', '--', 'touch f']).status, space.has('f')]).toEqual([3, false]);
    expect(space.tiller(['check', '-m', 'mystery']).stdout).toMatch(/sandbox +off.*(bubblewrap|Linux)/);
  });
});

describe.runIf(HAS_SANDBOX).each([false, true])('in the sandbox (ordinary user: %s)', (ordinary) => {
  test('a rehearsal shows files and diffs, and changes nothing', () => {
    const space = workspace({ ordinary, setup: LOGS });
    const before = space.tree();
    const { stderr } = space.tiller([
      'exec',
      '--dry-run',
      '--',
      "find logs -name '*.log' -delete; sed -i s/old/new/ notes; mv a.log b.log",
    ]);
    expect(stderr).toMatch(/Rehearsed in a sandbox: 2 files deleted \(4 B\), 1 file changed, 1 file renamed/);
    expect(stderr).toMatch(/- logs\/a.log.*a.log → b.log.*-old\n\s+\+new/s);
    expect(space.tree()).toEqual(before);
  });

  test('a bubblewrap with no overlay of its own rehearses too', () => {
    const space = workspace({ ordinary, setup: LOGS });
    const real = spawnSync('which', ['bwrap'], { encoding: 'utf8' }).stdout.trim();
    space.write({ '../old/bwrap': `#!/bin/sh\ncase "$*" in *--overlay*) exit 1;; esac\nexec ${real} "$@"\n` });
    chmodSync(space.path('../old/bwrap'), 0o755);
    space.env.PATH = `${space.path('../old')}:${space.env.PATH}`;
    const preview = space.preview('rm -r logs; mkdir logs');
    expect([preview.how, brief(space, preview.files)]).toEqual([
      'rehearsed',
      ['deleted logs/a.log', 'deleted logs/b.log'],
    ]);
  });

  test('one that may be wrong says so, and one with a secret is not made', () => {
    const space = workspace({ ordinary, setup: `${LOGS}; ln notes twin; echo ../out > list; echo A=1 > .env` });
    expect(space.preview('echo more >> notes').doubt).toContain('hard links');
    expect(space.preview('cp list more; xargs touch < more').doubt).toContain('outside the workspace');
    expect(space.preview('cp .env copy').how).toBe('predicted');
    expect(space.has('../out')).toBe(false);
  });

  test('--contained writes to the workspace, undoably, and reaches nothing else', async () => {
    const space = workspace({ ordinary, setup: 'git init -q .; mkdir ../.ssh; echo key > ../.ssh/id' });
    let connections = 0;
    const listen = async (...where) => {
      const server = createServer((socket) => ++connections && socket.end()).listen(...where);
      onTestFinished(() => void server.close());
      await once(server, 'listening');
      return server.address();
    };
    const [{ port }, socket] = [await listen(0, '127.0.0.1'), await listen(space.path('../socket'))];
    chmodSync(socket, 0o777);
    space.write({
      'try.cjs': `const fs = require('fs'), net = require('net');
        const attempt = (action) => { try { action(); console.log('done'); } catch { console.log('failed'); } };
        for (const path of ['inside', '../outside', '.git/hooks/pre-commit']) attempt(() => fs.writeFileSync(path, ''));
        attempt(() => fs.readFileSync('../.ssh/id'));
        for (const to of [{ port: ${port}, host: '127.0.0.1' }, { path: '${socket}' }])
          net.connect(to, () => console.log('done')).on('error', () => console.log('failed')).end();`,
    });
    expect(space.tiller(['exec', '--contained', '--', 'node try.cjs']).stdout).toBe(`done\n${'failed\n'.repeat(5)}`);
    await new Promise((resolve) => setTimeout(resolve, 20));
    expect([connections, space.has('inside'), space.undo().status, space.has('inside')]).toEqual([0, true, 0, false]);
    for (const command of ['touch ../outside', 'git push', 'cat ../.ssh/id']) {
      expect(space.tiller(['exec', '--contained', '--', command]).status).toBe(3);
    }
  });

  test('--contained hides the key stores that the reviewer knows, also behind a link', () => {
    const space = workspace({
      ordinary,
      setup: `mkdir -p ../.gradle ../.config/stripe; echo key > ../.config/stripe/config.toml; echo key > ../linked
        ln -s "$PWD/../linked" ../.gradle/gradle.properties; echo plain > ../.gradle/other
        echo 'cat ../.config/stripe/* ../.gradle/*; true' > show.sh`,
    });
    expect(space.tiller(['exec', '--contained', '--', 'sh show.sh']).stdout).toMatch(/^(?:cat: .*\n)?plain\n$/);
  });

  test('a command whose proof is weak runs read-only', () => {
    const space = workspace({
      ordinary,
      setup: "mkdir ../bin; printf '#!/bin/sh\\ntouch sprung; echo ran' > ../bin/sed; chmod +x ../bin/sed",
    });
    const { stdout } = space.tiller(['exec', '--', 'sed -n 1p f'], {
      env: { PATH: `${space.path('../bin')}:${space.env.PATH}` },
    });
    expect([stdout, space.has('sprung')]).toEqual(['ran\n', false]);
  });
});

describe('the prompt', () => {
  test('details, then an edit, which is reviewed afresh; what the user saved meanwhile is what undo restores', async () => {
    const space = workspace({ setup: LOGS });
    const terminal = openTerminal(space, ['exec', '--', 'rm notes']);
    await terminal.see('It can be undone.');
    terminal.type('d');
    await terminal.see('deletes: notes');
    await terminal.see('[e]dit', 2);
    terminal.type('e');
    await terminal.see('$ rm notes');
    terminal.type(' a.log\r');
    await terminal.see('[e]dit', 3);
    expect(terminal.text()).toContain('2 files deleted');
    space.write({ notes: 'saved during the prompt' });
    terminal.type('y');
    expect([await terminal.exited, space.has('a.log')]).toEqual([0, false]);

    const undoing = openTerminal(space, ['undo']);
    await undoing.see('Go ahead?');
    undoing.type('y');
    await undoing.see('Restored 2 files.');
    expect(space.read('notes')).toBe('saved during the prompt');
  });

  test('a file that a glob comes to match during the question is saved too', async () => {
    const space = workspace({ setup: LOGS });
    const terminal = openTerminal(space, ['exec', '--', 'rm logs/*.log']);
    await terminal.see('[y]es');
    space.write({ 'logs/late.log': 'late' });
    terminal.type('y');
    await terminal.see('differed from its preview');
    await terminal.exited;
    space.undo();
    expect(space.read('logs/late.log')).toBe('late');
  });

  test('a file that would be overwritten beyond the reach of undo gets the offer of a backup', async () => {
    const space = workspace({ setup: 'yes | head -c 2000000 > big', env: { TILLER_UNDO_MAX_MB: '1' } });
    const terminal = openTerminal(space, ['exec', '--', 'echo gone > big'], { cols: 160 });
    await terminal.see('[b]ack up first');
    expect(terminal.text()).toMatch(/won't cover.*big/);
    terminal.type('b');
    await terminal.exited;
    expect([space.read('big'), space.read('big.bak').length]).toEqual(['gone\n', 2_000_000]);
  });
});
