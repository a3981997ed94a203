// Hands a run to the workers.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { isWithin } from '../../gate/paths.ts';
import { UsageError } from '../../system/errors.ts';
import { writeAtomic } from '../../system/files.ts';
import { count } from '../../system/text.ts';
import { budgetOwners, type PipelinePlan, stepsToRun } from '../format/plan.ts';
import { beginSeries, newRun, startOf } from '../local/journal.ts';
import { remoteRunFile } from '../local/state.ts';
import type { StepOutline } from '../schedule/types.ts';
import { carriedOver, spendingNote } from '../task/ledger.ts';
import { connectTemporal } from './client.ts';
import { uploadProject } from './files.ts';
import type { Project, RemoteJob } from './index.ts';
import { diskPlace, putObject } from './objects.ts';
import { type ClientRun, destinationFile, findRun, objectsAt } from './remote-run.ts';
import { isIdle, isOver, PROTOCOL_VERSION, type RunRequest } from './run-state.ts';
import { destinationOf } from './sdk.ts';

/** With these a history stays within Temporal's 51,200 events, and a payload within its 2 MB. */
const MAX_TURNS = 1500;
const MAX_OUTLINE_BYTES = 500_000;

/** How many times steps can run, outside fan-outs, which have histories of their own. */
const turnsOf = (steps: StepOutline[]): number =>
  steps.reduce((sum, step) => sum + (step.fansOut ? 2 : (step.maxRounds ?? 1) * (1 + turnsOf(step.steps ?? []))), 0);

function checkPlan(plan: PipelinePlan): void {
  const drafted = stepsToRun(plan).find(({ draft }) => draft);
  if (drafted)
    throw new UsageError(
      `The step "${drafted.name}" makes drafts, which a worker can't hand to you.`,
      'Use the local engine.',
    );
  if (turnsOf(plan.outline) <= MAX_TURNS && JSON.stringify(plan.outline).length <= MAX_OUTLINE_BYTES) return;
  throw new UsageError(
    `This pipeline is too long for one Temporal workflow, which takes up to ${count(MAX_TURNS, 'step')}, counting every round, and fewer if they are commands.`,
    'Use `for_each`, or run it in parts with --from and --to.',
  );
}

async function submit(project: Project, { plan, file, flags, args, force }: RemoteJob): Promise<ClientRun> {
  const { gate, store } = project;
  const destination = destinationOf(project.flags);
  const workflows = await connectTemporal(project, destination);
  // A wrong namespace or key shows here, before anything is left behind.
  await workflows.check('probe');
  const { id, series } = await newRun(store, plan, force);
  const run = `${id}-${randomBytes(4).toString('hex')}`;
  const objects = objectsAt(destination, project, run);
  if (objects.folder) mkdirSync(diskPlace(objects.folder, run));
  else if (!isWithin(plan.folder, plan.outputDir.actual))
    throw new UsageError('With a bucket, the outputs must lie within the project.');
  const request: RunRequest = {
    ...{ version: PROTOCOL_VERSION, plan, file, flags, spent: {} },
    run: { id, series, force, dry: false, yes: gate.mode === 'yes' },
    start: startOf(plan, id, series !== id, gate.secrets.maskTyped, args),
    upload: objects.folder ? { records: [], files: {} } : await uploadProject(project, objects),
  };
  for (const owner of budgetOwners(plan))
    request.spent[owner] = carriedOver(await store.recall(spendingNote(series, owner)));
  const name = await putObject(objects, request);
  await beginSeries(store, plan, series);
  writeAtomic(destinationFile(run), JSON.stringify({ version: PROTOCOL_VERSION, ...destination }));
  writeAtomic(remoteRunFile(gate.cwd), JSON.stringify({ version: PROTOCOL_VERSION, run, request: name }));
  return findRun(project, workflows);
}

/** Whether the same command began it, and it has more to show. */
function isWanted({ request, state, isOld }: ClientRun, { plan, flags, force, detach }: RemoteJob): boolean {
  const same =
    JSON.stringify([request.plan, request.flags]) === JSON.stringify([plan, flags]) && (request.run.force || !force);
  if (!isOver(state)) return same && !isIdle(state) && !isOld;
  return same && !detach && state.ending?.status !== 'interrupted' && !state.ending?.refusal;
}

export async function startRun(project: Project, job: RemoteJob): Promise<ClientRun> {
  checkPlan(job.plan);
  const earlier = existsSync(remoteRunFile(project.gate.cwd)) ? await findRun(project) : undefined;
  const attaches = earlier && isWanted(earlier, job);
  if (!attaches) await earlier?.takeOver();
  else if (!isOver(earlier.state)) project.host.notice('Attached to the run that began earlier.');
  else
    project.host.notice(
      'This is how the run that began earlier ended. Run again to take in any files that have changed since.',
    );
  const run = attaches ? earlier : await submit(project, job);
  if (!isOver(run.state)) await run.keepRunning();
  return run;
}
