import { randomBytes } from 'node:crypto';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Settings } from '../../config/settings.ts';
import { guardPaths, isWithin } from '../../gate/paths.ts';
import type { Plan } from '../../pipeline/format/plan.ts';
import { newRunId, startOf } from '../../pipeline/local/journal.ts';
import { beginSeries, seriesToResume } from '../../pipeline/local/series.ts';
import { openStore } from '../../pipeline/local/store.ts';
import { type Ending, isAtRest, isOver, ranToItsEnd } from '../../pipeline/shared/board.ts';
import { filesToSend } from '../../pipeline/shared/files.ts';
import { budgetOwners, sendProject, watchRun } from '../../pipeline/shared/home.ts';
import { type Order, placeOrder, VERSION } from '../../pipeline/shared/order.ts';
import { spendingNote } from '../../pipeline/task/ledger.ts';
import { clearPaths } from '../../pipeline/task/preflight.ts';
import { explained } from '../../pipeline/task/stop.ts';
import { checkSize, type Workflows } from '../../pipeline/temporal/client.ts';
import { EXIT, NotRunError, TillerError, UsageError } from '../../system/errors.ts';
import { type Questions, takeTurns } from '../../terminal/pipeline/questions.ts';
import { notice, say } from '../../terminal/status.ts';
import { type Invocation, openGate, openSettings } from '../context.ts';
import {
  type Away,
  bringHome,
  type Destination,
  destinationOf,
  findAway,
  forget,
  markAway,
  type Project,
  reach,
  recordVerdict,
  shelfAt,
  stop,
  takeOver,
} from './away.ts';
import { folderOf, loadPlan, lockFolder, type RunFlags } from './plan.ts';
import { type RunView, viewOf } from './view.ts';

const POLL_MS = 100;
const CHECK_MS = 2000;
const PATIENCE_MS = 10_000;

const flagsFor = ({ model, thinking, auto }: Invocation['flags']): Order['flags'] => ({ model, thinking, auto });

async function submit(
  project: Project,
  settings: Settings,
  plan: Plan,
  force: boolean,
  destination: Destination,
): Promise<Away> {
  const { invocation, gate, store } = project;
  const id = newRunId();
  const run = `${id}-${randomBytes(4).toString('hex')}`;
  const shelf = shelfAt(destination, project, run);
  if (!shelf.sharesFiles && !isWithin(plan.folder, plan.outputDir.actual)) {
    throw new UsageError('With a bucket, the outputs must lie within the project.');
  }
  const names = shelf.sharesFiles ? [] : await filesToSend(plan.folder, guardPaths(gate, [], invocation.signal));
  const series = (!force && (await seriesToResume(store, plan))) || id;
  const order: Order = {
    version: VERSION,
    plan,
    file: basename(settings.projectFile),
    run: { id, series, force, dry: false, yes: gate.mode === 'yes' },
    start: startOf(plan, id, series !== id, gate.secrets.maskTyped),
    spent: {},
    flags: flagsFor(invocation.flags),
  };
  for (const owner of budgetOwners(plan)) order.spent[owner] = await store.recall(spendingNote(series, owner));
  await placeOrder(shelf, order);
  await beginSeries(store, plan, series);
  if (!shelf.sharesFiles) await sendProject(shelf, gate, store, names);
  markAway(plan.folder, run, destination);
  return { ...(await watchRun(shelf, order)), run, destination, own: true };
}

/** Starts the workflow if the server does not have it. Otherwise it says why it has stopped, if it has. */
async function keepRunning({ run, shelf, order: { plan } }: Away, workflows: Workflows): Promise<string | undefined> {
  const state = await workflows.check(run);
  const ticket = { run, folder: shelf.sharesFiles ? plan.folder : undefined };
  if (state === 'lost') await workflows.start({ ticket, outline: plan.outline });
  return typeof state === 'object' ? `The workflow has stopped: ${state.stopped}` : undefined;
}

/** Shows the run's events until it rests, or the user leaves. It returns why the workflow stopped, if that was early. */
async function follow(
  away: Away,
  workflows: Workflows,
  view: RunView,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { log, board, passes } = away;
  const began = Date.now();
  const told = new Set<string>();
  const tell = (message: string): void => {
    if (!told.has(message)) view.show({ type: 'notice', message });
    told.add(message);
  };
  let stopped: string | undefined;
  let watching = true;
  // The run goes on while the server is away, and so must what is shown of it.
  void (async () => {
    while (await sleep(CHECK_MS).then(() => watching && !stopped)) {
      stopped = await keepRunning(away, workflows).catch(() => void tell('Temporal does not answer. Waiting for it.'));
    }
  })();
  let pass = Math.max(0, passes.length - (board.ending && !isAtRest(board) ? 0 : 1));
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
      if (isAtRest(board) || signal.aborted) return undefined;
      if (lastLook) return lastLook;
      if (!passes.length && Date.now() - began > PATIENCE_MS) {
        tell(`No worker has taken the run yet. \`tiller worker\` serves the task queue ${away.destination.taskQueue}.`);
      }
      await sleep(POLL_MS);
    }
  } finally {
    watching = false;
  }
}

