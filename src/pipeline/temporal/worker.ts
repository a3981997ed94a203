import { AsyncLocalStorage } from 'node:async_hooks';
import { existsSync, readFileSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { errorMessage, NotRunError, UsageError } from '../../system/errors.ts';
import { writeAtomic } from '../../system/files.ts';
import { memoized } from '../../system/memoized.ts';
import { hashOf } from '../task/run-context.ts';
import { carryOut } from './activities.ts';
import type { WorkerOptions } from './index.ts';
import { joinRun, type Member, type MemberLink } from './member.ts';
import { onDisk, openBucket } from './objects.ts';
import { type ActivityReply, type Assignment, LIMITS_UPDATE, limiterIdOf } from './protocol.ts';
import {
  type ActivityContext,
  type ActivityModule,
  connectionOptions,
  destinationOf,
  openSdk,
  unreachable,
  type WorkerModule,
} from './sdk.ts';

const HEARTBEAT_MS = 1000;
const FORGET_AFTER_MS = 600_000;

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

/** A pass that this worker has joined. To abort `leaving` stops its tasks here, and leaves them to others. */
interface Joined {
  member: Promise<Member>;
  leaving: AbortController;
  revisions: Map<string, Promise<void>>;
  busy: number;
  timer?: NodeJS.Timeout;
}

function createActivity(
  options: WorkerOptions,
  store: string | undefined,
): (context: ActivityContext, assignment: Assignment) => Promise<ActivityReply> {
  const bucket = store ? openBucket(store, options.flags.proxy) : undefined;
  const passes = new Map<string, Joined>();
  const running = new AsyncLocalStorage<ReturnType<MemberLink['current']>>();
  options.signal.addEventListener('abort', () => passes.forEach(({ leaving }) => void leaving.abort()));

  function enter({ client }: ActivityContext, pass: Assignment): Joined {
    const objects = pass.folder && isAbsolute(pass.folder) ? onDisk(pass.folder, pass.run) : bucket?.(pass.run);
    if (!objects || !/^[\w-]+$/.test(pass.run)) throw new UsageError("It is not in this worker's --store.");
    const leaving = new AbortController();
    const member = joinRun(pass, options, {
      ...{ objects, left: leaving.signal, current: () => running.getStore() as Assignment },
      update: (requests) =>
        client.workflow.getHandle(limiterIdOf(pass)).executeUpdate(LIMITS_UPDATE, { args: [requests] }),
    });
    const joined = { member, leaving, revisions: new Map([[pass.revision, Promise.resolve()]]), busy: 0 };
    leaving.signal.addEventListener('abort', () => passes.delete(pass.pass) && release(joined));
    return joined;
  }
  function release(joined: Joined): void {
    clearTimeout(joined.timer);
    if (joined.busy) return;
    if (joined.leaving.signal.aborted) joined.member.then(({ close }) => close()).catch(() => {});
    else joined.timer = setTimeout(() => joined.leaving.abort(), FORGET_AFTER_MS).unref();
  }

  return async (context, assignment) => {
    options.signal.throwIfAborted();
    const joined = memoized(passes, assignment.pass, () => enter(context, assignment));
    const own = { ...assignment, asks: false };
    joined.busy++;
    clearTimeout(joined.timer);
    try {
      const member = await joined.member;
      // Unless the run asked for the cancellation, Temporal has given this attempt up, or the run has been stopped.
      const cancel = (): void =>
        context.cancellationDetails?.cancelRequested ? member.ctx.cancel() : joined.leaving.abort();
      if (context.cancellationSignal.aborted) cancel();
      context.cancellationSignal.addEventListener('abort', cancel);
      await memoized(joined.revisions, assignment.revision, member.read);
      const value = await running.run(own, () => carryOut(member, assignment));
      joined.leaving.signal.throwIfAborted();
      if (assignment.name === 'close') joined.leaving.abort();
      return { value, asks: own.asks, cancelled: member.ctx.signal.aborted && assignment.name !== 'close' };
    } catch (error) {
      if (!joined.leaving.signal.aborted) options.host.notice(`Run ${assignment.run}: ${errorMessage(error)}`);
      joined.leaving.abort();
      throw error;
    } finally {
      joined.busy--;
      release(joined);
    }
  };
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
