// Connects a worker to its task queue.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NotRunError, UsageError } from '../../system/errors.ts';
import { writeAtomic } from '../../system/files.ts';
import { hashOf } from '../task/run-context.ts';
import type { WorkerOptions } from './index.ts';
import { createActivity } from './passes.ts';
import type { ActivityReply, Assignment } from './protocol.ts';
import {
  type ActivityModule,
  connectionOptions,
  destinationOf,
  openSdk,
  unreachable,
  type WorkerModule,
} from './sdk.ts';

const HEARTBEAT_MS = 1000;

/** Temporal bundles a workflow with its own library, which takes seconds, so the result is kept with the add-on. */
async function workflowBundle(temporal: WorkerModule, folder: string, logger: object): Promise<{ codePath: string }> {
  const source = readFileSync(join(__filename, '../../dist/workflow.cjs'), 'utf8');
  const stem = join(folder, `workflow-${hashOf(source)}`);
  const [workflowsPath, codePath] = [`${stem}.js`, `${stem}.bundle.js`];
  if (!existsSync(codePath)) {
    writeAtomic(workflowsPath, source);
    writeAtomic(codePath, (await temporal.bundleWorkflowCode({ workflowsPath, logger })).code);
  }
  return { codePath };
}

export async function serve(options: WorkerOptions): Promise<void> {
  const { concurrency, host, signal } = options;
  const destination = destinationOf(options.flags);
  const { address, namespace, taskQueue, store } = destination;
  const activity = createActivity(options, store);
  const sdk = await openSdk(options);
  const temporal = await sdk.load<WorkerModule>('@temporalio/worker');
  const { Context, ApplicationFailure } = await sdk.load<ActivityModule>('@temporalio/activity');
  const logger = new temporal.DefaultLogger('ERROR', ({ message }) => host.notice(`Temporal: ${message}`));
  const logging = { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} };
  temporal.Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });

  async function work(assignment: Assignment): Promise<ActivityReply> {
    const context = Context.current();
    const beating = setInterval(() => context.heartbeat(), HEARTBEAT_MS / 2);
    try {
      return await activity(context, assignment);
    } catch (error) {
      // A failure's text enters the history, and an error may quote anything.
      const isRefusal = error instanceof UsageError || error instanceof NotRunError;
      const message = `A worker ${isRefusal ? 'turned it down' : 'could not go on'}, and its log says why.`;
      throw ApplicationFailure.create({ message, type: isRefusal ? 'refusal' : 'failure' });
    } finally {
      clearInterval(beating);
    }
  }

  const fail = (error: unknown): Promise<never> => Promise.reject(unreachable(destination, error));
  const worker = await temporal.Worker.create({
    ...{ namespace, taskQueue, activities: { work } },
    connection: await temporal.NativeConnection.connect(connectionOptions(destination)).catch(fail),
    workflowBundle: await workflowBundle(temporal, sdk.folder, logger),
    maxConcurrentActivityTaskExecutions: concurrency,
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
    // A dead worker holds up each workflow that it had in memory for this long.
    stickyQueueScheduleToStartTimeout: '3 s',
  }).catch(fail);
  signal.throwIfAborted();
  signal.addEventListener('abort', () => worker.shutdown());
  options.ready(`the task queue ${taskQueue} at ${address}`);
  await worker.run();
}
