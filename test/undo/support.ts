import { spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { BIN, jsonLines, makeHome } from '../support/home.ts';

const IS_ROOT = process.getuid() === 0;
export const HAS_SANDBOX = spawnSync('bwrap', ['--ro-bind', '/', '/', '--unshare-all', 'true']).status === 0;
const NOBODY = 65534;

/** Everything about a tree that undo must put back: kinds, modes, contents, targets, and which names share a file. */
export function describeTree(root) {
  const found = {};
  const firstName = new Map();
  (function visit(path, name) {
    const stats = lstatSync(path);
    const closed = !IS_ROOT && !(stats.mode & 0o400);
    if (!firstName.has(stats.ino)) firstName.set(stats.ino, name);
    const content = stats.isSymbolicLink()
      ? readlinkSync(path)
      : stats.isFile() && !closed
        ? readFileSync(path, 'latin1')
        : '';
    found[name] = [stats.mode.toString(8), stats.uid, content, firstName.get(stats.ino)].join(' ');
    if (!stats.isDirectory() || closed) return;
    for (const child of readdirSync(path, 'buffer').sort(Buffer.compare)) {
      visit(Buffer.concat([path, Buffer.from('/'), child]), `${name}/${child.toString('latin1')}`);
    }
  })(Buffer.from(root), '.');
  return found;
}

/** A PATH with every system program but bubblewrap. */
export function pathWithoutSandbox(home) {
  const bin = join(home.home, 'bin');
  mkdirSync(bin);
  for (const folder of ['/usr/bin', '/bin']) {
    for (const name of readdirSync(folder)) {
      if (name !== 'bwrap' && !lstatSync(join(bin, name), { throwIfNoEntry: false }))
        symlinkSync(join(folder, name), join(bin, name));
    }
  }
  return bin;
}

/** A home for undo tests, whose commands wait for their end. With `ordinary`, a test run by root drops to `nobody`. */
export function workspace({ ordinary = false, sandbox = true, env, setup } = {}) {
  const home = makeHome({ env });
  if (!sandbox) home.env.PATH = pathWithoutSandbox(home);
  let bin = BIN;
  const identity = ordinary && IS_ROOT ? { uid: NOBODY, gid: NOBODY } : {};
  if (identity.uid) {
    for (const part of ['bin', 'dist'])
      cpSync(join(dirname(BIN), '..', part), join(home.home, 'tiller', part), { recursive: true });
    bin = join(home.home, 'tiller/bin/tiller.cjs');
    spawnSync('chown', ['-hR', `${NOBODY}:${NOBODY}`, home.home]);
  }
  const call = (program, args, options = {}) =>
    spawnSync(program, args, {
      cwd: home.cwd,
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'pipe'],
      ...identity,
      ...options,
      env: { ...home.env, ...options.env },
    });
  const space = {
    ...home,
    sh: (script) => call('bash', ['-c', script]),
    tiller: (args, options) => call(process.execPath, [bin, ...args], options),
    exec: (command, options) => space.tiller(['exec', '--yes', '--', command], options),
    undo: (...args) => space.tiller(['undo', '--yes', ...args]),
    redo: (...args) => space.tiller(['redo', '--yes', ...args]),
    preview: (command) =>
      jsonLines(space.tiller(['exec', '--dry-run', '--json', '--', command]).stdout).find(
        ({ type }) => type === 'preview',
      ),
    changes: () => jsonLines(space.tiller(['changes', '--json']).stdout),
    tree: () => describeTree(home.cwd),
    has: (name) => existsSync(join(home.cwd, name)),
  };
  if (setup) space.sh(setup);
  return space;
}

/** A list of file changes as short, sorted lines. */
export const brief = (space, files) =>
  files
    .map(({ kind, path, from }) => [kind, from, path].filter(Boolean).join(' ').replaceAll(`${space.cwd}/`, ''))
    .sort();
