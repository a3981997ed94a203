// What a sandbox allows, as plain data. Only a back end knows how that is enforced.
import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { namesIn } from '../system/files.ts';
import { cacheFolder, configFolder, draftsFolder, stateFolder } from '../system/folders.ts';
import { HOME_KEY_STORES, SYSTEM_KEY_STORES } from '../system/key-stores.ts';
import { isInside } from '../system/paths.ts';
import type { Loopback, LoopbackOptions } from './network/types.ts';

/** A conversation's own loopback, with Tiller's proxy on it. */
export interface SharedNetwork {
  proxyPort: number;
  /** On Linux, the process whose network namespace it is. */
  namespaceOf?: number;
  /** On macOS, where the loopback is the user's own: the other ports that a command may connect to. */
  ports?: number[];
  /** On macOS, the ports that it may not listen on. */
  reservedPorts?: number[];
  /** On macOS, what marks the conversation's processes. */
  tag?: string;
}

/** Every file is readable and none is writable, and no other process is in sight, except as stated here. */
export interface SandboxPolicy {
  writable: string[];
  /** Exceptions inside the writable folders. */
  readOnly: string[];
  /** Files and folders that appear empty. */
  hidden: string[];
  /** Files and folders that appear with the content of another. */
  replaced: { path: string; by: string; writable?: boolean }[];
  /** What a command can connect to. */
  reachable: 'nothing' | SharedNetwork;
}

/** What to put before a command to run it in a sandbox. It reads `filter` from descriptor 3. */
export interface Launcher {
  argv: string[];
  filter?: Buffer;
}

/** One system's way to enforce a policy. */
export interface SandboxBackend {
  /** Whether it can show one file in place of another. If not, hidden and replaced files can't be opened at all. */
  mounts: boolean;
  /** `system` changes whenever the sandbox should be tried again. */
  locate(): { kind: 'found'; program: string; system: string } | { kind: 'missing'; advice: string };
  /** What the user can do when each part does not start. */
  advice: { start: string; network: string; overlay?: string };
  launcher(policy: SandboxPolicy, cwd: string): Launcher;
  openLoopback(options: LoopbackOptions): Promise<Loopback>;
}

/** Links are followed, since a sandbox goes by real paths. */
export const existingPaths = (paths: string[]): string[] => [
  ...new Set(paths.filter(existsSync).map((path) => realpathSync.native(path))),
];

/** A folder that holds the command's own stays in sight. */
export const hiddenPaths = ({ hidden }: SandboxPolicy, cwd: string): string[] =>
  existingPaths(hidden).filter((path) => !isInside(path, cwd));

export const READ_ONLY: SandboxPolicy = { writable: [], readOnly: [], hidden: [], replaced: [], reachable: 'nothing' };

/** The folder, or if the workspace is in it, all else that it holds. */
function apartFrom(workspace: string, folder: string): string[] {
  if (!isInside(folder, workspace)) return [folder];
  return folder === workspace ? [] : namesIn(folder).flatMap((name) => apartFrom(workspace, join(folder, name)));
}

/** For code that no one has approved: it can write to the workspace, and can't read the user's keys. */
export function containedPolicy(workspace: string): SandboxPolicy {
  // A change to any of these would run, or be trusted, outside the sandbox later.
  const guarded = [configFolder(), cacheFolder()];
  const keyStores = [
    stateFolder(),
    // Drafts hold copies of secret files.
    ...existingPaths([draftsFolder()]).flatMap((folder) => apartFrom(workspace, folder)),
    ...HOME_KEY_STORES.map((name) => join(homedir(), name)),
    ...SYSTEM_KEY_STORES.map((name) => `/${name}`),
  ];
  return {
    ...READ_ONLY,
    writable: [workspace],
    readOnly: guarded.filter((path) => isInside(workspace, path)),
    hidden: keyStores,
  };
}
