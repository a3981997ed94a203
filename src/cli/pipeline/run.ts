import { setMaxListeners } from 'node:events';
import { writeFiles } from '../../gate/files.ts';
import { stepsToRun } from '../../pipeline/format/plan.ts';
import { runLocally } from '../../pipeline/local/engine.ts';
import { measuredUsage } from '../../pipeline/local/history.ts';
import {
  beginSeries,
  endSeries,
  isProblem,
  newRun,
  openJournal,
  runStatusOf,
  startOf,
} from '../../pipeline/local/journal.ts';
import { localLimits } from '../../pipeline/local/limits.ts';
import { openStore } from '../../pipeline/local/store.ts';
import { checkTables } from '../../pipeline/task/items.ts';
import { clearPaths } from '../../pipeline/task/paths.ts';
import type { RunContext, TaskRecord } from '../../pipeline/task/run-context.ts';
import { findRemoteRun } from '../../pipeline/temporal/index.ts';
import { UsageError } from '../../system/errors.ts';
import { terminalHost } from '../../terminal/host.ts';
import { queueQuestions } from '../../terminal/questions.ts';
import { type Invocation, openGate, openSettings } from '../context.ts';
import { fitHeapTo, keepHeapSmall } from './heap.ts';
import { roleModels } from './models.ts';
import { folderOf, loadPlan, lockFolder, type RunFlags, typedArguments } from './plan.ts';
import { viewOf } from './view.ts';

const CLUSTER_FLAGS = ['address', 'namespace', 'taskQueue', 'store', 'detach'] as const;

/** Whether workers do the work. A dry run is always made here. */
function usesWorkers(flags: RunFlags): boolean {
  const { engine = 'local', dryRun } = flags;
  if (engine !== 'local' && engine !== 'temporal') throw new UsageError('--engine must be local or temporal.');
  if (engine === 'local' && !flags.cancel && CLUSTER_FLAGS.some((name) => flags[name]))
    throw new UsageError('--address, --namespace, --task-queue, --store and --detach need --engine temporal.');
  return engine === 'temporal' && !dryRun;
}

export default async function run(invocation: Invocation<RunFlags>): Promise<number> {
  const { flags } = invocation;
  const { force = false, dryRun: dry = false } = flags;
  const isRemote = usesWorkers(flags);
  if (flags.cancel) return (await import('./remote.ts')).cancelRun(invocation);
  keepHeapSmall();
  const started = Date.now();
  const cancelling = new AbortController();
  const signal = AbortSignal.any([invocation.signal, cancelling.signal]);
  setMaxListeners(0, signal);
  const settings = await openSettings(invocation);
  const folder = folderOf(settings);
  const questions = queueQuestions(folder, !flags.auto, signal);
  const gate = openGate({ ...invocation, cwd: folder }, settings, questions.approver);
  gate.changeSet = { label: force ? 'tiller run --force' : 'tiller run' };
  const { plan, nodes } = await loadPlan(invocation, settings, gate);
  // Only the workers need a model's key.
  const models = isRemote ? {} : await roleModels(invocation, settings, plan, gate);

  if (!dry) lockFolder(folder);
  const store = openStore(folder, !dry);
  const project = { flags, signal, gate, store, host: terminalHost(flags.yes ?? false, signal) };
  if (isRemote) {
    const reading = { plan, gate, signal };
    await clearPaths(reading, nodes);
    await checkTables(reading);
    return (await import('./remote.ts')).runRemotely(invocation, project, plan, settings.projectFile, questions);
  }
  if (!dry) await (await findRemoteRun(project))?.takeOver();
  const { id, series } = await newRun(store, plan, force);
  const view = viewOf(plan, flags, questions);
  const problems: TaskRecord[] = [];
  let record: ReturnType<typeof openJournal> | undefined;
  const ctx: RunContext = {
    ...{ plan, store, gate, models, signal },
    limits: localLimits(store, series),
    run: { id, series, force, dry, yes: gate.mode === 'yes' },
    confirm: questions.confirm,
    writeOutputs: (writes) => writeFiles(gate, 'tiller run', writes),
    cancel: () => cancelling.abort(),
    emit(event) {
      record?.(event);
      view.show(event);
      if (event.type === 'items') fitHeapTo(event.count);
      if (event.type === 'task' && isProblem(event)) problems.push(event);
    },
  };
  await clearPaths(ctx, nodes);
  await checkTables(ctx);
  if (dry) ctx.measured = await measuredUsage(ctx);
  else record = openJournal(folder, id);
  record?.(startOf(plan, id, series !== id, gate.secrets.maskTyped, typedArguments()));
  await beginSeries(store, plan, series);

  const receipts = await runLocally(ctx);

  const status = invocation.signal.aborted ? 'interrupted' : runStatusOf(plan, problems);
  await endSeries(store, plan, status, problems, series !== id);
  record?.({ type: 'end', status, time: Date.now() });
  const answer = receipts[stepsToRun(plan).at(-1)?.name ?? '']?.result;
  return view.end({ status, run: id, series, ms: Date.now() - started, answer }, ctx);
}
