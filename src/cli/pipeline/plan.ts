import { dirname } from 'node:path';
import { findTool, openRuntime } from '../../agent/build.ts';
import type { Settings } from '../../config/settings.ts';
import { guardPaths } from '../../gate/paths.ts';
import type { Gate } from '../../gate/types.ts';
import { compile } from '../../pipeline/format/compile.ts';
import { stepsToRun } from '../../pipeline/format/plan.ts';
import { readPipeline, refuseProblems } from '../../pipeline/format/read.ts';
import { makeState, projectStatePath } from '../../pipeline/local/state.ts';
import { openStore } from '../../pipeline/local/store.ts';
import { readNamed } from '../../pipeline/task/files.ts';
import { explained } from '../../pipeline/task/stop.ts';
import {
  findRemoteRun,
  hasRemoteRun,
  type Project,
  type RemoteFlags,
  type RemoteRun,
} from '../../pipeline/temporal/index.ts';
import { NotRunError, UsageError } from '../../system/errors.ts';
import { tryLock } from '../../system/lock.ts';
import { resolvePath } from '../../system/paths.ts';
import { terminalApprover } from '../../terminal/approver.ts';
import { terminalHost } from '../../terminal/host.ts';
import { notice } from '../../terminal/status.ts';
import { type Invocation, openGate, withoutPassword } from '../context.ts';

export interface PlanFlags {
  pipeline?: string;
  var?: string[];
  from?: string;
  to?: string;
  budget?: string;
  limit?: string;
  outputDir?: string;
}

export interface RunFlags extends PlanFlags, RemoteFlags {
  force?: boolean;
  dryRun?: boolean;
  engine?: string;
  detach?: boolean;
  cancel?: boolean;
}

function withBudget({ global }: Settings, given: string | undefined): Settings['global'] {
  if (given === undefined) return global;
  if (!/^\$?(\d+\.?\d*|\.\d+)$/.test(given)) throw new UsageError('--budget must be US dollars, such as 2.50.');
  return { ...global, budget: { ...global.budget, usd: Number(given.replace('$', '')) } };
}

function limitOf(given: string | undefined): number | undefined {
  if (given === undefined) return undefined;
  if (!/^[1-9]\d{0,8}$/.test(given)) throw new UsageError('--limit must be a number of items, such as 5.');
  return Number(given);
}

/** Reads and checks the pipeline that the flags select, and tells the user of its warnings. */
export async function loadPlan(
  { flags, cwd, signal }: Invocation<PlanFlags>,
  settings: Settings,
  gate: Gate,
): ReturnType<typeof compile> {
  const { projectFile } = settings;
  const declared = readPipeline(settings, flags.pipeline, flags.var ?? []);
  const compiled = await compile({
    declared,
    projectFile,
    global: withBudget(settings, flags.budget),
    outputDir: flags.outputDir && resolvePath(cwd, flags.outputDir),
    from: flags.from,
    to: flags.to,
    async readFile(folder, name) {
      const path = await guardPaths(gate, [], signal).clear(resolvePath(folder, name), 'reads');
      return readNamed(path, name).replaceAll('\r\n', '\n');
    },
  });
  compiled.plan.limit = limitOf(flags.limit);
  if (flags.limit && !stepsToRun(compiled.plan).some((step) => step.for_each !== undefined))
    throw new UsageError('--limit needs a step with `for_each`, and this run has none.');
  for (const warning of compiled.warnings) notice(warning);
  const runtime = openRuntime(settings, gate, terminalHost);
  refuseProblems(
    Object.values(compiled.plan.roles).flatMap(({ name, tools }) => {
      try {
        for (const tool of tools) findTool(runtime, tool);
        return [];
      } catch (error) {
        return `${declared.roles.get(name)?.file.locate(['roles', name, 'tools'])}: ${explained(error)}`;
      }
    }),
  );
  return compiled;
}

/** For the journal, so that a report can give the command that resumes the run. */
export const typedArguments = (): string[] => process.argv.slice(2).map(withoutPassword);

export const folderOf = (settings: Settings): string => dirname(settings.projectFile);

/** A gate for the project's folder, for commands that run no tasks. */
export function projectGate(invocation: Invocation, settings: Settings): Gate {
  const cwd = folderOf(settings);
  return openGate({ ...invocation, cwd }, settings, terminalApprover(cwd, false));
}

/** `writable` says that this process holds the folder's lock. */
export function openProject(invocation: Invocation<RemoteFlags>, settings: Settings, writable: boolean): Project {
  const { flags, signal } = invocation;
  const gate = projectGate(invocation, settings);
  return { flags, signal, gate, host: terminalHost(flags.yes ?? false, signal), store: openStore(gate.cwd, writable) };
}

/** The folder's run on workers, with its results so far fetched, unless another Tiller holds the folder. */
export async function catchUp(
  invocation: Invocation<RemoteFlags>,
  settings: Settings,
): Promise<{ run: RemoteRun; project: Project } | undefined> {
  const folder = folderOf(settings);
  if (!hasRemoteRun(folder)) return undefined;
  const isLocked = tryLock(projectStatePath(folder, 'lock')) !== undefined;
  const project = openProject(invocation, settings, isLocked);
  const run = await findRemoteRun(project);
  if (isLocked) await run?.fetch();
  return run && { run, project };
}

export function lockFolder(folder: string): void {
  makeState(folder);
  // The lock is released when the process exits.
  if (!tryLock(projectStatePath(folder, 'lock'))) {
    throw new NotRunError('Another run is under way in this folder.', 'Wait for it to end, or stop it.');
  }
}
