import { posix } from 'node:path';
import { absolute, expandGlob, isHome, joinToCwd } from './paths.ts';
import { comparable } from './platform.ts';
import type { Scope } from './scope.ts';
import { EVERYTHING, isGlob, isKnown, matchesName, STAR, specimen, UNSET } from './values.ts';

const SYSTEM_FOLDERS = `/bin /boot /dev /etc /lib /lib32 /lib64 /proc /sbin /sys /usr /var /usr/bin /usr/sbin /usr/lib
  /usr/lib64 /usr/libexec /usr/share /var/lib /boot/efi /boot/grub /System /System/Library /Library /private /private/etc
  /private/var /home /Users`.split(/\s+/);
/** Wiping these is a catastrophe, but taking ownership of them is common practice. */
const SOFTWARE_FOLDERS = ['/opt', '/srv', '/usr/local', '/Applications'];

const DISK =
  /^\/dev\/(?:(?:sd|hd|vd|xvd)[a-z]|nvme|mmcblk|r?disk|md[\dx/]|dm-|mapper\/|root$|k?mem$|(?:vg|ubuntu-vg)[^/]*\/)/i;
const VITAL_FILE = /^\/(?:etc\/(?:passwd|shadow|group|sudoers|fstab)|boot\/vmlinuz[^/]*|(?:usr\/)?bin\/(?:ba)?sh)$/;

export const isDisk = (path: string): boolean => DISK.test(specimen(path));
export const isVitalFile = ({ context }: Scope, path: string): boolean => VITAL_FILE.test(comparable(context, path));

export interface Vital {
  kind: 'system' | 'software' | 'home';
  name: string;
}

function classify(scope: Scope, path: string): Vital | undefined {
  const { context } = scope;
  const isAmong = (folders: string[]): boolean =>
    folders.some((folder) => comparable(context, folder) === comparable(context, path));
  if (isAmong(['/'])) return { kind: 'system', name: 'the whole system' };
  if (isHome(context, path) || path === context.files?.realpath(context.home)) {
    return { kind: 'home', name: 'a home folder' };
  }
  if (isAmong(SYSTEM_FOLDERS)) return { kind: 'system', name: `the system folder ${path}` };
  if (isAmong(SOFTWARE_FOLDERS)) return { kind: 'software', name: `the system folder ${path}` };
  return undefined;
}

function matchesPath(glob: string, path: string): boolean {
  const globs = glob.split('/');
  const names = path.split('/');
  return globs.length === names.length && globs.every((segment, index) => matchesName(segment, names[index] ?? ''));
}

/** The vital folder that this target is, or is the whole content of. Unless `recursive`, only the content counts. */
export function vitalFolder(scope: Scope, target: string, recursive: boolean): Vital | undefined {
  const { env, files, home } = scope.context;
  const value = (env ? target.replaceAll(UNSET, '') : target).replaceAll(EVERYTHING, STAR);
  if (value === '') return undefined;
  const whole = absolute(scope, value);
  const content = /(?:\/(?:\x0e+|\.\x0e|\.\x10[!^]\.\x11\x0e))+$/;
  const path = whole.replace(content, '') || '/';
  if (!isKnown(path) || (path === whole && !recursive)) return undefined;

  const candidates = isGlob(path)
    ? [home, ...SYSTEM_FOLDERS, ...SOFTWARE_FOLDERS].filter((folder) => matchesPath(path, folder))
    : [path];
  if (files) {
    // A link as the last piece is itself the target, unless a slash or a wildcard follows it.
    const entered = path !== whole || /\/\.{0,2}$/.test(value);
    const joined = joinToCwd(scope, value).replace(content, '');
    for (const match of isGlob(joined) ? (expandGlob(files, joined) ?? []) : [joined]) {
      const real = files.realpath(entered ? match : posix.dirname(match));
      if (real) candidates.push(entered ? real : posix.join(real, posix.basename(match)));
    }
  }
  return candidates.map((candidate) => classify(scope, candidate)).find(Boolean);
}
