import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { LocatedAddon } from '../../system/addons.ts';
import { errorMessage, NotRunError, UsageError } from '../../system/errors.ts';
import { writeAtomic } from '../../system/files.ts';
import { memoized } from '../../system/memoized.ts';
import { isOver } from '../shared/run-state.ts';
import { hashOf } from '../task/run-context.ts';
import { ACTIVITIES, type JoinedRun, runActivity } from './activities.ts';
import type { ActivityReply, Pass, Work } from './protocol.ts';
import { type ActivityModule, type Cluster, connectionOptions, unreachable, type WorkerModule } from './sdk.ts';

const TICK_MS = 250;
const FORGET_AFTER_MS = 600_000;

export interface WorkerOptions {
  cluster: Cluster;
  /** How many activities it works on at once. */
  concurrency: number;
  /** Joins a run. A `UsageError` or a `NotRunError` turns it down, and that fails the run. */
  open(pass: Pass): Promise<JoinedRun & { close(): void }>;
  notice(message: string): void;
  ready(): void;
  signal: AbortSignal;
}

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

interface ActiveRun {
  joined: ReturnType<WorkerOptions['open']>;
  busy: number;
  since: number;
  ticking?: boolean;
}

/** The runs that this worker takes part in. Each is joined once, and left when it ends, breaks or lies idle. */
function trackRuns({ open, notice }: WorkerOptions): {
  during<T>(pass: Pass, action: (joined: JoinedRun) => Promise<T>): Promise<T>;
  leaveAll(): Promise<unknown>;
} {
  const runs = new Map<string, ActiveRun>();
  async function leave(key: string, active: ActiveRun): Promise<void> {
    if (runs.get(key) === active) runs.delete(key);
    const joined = await active.joined.catch(() => undefined);
    await joined?.member.leave();
    joined?.close();
  }
  async function tick(key: string, active: ActiveRun): Promise<void> {
    const joined = await active.joined.catch(() => undefined);
    if (joined && active.busy) await joined.member.tick();
    else if (!joined || isOver(joined.member.state) || Date.now() - active.since > FORGET_AFTER_MS)
      await leave(key, active);
  }
  setInterval(() => {
    for (const [key, active] of runs) {
      if (active.ticking) continue;
      active.ticking = true;
      tick(key, active).then(
        () => (active.ticking = false),
        (error) => {
          notice(`Left a run: ${errorMessage(error)}`);
          return leave(key, active);
        },
      );
    }
  }, TICK_MS).unref();
  return {
    async during(pass, action) {
      const active = memoized(runs, JSON.stringify(pass), () => ({ joined: open(pass), busy: 0, since: 0 }));
      active.busy++;
      try {
        return await action(await active.joined);
      } finally {
        active.busy--;
        active.since = Date.now();
      }
    },
    leaveAll: () => Promise.all([...runs].map(([key, active]) => leave(key, active))),
  };
}

/** Takes work from the task queue until the signal is aborted. */
export async function serve(sdk: LocatedAddon, options: WorkerOptions): Promise<void> {
  const { cluster, concurrency, notice, signal } = options;
  const temporal = await sdk.load<WorkerModule>('@temporalio/worker');
  const { Context, ApplicationFailure } = await sdk.load<ActivityModule>('@temporalio/activity');
  const logger = new temporal.DefaultLogger('ERROR', ({ message }) => notice(`Temporal: ${message}`));
  const logging = { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} };
  temporal.Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
  const connection = await temporal.NativeConnection.connect(connectionOptions(cluster)).catch((error) => {
    throw unreachable(cluster, error);
  });
  const runs = trackRuns(options);

  async function activity(name: keyof Work, pass: Pass, args: never[]): Promise<ActivityReply> {
    const context = Context.current();
    const { activityId, workflowExecution } = context.info;
    const key = `${workflowExecution.runId} ${activityId}`;
    const beating = setInterval(() => context.heartbeat(), 1000);
    try {
      return await runs.during(pass, (joined) => runActivity(joined, key, name, args, context.cancellationSignal));
    } catch (error) {
      context.cancellationSignal.throwIfAborted();
      if (!signal.aborted) notice(`Run ${pass.run}: ${errorMessage(error)}`);
      // A failure's text enters the history, and an error may quote anything.
      const nonRetryable = error instanceof UsageError || error instanceof NotRunError;
      const message = nonRetryable ? 'A worker turned it down' : 'A worker could not go on';
      throw ApplicationFailure.create({ message: `${message}, and its log says why.`, nonRetryable });
    } finally {
      clearInterval(beating);
    }
  }

  const worker = await temporal.Worker.create({
    connection,
    namespace: cluster.namespace,
    taskQueue: cluster.taskQueue,
    workflowBundle: await workflowBundle(temporal, sdk.folder, logger),
    activities: Object.fromEntries(
      ACTIVITIES.map((name) => [name, (pass: Pass, ...args: never[]) => activity(name, pass, args)]),
    ),
    maxConcurrentActivityTaskExecutions: concurrency,
    maxHeartbeatThrottleInterval: '3 s',
    // A dead worker holds up each workflow that it had in memory for this long.
    stickyQueueScheduleToStartTimeout: '3 s',
  }).catch((error) => {
    throw unreachable(cluster, error);
  });
  signal.throwIfAborted();
  signal.addEventListener('abort', () => void runs.leaveAll().then(() => worker.shutdown()));
  options.ready();
  await worker.run();
}
