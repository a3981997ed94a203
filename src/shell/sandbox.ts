// What a sandbox allows, as plain data. Only `bubblewrap.ts` knows how that is enforced.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { cacheFolder, configFolder, stateFolder } from '../system/folders.ts';
import { HOME_KEY_STORES, SYSTEM_KEY_STORES } from '../system/key-stores.ts';
import { isInside } from '../system/paths.ts';

/** A conversation's own loopback, with Tiller's proxy on it. */
export interface SharedNetwork {
  proxyPort: number;
  /** On Linux, the process whose network namespace it is. */
  namespaceOf?: number;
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

export const READ_ONLY: SandboxPolicy = { writable: [], readOnly: [], hidden: [], replaced: [], reachable: 'nothing' };

/** For code that no one has approved: it can write to the workspace, and can't read the user's keys. */
export function containedPolicy(workspace: string): SandboxPolicy {
  // A change to any of these would run, or be trusted, outside the sandbox later.
  const guarded = [configFolder(), cacheFolder()];
  const keyStores = [
    stateFolder(),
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
