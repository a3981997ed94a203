import { setMaxListeners } from 'node:events';
import { type Plan, stepsToRun } from '../../pipeline/format/plan.ts';
import { runLocally } from '../../pipeline/local/engine.ts';
import { newRunId, openJournal, type RunStatus, startOf } from '../../pipeline/local/journal.ts';
import { localLimits } from '../../pipeline/local/limits.ts';
import { makeState, statePath } from '../../pipeline/local/state.ts';
import { openStore } from '../../pipeline/local/store.ts';
import { addTask, emptyTotal, formatTime } from '../../pipeline/report/totals.ts';
import type { Receipts } from '../../pipeline/schedule/types.ts';
import { clearPaths } from '../../pipeline/task/preflight.ts';
import { load } from '../../pipeline/task/results.ts';
import type { RunEvent, Site, TaskRecord } from '../../pipeline/task/site.ts';
import { EXIT, NotRunError } from '../../system/errors.ts';
import { tryLock } from '../../system/lock.ts';
import { writeJson } from '../../terminal/json.ts';
import { progressView } from '../../terminal/pipeline/progress.ts';
import { takeTurns } from '../../terminal/pipeline/questions.ts';
import { safeText } from '../../terminal/safe.ts';
import { say } from '../../terminal/status.ts';
import { type Invocation, openGate, openSettings } from '../context.ts';
import { castRoles } from './models.ts';
import { folderOf, loadPlan, type PlanFlags } from './plan.ts';

interface Flags extends PlanFlags {
  force?: boolean;
  dryRun?: boolean;
}

const ENDINGS: Record<RunStatus, [status: number, words: string]> = {
  done: [EXIT.done, 'Done'],
  failed: [EXIT.failed, 'Failed'],
  paused: [EXIT.notRun, 'Paused'],
  refused: [EXIT.notRun, 'Stopped'],
  interrupted: [EXIT.interrupted, 'Interrupted'],
};

function lockFolder(folder: string): void {
  makeState(folder);
  // The lock goes when the process does.
  if (!tryLock(statePath(folder, 'lock'))) {
    throw new NotRunError('Another run is under way in this folder.', 'Wait for it to end, or stop it.');
  }
}

/** A last step with nowhere to put its answer gives it to the user. */
async function printAnswer(site: Site, receipts: Receipts): Promise<void> {
  const last = stepsToRun(site.plan).at(-1);
  const result = last && last.output === undefined && receipts[last.name]?.result;
  const text = result ? (await load(site, result)).text.trimEnd() : '';
  if (text) process.stdout.write(`${process.stdout.isTTY ? safeText(text) : text}\n`);
}

function statusOf(plan: Plan, troubles: TaskRecord[]): RunStatus {
  const counted = troubles.filter(({ status, step }) => status !== 'failed' || !plan.steps[step]?.allow_failure);
  const worstFirst = ['failed', 'paused', 'refused'] as const;
  return worstFirst.find((worst) => counted.some(({ status }) => status === worst)) ?? 'done';
}

export default async function run(invocation: Invocation<Flags>): Promise<number> {
  const { flags } = invocation;
  const { force = false, dryRun: dry = false } = flags;
  const started = Date.now();
  const cancelling = new AbortController();
  const signal = AbortSignal.any([invocation.signal, cancelling.signal]);
  setMaxListeners(0, signal);
  const settings = await openSettings(invocation);
  const folder = folderOf(settings);
  const questions = takeTurns(folder, !flags.auto, signal);
  const gate = openGate({ ...invocation, cwd: folder }, settings, questions.approver);
  if (force) gate.changeSet = { label: 'tiller run --force' };
  const { plan, drafts } = await loadPlan(invocation, settings, gate);
  const models = await castRoles(invocation, settings, plan, gate);

  if (!dry) lockFolder(folder);
  const store = openStore(folder, !dry);
  const id = newRunId();
  const unfinished = `unfinished ${JSON.stringify(plan.name)}`;
  const series = (!force && (await store.recall<{ series?: string }>(unfinished))?.series) || id;
  const progress = flags.json ? undefined : progressView(plan, dry, questions.whenFree);
  const total = emptyTotal();
  const troubles: TaskRecord[] = [];
  let record: ReturnType<typeof openJournal> | undefined;
  const site: Site = {
    ...{ plan, store, gate, models, signal },
    limits: localLimits(store, series),
    run: { id, series, force, dry },
    confirm: questions.confirm,
    cancel: () => cancelling.abort(),
    emit(event: RunEvent) {
      record?.(event);
      if (progress) progress.show(event);
      else writeJson(event);
      if (event.type !== 'task') return;
      addTask(total, event);
      if (['failed', 'paused', 'refused'].includes(event.status)) troubles.push(event);
    },
  };
  await clearPaths(site, drafts);
  if (!dry) record = openJournal(folder, id);
  record?.(startOf(plan, id, series !== id, gate.secrets.maskTyped));
  await store.remember(unfinished, { series });

  const receipts = await runLocally(site);

  const status = invocation.signal.aborted ? 'interrupted' : statusOf(plan, troubles);
  // A model's failure is worth resuming. That of a command or a check is a verdict, and the next run starts afresh.
  const isVerdict = status === 'failed' && troubles.some((task) => task.status === 'failed' && !task.role);
  if (status === 'done' || isVerdict) await store.remember(unfinished, {});
  record?.({ type: 'end', status, time: Date.now() });
  const [exit, words] = ENDINGS[status];
  if (!progress) {
    const { input, output, cost } = total;
    writeJson({ type: 'end', reason: status, run: dry ? undefined : id, usage: { input, output, cost } });
    return exit;
  }
  if (!dry) await printAnswer(site, receipts);
  progress.close();
  const next = status === 'done' ? '`tiller report` makes a page of it.' : 'Run the same command again to resume.';
  say(dry ? 'Nothing was run or written.' : `${words} after ${formatTime(Date.now() - started)}. ${next}`);
  return exit;
}
