// The sandbox on macOS: turns a policy into a Seatbelt profile for `sandbox-exec`. Of the rules that match, the last wins.
import { existsSync } from 'node:fs';
import { release } from 'node:os';
import { dirname } from 'node:path';
import { isInside } from '../system/paths.ts';
import { findProgram } from './environment.ts';
import { existingPaths, hiddenPaths, type SandboxBackend, type SandboxPolicy, type SharedNetwork } from './sandbox.ts';

const SYSTEM_PROGRAM = '/usr/bin/sandbox-exec';

/** Facts about the machine. Nothing here gives another process's arguments or environment. */
const SYSCTL_PREFIXES = ['hw.', 'machdep.cpu.', 'kern.os', 'kern.proc.pid.', 'kern.proc.pgrp.', 'net.routetable.'];
const SYSCTLS =
  `kern.argmax kern.boottime kern.hostname kern.maxfiles kern.maxfilesperproc kern.maxproc kern.ngroups kern.secure_kernel
  kern.usrstack64 kern.version sysctl.proc_cputype sysctl.proc_translated vm.loadavg`.split(/\s+/);
/**
 * Users' names, the temporary folder and the power state. The services for DNS, certificates, the keychain, the
 * clipboard, preferences and opening apps are left out: each would act for the command, outside the sandbox.
 */
const MACH_SERVICES = [
  'com.apple.system.opendirectoryd.libinfo',
  'com.apple.system.opendirectoryd.membership',
  'com.apple.bsd.dirhelper',
  'com.apple.PowerManagement.control',
];

const filters = (kind: string, names: string[]): string[] => names.map((name) => `(${kind} "${name}")`);

/** A rule with no filter would apply to everything, so it is left out. */
const rule = (head: string, matches: string[]): string[] => (matches.length ? [`(${head} ${matches.join(' ')})`] : []);

const BASE_RULES = [
  '(version 1)',
  '(deny default)',
  '(allow process-exec process-fork)',
  // The default leaves this open, and it shows the environment of the user's other processes.
  '(deny process-info*)',
  '(allow process-info* (target same-sandbox))',
  '(allow signal (target same-sandbox))',
  ...rule('allow sysctl-read', [...filters('sysctl-name-prefix', SYSCTL_PREFIXES), ...filters('sysctl-name', SYSCTLS)]),
  // Java reads the processor's type through a call that counts as a write.
  '(allow sysctl-write (sysctl-name "kern.grade_cputype"))',
  ...rule('allow mach-lookup', filters('global-name', MACH_SERVICES)),
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  '(allow ipc-posix-sem)',
  '(allow file-read*)',
  '(allow file-write* (literal "/dev/null") (literal "/dev/zero") (regex #"^/dev/fd/[0-9]+$"))',
  // A command may use the terminals that it opens, and not the user's.
  '(allow pseudo-tty)',
  '(allow file-write* file-ioctl (literal "/dev/ptmx"))',
  '(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))',
  '(deny file-read* (require-all (regex #"^/dev/ttys[0-9]+$") (require-not (extension "com.apple.sandbox.pty"))))',
  // The system's bash keeps a here-document in this folder, whatever TMPDIR is, after checking that it may write there.
  '(allow file-write-data (literal "/private/var/tmp"))',
  '(allow file-write* (regex #"^/private/var/tmp/sh-thd[^/]*$"))',
  // F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file that is open only for reading.
  '(deny system-fcntl (fcntl-command 80 110))',
];

/** `/tmp`, `/var` and `/etc` are links into `/private`. */
export function withAliases(path: string): string[] {
  const short = /^(?:\/private)?(\/(?:tmp|var|etc)(?:\/.*)?)$/s.exec(path)?.[1];
  return short ? [`/private${short}`, short] : [path];
}

function networkRules({ proxyPort, ports = [], reservedPorts = [] }: SharedNetwork): string[] {
  const at = (host: string, numbers: number[]): string[] => numbers.map((port) => `${host}:${port}`);
  return [
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    ...rule('deny network-bind network-inbound', filters('local ip', at('*', [proxyPort, ...reservedPorts]))),
    ...rule('allow network-outbound', filters('remote tcp', at('localhost', [proxyPort, ...ports]))),
  ];
}

const parentsOf = (path: string): string[] =>
  path === dirname(path) ? [] : [dirname(path), ...parentsOf(dirname(path))];

/** Paths are parameters, so that no name can be read as a rule. */
export function seatbeltProfile(policy: SandboxPolicy, cwd: string): { profile: string; parameters: string[] } {
  const names = new Map<string, string>();
  const matching = (kind: 'subpath' | 'literal', paths: string[]): string[] =>
    [...new Set(paths.flatMap(withAliases))].map((path) => {
      if (!names.has(path)) names.set(path, `P${names.size}`);
      return `(${kind} (param "${names.get(path)}"))`;
    });
  const writable = existingPaths(policy.writable);
  // Seatbelt can't show one file in place of another, so the original is closed.
  const closed = [...hiddenPaths(policy, cwd), ...existingPaths(policy.replaced.map(({ path }) => path))];
  const guarded = [...existingPaths(policy.readOnly), ...closed];
  // Rules go by path, so moving a folder would take its files out from under them.
  const pinned = [...writable, ...guarded.flatMap(parentsOf)].filter((path) =>
    writable.some((folder) => isInside(folder, path)),
  );
  const rules = [
    ...BASE_RULES,
    ...rule('allow file-write*', matching('subpath', writable)),
    ...rule('deny file-write*', matching('subpath', guarded)),
    ...rule('deny file-write-unlink', matching('literal', pinned)),
    ...rule('deny file-read*', matching('subpath', closed)),
    ...rule('allow file-read-metadata', matching('literal', closed)),
    ...(policy.reachable === 'nothing' ? [] : networkRules(policy.reachable)),
  ];
  return { profile: rules.join('\n'), parameters: [...names].map(([path, name]) => `${name}=${path}`) };
}

const findSandboxExec = (): string | undefined =>
  existsSync(SYSTEM_PROGRAM) ? SYSTEM_PROGRAM : findProgram('sandbox-exec');

export const seatbelt: SandboxBackend = {
  mounts: false,
  locate() {
    const program = findSandboxExec();
    return program
      ? { kind: 'found', program, system: [release(), ...BASE_RULES].join() }
      : { kind: 'missing', advice: 'The sandbox needs `sandbox-exec`, which this macOS does not have.' };
  },
  advice: {
    start: "It can't start inside another sandbox. Tiller's support for macOS is untested, so please report this.",
    network: 'Contained mode needs `ps` and `lsof` on the PATH.',
  },
  launcher(policy, cwd) {
    const { profile, parameters } = seatbeltProfile(policy, cwd);
    const tag = policy.reachable === 'nothing' ? undefined : policy.reachable.tag;
    const definitions = parameters.map((parameter) => `-D${parameter}`);
    const sandbox = [findSandboxExec() ?? SYSTEM_PROGRAM, '-p', profile, ...definitions, '--'];
    return { argv: [...sandbox, ...(tag ? ['/usr/bin/env', `TILLER_SANDBOX_TAG=${tag}`] : [])] };
  },
  openLoopback: async (options) => (await import('./network/host.ts')).openHostLoopback(options),
};
