// Shows a run as it goes, and asks for its approvals.
import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT, NotRunError, TillerError, UsageError } from '../../system/errors.ts';
import type { RunEnding } from '../task/run-context.ts';
import { explained } from '../task/stop.ts';
import type { Watcher } from './index.ts';
import type { ClientRun } from './remote-run.ts';
import { type EndEntry, isIdle, isOver, waitingTasks } from './run-state.ts';

const POLL_MS = 150;
const CHECK_MS = 2000;
const PATIENCE_MS = 10_000;
const WORKER_DECIDES =
  'Workers decide what may run: pass --yes or --contained to `tiller worker`, or add a rule there.';

/** Returns a function that asks about each new approval. It says whether a question is open. */
function approvalAsker(run: ClientRun, { confirm }: Watcher): () => boolean {
  const { state, project } = run;
  const asked = new Set<string | undefined>();
  let isAsking = false;
  async function askAll(): Promise<void> {
    for (const { approval = '', input = '', step } of waitingTasks(state)) {
      if (asked.has(approval) || state.answered.has(approval)) continue;
      asked.add(approval);
      isAsking = true;
      if (await confirm?.(`Approve ${step}?`, await project.store.get(input)))
        await run.answer([approval], { approved: true });
    }
  }
  const failed = (error: unknown): void => void (project.signal.aborted || project.host.notice(explained(error)));
  return () => {
    if (confirm && !isAsking && !isOver(state))
      void askAll()
        .catch(failed)
        .finally(() => (isAsking = false));
    return isAsking && !isOver(state);
  };
}

/** Returns a function that shows the latest pass's new events, and then a notice, unless that has been shown. */
function eventPrinter({ state, passes }: ClientRun, { openView }: Watcher): (message?: string) => undefined {
  const told = new Set<string>();
  // A pass whose approval has been answered is about to be followed by another.
  let pass = passes.length - (state.ending && !isIdle(state) ? 0 : 1);
  let [shown, show] = [0, openView()];
  return (message) => {
    if (pass < passes.length - 1) [pass, shown, show] = [passes.length - 1, 0, openView()];
    const events = passes[pass]?.events.slice(shown) ?? [];
    events.forEach(show);
    shown += events.length;
    if (!message || told.has(message)) return;
    told.add(message);
    show({ type: 'notice', message });
  };
}

/** Shows the events until the run is idle or the user leaves. If the workflow stopped first, returns why. */
async function watch(run: ClientRun, watcher: Watcher, taskQueue: string): Promise<string | undefined> {
  const { state, passes, project } = run;
  const began = Date.now();
  const [ask, print] = [approvalAsker(run, watcher), eventPrinter(run, watcher)];
  const unserved = `No worker has taken the run yet. \`tiller worker\` serves the task queue ${taskQueue}.`;
  let stopped: string | undefined;
  let isWatching = true;
  // The server is checked in the background, so that events are still shown while it is down.
  void (async () => {
    while (await sleep(CHECK_MS).then(() => isWatching && !stopped))
      stopped = await run.keepRunning().catch(() => print('Temporal does not answer. Waiting for it.'));
  })();
  for (;;) {
    const [reason, readAt] = [stopped, Date.now()];
    await run.read();
    print(!passes.length && readAt - began > PATIENCE_MS ? unserved : undefined);
    isWatching = (ask() || !isIdle(state)) && !project.signal.aborted && !reason;
    if (!isWatching) return isIdle(state) ? undefined : reason;
    // A long run's store takes longer to list.
    await sleep(Math.min(CHECK_MS, POLL_MS + 3 * (Date.now() - readAt)));
  }
}

export async function follow(run: ClientRun, watcher: Watcher, taskQueue: string): Promise<RunEnding | undefined> {
  const stopped = await watch(run, watcher, taskQueue);
  if (watcher.isInterrupted() || stopped) await run.stop();
  else if (run.project.signal.aborted) return undefined;
  else await run.fetch();
  const { status, time, answer, refusal, waits } = run.state.ending as EndEntry;
  const Refusal = refusal?.exit === EXIT.notRun ? NotRunError : UsageError;
  if (refusal) throw new Refusal(`A worker turned the run down. ${refusal.message}`);
  if (stopped) throw new TillerError(`The workflow has stopped: ${stopped}`, 'Run the same command again to resume.');
  if ([...run.state.problems.values()].some(({ waitsFor }) => waitsFor === 'permission'))
    run.project.host.notice(WORKER_DECIDES);
  // After an interruption, workers may still be saving what they had finished.
  if (!waits && status !== 'interrupted') await run.remove();
  const start = run.passes.at(-1)?.start ?? run.request.start;
  return { status, answer, run: start.run, series: run.request.run.series, ms: time - start.time };
}
