// Finds, fetches, answers and stops a project's run on Temporal.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Gate } from '../../gate/types.ts';
import { remoteRunFile } from '../../pipeline/local/state.ts';
import { type LocalStore, openStore } from '../../pipeline/local/store.ts';
import { openBucket } from '../../pipeline/shared/bucket.ts';
import { collect } from '../../pipeline/shared/collect.ts';
import { isIdle, isOver } from '../../pipeline/shared/run-state.ts';
import {
  diskRunStore,
  PROTOCOL_VERSION,
  REQUEST_NAME,
  type RunStore,
  readRunRequest,
} from '../../pipeline/shared/run-store.ts';
import { type RunWatch, watchRun } from '../../pipeline/shared/watch.ts';
import type { ApprovalDecision } from '../../pipeline/task/approval.ts';
import { explained } from '../../pipeline/task/stop.ts';
import { connectTemporal, type Workflows } from '../../pipeline/temporal/client.ts';
import { type Cluster, clusterOf, openSdk } from '../../pipeline/temporal/sdk.ts';
import { EXIT, NotRunError, TillerError, UsageError } from '../../system/errors.ts';
import { readIfPresent, writeAtomic } from '../../system/files.ts';
import { stateFolder } from '../../system/folders.ts';

import { terminalHost } from '../../terminal/host.ts';
import { notice, say } from '../../terminal/status.ts';
import { type Invocation, readSettings } from '../context.ts';
import { type ClusterFlags, folderOf, lockFolder, projectGate } from './plan.ts';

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
  project: Project;
  /** Set if this process is already connected to the server. */
  workflows?: Workflows;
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

const workflowsOf = async ({ workflows, project, destination }: RemoteRun): Promise<Workflows> =>
  workflows ?? connectCluster(project.invocation, destination);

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
  const destination = destinationOf({ ...JSON.parse(kept ?? '{}'), ...project.invocation.flags });
  const runStore = runStoreAt(destination, project, run);
  const request = await readRunRequest(runStore);
  if (!request) throw new TillerError(`The run ${run} is not in the store. Pass the --store that it began with.`, hint);
  return { ...(await watchRun(runStore, request)), run, destination, project, own: kept !== undefined };
}

export const fetchResults = (remote: RemoteRun): Promise<void> =>
  collect(remote, remote.project.store, remote.project.gate, notice);

/** Deletes the records of a run that is over, once its results have been fetched. */
export async function removeRemoteRun({ run, runStore, log, project }: RemoteRun): Promise<void> {
  rmSync(remoteRunFile(project.gate.cwd), { force: true });
  rmSync(destinationFile(run), { force: true });
  await runStore.clear([REQUEST_NAME, ...log.names()]).catch((error) => notice(explained(error)));
}

/** The workers stop as they read the log, so this works with the server down too. */
export async function stopRemoteRun(remote: RemoteRun): Promise<void> {
  const wasOver = isOver(remote.state);
  if (!wasOver) await remote.log.post({ type: 'end', status: 'interrupted', time: Date.now() });
  await fetchResults(remote);
  if (wasOver) return;
  try {
    await (await workflowsOf(remote)).terminate(remote.run);
  } catch (error) {
    notice(`The workflow tiller-${remote.run} was left open. ${explained(error)}`);
  }
}

/** Ends an idle run on Temporal, so that a new run can resume its work. */
export async function takeOver(remote: RemoteRun | undefined): Promise<void> {
  if (!remote) return;
  if (!isIdle(remote.state)) {
    throw new NotRunError(
      'A run of this folder is under way on Temporal.',
      'Watch it with the command that started it, or stop it with `tiller run --cancel`.',
    );
  }
  await stopRemoteRun(remote);
  await removeRemoteRun(remote);
}

async function openRemoteRun(invocation: Invocation<ClusterFlags>): Promise<RemoteRun | undefined> {
  const gate = projectGate(invocation, await readSettings(invocation));
  return findRemoteRun({ invocation, gate, store: openStore(gate.cwd, true) });
}

/** Fetches the results so far. The caller must hold the folder's lock. */
export async function catchUp(invocation: Invocation<ClusterFlags>): Promise<RemoteRun | undefined> {
  const remote = await openRemoteRun(invocation);
  if (remote) await fetchResults(remote);
  return remote;
}

/** Stores a decision, and wakes the workflow to read it. False if the run is over, and so has none to wake. */
export async function sendDecision(remote: RemoteRun, approvals: string[], note: ApprovalDecision): Promise<boolean> {
  for (const name of approvals) await remote.log.post({ type: 'note', name, note });
  await remote.log.post({ type: 'answered' });
  if (isOver(remote.state)) return false;
  await (await workflowsOf(remote)).signal(remote.run);
  return true;
}

export async function cancelRun(invocation: Invocation<ClusterFlags>): Promise<number> {
  lockFolder(folderOf(await readSettings(invocation)));
  const remote = await openRemoteRun(invocation);
  if (!remote) throw new UsageError('This folder has no run on Temporal.');
  await stopRemoteRun(remote);
  say('Stopped. What it had finished is kept, and the next run resumes from there.');
  return EXIT.done;
}
