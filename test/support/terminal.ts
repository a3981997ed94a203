import { spawn } from '@lydell/node-pty';
import xterm from '@xterm/headless';
import { onTestFinished } from 'vitest';
import { BIN, until } from './home.ts';

/** Runs the CLI, or with `program` something else, in a real pty whose screen a terminal emulator keeps. */
export function openTerminal(home, args, { cols = 100, rows = 30, env, program } = {}) {
  const screen = new xterm.Terminal({ cols, rows, scrollback: 20_000, allowProposedApi: true });
  const options = { cols, rows, cwd: home.cwd, env: { ...home.env, TERM: 'xterm-256color', ...env } };
  const pty = program ? spawn(program, args, options) : spawn(process.execPath, [BIN, ...args], options);
  const terminal = {
    pty,
    screen,
    /** Every byte that the program wrote. */
    raw: '',
    exited: new Promise((resolve) => pty.onExit(({ exitCode }) => screen.write('', () => resolve(exitCode)))),
    type: (keys) => pty.write(keys),
    resize(columns, lines = rows) {
      screen.resize(columns, lines);
      pty.resize(columns, lines);
    },
    /** The scrollback and the screen, with wrapped rows joined. */
    text() {
      const buffer = screen.buffer.active;
      let text = '';
      for (let row = 0; row < buffer.length; row++) {
        const continues = buffer.getLine(row + 1)?.isWrapped;
        text += buffer.getLine(row).translateToString(!continues) + (continues ? '' : '\n');
      }
      return text.trimEnd();
    },
    /** Waits until `wanted` has been shown `times` times. */
    async see(wanted, times = 1) {
      await until(() => terminal.text().split(wanted).length > times).catch(() => {
        throw new Error(`Never saw ${wanted} in:\n${terminal.text()}`);
      });
    },
  };
  pty.onData((data) => {
    terminal.raw += data;
    screen.write(data);
  });
  onTestFinished(() => pty.kill('SIGKILL'));
  return terminal;
}
