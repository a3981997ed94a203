// The sandbox on Linux: turns a policy into the arguments of bubblewrap.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isInside } from '../system/paths.ts';
import { findProgram } from './environment.ts';
import type { SandboxPolicy } from './sandbox.ts';
import { socketFilter } from './seccomp.ts';

/** What to put before a command to run it in a sandbox. It reads `filter` from descriptor 3. */
export interface Launcher {
  argv: string[];
  filter: Buffer;
}

/** Bubblewrap mounts an overlay itself from 0.11. For an older one, `unshare` does. */
export type OverlayMethod = 'bwrap' | 'unshare';

/** Sends the writes to `folder` to `upper` in the scratch folder, which also holds the empty `work` and `merged`. */
export interface Overlay {
  method: OverlayMethod;
  folder: string;
  scratch: string;
}

/** What root needs in order to treat files as it does outside, and no more. */
const FILE_CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_CHOWN', 'CAP_FSETID'];
const MOUNT_OVERLAY =
  'cd "$1" && exec 7<"$2" && mount -t overlay -o userxattr,lowerdir=/proc/$$/fd/7,upperdir=upper,workdir=work overlay merged && shift 2 && exec "$@" 7<&-';

export const isRoot = (): boolean => process.getuid?.() === 0;

/** Links are followed, since bubblewrap can't mount on one. */
const existing = (paths: string[]): string[] => [
  ...new Set(paths.filter(existsSync).map((path) => realpathSync(path))),
];

/** A folder that holds the command's own stays in sight. */
function hiding(paths: string[], cwd: string): string[] {
  return existing(paths)
    .filter((path) => !isInside(path, cwd))
    .flatMap((path) => (statSync(path).isDirectory() ? ['--tmpfs', path] : ['--dev-bind', '/dev/null', path]));
}

function argumentsFor(policy: SandboxPolicy, cwd: string, firstMounts: string[]): string[] {
  const identity = isRoot()
    ? FILE_CAPABILITIES.flatMap((capability) => ['--cap-add', capability])
    : ['--unshare-user', '--uid', String(process.getuid?.()), '--gid', String(process.getgid?.())];
  const shared = policy.reachable === 'nothing' ? undefined : policy.reachable.namespaceOf;
  const enter = [
    'nsenter',
    '--target',
    String(shared),
    '--net',
    ...(isRoot() ? [] : ['--user', '--preserve-credentials']),
  ];
  return [
    ...(shared ? enter : []),
    findProgram('bwrap') ?? 'bwrap',
    ...'--ro-bind / / --dev /dev --proc /proc --remount-ro /proc'.split(' '),
    ...(shared ? [] : ['--unshare-net', '--setenv', 'TMPDIR', '/dev/shm']),
    ...firstMounts,
    ...existing(policy.writable).flatMap((path) => ['--bind', path, path]),
    ...existing(policy.readOnly).flatMap((path) => ['--ro-bind', path, path]),
    ...hiding(policy.hidden, cwd),
    ...policy.replaced.flatMap(({ path, by, writable }) => [writable ? '--bind' : '--ro-bind', by, path]),
    ...'--unshare-pid --unshare-ipc --unshare-uts --new-session --die-with-parent'.split(' '),
    ...['--cap-drop', 'ALL', ...identity, '--seccomp', '3', '--chdir', cwd],
  ];
}

const withFilter = (argv: string[]): Launcher => ({ argv, filter: socketFilter() ?? Buffer.alloc(0) });

export const launcherFor = (policy: SandboxPolicy, cwd: string): Launcher => withFilter(argumentsFor(policy, cwd, []));

/** The same over an overlay. Bubblewrap reports the id of the sandbox's first process, as JSON, on descriptor 5. */
export function overlayLauncher(policy: SandboxPolicy, cwd: string, { method, folder, scratch }: Overlay): Launcher {
  const within = (mounts: string[]): string[] => [...argumentsFor(policy, cwd, mounts), '--info-fd', '5'];
  if (method === 'bwrap')
    return withFilter(
      within(['--overlay-src', folder, '--overlay', join(scratch, 'upper'), join(scratch, 'work'), folder]),
    );
  const mount = ['unshare', isRoot() ? '-m' : '-Urm', 'sh', '-c', MOUNT_OVERLAY, 'sh', scratch, folder];
  return withFilter([...mount, ...within(['--bind', join(scratch, 'merged'), folder])]);
}

/** What to put before the process that keeps a shared network namespace alive. Bubblewrap brings its loopback up. */
export function namespaceLauncher(): string[] {
  // With any other user id inside, bubblewrap would add a user namespace that does not own the network.
  const identity = isRoot() ? [] : ['--unshare-user', '--uid', '0', '--gid', '0'];
  return [findProgram('bwrap') ?? 'bwrap', '--dev-bind', '/', '/', '--unshare-net', ...identity, '--cap-add', 'ALL'];
}
