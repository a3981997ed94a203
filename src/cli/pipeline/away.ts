// A run that has been given to a cluster, as the commands in its project find it.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Gate } from '../../gate/types.ts';
import { awayFile } from '../../pipeline/local/state.ts';
import { type LocalStore, openStore } from '../../pipeline/local/store.ts';
import { isAtRest, isOver } from '../../pipeline/shared/board.ts';
import { openBucket } from '../../pipeline/shared/bucket.ts';
import { collect, watchRun } from '../../pipeline/shared/home.ts';
import { ORDER, readOrder, VERSION } from '../../pipeline/shared/order.ts';
import { diskShelf, type Shelf } from '../../pipeline/shared/shelf.ts';
import type { Watch } from '../../pipeline/shared/watch.ts';
import type { Verdict } from '../../pipeline/task/approval.ts';
import { explained } from '../../pipeline/task/stop.ts';
import { connect, type Workflows } from '../../pipeline/temporal/client.ts';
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

export interface Away extends Watch {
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

export function shelfAt({ store }: Destination, { gate, invocation }: Project, run: string): Shelf {
  return store ? openBucket(store, invocation.flags.proxy)(run) : diskShelf(gate.cwd, run);
}

export function sdkFor({ flags, signal }: Invocation): ReturnType<typeof openSdk> {
  return openSdk({ host: terminalHost(flags.yes ?? false, signal), proxy: flags.proxy, signal });
}

export const reach = async (invocation: Invocation, cluster: Cluster): Promise<Workflows> =>
  connect(await sdkFor(invocation), cluster);

export function markAway(folder: string, run: string, destination: Destination): void {
  writeAtomic(destinationFile(run), JSON.stringify({ version: VERSION, ...destination }));
  writeAtomic(awayFile(folder), JSON.stringify({ version: VERSION, run }));
}

export async function findAway(project: Project): Promise<Away | undefined> {
  const file = awayFile(project.gate.cwd);
  const text = readIfPresent(file);
  if (text === undefined) return undefined;
  const { version, run } = JSON.parse(text);
  const hint = `If that run is gone for good, remove ${file}.`;
  if (version !== VERSION || !isRunName(run)) throw new TillerError('Another version of Tiller left a run here.', hint);
  const kept = readIfPresent(destinationFile(run));
  const destination = destinationOf({
    ...JSON.parse(kept ?? '{}'),
    ...project.invocation.flags,
  });
  const shelf = shelfAt(destination, project, run);
  const order = await readOrder(shelf);
  if (!order) throw new TillerError(`The run ${run} is not in the store. Pass the --store that it began with.`, hint);
  return { ...(await watchRun(shelf, order)), run, destination, own: kept !== undefined };
}

export const bringHome = (away: Away, { store, gate }: Project): Promise<void> => collect(away, store, gate, notice);

/** For a run that is over, and has been brought home. */
export async function forget({ run, shelf, log }: Away, { gate }: Project): Promise<void> {
  rmSync(awayFile(gate.cwd), { force: true });
  rmSync(destinationFile(run), { force: true });
  await shelf.clear([ORDER, ...log.names()]).catch((error) => notice(explained(error)));
}

/** The workers stop as they read the log, so this works with the server down too. */
export async function stop(away: Away, project: Project, connected?: Workflows): Promise<void> {
  const wasOver = isOver(away.board);
  if (!wasOver) await away.log.post({ type: 'end', status: 'interrupted', time: Date.now() });
  await bringHome(away, project);
  if (wasOver) return;
  try {
    await (connected ?? (await reach(project.invocation, away.destination))).terminate(away.run);
  } catch (error) {
    notice(`The workflow tiller-${away.run} was left open. ${explained(error)}`);
  }
}

/** Makes way for a new run, which resumes this one. */
export async function takeOver(project: Project, found?: Away): Promise<void> {
  const away = found ?? (await findAway(project));
  if (!away) return;
  if (!isAtRest(away.board)) {
    throw new NotRunError(
      'A run of this folder is under way on Temporal.',
      'Watch it with the command that started it, or stop it with `tiller run --cancel`.',
    );
  }
  await stop(away, project);
  await forget(away, project);
}

async function openProject(invocation: Invocation<ClusterFlags>): Promise<Project> {
  const settings = await readSettings(invocation);
  const cwd = folderOf(settings);
  const gate = openGate({ ...invocation, cwd }, settings, terminalApprover(cwd, false));
  return { invocation, gate, store: openStore(cwd, true) };
}

/** Brings home what there is so far. The caller must hold the folder's lock. */
export async function catchUp(invocation: Invocation<ClusterFlags>): Promise<Away | undefined> {
  const project = await openProject(invocation);
  const away = await findAway(project);
  if (away) await bringHome(away, project);
  return away;
}

/** The verdict and its note go through the store. The signal only wakes the workflow. */
export async function recordVerdict(away: Away, approvals: string[], note: Verdict): Promise<void> {
  for (const name of approvals) await away.log.post({ type: 'note', name, note });
  await away.log.post({ type: 'answered' });
}

/** True if there is a workflow to go on with the verdict. */
export async function passOn(invocation: Invocation, away: Away, approvals: string[], note: Verdict): Promise<boolean> {
  await recordVerdict(away, approvals, note);
  if (isOver(away.board)) return false;
  await (await reach(invocation, away.destination)).signal(away.run);
  return true;
}

export async function cancelRun(invocation: Invocation<ClusterFlags>): Promise<number> {
  lockFolder(folderOf(await readSettings(invocation)));
  const project = await openProject(invocation);
  const away = await findAway(project);
  if (!away) throw new UsageError('This folder has no run on Temporal.');
  await stop(away, project);
  say('Stopped. What it had finished is kept, and the next run resumes from there.');
  return EXIT.done;
}
