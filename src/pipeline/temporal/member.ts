// A worker's part in one pass of a run: the context that its tasks get, and how their results reach the store.
import { setMaxListeners } from 'node:events';
import { realpathSync, rmSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { applyWrite } from '../../gate/files.ts';
import { isWithin } from '../../gate/paths.ts';
import { coalesced } from '../../system/coalesced.ts';
import { EXIT, NotRunError, UsageError } from '../../system/errors.ts';
import { makePrivateFolder, makeScratchFolder } from '../../system/files.ts';
import { hasSideEffects, type PipelinePlan } from '../format/plan.ts';
import { makeState } from '../local/state.ts';
import { openStore } from '../local/store.ts';
import { type Grant, hashOf, type RunContext, type Spending, type Store } from '../task/run-context.ts';
import { explained } from '../task/stop.ts';
import { fileEntry, openCopy } from './files.ts';
import type { WorkerOptions } from './index.ts';
import { type LimitsLink, workerLimits } from './limits.ts';
import { getObject, type ObjectStore } from './objects.ts';
import type { Assignment, Pass } from './protocol.ts';
import { openRecords } from './records.ts';
import { applyEntry, type Entry, initialState, PROTOCOL_VERSION, type RunRequest } from './run-state.ts';

const OWN_KEYS = ['TEMPORAL_API_KEY', 'TEMPORAL_TLS_CLIENT_KEY_DATA', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];

export type Member = Awaited<ReturnType<typeof joinRun>>;
export interface MemberLink extends Pick<LimitsLink, 'update' | 'left'> {
  objects: ObjectStore;
  current(): Assignment & { asks?: boolean };
}

function relocated(plan: PipelinePlan, folder: string, { flags }: WorkerOptions): PipelinePlan {
  const moved = (path: string): string => resolve(folder, relative(plan.folder, path));
  const [declared, actual] = [moved(plan.outputDir.declared), moved(plan.outputDir.actual)];
  if (declared !== actual && !isWithin(folder, actual) && !flags.yes)
    throw new NotRunError('--output-dir lies outside the project.', 'Only a worker with --yes writes there.');
  return { ...plan, folder, outputDir: { declared, actual } };
}

export async function joinRun(pass: Pass, options: WorkerOptions, { objects, current, update, left }: MemberLink) {
  if (!(await objects.list()).includes(pass.request))
    throw new UsageError(
      `It is not ${pass.folder ? `in ${pass.folder} on this machine` : "in this worker's --store"}.`,
    );
  const request = await getObject<RunRequest>(objects, pass.request);
  if (request.version !== PROTOCOL_VERSION) throw new UsageError('Another version of Tiller started it.');
  const scratch = realpathSync(makeScratchFolder());
  const folder = objects.folder ?? makePrivateFolder(join(scratch, 'project'));
  makeState(scratch);
  // No worker writes the project's own store. What the run adds is kept beside it.
  const [own, base] = [openStore(scratch, true), openStore(folder, false)];
  const state = initialState(request);
  const copy = objects.folder ? undefined : openCopy(folder, add);
  const records = openRecords(objects, own, [pass.request], (entry) => {
    applyEntry(state, entry);
    if (entry.type === 'file') copy?.receive(entry);
  });
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal, left);
  left.addEventListener('abort', () => stopping.abort());
  let mustScan = false;

  /** Nothing counts once this worker has left the run. */
  function add(entry: Entry): void {
    if (left.aborted) return;
    applyEntry(state, entry);
    records.unsaved.entries.push(entry);
  }
  /** A command's files are saved along with its result. */
  const save = coalesced(async () => {
    const scanning = mustScan && copy?.scan();
    mustScan = false;
    await scanning;
    await records.save();
  });
  const emit: RunContext['emit'] = (event) => {
    add({ type: 'event', event });
    if (event.type === 'task') {
      mustScan ||= event.status !== 'cached' && hasSideEffects(request.plan, event.step);
      if (event.status === 'paused' && event.approval) current().asks = true;
    }
    void save();
  };
  const store: Store = {
    get: (hash) => (own.has(hash) ? own : base).get(hash),
    recall: async (name) => (await own.recall(name)) ?? base.recall(name),
    async put(content) {
      if (![own, base].some(({ has }) => has(hashOf(content)))) records.unsaved.contents.push(content);
      return own.put(content);
    },
    async remember(name, note) {
      add({ type: 'note', name, note });
      await own.remember(name, note);
    },
  };
  const limits = workerLimits({ plan: request.plan, store, current, update, left });
  /** The client adds these up for the run that resumes this one, so a call is on record before it is made. */
  function spend({ claim: { budgets } }: Grant, more: Spending, less: Spending = { tokens: 0, usd: 0 }): void {
    const owners = budgets.map(({ owner }) => owner);
    if (owners.length) add({ type: 'spent', owners, tokens: more.tokens - less.tokens, usd: more.usd - less.usd });
  }
  const shared: Omit<RunContext, 'plan' | 'gate' | 'models'> = {
    ...{ store, emit, run: request.run, signal: stopping.signal, cancel: () => stopping.abort() },
    limits: {
      async reserve(claim, signal) {
        const grant = await limits.reserve(claim, signal);
        if ('reserved' in grant) spend(grant, grant.reserved);
        if (claim.budgets.length) await save();
        return grant;
      },
      settle(grant, used, pauseMs) {
        spend(grant, used, grant.reserved);
        return limits.settle(grant, used, pauseMs);
      },
    },
    /** What is overwritten on a shared disk is saved first, so that the client can record the change for undo. */
    async writeOutputs(writes) {
      const names = writes.map(({ path }) => relative(folder, path));
      if (copy && writes.some(({ path }) => !isWithin(folder, path)))
        throw new UsageError("A bucket can't carry an output from outside the project.");
      for (const name of copy ? [] : names) add({ ...fileEntry(folder, name), type: 'overwritten' });
      if (!copy) await save();
      left.throwIfAborted();
      const outcomes = writes.map(applyWrite);
      for (const name of names) copy?.send(name);
      return outcomes;
    },
  };
  function close(): void {
    for (const each of [own, base]) each.close();
    rmSync(scratch, { recursive: true, force: true });
  }
  async function read(): Promise<void> {
    if (!(await records.read()) || state.ending?.status === 'interrupted') throw new UsageError('It has been stopped.');
  }
  async function prepare(): Promise<RunContext> {
    const plan = relocated(request.plan, folder, options);
    return {
      ...shared,
      plan,
      ...(await options.prepare({ ...request, plan }, OWN_KEYS, (message) => emit({ type: 'notice', message }))),
    };
  }
  async function refuse(error: unknown): Promise<never> {
    const refusal = { message: explained(error), exit: error instanceof NotRunError ? EXIT.notRun : EXIT.usage };
    add({ type: 'end', status: 'failed', refusal, time: Date.now() });
    await save();
    throw new NotRunError(refusal.message);
  }
  try {
    await read();
    return { ctx: await prepare().catch(refuse), state, copy, add, read, save, settled: limits.flush, close };
  } catch (error) {
    close();
    throw error;
  }
}