/** Puts the waiting approvals to the person at the terminal. True if any was given. */
async function askHere(away: Away, { store }: Project, workflows: Workflows, { confirm }: Questions): Promise<boolean> {
  const given: string[] = [];
  for (const { status, approval, input = '', step } of away.board.troubles) {
    if (status !== 'paused' || !approval || !confirm) continue;
    if (await confirm(`Approve ${step}?`, await store.get(input))) given.push(approval);
  }
  if (!given.length) return false;
  await recordVerdict(away, given, { approved: true });
  await workflows.signal(away.run);
  return true;
}

/** The run that the same command started earlier, if there is still something of it to see. Any other makes way. */
async function rejoin(project: Project, plan: Plan, flags: Invocation<RunFlags>['flags']): Promise<Away | undefined> {
  const away = await findAway(project);
  if (!away) return undefined;
  const { order, board } = away;
  const same = JSON.stringify([order.plan, order.flags]) === JSON.stringify([plan, flagsFor(flags)]);
  const unseen = isOver(board) ? ranToItsEnd(board) && !flags.detach : !isAtRest(board);
  if (!same || !unseen || (flags.force && !order.run.force)) return void (await takeOver(project, away));
  notice(
    isOver(board)
      ? 'This is how the run that began earlier ended. Run again to take in any files that have changed since.'
      : 'Attached to the run that began earlier.',
  );
  return away;
}

export async function runOnCluster(invocation: Invocation<RunFlags>): Promise<number> {
  const { flags, signal } = invocation;
  const settings = await openSettings(invocation);
  const folder = folderOf(settings);
  const questions = takeTurns(folder, !flags.auto, signal);
  const gate = openGate({ ...invocation, cwd: folder }, settings, questions.approver);
  const { plan, drafts } = await loadPlan(invocation, settings, gate);
  checkSize(plan.outline);
  await clearPaths({ plan, gate, signal }, drafts);
  lockFolder(folder);
  const project = { invocation, gate, store: openStore(folder, true) };
  const earlier = await rejoin(project, plan, flags);
  const destination = earlier?.destination ?? destinationOf(flags);
  const workflows = await reach(invocation, destination);
  // A wrong namespace or key shows here, before anything is left behind.
  if (!earlier) await workflows.check('probe');
  const away = earlier ?? (await submit(project, settings, plan, flags.force ?? false, destination));
  const { board } = away;

  // Ctrl+C stops the run, as it does on one machine. A lost terminal or any other signal only stops the watching.
  let interrupted = false;
  process.once('SIGINT', () => (interrupted = true));
  if (!isOver(board)) await keepRunning(away, workflows);
  // Whoever answered may not have reached the server.
  if (board.ending?.waits) await workflows.signal(away.run).catch((error) => notice(explained(error)));
  if (flags.detach) {
    say(`The workflow tiller-${away.run} is under way. Run the same command without --detach to watch it.`);
    return EXIT.done;
  }

  for (;;) {
    const view = viewOf(plan, flags, questions);
    const stopped = await follow(away, workflows, view, signal);
    if (interrupted || stopped) await stop(away, project, workflows);
    else if (signal.aborted) return EXIT.interrupted;
    else await bringHome(away, project);
    const refusal = board.ending?.refusal;
    if (refusal) {
      const Refusal = refusal.exit === EXIT.notRun ? NotRunError : UsageError;
      throw new Refusal(`A worker turned the run down. ${refusal.message}`);
    }
    if (stopped) throw new TillerError(stopped, 'Run the same command again to resume.');
    if (board.ending?.waits && (await askHere(away, project, workflows, questions))) continue;
    const ending = board.ending as Ending;
    const start = away.passes.at(-1)?.find((entry) => entry.type === 'start') ?? away.order.start;
    const exit = await view.end({ ...ending, run: start.run, ms: ending.time - start.time }, project);
    if (ranToItsEnd(board)) await forget(away, project);
    return exit;
  }
}
