import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { guardPaths, isWithin } from '../../gate/paths.ts';
import { budgetOwners, type PipelinePlan, stepsToRun } from '../../pipeline/format/plan.ts';
import { beginSeries, newRun, startOf } from '../../pipeline/local/journal.ts';
import { openStore } from '../../pipeline/local/store.ts';
import { filesToSend } from '../../pipeline/shared/files.ts';
import { endedNormally, isIdle, isOver, type RunEnding, type RunState } from '../../pipeline/shared/run-state.ts';
import { PROTOCOL_VERSION, type RunRequest, saveRunRequest } from '../../pipeline/shared/run-store.ts';
import { sendProject } from '../../pipeline/shared/send.ts';
import { watchRun } from '../../pipeline/shared/watch.ts';
import { checkTables } from '../../pipeline/task/items.ts';
import { spendingNote } from '../../pipeline/task/ledger.ts';
import { clearPaths } from '../../pipeline/task/paths.ts';
import { explained } from '../../pipeline/task/stop.ts';
import { checkSize, type Workflows } from '../../pipeline/temporal/client.ts';
import { EXIT, NotRunError, TillerError, UsageError } from '../../system/errors.ts';
import { type Questions, queueQuestions } from '../../terminal/questions.ts';
import { notice, say } from '../../terminal/status.ts';
import { type Invocation, openGate, openSettings } from '../context.ts';
import { folderOf, loadPlan, lockFolder, type RunFlags, typedArguments } from './plan.ts';
import {
  connectCluster,
  type Destination,
  destinationOf,
  fetchResults,
  findRemoteRun,
  type Project,
  type RemoteRun,
  removeRemoteRun,
  runStoreAt,
  saveRemoteRun,
  sendDecision,
  stopRemoteRun,
  takeOver,
} from './remote-run.ts';
import { type RunView, viewOf } from './view.ts';

type ConnectedRun = RemoteRun & { workflows: Workflows };

const POLL_MS = 100;
const CHECK_MS = 2000;
const PATIENCE_MS = 10_000;

const flagsFor = ({ model, thinking, auto }: Invocation['flags']): RunRequest['flags'] => ({ model, thinking, auto });

async function submit(project: Project, file: string, plan: PipelinePlan, to: Destination): Promise<RemoteRun> {
  const { invocation, gate, store } = project;
  const { force = false }: RunFlags = invocation.flags;
  const { id, series } = await newRun(store, plan, force);
  const run = `${id}-${randomBytes(4).toString('hex')}`;
  const runStore = runStoreAt(to, project, run);
  if (!runStore.sharesFiles && !isWithin(plan.folder, plan.outputDir.actual)) {
    throw new UsageError('With a bucket, the outputs must lie within the project.');
  }
  const names = runStore.sharesFiles ? [] : await filesToSend(plan.folder, guardPaths(gate, [], invocation.signal));
  const request: RunRequest = {
    version: PROTOCOL_VERSION,
    plan,
    file,
    run: { id, series, force, dry: false, yes: gate.mode === 'yes' },
    start: startOf(plan, id, series !== id, gate.secrets.maskTyped, typedArguments()),
    spent: {},
    flags: flagsFor(invocation.flags),
  };
  for (const owner of budgetOwners(plan)) request.spent[owner] = await store.recall(spendingNote(series, owner));
  await saveRunRequest(runStore, request);
  await beginSeries(store, plan, series);
  if (!runStore.sharesFiles) await sendProject(runStore, gate, store, names);
  saveRemoteRun(plan.folder, run, to);
  return { ...(await watchRun(runStore, request)), run, destination: to, project, own: true };
}

/** Starts the workflow if the server does not have it. If it has stopped, returns the error to show. */
async function keepRunning({ run, runStore, request, workflows }: ConnectedRun): Promise<TillerError | undefined> {
  const workflow = await workflows.check(run);
  const ticket = { run, folder: runStore.sharesFiles ? request.plan.folder : undefined };
  if (workflow.status === 'lost') await workflows.start({ ticket, outline: request.plan.outline });
  if (workflow.status !== 'stopped') return undefined;
  return new TillerError(`The workflow has stopped: ${workflow.reason}`, 'Run the same command again to resume.');
}

/** Returns a function that shows the events of the latest pass that it has not shown yet. */
function eventPrinter({ state, passes }: RemoteRun, view: RunView): () => void {
  let pass = Math.max(0, passes.length - (state.ending && !isIdle(state) ? 0 : 1));
  let shown = 0;
  return () => {
    if (pass < passes.length - 1) [pass, shown] = [passes.length - 1, 0];
    for (const entry of passes[pass]?.slice(shown) ?? []) {
      if (entry.type !== 'start' && entry.type !== 'end') view.show(entry);
      shown++;
    }
  };
}

