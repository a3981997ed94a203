import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { cacheFolder, configFolder, stateFolder } from '../system/folders.ts';
import { HOME_KEY_STORES, SYSTEM_KEY_STORES } from '../system/key-stores.ts';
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

/** Makes each key store empty. A link is followed, since bubblewrap can't mount on one. */
function hideKeys(workspace: string): string[] {
  const home = homedir();
  const stores = [
    stateFolder(),
    ...HOME_KEY_STORES.map((name) => join(home, name)),
    ...SYSTEM_KEY_STORES.map((name) => `/${name}`),
  ];
  const present = new Set(stores.filter(existsSync).map((store) => realpathSync(store)));
  return [...present]
    .filter((store) => !isInside(store, workspace))
    .flatMap((store) => (statSync(store).isDirectory() ? ['--tmpfs', store] : ['--dev-bind', '/dev/null', store]));
}

/** For code that no one has approved: it can write to the workspace, and can't read the user's keys. */
export function containedSandbox(cwd: string, workspace: string): Sandbox {
  // A change to any of these would run, or be trusted, outside the sandbox later.
  const guarded = [join(workspace, '.git/hooks'), join(workspace, '.git/config'), configFolder(), cacheFolder()];
  return sandbox(cwd, [
    ...['--bind', workspace, workspace],
    ...guarded.filter((path) => isInside(workspace, path)).flatMap((path) => ['--ro-bind-try', path, path]),
    ...hideKeys(workspace),
  ]);
}
