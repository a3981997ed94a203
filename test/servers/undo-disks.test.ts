// Undo on real disks: exFAT ignores letter case and has no links, and btrfs has reflinks.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkEachCommand, checkRandomRounds } from '../undo/nothing-lost.ts';
import { workspace } from '../undo/support.ts';
import { CAN_MOUNT, freeMegabytes, mountDisk } from './disks.ts';

const { UNDO_RUNS = 25, UNDO_SEED = 1 } = process.env;

/** A HOME, with a project in it, on a disk of its own. */
function homeOn(kind, megabytes) {
  const disk = mountDisk(kind, megabytes);
  const cwd = join(disk, 'project');
  mkdirSync(cwd);
  const space = workspace({ env: { HOME: disk } });
  return {
    free: () => freeMegabytes(disk),
    sh: (script) => space.sh(`cd ${cwd} && ${script}`).stdout,
    exec: (command) => space.exec(command, { cwd }),
    undo: () => space.tiller(['undo', '--yes'], { cwd }),
  };
}

describe.skipIf(!CAN_MOUNT).each(['ext4', 'exfat', 'btrfs'])('nothing is lost on %s', (kind) => {
  test.each([
    { sandbox: true, limit: 'none' },
    { sandbox: false, limit: 'size' },
  ])('by any kind of command: %j', (options) => {
    const disk = mountDisk(kind);
    checkEachCommand({ ...options, disk, storeDisk: disk });
  });

  test.each([
    { sandbox: true, sharesDisk: false },
    { sandbox: false, sharesDisk: true },
  ])('in random rounds: %j', ({ sandbox, sharesDisk }) => {
    const disk = mountDisk(kind);
    const seed = Number(UNDO_SEED) + 1000 * kind.charCodeAt(1) + 100 * sandbox;
    checkRandomRounds({ sandbox, disk, storeDisk: sharesDisk ? disk : undefined, seed, runs: Number(UNDO_RUNS) });
  });
});

describe.skipIf(!CAN_MOUNT)('room on the disk', () => {
  test('with reflinks, saving a large file and restoring it take almost none', () => {
    const home = homeOn('btrfs', 600);
    const sum = home.sh('head -c 100M /dev/urandom > big; cksum big');
    const free = home.free();
    expect(home.exec('echo more >> big').status).toBe(0);
    expect(free - home.free()).toBeLessThan(10);
    expect(home.undo().status).toBe(0);
    expect(home.sh('cksum big')).toBe(sum);
    expect(free - home.free()).toBeLessThan(10);
  });

  test('with reflinks, a large file that is written anew each time is stored about once', () => {
    const home = homeOn('btrfs', 600);
    const sum = home.sh('head -c 30M /dev/urandom | base64 > big; cksum big');
    const free = home.free();
    for (const line of [1, 2, 3]) home.exec(`sed -i ${line}d big`);
    expect(free - home.free()).toBeLessThan(55);
    for (const _ of [1, 2, 3]) home.undo();
    expect(home.sh('cksum big')).toBe(sum);
  });

  test.each(['ext4', 'btrfs'])('a sparse file larger than its disk is changed and restored, on %s', (kind) => {
    const home = homeOn(kind, 300);
    const sum = home.sh('echo start > sparse; truncate -s 400M sparse; cksum sparse');
    const free = home.free();
    for (const n of [1, 2]) expect(home.exec(`echo ${n} >> sparse`).status).toBe(0);
    expect([home.undo().status, home.undo().status]).toEqual([0, 0]);
    expect(home.sh('cksum sparse')).toBe(sum);
    expect(free - home.free()).toBeLessThan(10);
  });

  test('22 MB are deleted, and brought back, with 17 MB free', () => {
    const home = homeOn('ext4', 64);
    const sum = home.sh('head -c 22000000 /dev/urandom > big; cksum big');
    home.sh(`head -c ${Math.round((home.free() - 17) * 1e6)} /dev/zero > ../filler`);
    expect(home.free()).toBeCloseTo(17, 0);
    const { status, stderr } = home.exec('rm big');
    expect([status, home.sh('ls')], stderr).toEqual([0, '']);
    expect(stderr).not.toContain("won't cover");
    expect(home.undo().status).toBe(0);
    expect(home.sh('cksum big')).toBe(sum);
  });
});