/** Shows the run's events until it is idle or the user leaves. Returns an error if the workflow stopped first. */
async function follow(remote: ConnectedRun, view: RunView, signal: AbortSignal): Promise<TillerError | undefined> {
  const { log, state, passes } = remote;
  const began = Date.now();
  const told = new Set<string>();
  const noticeOnce = (message: string): void => {
    if (!told.has(message)) view.show({ type: 'notice', message });
    told.add(message);
  };
  let stopped: TillerError | undefined;
  let watching = true;
  // The server is checked in the background, so that events are still shown while it is down.
  void (async () => {
    while (await sleep(CHECK_MS).then(() => watching && !stopped)) {
      stopped = await keepRunning(remote).catch(() => void noticeOnce('Temporal does not answer. Waiting for it.'));
    }
  })();
  const showNewEvents = eventPrinter(remote, view);
  try {
    for (;;) {
      const stoppedBeforeSync = stopped;
      await log.sync();
      showNewEvents();
      if (isIdle(state) || signal.aborted) return undefined;
      if (stoppedBeforeSync) return stoppedBeforeSync;
      if (!passes.length && Date.now() - began > PATIENCE_MS) {
        noticeOnce(
          `No worker has taken the run yet. \`tiller worker\` serves the task queue ${remote.destination.taskQueue}.`,
        );
      }
      await sleep(POLL_MS);
    }
  } finally {
    watching = false;
  }
}

/** Asks the person at the terminal about the waiting approvals. True if any was given. */
async function askHere(remote: RemoteRun, { confirm }: Questions): Promise<boolean> {
  const given: string[] = [];
  for (const { status, approval, input = '', step } of remote.state.problems) {
    if (status !== 'paused' || !approval || !confirm) continue;
    if (await confirm(`Approve ${step}?`, await remote.project.store.get(input))) given.push(approval);
  }
  return given.length > 0 && sendDecision(remote, given, { approved: true });
}

/** Returns the run that the same command started earlier, if it has more to show. Any other run is ended. */
async function rejoin(project: Project, plan: PipelinePlan): Promise<RemoteRun | undefined> {
  const { flags }: Invocation<RunFlags> = project.invocation;
  const remote = await findRemoteRun(project);
  if (!remote) return undefined;
  const { request, state } = remote;
  const same = JSON.stringify([request.plan, request.flags]) === JSON.stringify([plan, flagsFor(flags)]);
  const unseen = isOver(state) ? endedNormally(state) && !flags.detach : !isIdle(state);
  if (!same || !unseen || (flags.force && !request.run.force)) return void (await takeOver(remote));
  notice(
    isOver(state)
      ? 'This is how the run that began earlier ended. Run again to take in any files that have changed since.'
      : 'Attached to the run that began earlier.',
  );
  return remote;
}

function throwIfRefused({ ending }: RunState): void {
  if (!ending?.refusal) return;
  const Refusal = ending.refusal.exit === EXIT.notRun ? NotRunError : UsageError;
  throw new Refusal(`A worker turned the run down. ${ending.refusal.message}`);
}

/** Follows the run, through any approvals that are given here, and fetches its results. Returns the exit status. */
async function watchToEnd(remote: ConnectedRun, questions: Questions, interrupted: () => boolean): Promise<number> {
  const { state, project, request } = remote;
  const { flags, signal } = project.invocation;
  let view: RunView;
  do {
    view = viewOf(request.plan, flags, questions);
    const stopped = await follow(remote, view, signal);
    if (interrupted() || stopped) await stopRemoteRun(remote);
    else if (signal.aborted) return EXIT.interrupted;
    else await fetchResults(remote);
    throwIfRefused(state);
    if (stopped) throw stopped;
  } while (state.ending?.waits && (await askHere(remote, questions)));
  const ending = state.ending as RunEnding;
  const start = remote.passes.at(-1)?.find((entry) => entry.type === 'start') ?? request.start;
  const exit = await view.end(
    { ...ending, run: start.run, series: request.run.series, ms: ending.time - start.time },
    project,
  );
  if (endedNormally(state)) await removeRemoteRun(remote);
  return exit;
}

export async function runOnCluster(invocation: Invocation<RunFlags>): Promise<number> {
  const { flags, signal } = invocation;
  const settings = await openSettings(invocation);
  const folder = folderOf(settings);
  const questions = queueQuestions(folder, !flags.auto, signal);
  const gate = openGate({ ...invocation, cwd: folder }, settings, questions.approver);
  const { plan, nodes } = await loadPlan(invocation, settings, gate);
  checkSize(plan.outline);
  const drafted = stepsToRun(plan).find(({ draft }) => draft);
  if (drafted)
    throw new UsageError(
      `The step "${drafted.name}" makes drafts, which a worker can't hand to you.`,
      'Use the local engine.',
    );
  const reading = { plan, gate, signal };
  await clearPaths(reading, nodes);
  await checkTables(reading);
  lockFolder(folder);
  const project = { invocation, gate, store: openStore(folder, true) };
  const earlier = await rejoin(project, plan);
  const destination = earlier?.destination ?? destinationOf(flags);
  const workflows = await connectCluster(invocation, destination);
  // A wrong namespace or key shows here, before anything is left behind.
  if (!earlier) await workflows.check('probe');
  const submitted = earlier ?? (await submit(project, basename(settings.projectFile), plan, destination));
  const remote = { ...submitted, workflows };
  const { state } = remote;

  // Ctrl+C stops the run, as it does on one machine. A lost terminal or any other signal only stops the watching.
  let interrupted = false;
  process.once('SIGINT', () => (interrupted = true));
  if (!isOver(state)) await keepRunning(remote);
  // `tiller approve` may have recorded its answer but failed to send the signal.
  if (state.ending?.waits) await workflows.signal(remote.run).catch((error) => notice(explained(error)));
  if (flags.detach) {
    say(`The workflow tiller-${remote.run} is under way. Run the same command without --detach to watch it.`);
    return EXIT.done;
  }

  return watchToEnd(remote, questions, () => interrupted);
}
