import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HAS_SANDBOX, workspace } from '../undo/support.ts';

const REAL = spawnSync('which', ['bwrap'], { encoding: 'utf8' }).stdout.trim();

/** A workspace whose PATH starts with these bash scripts. */
function withPrograms(programs, options) {
  const space = workspace(options);
  for (const [name, script] of Object.entries(programs)) {
    space.write({ [`../fake/${name}`]: `#!/bin/bash\n${script}\n` });
    chmodSync(space.path(`../fake/${name}`), 0o755);
  }
  space.env.PATH = `${space.path('../fake')}:${space.env.PATH}`;
  return space;
}
const check = (space) => space.tiller(['check', '-m', 'mystery']).stdout;
const runsUnasked = (space) => space.tiller(['exec', '--contained', '--', 'touch f']).status === 0 || space.has('f');
const EVERY_MISS =
  /sandbox +off.*write outside.*read-only file.*hidden file.*signalled.*port outside.*Unix socket outside/;

test.runIf(process.platform === 'linux')('a sandbox-exec that enforces nothing is rejected', () => {
  const space = withPrograms({ 'sandbox-exec': 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"' });
  space.write({ '../mac.cjs': "Object.defineProperty(process, 'platform', { value: 'darwin' });" });
  space.env.NODE_OPTIONS = `--require ${space.path('../mac.cjs')}`;
  expect(check(space)).toMatch(EVERY_MISS);
  expect(runsUnasked(space)).toBe(false);
});

describe.runIf(HAS_SANDBOX)('the probe', () => {
  test.each([false, true])('accepts the real sandbox, and leaves nothing behind (ordinary user: %s)', (ordinary) => {
    const space = workspace({ ordinary, setup: 'mkdir ../temporary' });
    space.env.TMPDIR = space.path('../temporary');
    expect(check(space)).toMatch(/sandbox +on/);
    expect(readdirSync(space.env.TMPDIR)).toEqual([]);
  });

  test('rejects a bubblewrap that enforces nothing', () => {
    const space = withPrograms({ bwrap: 'while [ "$1" != --chdir ]; do shift; done; shift 2; exec "$@"' });
    expect(check(space)).toMatch(EVERY_MISS);
    expect(runsUnasked(space)).toBe(false);
  });

  test.each([
    ['--unshare-net', 1, 'a port outside was reached'],
    ['--seccomp', 2, 'a Unix socket outside was reached'],
    ['--tmpfs', 2, 'a hidden file was read'],
  ])('rejects one that ignores %s', (option, words, miss) => {
    const filter = `while [ $# -gt 0 ]; do if [ "$1" = ${option} ]; then shift ${words}; else kept+=("$1"); shift; fi; done`;
    const space = withPrograms({ bwrap: `${filter}; exec ${REAL} "\${kept[@]}"` });
    expect(check(space)).toContain(`failed its test: ${miss}.`);
  });

  test.each([
    ['fails', 'echo "nsenter: broken" >&2; exit 1', 'needs nsenter'],
    ['enters nothing', 'while [[ $1 != */bwrap ]]; do shift; done; exec "$@"', 'a port outside was reached'],
  ])('with an nsenter that %s, only contained mode is lost', (_, nsenter, advice) => {
    const space = withPrograms({ nsenter });
    expect(check(space)).toMatch(new RegExp(`sandbox +off.*run read-only.*${advice}.*\nrehearsals +on`));
    expect(runsUnasked(space)).toBe(false);
  });

  test('its answer is stored, and a damaged one is replaced', () => {
    const space = withPrograms({ bwrap: `echo "$*" | grep -c OUTSIDER >> "$(dirname "$0")/log"; exec ${REAL} "$@"` });
    const trials = () => runsUnasked(space) && space.read('../fake/log').match(/^[1-9]/gm).length;
    expect([trials(), trials()]).toEqual([2, 2]);
    space.write({ '../.cache/tiller/sandbox.json': '{' });
    expect(trials()).toBe(3);
  });
});
