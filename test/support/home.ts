import { spawn, spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';

export const BIN = join(import.meta.dirname, '../../bin/tiller.cjs');

/** A scratch folder that goes when the test ends. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'tiller-test-')));
  onTestFinished(() => {
    spawnSync('chmod', ['-R', 'u+rwX', folder]);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  });
  return folder;
}

export function writeFiles(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

export const until = (check) => vi.waitUntil(check, { timeout: Number(process.env.WAIT_MS ?? 20_000), interval: 10 });

export function isRunning(pid) {
  const state = spawnSync('ps', ['-o', 'stat=', '-p', String(pid).trim()], { encoding: 'utf8' }).stdout.trim();
  return state !== '' && !state.startsWith('Z');
}

/** A throw-away HOME with a project folder in it, and the real CLI to run there. */
export function makeHome({ env = {}, files = {} } = {}) {
  const home = scratch();
  const cwd = join(home, 'project');
  const state = join(home, '.local/state/tiller');
  mkdirSync(cwd);
  writeFiles(cwd, files);
  const baseEnv = { PATH: process.env.PATH, HOME: home, LANG: 'C.UTF-8', ...env };

  /** `input: null` leaves stdin open. `command` is run in place of the CLI. */
  function start(args, options = {}) {
    const [program, ...words] = options.command ?? [process.execPath, BIN, ...args];
    const child = spawn(program, words, {
      cwd: options.cwd ?? cwd,
      env: { ...baseEnv, ...options.env },
      stdio: [options.input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
      detached: true,
    });
    if (options.input != null) child.stdin.on('error', () => {}).end(options.input);
    const seen = { child, stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text) => (seen.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (seen.stderr += text));
    seen.done = new Promise((resolve) => {
      child.on('close', (status) => resolve({ status, stdout: seen.stdout, stderr: seen.stderr }));
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    return seen;
  }

  const stateFiles = () =>
    (existsSync(state) ? readdirSync(state, { recursive: true, withFileTypes: true }) : [])
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));

  return {
    home,
    cwd,
    state,
    env: baseEnv,
    start,
    run: (args, options) => start(args, options).done,
    path: (name) => join(cwd, name),
    read: (name) => readFileSync(join(cwd, name), 'utf8'),
    exists: (name) => existsSync(join(cwd, name)),
    write: (more) => writeFiles(cwd, more),
    userSettings: (text) => writeFiles(home, { '.config/tiller/config.yaml': text }),
    sh: (script) =>
      spawnSync('bash', ['-ec', script], { cwd, env: baseEnv, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] }),
    sessionFiles: () => stateFiles().filter((path) => /\/sessions\/.*\.jsonl$/.test(path)),
    sessionText() {
      return this.sessionFiles()
        .map((path) => readFileSync(path, 'utf8'))
        .join('');
    },
  };
}

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
