import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../../config/settings.ts';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import type { PipelinePlan } from '../../pipeline/format/plan.ts';
import { beginSeries, newRunId, seriesToResume, startOf } from '../../pipeline/local/journal.ts';
import { openStore } from '../../pipeline/local/store.ts';
import { filesToSend } from '../../pipeline/shared/files.ts';
import { endedNormally, isIdle, isOver, type RunEnding } from '../../pipeline/shared/run-state.ts';
import { PROTOCOL_VERSION, type RunRequest, saveRequest } from '../../pipeline/shared/run-store.ts';
import { budgetOwners, sendProject, watchRun } from '../../pipeline/shared/send.ts';
import { spendingNote } from '../../pipeline/task/ledger.ts';
import { clearPaths } from '../../pipeline/task/paths.ts';
import { explained } from '../../pipeline/task/stop.ts';
import { checkSize, type Workflows } from '../../pipeline/temporal/client.ts';
import { EXIT, NotRunError, TillerError, UsageError } from '../../system/errors.ts';
import { type Questions, queueQuestions } from '../../terminal/pipeline/questions.ts';
import { notice, say } from '../../terminal/status.ts';
import { type Invocation, openGate, openSettings } from '../context.ts';
import { folderOf, loadPlan, lockFolder, type RunFlags } from './plan.ts';
import {
  connectCluster,
  type Destination,
  destinationOf,
  fetchResults,
  findRemoteRun,
  type Project,
  type RemoteRun,
  recordDecision,
  removeRemoteRun,
  runStoreAt,
  saveRemoteRun,
  stopRemoteRun,
  takeOver,
} from './remote-run.ts';
import { type RunView, viewOf } from './view.ts';

const POLL_MS = 100;
const CHECK_MS = 2000;
const PATIENCE_MS = 10_000;

const flagsFor = ({ model, thinking, auto }: Invocation['flags']): RunRequest['flags'] => ({ model, thinking, auto });

async function submit(
  project: Project,
  settings: Settings,
  plan: PipelinePlan,
  force: boolean,
  destination: Destination,
): Promise<RemoteRun> {
  const { invocation, gate, store } = project;
  const id = newRunId();
  const run = `${id}-${randomBytes(4).toString('hex')}`;
  const runStore = runStoreAt(destination, project, run);
  if (!runStore.sharesFiles && !isWithin(plan.folder, plan.outputDir.actual)) {
    throw new UsageError('With a bucket, the outputs must lie within the project.');
  }
  const names = runStore.sharesFiles ? [] : await filesToSend(plan.folder, guardPaths(gate, [], invocation.signal));
  const series = (!force && (await seriesToResume(store, plan))) || id;
  const request: RunRequest = {
    version: PROTOCOL_VERSION,
    plan,
    file: basename(settings.projectFile),
    run: { id, series, force, dry: false, yes: gate.mode === 'yes' },
    start: startOf(plan, id, series !== id, gate.secrets.maskTyped),
    spent: {},
    flags: flagsFor(invocation.flags),
  };
  for (const owner of budgetOwners(plan)) request.spent[owner] = await store.recall(spendingNote(series, owner));
  await saveRequest(runStore, request);
  await beginSeries(store, plan, series);
  if (!runStore.sharesFiles) await sendProject(runStore, gate, store, names);
  saveRemoteRun(plan.folder, run, destination);
  return { ...(await watchRun(runStore, request)), run, destination, own: true };
}

/** Starts the workflow if the server does not have it. Otherwise it says why it has stopped, if it has. */
async function keepRunning(
  { run, runStore, request: { plan } }: RemoteRun,
  workflows: Workflows,
): Promise<string | undefined> {
  const state = await workflows.check(run);
  const ticket = { run, folder: runStore.sharesFiles ? plan.folder : undefined };
  if (state === 'lost') await workflows.start({ ticket, outline: plan.outline });
  return typeof state === 'object' ? `The workflow has stopped: ${state.stopped}` : undefined;
}

