// The sandbox on Linux: turns a policy into the arguments of bubblewrap.
import { readlinkSync, statSync } from 'node:fs';
import { release } from 'node:os';
import { join } from 'node:path';
import { readIfPresent } from '../system/files.ts';
import { findProgram } from './environment.ts';
import { existingPaths, hiddenPaths, type Launcher, type SandboxBackend, type SandboxPolicy } from './sandbox.ts';
import { socketFilter } from './seccomp.ts';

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

const hiding = (path: string): string[] =>
  statSync(path).isDirectory() ? ['--tmpfs', path] : ['--dev-bind', '/dev/null', path];

function argumentsFor(policy: SandboxPolicy, cwd: string, firstMounts: string[]): string[] {
  const identity = isRoot()
    ? FILE_CAPABILITIES.flatMap((capability) => ['--cap-add', capability])
    : ['--unshare-user', '--uid', String(process.getuid?.()), '--gid', String(process.getgid?.())];
  const shared = policy.reachable === 'nothing' ? undefined : policy.reachable.namespaceOf;
  const enter = [
    findProgram('nsenter') ?? 'nsenter',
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
    ...existingPaths(policy.writable).flatMap((path) => ['--bind', path, path]),
    ...existingPaths(policy.readOnly).flatMap((path) => ['--ro-bind', path, path]),
    ...hiddenPaths(policy, cwd).flatMap(hiding),
    ...policy.replaced.flatMap(({ path, by, writable }) => [writable ? '--bind' : '--ro-bind', by, path]),
    ...'--unshare-pid --unshare-ipc --unshare-uts --new-session --die-with-parent'.split(' '),
    ...['--cap-drop', 'ALL', ...identity, '--seccomp', '3', '--chdir', cwd],
  ];
}

const withFilter = (argv: string[]): Required<Launcher> => ({ argv, filter: socketFilter() ?? Buffer.alloc(0) });

/** A sandbox over an overlay. Bubblewrap reports the id of the sandbox's first process, as JSON, on descriptor 5. */
export function overlayLauncher(
  policy: SandboxPolicy,
  cwd: string,
  { method, folder, scratch }: Overlay,
): Required<Launcher> {
  const within = (mounts: string[]): string[] => [...argumentsFor(policy, cwd, mounts), '--info-fd', '5'];
  if (method === 'bwrap')
    return withFilter(
      within(['--overlay-src', folder, '--overlay', join(scratch, 'upper'), join(scratch, 'work'), folder]),
    );
  const mount = ['unshare', isRoot() ? '-m' : '-Urm', 'sh', '-c', MOUNT_OVERLAY, 'sh', scratch, folder];
  return withFilter([...mount, ...within(['--bind', join(scratch, 'merged'), folder])]);
}

/** What to put before the process that keeps a shared network namespace alive. Bubblewrap brings its loopback up. */
function namespaceLauncher(): string[] {
  // With any other user id inside, bubblewrap would add a user namespace that does not own the network.
  const identity = isRoot() ? [] : ['--unshare-user', '--uid', '0', '--gid', '0'];
  return [findProgram('bwrap') ?? 'bwrap', '--dev-bind', '/', '/', '--unshare-net', ...identity, '--cap-add', 'ALL'];
}

/** One profile for both programs, since Ubuntu 24.04 keeps user namespaces from each. */
const APPARMOR_FIX =
  "AppArmor keeps user namespaces from bubblewrap and unshare. To allow both, run: echo 'abi <abi/4.0>, profile tiller-sandbox /usr/bin/{bwrap,unshare} flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/tiller-sandbox && sudo apparmor_parser -r /etc/apparmor.d/tiller-sandbox && tiller check";

const isRestricted = (): boolean =>
  !isRoot() && readIfPresent('/proc/sys/kernel/apparmor_restrict_unprivileged_userns')?.trim() === '1';

export const bubblewrap: SandboxBackend = {
  mounts: true,
  locate() {
    if (process.platform !== 'linux' || !socketFilter())
      return { kind: 'missing', advice: 'The sandbox needs macOS, or Linux on x64 or arm64.' };
    const program = findProgram('bwrap');
    const install = 'Install bubblewrap, such as with `sudo apt install bubblewrap`.';
    if (!program) return { kind: 'missing', advice: isRestricted() ? `${install} ${APPARMOR_FIX}` : install };
    const boot = readIfPresent('/proc/sys/kernel/random/boot_id');
    const system = [release(), boot, readlinkSync('/proc/self/ns/mnt'), findProgram('nsenter')].join();
    return { kind: 'found', program, system };
  },
  get advice() {
    const fix = isRestricted() ? APPARMOR_FIX : undefined;
    const network = 'Contained mode needs nsenter, from util-linux, and network namespaces.';
    return {
      start: fix ?? 'It needs user namespaces. In Docker, allow them in the seccomp profile.',
      network: (findProgram('nsenter') && fix) ?? network,
      overlay:
        `Rehearsals need Linux 5.11 or later, and a TMPDIR that is not itself on an overlay. ${fix ?? ''}`.trim(),
    };
  },
  launcher: (policy, cwd) => withFilter(argumentsFor(policy, cwd, [])),
  openLoopback: async (options) => (await import('./network/namespace.ts')).openNamespace(namespaceLauncher(), options),
};
