// A run that has been given to a cluster, as the commands in its project find it.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Gate } from '../../gate/types.ts';
import { remoteRunFile } from '../../pipeline/local/state.ts';
import { type LocalStore, openStore } from '../../pipeline/local/store.ts';
import { openBucket } from '../../pipeline/shared/bucket.ts';
import { isIdle, isOver } from '../../pipeline/shared/run-state.ts';
import {
  diskRunStore,
  PROTOCOL_VERSION,
  REQUEST_NAME,
  type RunStore,
  readRequest,
} from '../../pipeline/shared/run-store.ts';
import { collect, watchRun } from '../../pipeline/shared/send.ts';
import type { RunWatch } from '../../pipeline/shared/watch.ts';
import type { ApprovalDecision } from '../../pipeline/task/approval.ts';
import { explained } from '../../pipeline/task/stop.ts';
import { connectTemporal, type Workflows } from '../../pipeline/temporal/client.ts';
import { type Cluster, clusterOf, openSdk } from '../../pipeline/temporal/sdk.ts';
import { EXIT, NotRunError, TillerError, UsageError } from '../../system/errors.ts';
import { readIfPresent, writeAtomic } from '../../system/files.ts';
import { stateFolder } from '../../system/folders.ts';
import { terminalApprover } from '../../terminal/approver.ts';
import { terminalHost } from '../../terminal/host.ts';
import { notice, say } from '../../terminal/status.ts';
import { type Invocation, openGate, readSettings } from '../context.ts';
import { type ClusterFlags, folderOf, lockFolder } from './plan.ts';

/** A project whose lock this process holds. */
export interface Project {
  invocation: Invocation<ClusterFlags>;
  gate: Gate;
  store: LocalStore;
}

export interface Destination extends Cluster {
  store?: string;
}

export interface RemoteRun extends RunWatch {
  run: string;
  destination: Destination;
}

export const isRunName = (run: unknown): run is string => typeof run === 'string' && /^[\w-]+$/.test(run);

/** Keys go to these addresses, so they are kept with the user's own state, and never read from a project. */
const destinationFile = (run: string): string => join(stateFolder(), 'clusters', `${run}.json`);

export const destinationOf = (given: ClusterFlags): Destination => ({
  ...clusterOf(given),
  store: given.store || process.env.TILLER_STORE || undefined,
});

export function runStoreAt({ store }: Destination, { gate, invocation }: Project, run: string): RunStore {
  return store ? openBucket(store, invocation.flags.proxy)(run) : diskRunStore(gate.cwd, run);
}

export function sdkFor({ flags, signal }: Invocation): ReturnType<typeof openSdk> {
  return openSdk({ host: terminalHost(flags.yes ?? false, signal), proxy: flags.proxy, signal });
}

export const connectCluster = async (invocation: Invocation, cluster: Cluster): Promise<Workflows> =>
  connectTemporal(await sdkFor(invocation), cluster);

export function saveRemoteRun(folder: string, run: string, destination: Destination): void {
  writeAtomic(destinationFile(run), JSON.stringify({ version: PROTOCOL_VERSION, ...destination }));
  writeAtomic(remoteRunFile(folder), JSON.stringify({ version: PROTOCOL_VERSION, run }));
}

export async function findRemoteRun(project: Project): Promise<RemoteRun | undefined> {
  const file = remoteRunFile(project.gate.cwd);
  const text = readIfPresent(file);
  if (text === undefined) return undefined;
  const { version, run } = JSON.parse(text);
  const hint = `If that run is gone for good, remove ${file}.`;
  if (version !== PROTOCOL_VERSION || !isRunName(run))
    throw new TillerError('Another version of Tiller left a run here.', hint);
  const kept = readIfPresent(destinationFile(run));
  const destination = destinationOf({
    ...JSON.parse(kept ?? '{}'),
    ...project.invocation.flags,
  });
  const runStore = runStoreAt(destination, project, run);
  const request = await readRequest(runStore);
  if (!request) throw new TillerError(`The run ${run} is not in the store. Pass the --store that it began with.`, hint);
  return { ...(await watchRun(runStore, request)), run, destination, own: kept !== undefined };
}

export const fetchResults = (remote: RemoteRun, { store, gate }: Project): Promise<void> =>
  collect(remote, store, gate, notice);

/** For a run that is over, and has been brought home. */
export async function removeRemoteRun({ run, runStore, log }: RemoteRun, { gate }: Project): Promise<void> {
  rmSync(remoteRunFile(gate.cwd), { force: true });
  rmSync(destinationFile(run), { force: true });
  await runStore.clear([REQUEST_NAME, ...log.names()]).catch((error) => notice(explained(error)));
}

/** The workers stop as they read the log, so this works with the server down too. */
export async function stopRemoteRun(remote: RemoteRun, project: Project, connected?: Workflows): Promise<void> {
  const wasOver = isOver(remote.state);
  if (!wasOver) await remote.log.post({ type: 'end', status: 'interrupted', time: Date.now() });
  await fetchResults(remote, project);
  if (wasOver) return;
  try {
    await (connected ?? (await connectCluster(project.invocation, remote.destination))).terminate(remote.run);
  } catch (error) {
    notice(`The workflow tiller-${remote.run} was left open. ${explained(error)}`);
  }
}

/** Makes way for a new run, which resumes this one. */
export async function takeOver(project: Project, found?: RemoteRun): Promise<void> {
  const remote = found ?? (await findRemoteRun(project));
  if (!remote) return;
  if (!isIdle(remote.state)) {
    throw new NotRunError(
      'A run of this folder is under way on Temporal.',
      'Watch it with the command that started it, or stop it with `tiller run --cancel`.',
    );
  }
  await stopRemoteRun(remote, project);
  await removeRemoteRun(remote, project);
}

async function openProject(invocation: Invocation<ClusterFlags>): Promise<Project> {
  const settings = await readSettings(invocation);
  const cwd = folderOf(settings);
  const gate = openGate({ ...invocation, cwd }, settings, terminalApprover(cwd, false));
  return { invocation, gate, store: openStore(cwd, true) };
}

/** Brings home what there is so far. The caller must hold the folder's lock. */
export async function catchUp(invocation: Invocation<ClusterFlags>): Promise<RemoteRun | undefined> {
  const project = await openProject(invocation);
  const remote = await findRemoteRun(project);
  if (remote) await fetchResults(remote, project);
  return remote;
}

/** The verdict and its note go through the store. The signal only wakes the workflow. */
export async function recordDecision(remote: RemoteRun, approvals: string[], note: ApprovalDecision): Promise<void> {
  for (const name of approvals) await remote.log.post({ type: 'note', name, note });
  await remote.log.post({ type: 'answered' });
}

/** True if there is a workflow to go on with the verdict. */
export async function sendDecision(
  invocation: Invocation,
  remote: RemoteRun,
  approvals: string[],
  note: ApprovalDecision,
): Promise<boolean> {
  await recordDecision(remote, approvals, note);
  if (isOver(remote.state)) return false;
  await (await connectCluster(invocation, remote.destination)).signal(remote.run);
  return true;
}

export async function cancelRun(invocation: Invocation<ClusterFlags>): Promise<number> {
  lockFolder(folderOf(await readSettings(invocation)));
  const project = await openProject(invocation);
  const remote = await findRemoteRun(project);
  if (!remote) throw new UsageError('This folder has no run on Temporal.');
  await stopRemoteRun(remote, project);
  say('Stopped. What it had finished is kept, and the next run resumes from there.');
  return EXIT.done;
}