/** Shows the run's events until it rests, or the user leaves. It returns why the workflow stopped, if that was early. */
async function follow(
  remote: RemoteRun,
  workflows: Workflows,
  view: RunView,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { log, state, passes } = remote;
  const began = Date.now();
  const told = new Set<string>();
  const noticeOnce = (message: string): void => {
    if (!told.has(message)) view.show({ type: 'notice', message });
    told.add(message);
  };
  let stopped: string | undefined;
  let watching = true;
  // The run goes on while the server is away, and so must what is shown of it.
  void (async () => {
    while (await sleep(CHECK_MS).then(() => watching && !stopped)) {
      stopped = await keepRunning(remote, workflows).catch(
        () => void noticeOnce('Temporal does not answer. Waiting for it.'),
      );
    }
  })();
  let pass = Math.max(0, passes.length - (state.ending && !isIdle(state) ? 0 : 1));
  let shown = 0;
  try {
    for (;;) {
      const lastLook = stopped;
      await log.sync();
      if (pass < passes.length - 1) [pass, shown] = [passes.length - 1, 0];
      for (const entry of passes[pass]?.slice(shown) ?? []) {
        if (entry.type !== 'start' && entry.type !== 'end') view.show(entry);
        shown++;
      }
      if (isIdle(state) || signal.aborted) return undefined;
      if (lastLook) return lastLook;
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

/** Puts the waiting approvals to the person at the terminal. True if any was given. */
async function askHere(
  remote: RemoteRun,
  { store }: Project,
  workflows: Workflows,
  { confirm }: Questions,
): Promise<boolean> {
  const given: string[] = [];
  for (const { status, approval, input = '', step } of remote.state.problems) {
    if (status !== 'paused' || !approval || !confirm) continue;
    if (await confirm(`Approve ${step}?`, await store.get(input))) given.push(approval);
  }
  if (!given.length) return false;
  await recordDecision(remote, given, { approved: true });
  await workflows.signal(remote.run);
  return true;
}

/** The run that the same command started earlier, if there is still something of it to see. Any other makes way. */
async function rejoin(
  project: Project,
  plan: PipelinePlan,
  flags: Invocation<RunFlags>['flags'],
): Promise<RemoteRun | undefined> {
  const remote = await findRemoteRun(project);
  if (!remote) return undefined;
  const { request, state } = remote;
  const same = JSON.stringify([request.plan, request.flags]) === JSON.stringify([plan, flagsFor(flags)]);
  const unseen = isOver(state) ? endedNormally(state) && !flags.detach : !isIdle(state);
  if (!same || !unseen || (flags.force && !request.run.force)) return void (await takeOver(project, remote));
  notice(
    isOver(state)
      ? 'This is how the run that began earlier ended. Run again to take in any files that have changed since.'
      : 'Attached to the run that began earlier.',
  );
  return remote;
}

export async function runOnCluster(invocation: Invocation<RunFlags>): Promise<number> {
  const { flags, signal } = invocation;
  const settings = await openSettings(invocation);
  const folder = folderOf(settings);
  const questions = queueQuestions(folder, !flags.auto, signal);
  const gate = openGate({ ...invocation, cwd: folder }, settings, questions.approver);
  const { plan, nodes } = await loadPlan(invocation, settings, gate);
  checkSize(plan.outline);
  await clearPaths({ plan, gate, signal }, nodes);
  lockFolder(folder);
  const project = { invocation, gate, store: openStore(folder, true) };
  const earlier = await rejoin(project, plan, flags);
  const destination = earlier?.destination ?? destinationOf(flags);
  const workflows = await connectCluster(invocation, destination);
  // A wrong namespace or key shows here, before anything is left behind.
  if (!earlier) await workflows.check('probe');
  const remote = earlier ?? (await submit(project, settings, plan, flags.force ?? false, destination));
  const { state } = remote;

  // Ctrl+C stops the run, as it does on one machine. A lost terminal or any other signal only stops the watching.
  let interrupted = false;
  process.once('SIGINT', () => (interrupted = true));
  if (!isOver(state)) await keepRunning(remote, workflows);
  // Whoever answered may not have reached the server.
  if (state.ending?.waits) await workflows.signal(remote.run).catch((error) => notice(explained(error)));
  if (flags.detach) {
    say(`The workflow tiller-${remote.run} is under way. Run the same command without --detach to watch it.`);
    return EXIT.done;
  }

  for (;;) {
    const view = viewOf(plan, flags, questions);
    const stopped = await follow(remote, workflows, view, signal);
    if (interrupted || stopped) await stopRemoteRun(remote, project, workflows);
    else if (signal.aborted) return EXIT.interrupted;
    else await fetchResults(remote, project);
    const refusal = state.ending?.refusal;
    if (refusal) {
      const Refusal = refusal.exit === EXIT.notRun ? NotRunError : UsageError;
      throw new Refusal(`A worker turned the run down. ${refusal.message}`);
    }
    if (stopped) throw new TillerError(stopped, 'Run the same command again to resume.');
    if (state.ending?.waits && (await askHere(remote, project, workflows, questions))) continue;
    const ending = state.ending as RunEnding;
    const start = remote.passes.at(-1)?.find((entry) => entry.type === 'start') ?? remote.request.start;
    const exit = await view.end({ ...ending, run: start.run, ms: ending.time - start.time }, project);
    if (endedNormally(state)) await removeRemoteRun(remote, project);
    return exit;
  }
}
