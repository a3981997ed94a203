// Runs on Temporal, as the rest of Tiller sees them. No other file of this folder is imported from outside it.
import { existsSync } from 'node:fs';
import type { Gate } from '../../gate/types.ts';
import type { Host } from '../../system/host.ts';
import type { JournalEntry } from '../local/journal.ts';
import { remoteRunFile } from '../local/state.ts';
import type { LocalStore } from '../local/store.ts';
import type { ApprovalDecision } from '../task/approval.ts';
import type { RunContext, RunEnding, RunEvent } from '../task/run-context.ts';
import type { RunRequest } from './run-state.ts';

export type RemoteFlags = Partial<Record<'address' | 'namespace' | 'taskQueue' | 'store' | 'proxy', string>>;

/** How a process reaches the servers, and its user. */
export interface Access {
  flags: RemoteFlags & { yes?: boolean };
  host: Host;
  signal: AbortSignal;
}

/** Unless this process holds the folder's lock, `store` is not writable, and the run must not be fetched or stopped. */
export interface Project extends Access {
  gate: Gate;
  store: LocalStore;
}

export type RemoteJob = Pick<RunRequest, 'plan' | 'file' | 'flags'> & {
  args: string[];
  force: boolean;
  detach?: boolean;
};

export interface Watcher extends Pick<RunContext, 'confirm'> {
  /** Called for each pass through the pipeline. Returns what shows that pass's events. */
  openView(): (event: RunEvent) => void;
  /** Whether an abort was Ctrl+C, which stops the run. Any other only stops the watching. */
  isInterrupted(): boolean;
}

export interface RemoteRun {
  id: string;
  /** Of the latest pass. Empty until a worker has taken the run. */
  journal(): JournalEntry[];
  /** Leaves the project as if the run so far had been made here. */
  fetch(): Promise<void>;
  /** False if no worker will go on from there. */
  answer(approvals: string[], decision: ApprovalDecision): Promise<boolean>;
  /** Fetches what it has finished, too. */
  stop(): Promise<void>;
  /** Ends it, so that a new run can resume its work. Throws if it is under way. */
  takeOver(): Promise<void>;
  /** Shows it until it ends or pauses, and fetches it. Undefined if the user left first. */
  follow(watcher: Watcher): Promise<RunEnding | undefined>;
}

export interface WorkerOptions extends Access {
  /** How many tasks or batches it works on at once. */
  concurrency: number;
  /** What this worker's own settings make of a run. `secrets` are variables to keep from it. To throw turns the run down. */
  prepare(
    request: RunRequest,
    secrets: string[],
    warn: (message: string) => void,
  ): Promise<Pick<RunContext, 'gate' | 'models'>>;
  ready(description: string): void;
}

export const hasRemoteRun = (folder: string): boolean => existsSync(remoteRunFile(folder));

export async function findRemoteRun(project: Project): Promise<RemoteRun | undefined> {
  return hasRemoteRun(project.gate.cwd) ? (await import('./remote-run.ts')).findRun(project) : undefined;
}

/** Attaches to the run that the same command began earlier, if that has more to show. */
export const startRemoteRun = async (project: Project, job: RemoteJob): Promise<RemoteRun> =>
  (await import('./submit.ts')).startRun(project, job);

/** Takes work until the signal is aborted. */
export const serveRuns = async (options: WorkerOptions): Promise<void> => (await import('./worker.ts')).serve(options);
