import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { cacheFolder, configFolder, stateFolder } from '../system/folders.ts';
import { isInside } from '../system/paths.ts';
import { findProgram } from './environment.ts';
import { socketFilter } from './seccomp.ts';

/** What to put before a command to run it in a sandbox. It reads `filter` from descriptor 3. */
export interface Sandbox {
  argv: string[];
  filter: Buffer;
}

/** What root needs in order to treat files as it does outside, and no more. */
const FILE_CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_FOWNER', 'CAP_CHOWN', 'CAP_FSETID'];
const KEY_FOLDERS = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker',
  '.config/gcloud',
  '.config/gh',
  '.password-store',
];
const KEY_FILES = ['.netrc', '.git-credentials', '.pgpass', '.npmrc', '.pypirc'];

export const isRoot = (): boolean => process.getuid?.() === 0;

/** No network, no other process in sight, and every file read-only but what `mounts` opens. */
export function sandbox(cwd: string, mounts: string[] = []): Sandbox {
  const identity = isRoot()
    ? FILE_CAPABILITIES.flatMap((capability) => ['--cap-add', capability])
    : ['--unshare-user', '--uid', String(process.getuid?.()), '--gid', String(process.getgid?.())];
  const argv = [
    findProgram('bwrap') ?? 'bwrap',
    ...'--ro-bind / / --dev /dev --proc /proc --remount-ro /proc --setenv TMPDIR /dev/shm'.split(' '),
    ...mounts,
    ...'--unshare-pid --unshare-net --unshare-ipc --unshare-uts --new-session --die-with-parent'.split(' '),
    ...['--cap-drop', 'ALL', ...identity, '--seccomp', '3', '--chdir', cwd],
  ];
  return { argv, filter: socketFilter() ?? Buffer.alloc(0) };
}

export const hide = (folders: string[]): string[] =>
  folders.filter(existsSync).flatMap((folder) => ['--tmpfs', folder]);

/** For code that no one has approved: it can write to the workspace, and can't read the user's keys. */
export function containedSandbox(cwd: string, workspace: string): Sandbox {
  const inHome = (name: string): string => join(homedir(), name);
  // A change to any of these would run, or be trusted, outside the sandbox later.
  const guarded = [join(workspace, '.git/hooks'), join(workspace, '.git/config'), configFolder(), cacheFolder()];
  return sandbox(cwd, [
    ...['--bind', workspace, workspace],
    ...guarded.filter((path) => isInside(workspace, path)).flatMap((path) => ['--ro-bind-try', path, path]),
    ...hide([stateFolder(), ...KEY_FOLDERS.map(inHome)].filter((folder) => !isInside(folder, workspace))),
    ...KEY_FILES.map(inHome)
      .filter(existsSync)
      .flatMap((file) => ['--dev-bind', '/dev/null', file]),
  ]);
}
