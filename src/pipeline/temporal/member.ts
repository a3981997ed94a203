// A worker's part in one pass of a run: the context that its tasks get.
import { setMaxListeners } from 'node:events';
import { relative, resolve } from 'node:path';
import { isWithin } from '../../gate/paths.ts';
import { EXIT, NotRunError, UsageError } from '../../system/errors.ts';
import { hasSideEffects, type PipelinePlan } from '../format/plan.ts';
import type { RunContext } from '../task/run-context.ts';
import { explained } from '../task/stop.ts';
import type { WorkerOptions } from './index.ts';
import { type WorkerLimits, type WorkflowLink, workerLimits } from './limits.ts';
import { getObject, type ObjectStore } from './objects.ts';
import type { Pass } from './protocol.ts';
import { PROTOCOL_VERSION, type RunRequest } from './run-state.ts';
import { openWorkerStore, type WorkerStore } from './worker-store.ts';

const OWN_KEYS = ['TEMPORAL_API_KEY', 'TEMPORAL_TLS_CLIENT_KEY_DATA', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];

export interface WorkerContext extends RunContext {
  store: WorkerStore;
  limits: WorkerLimits;
}

function relocated(plan: PipelinePlan, folder: string, { flags }: WorkerOptions): PipelinePlan {
  const moved = (path: string): string => resolve(folder, relative(plan.folder, path));
  const [declared, actual] = [moved(plan.outputDir.declared), moved(plan.outputDir.actual)];
  if (declared !== actual && !isWithin(folder, actual) && !flags.yes)
    throw new NotRunError('--output-dir lies outside the project.', 'Only a worker with --yes writes there.');
  return { ...plan, folder, outputDir: { declared, actual } };
}

async function contextFor(
  request: RunRequest,
  store: WorkerStore,
  options: WorkerOptions,
  link: WorkflowLink,
): Promise<WorkerContext> {
  const plan = relocated(request.plan, store.folder, options);
  const stopping = new AbortController();
  const signal = AbortSignal.any([stopping.signal, link.left]);
  setMaxListeners(0, signal, link.left);
  const emit: RunContext['emit'] = (event) => {
    store.add({ type: 'event', event });
    if (event.type === 'task' && event.status !== 'cached' && hasSideEffects(plan, event.step))
      store.copy?.mayHaveChanged('.', event.step);
    if (event.type === 'task' && event.status === 'paused' && event.approval) link.current().asks = true;
    void store.save();
  };
  const own = await options.prepare({ ...request, plan }, OWN_KEYS, (message) => emit({ type: 'notice', message }));
  return {
    ...{ ...own, plan, store, signal, emit, run: request.run, writeOutputs: store.writeOutputs },
    limits: workerLimits(plan, store, link),
    cancel: () => stopping.abort(),
  };
}

/** Ends the run with the reason, which must not enter Temporal's history. */
async function refuse(store: WorkerStore, error: unknown): Promise<never> {
  const refusal = { message: explained(error), exit: error instanceof NotRunError ? EXIT.notRun : EXIT.usage };
  store.add({ type: 'end', status: 'failed', refusal, time: Date.now() });
  await store.save();
  throw new NotRunError(refusal.message);
}

export async function joinRun(
  pass: Pass,
  objects: ObjectStore | undefined,
  options: WorkerOptions,
  link: WorkflowLink,
): Promise<WorkerContext> {
  const place = pass.folder ? `in ${pass.folder} on this machine` : "in this worker's --store";
  if (!objects || !(await objects.list()).includes(pass.request)) throw new UsageError(`It is not ${place}.`);
  const request = await getObject<RunRequest>(objects, pass.request);
  if (request.version !== PROTOCOL_VERSION) throw new UsageError('Another version of Tiller started it.');
  const store = openWorkerStore(objects, pass.request, request, link.left);
  try {
    await store.read();
    return await contextFor(request, store, options, link).catch((error) => refuse(store, error));
  } catch (error) {
    store.close();
    throw error;
  }
}
