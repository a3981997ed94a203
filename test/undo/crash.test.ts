import { join } from 'node:path';
import { expect, test } from 'vitest';
import { workspace } from './support.ts';

const SETUP = 'mkdir d; echo 1 > d/f; echo 2 > g; echo 3 > h; ln h i; ln -s g l';
const COMMAND = 'rm -r d g l; echo now > d; mkdir g; echo 4 > g/x; echo more >> h';
const killAt = (step) => ({
  env: { KILL_AT: step, NODE_OPTIONS: `--require ${join(import.meta.dirname, 'kill-at.cjs')}` },
});

test('SIGKILL at each step of a snapshot: the command has not run, or can be undone', { timeout: 300_000 }, () => {
  const space = workspace({ setup: SETUP });
  const before = space.tree();
  let step = 1;
  for (; space.exec(COMMAND, killAt(step)).signal === 'SIGKILL'; step++) {
    if (!space.has('l')) expect(space.undo().status).toBe(0);
    expect(space.tree(), `killed at step ${step}`).toEqual(before);
    space.sh(`rm -rf ${space.state}`);
  }
  expect(step).toBeGreaterThan(10);
});

test('SIGKILL at each step of an undo: the next start finishes it, or it never began', { timeout: 300_000 }, () => {
  const space = workspace({ setup: SETUP });
  const before = space.tree();
  space.exec(COMMAND);
  const after = space.tree();
  let step = 1;
  for (; space.tiller(['undo', '--yes'], killAt(step)).signal === 'SIGKILL'; step++) {
    const [{ undone }] = space.changes();
    expect(space.tree(), `killed at step ${step}`).toEqual(undone ? before : after);
    if (undone) expect(space.redo().status).toBe(0);
  }
  expect(step).toBeGreaterThan(20);
});
