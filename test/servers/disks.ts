import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratch } from '../support/home.ts';

export const CAN_MOUNT = process.getuid() === 0 && existsSync('/dev/loop-control');

const run = (program, ...args) => execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe' }).trim();

/** A new, empty disk on a loop device, which goes when the test ends. Returns where it is mounted. */
export function mountDisk(kind, megabytes = 300) {
  const folder = scratch();
  const [image, disk] = [join(folder, 'image'), join(folder, 'disk')];
  mkdirSync(disk);
  run('truncate', '-s', `${megabytes}M`, image);
  // With no blocks reserved for root, a full disk is as full for the test as for a user.
  run(`mkfs.${kind}`, ...(kind === 'ext4' ? ['-m', '0'] : []), image);
  const device = run('losetup', '--find', '--show', image);
  // These hooks run last to first.
  onTestFinished(() => void run('losetup', '--detach', device));
  run(kind === 'exfat' ? 'mount.exfat-fuse' : 'mount', device, disk);
  onTestFinished(() => void run('umount', '--lazy', disk));
  return disk;
}

export function freeMegabytes(disk) {
  run('sync', '--file-system', disk);
  const { bavail, bsize } = statfsSync(disk);
  return (bavail * bsize) / 1e6;
}
