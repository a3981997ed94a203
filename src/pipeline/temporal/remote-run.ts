// A project's run on Temporal, from the side of its client.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { NotRunError, TillerError } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import { stateFolder } from '../../system/folders.ts';
import { remoteRunFile } from '../local/state.ts';
import { explained } from '../task/stop.ts';
import { connectTemporal, type Workflows } from './client.ts';
import { collect, journalOf, openResults, type Results } from './collect.ts';
import { follow } from './follow.ts';
import type { Project, RemoteRun } from './index.ts';
import { migrateRun } from './migrate.ts';
import { getObject, type ObjectStore, onDisk, openBucket } from './objects.ts';
import { workflowIdOf } from './protocol.ts';
import { openRecords } from './records.ts';
import { type Entry, isIdle, isOver, PROTOCOL_VERSION, type RunRequest } from './run-state.ts';
import { type Destination, destinationOf } from './sdk.ts';

export interface ClientRun extends RemoteRun, Results {
  project: Project;
  /** An earlier version of Tiller began it, so no worker goes on with it. */
  isOld: boolean;
  read(): Promise<unknown>;
  /** Starts the workflow if the server does not have it. If it has stopped, returns why. */
  keepRunning(): Promise<string | undefined>;
  /** Deletes its records, once it is over and has been fetched. */
  remove(): Promise<void>;
}

/** Keys go to these addresses, so they are kept with the user's own state, and never read from a project. */
export const destinationFile = (run: string): string => join(stateFolder(), 'clusters', `${run}.json`);

export const objectsAt = ({ store }: Destination, { gate, flags }: Project, run: string): ObjectStore =>
  store ? openBucket(store, flags.proxy)(run) : onDisk(gate.cwd, run);

export async function findRun(project: Project, connected?: Workflows): Promise<ClientRun> {
  const { gate, store, host } = project;
  const file = remoteRunFile(gate.cwd);
  const { version, run, request: name } = JSON.parse(readFileSync(file, 'utf8'));
  const hint = `If that run is gone for good, remove ${file}.`;
  if (!(version <= PROTOCOL_VERSION) || !/^[\w-]+$/.test(run))
    throw new TillerError('Another version of Tiller left a run here.', hint);
  const kept = readIfPresent(destinationFile(run));
  const destination = destinationOf({ ...JSON.parse(kept ?? '{}'), ...project.flags });
  const objects = objectsAt(destination, project, run);
  if (!(await objects.list()).length)
    throw new TillerError(`The run ${run} is not in the store. Pass the --store that it began with.`, hint);
  const request = version < PROTOCOL_VERSION ? await migrateRun(objects) : await getObject<RunRequest>(objects, name);
  const results = openResults(request, kept !== undefined);
  const { state } = results;
  const records = openRecords(objects, store, [name, ...request.upload.records], results.apply);
  await records.read();

  let connecting = connected && Promise.resolve(connected);
  const workflows = (): Promise<Workflows> => (connecting ??= connectTemporal(project, destination));
  async function add(entries: Entry[]): Promise<void> {
    for (const entry of entries) {
      if (entry.type === 'note') await store.remember(entry.name, entry.note);
      results.apply(entry);
      records.unsaved.entries.push(entry);
    }
    await records.save();
  }
  async function terminate(): Promise<void> {
    try {
      await (await workflows()).terminate(run);
      await store.remember(`terminated ${run}`, {});
    } catch (error) {
      host.notice(`The workflow ${self.id} was left open. ${explained(error)}`);
    }
  }
  const self: ClientRun = {
    ...{ ...results, project, id: workflowIdOf(run), isOld: request.version < PROTOCOL_VERSION, read: records.read },
    journal: () => results.passes.slice(-1).flatMap(journalOf),
    fetch: () => collect(results, project, !objects.folder),
    follow: (watcher) => follow(self, watcher, destination.taskQueue),
    async answer(approvals, note) {
      await add(approvals.map((approval) => ({ type: 'note', name: approval, note })));
      if (isOver(state) || self.isOld) return false;
      await (await workflows()).signal(run);
      return true;
    },
    async keepRunning() {
      const workflow = await (await workflows()).check(run);
      if (workflow.status === 'stopped') return workflow.reason;
      if (workflow.status === 'lost')
        await (await workflows()).start({ run, request: name, folder: objects.folder }, request.plan.outline);
      // An answer may have been saved while the server was down.
      else if (state.ending && !isIdle(state)) await (await workflows()).signal(run);
    },
    async stop() {
      // Workers that read this ending give the run up, even if the server can't be reached now.
      if (!isOver(state)) await add([{ type: 'end', status: 'interrupted', time: Date.now() }]);
      if (state.ending?.status === 'interrupted' && !(await store.recall(`terminated ${run}`))) await terminate();
      await records.read().then(self.fetch);
    },
    async remove() {
      for (const path of [file, destinationFile(run)]) rmSync(path, { force: true });
      await objects.clear().catch((error) => host.notice(explained(error)));
    },
    async takeOver() {
      if (!isIdle(state) && !self.isOld)
        throw new NotRunError(
          'A run of this folder is under way on Temporal.',
          'Watch it with the command that started it, or stop it with `tiller run --cancel`.',
        );
      await self.stop().then(self.remove);
    },
  };
  return self;
}
