import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, isAbsolute, join, relative, resolve } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { isWithin } from '../../gate/paths.ts';
import type { PipelinePlan } from '../../pipeline/format/plan.ts';
import { readPipeline } from '../../pipeline/format/read.ts';
import { openBucket } from '../../pipeline/shared/bucket.ts';
import { joinRun, type RunMember } from '../../pipeline/shared/member.ts';
import { diskRunStore, type RunRequest, type RunStore, readRunRequest } from '../../pipeline/shared/run-store.ts';
import type { RunContext } from '../../pipeline/task/run-context.ts';
import { explained } from '../../pipeline/task/stop.ts';
import type { Pass } from '../../pipeline/temporal/protocol.ts';
import { serve, type WorkerOptions } from '../../pipeline/temporal/worker.ts';
import { EXIT, NotRunError, UsageError } from '../../system/errors.ts';
import { notice, say } from '../../terminal/status.ts';
import { type Invocation, openGate, readSettings } from '../context.ts';
import { keepHeapSmall } from './heap.ts';
import { roleModels } from './models.ts';
import type { ClusterFlags } from './plan.ts';
import { destinationOf, isRunName, sdkFor } from './remote-run.ts';

interface Flags extends ClusterFlags {
  concurrency?: string;
}

type Bucket = ReturnType<typeof openBucket> | undefined;

const DEFAULT_CONCURRENCY = 32;
const ROUTING = ['model', 'provider', 'base_url', 'api_key_env'] as const;
const OWN_KEYS = ['TEMPORAL_API_KEY', 'TEMPORAL_TLS_CLIENT_KEY_DATA', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];

/** Trust is given to the project's file, so a plan must send each role to the same model and address as that file. */
function checkRouting(plan: PipelinePlan, settings: Settings): void {
  const { roles } = readPipeline(settings, plan.name, []);
  for (const role of Object.values(plan.roles)) {
    const differing = ROUTING.find((key) => role[key] !== roles.get(role.name)?.spec[key]);
    if (differing) throw new NotRunError(`The ${differing} of the role ${role.name} is not the one in its file.`);
  }
}

/** Where calls go, with which keys, and what may run, all come from this worker's own settings and flags. */
async function workerContext(
  own: Invocation<Flags>,
  request: RunRequest,
  member: RunMember,
  folder: string,
): Promise<RunContext> {
  const { model = request.flags.model, thinking = request.flags.thinking } = own.flags;
  const mode = request.flags.auto ? { auto: true, yes: false, contained: false } : {};
  const flags = { ...own.flags, ...mode, model, thinking, config: join(folder, basename(request.file)) };
  const invocation = { ...own, flags, cwd: folder };
  const settings = await readSettings(invocation);
  settings.keys.variables.push(...OWN_KEYS);
  settings.keys.values.push(...OWN_KEYS.flatMap((name) => process.env[name] || []));
  const moved = (path: string): string => resolve(folder, relative(request.plan.folder, path));
  const { declared, actual } = request.plan.outputDir;
  const plan = { ...request.plan, folder, outputDir: { declared: moved(declared), actual: moved(actual) } };
  if (declared !== actual && !isWithin(folder, plan.outputDir.actual) && !flags.yes) {
    throw new NotRunError('--output-dir lies outside the project.', 'Only a worker with --yes writes there.');
  }
  checkRouting(plan, settings);
  const warn = (message: string): void => member.shared.emit({ type: 'notice', message });
  const gate = openGate(invocation, settings, { show() {}, warn });
  return { ...member.shared, plan, gate, run: request.run, models: await roleModels(invocation, settings, plan, gate) };
}

function runStoreOf({ run, folder }: Pass, bucket: Bucket): RunStore | undefined {
  if (!isRunName(run)) return undefined;
  return folder && isAbsolute(folder) ? diskRunStore(folder, run) : bucket?.(run);
}

async function openRun(invocation: Invocation<Flags>, bucket: Bucket, given: Pass): ReturnType<WorkerOptions['open']> {
  const { folder: shared, pass } = given;
  const runStore = runStoreOf(given, bucket);
  const request = runStore && (await readRunRequest(runStore));
  if (!runStore || !request) {
    throw new UsageError(`It is not ${shared ? `in ${shared} on this machine` : "in this worker's --store"}.`);
  }
  const folder = runStore.sharesFiles ? (shared as string) : realpathSync(mkdtempSync(join(tmpdir(), 'tiller-run-')));
  const close = (): void => void (runStore.sharesFiles || rmSync(folder, { recursive: true, force: true }));
  let member: RunMember | undefined;
  try {
    member = await joinRun(runStore, request, pass, folder);
    return { member, close, ctx: await workerContext(invocation, request, member, folder) };
  } catch (error) {
    const refusal = { message: explained(error), exit: error instanceof NotRunError ? EXIT.notRun : EXIT.usage };
    await member?.log.post({ type: 'end', status: 'failed', refusal, time: Date.now() }).finally(close);
    if (member) throw new NotRunError(refusal.message);
    close();
    throw error;
  }
}

export default async function worker(invocation: Invocation<Flags>): Promise<number> {
  const { flags, signal } = invocation;
  const concurrency = Number(flags.concurrency ?? DEFAULT_CONCURRENCY);
  if (!Number.isInteger(concurrency) || concurrency < 1) throw new UsageError('--concurrency must be 1 or more.');
  const { store, ...cluster } = destinationOf(flags);
  const bucket = store ? openBucket(store, flags.proxy) : undefined;
  const open: WorkerOptions['open'] = (pass) => openRun(invocation, bucket, pass);
  function ready(): void {
    keepHeapSmall();
    say(`Serving the task queue ${cluster.taskQueue} at ${cluster.address}. Ctrl+C stops.`);
  }
  await serve(await sdkFor(invocation), { cluster, concurrency, open, notice, ready, signal });
  return EXIT.done;
}
