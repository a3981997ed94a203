// `tiller run` where workers do the work.
import { basename } from 'node:path';
import type { PipelinePlan } from '../../pipeline/format/plan.ts';
import { findRemoteRun, type Project, startRemoteRun } from '../../pipeline/temporal/index.ts';
import { EXIT, UsageError } from '../../system/errors.ts';
import type { Questions } from '../../terminal/questions.ts';
import { say } from '../../terminal/status.ts';
import { type Invocation, readSettings } from '../context.ts';
import { folderOf, lockFolder, openProject, type RunFlags, typedArguments } from './plan.ts';
import { type RunView, viewOf } from './view.ts';

export async function runRemotely(
  { flags }: Invocation<RunFlags>,
  project: Project,
  plan: PipelinePlan,
  projectFile: string,
  questions: Questions,
): Promise<number> {
  const { model, thinking, auto, force = false, detach } = flags;
  const job = {
    plan,
    force,
    detach,
    file: basename(projectFile),
    args: typedArguments(),
    flags: { model, thinking, auto },
  };
  let interrupted = false;
  process.once('SIGINT', () => (interrupted = true));
  const run = await startRemoteRun(project, job);
  if (detach) {
    say(`The workflow ${run.id} is under way. Run the same command without --detach to watch it.`);
    return EXIT.done;
  }
  let view: RunView | undefined;
  function openView(): RunView['show'] {
    view = viewOf(plan, flags, questions);
    return view.show;
  }
  const ending = await run.follow({ openView, confirm: questions.confirm, isInterrupted: () => interrupted });
  return ending && view ? view.end(ending, project) : EXIT.interrupted;
}

export async function cancelRun(invocation: Invocation<RunFlags>): Promise<number> {
  const settings = await readSettings(invocation);
  lockFolder(folderOf(settings));
  const run = await findRemoteRun(openProject(invocation, settings, true));
  if (!run) throw new UsageError('This folder has no run on Temporal.');
  await run.stop();
  say('Stopped. What it had finished is kept, and the next run resumes from there.');
  return EXIT.done;
}
