// What a conversation's contained commands share: a loopback with a proxy, a temporary folder, caches, and jobs.
import { mkdirSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { sandboxBackend } from '../shell/backend.ts';
import type { Environment } from '../shell/environment.ts';
import { findJob, stopJob } from '../shell/jobs.ts';
import { proxyVariables, serveProxy } from '../shell/network/proxy.ts';
import type { Loopback } from '../shell/network/types.ts';
import { removeScratch } from '../shell/overlay.ts';
import type { SandboxPolicy } from '../shell/sandbox.ts';
import { makePrivateFolder, makeScratchFolder } from '../system/files.ts';
import { cacheFolder, folderKey } from '../system/folders.ts';
import { type Contacts, mayReachPort, newContacts, routeTo } from './access.ts';
import { diskProbe } from './disk.ts';
import { serveJobs } from './own-jobs.ts';
import type { Gate } from './types.ts';

/** Package managers get caches of their own, so that a command can't poison the real ones. */
const CACHE_VARIABLES =
  `npm_config_cache YARN_CACHE_FOLDER YARN_GLOBAL_FOLDER BUN_INSTALL_CACHE_DIR PIP_CACHE_DIR UV_CACHE_DIR
  npm_package_config_node_gyp_devdir POETRY_CACHE_DIR GOCACHE GOMODCACHE COMPOSER_CACHE_DIR CCACHE_DIR`.split(/\s+/);
/** These have no variable, so a private folder appears in their place. */
const CACHE_FOLDERS = [
  '.cargo/registry',
  '.cargo/git',
  '.m2/repository',
  '.local/share/pnpm/store',
  '.cache/pnpm',
  '.cache/node-gyp',
];
/** Checks for updates and usage reports would raise a question about a host that the work does not need. */
const NO_CALLING_HOME = {
  DO_NOT_TRACK: '1',
  NO_UPDATE_NOTIFIER: '1',
  npm_config_update_notifier: 'false',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
  YARN_ENABLE_TELEMETRY: '0',
  NEXT_TELEMETRY_DISABLED: '1',
};

export interface Containment {
  loopback: Loopback;
  /** Tiller's own files for the sandbox. Commands can write only to `tmp` in it. */
  scratch: string;
  env: Environment;
  writable: string[];
  caches: SandboxPolicy['replaced'];
  /** Of the commands that are running, oldest first. */
  running: Set<Contacts>;
  /** Of the jobs. It holds the answers that were given while each was starting. */
  background: Contacts;
  jobs: number[];
  /** The secret files that the user has been asked about. */
  askedAbout: Set<string>;
  /** The records of its jobs, each of which ends when its job does. */
  recordings: Promise<unknown>[];
  close(): void;
}

export const runningJobs = ({ jobs }: Containment): number[] => jobs.filter((id) => findJob(id)?.state === 'running');

function privateCaches(workspace: string): Pick<Containment, 'env' | 'writable' | 'caches'> {
  const root = makePrivateFolder(join(cacheFolder(), 'sandbox', folderKey(workspace)));
  const variables = makePrivateFolder(join(root, 'shared'));
  // Where nothing can appear in their place, the real ones stay, read-only.
  const present = (sandboxBackend().mounts ? CACHE_FOLDERS : []).flatMap(
    (name) => diskProbe.realpath(join(homedir(), name)) ?? [],
  );
  return {
    env: Object.fromEntries(CACHE_VARIABLES.map((name) => [name, join(variables, name.toLowerCase())])),
    writable: [variables],
    caches: present.map((path) => ({ path, by: makePrivateFolder(join(root, folderKey(path))), writable: true })),
  };
}

async function open(gate: Gate): Promise<Containment> {
  const running = new Set<Contacts>();
  const contacts = (): Contacts => [...running].at(-1) ?? containment.background;
  const loopback = await sandboxBackend().openLoopback({
    mayReach: (port) => mayReachPort(gate, contacts(), port),
    reservedPorts: () => gate.sandbox.reservedPorts,
    isPrivate: gate.inDraft === 'attempt',
    isBusy: () => running.size > 0 || runningJobs(containment).length > 0,
  });
  serveProxy(loopback.proxy, {
    route: (host, port) => routeTo(gate, contacts(), host, port, loopback.ownAddresses),
    serve: (path) => serveJobs(containment.jobs, path),
  });
  const { port } = loopback.proxy.address() as { port: number };
  const scratch = diskProbe.realpath(makeScratchFolder()) as string;
  const [tmp, bin] = ['tmp', 'bin'].map((name) => join(scratch, name)) as [string, string];
  for (const folder of [tmp, bin]) mkdirSync(folder);
  symlinkSync(__filename, join(bin, 'tiller'));
  const { env, writable, caches } = privateCaches(gate.undo.workspace);
  function close(): void {
    process.off('exit', close);
    loopback.close();
    removeScratch(scratch);
  }
  process.on('exit', close);
  const own = { TMPDIR: tmp, PATH: [gate.env.PATH, bin].join(delimiter), TILLER_JOBS_PORT: String(port) };
  const containment: Containment = {
    loopback,
    scratch,
    env: { ...NO_CALLING_HOME, ...env, ...proxyVariables(port, loopback.proxiesLoopback), ...own },
    writable: [tmp, ...writable],
    caches,
    running,
    background: newContacts(),
    jobs: [],
    askedAbout: new Set(),
    recordings: [],
    close,
  };
  return containment;
}

/** Starts it at the first use, and again if its network has gone. */
export async function containmentOf(gate: Gate): Promise<Containment> {
  gate.containment ??= open(gate);
  const opening = gate.containment;
  const known = await opening.catch((error) => {
    gate.containment = undefined;
    throw error;
  });
  // An answer that was given for a job ends with the jobs.
  if (!runningJobs(known).length) known.background.answers.clear();
  if (known.loopback.isOpen()) return known;
  known.close();
  if (gate.containment === opening) gate.containment = undefined;
  return containmentOf(gate);
}

/** Ends the conversation's jobs and its network. */
export async function endContainment(gate: Gate): Promise<void> {
  const containment = await gate.containment?.catch(() => undefined);
  gate.containment = undefined;
  if (!containment) return;
  await Promise.all(containment.jobs.flatMap((id) => findJob(id) ?? []).map(stopJob));
  await Promise.allSettled(containment.recordings);
  containment.close();
}
