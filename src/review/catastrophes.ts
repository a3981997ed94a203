import { absolute, entersLink, expandGlob, inRealFolder, isHome, joinToCwd } from './paths.ts';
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

/** An ending such as `/*` or `/.*`, which stands for all that a folder holds. */
const WHOLE_CONTENT = /(?:\/(?:\x0e+|\.\x0e|\.\x10[!^]\.\x11\x0e))+$/;

/** Where the target's matches really are. A link in the last name is followed only if `entered`. */
function realTargets(scope: Scope, value: string, entered: boolean): string[] {
  const { files } = scope.context;
  if (!files) return [];
  const joined = joinToCwd(scope, value).replace(WHOLE_CONTENT, '');
  const matches = isGlob(joined) ? (expandGlob(files, joined) ?? []) : [joined];
  return matches.flatMap((match) => (entered ? files.realpath(match) : inRealFolder(files, match)) ?? []);
}

/** The vital folder that this target is, or is the whole content of. Unless `recursive`, only the content counts. */
export function vitalFolder(scope: Scope, target: string, recursive: boolean): Vital | undefined {
  const { env, home } = scope.context;
  const value = (env ? target.replaceAll(UNSET, '') : target).replaceAll(EVERYTHING, STAR);
  if (value === '') return undefined;
  const whole = absolute(scope, value);
  const path = whole.replace(WHOLE_CONTENT, '') || '/';
  if (!isKnown(path) || (path === whole && !recursive)) return undefined;
  const named = isGlob(path)
    ? [home, ...SYSTEM_FOLDERS, ...SOFTWARE_FOLDERS].filter((folder) => matchesPath(path, folder))
    : [path];
  const real = realTargets(scope, value, path !== whole || entersLink(value));
  return [...named, ...real].map((candidate) => classify(scope, candidate)).find(Boolean);
}
