import { randomUUID } from 'node:crypto';
import { linkSync, mkdirSync, rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, TillerError } from '../../system/errors.ts';
import { readIfPresent } from '../../system/files.ts';
import type { PipelinePlan } from '../format/plan.ts';
import type { RunStart } from '../local/journal.ts';
import { projectStatePath } from '../local/state.ts';
import type { RunContext, Spending } from '../task/run-context.ts';

/** The storage that a run's client and workers share: named texts, each written whole and only once. */
export interface RunStore {
  /** Whether they all see one project folder. If not, its files are sent through the store too. */
  sharesFiles: boolean;
  prepare(): void;
  read(name: string): Promise<string | undefined>;
  /** False if the name is taken. */
  create(name: string, text: string): Promise<boolean>;
  /** Removes the store. `names` must list all that it holds. */
  clear(names: string[]): Promise<void>;
}

export function diskRunStore(project: string, run: string): RunStore {
  const folder = projectStatePath(project, `shared-${run}`);
  const temporary = join(folder, `draft-${randomUUID()}`);
  return {
    sharesFiles: true,
    prepare: () => void mkdirSync(folder, { recursive: true }),
    read: async (name) => readIfPresent(join(folder, name)),
    async create(name, text) {
      writeFileSync(temporary, text, { flag: 'wx' });
      try {
        // Unlike an append or a lock, a hard link is atomic on a network disk too.
        linkSync(temporary, join(folder, name));
        return true;
      } catch (error) {
        if (errorCode(error) === 'EEXIST') return false;
        throw error;
      } finally {
        unlinkSync(temporary);
      }
    },
    clear: async () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }),
  };
}

/** The version of the request, the log and the workflow's arguments. */
export const PROTOCOL_VERSION = 1;
export const REQUEST_NAME = 'order';

/** What the workers are asked to do. */
export interface RunRequest {
  version: number;
  plan: PipelinePlan;
  /** The name of the YAML file, in the plan's folder. */
  file: string;
  run: RunContext['run'];
  start: RunStart;
  /** By a budget's owner: what the runs that this one resumes have spent. */
  spent: Record<string, Spending | undefined>;
  flags: { model?: string; thinking?: string; auto?: boolean };
}

export async function saveRunRequest(runStore: RunStore, request: RunRequest): Promise<void> {
  runStore.prepare();
  await runStore.create(REQUEST_NAME, JSON.stringify(request));
  if (await runStore.create(REQUEST_NAME, '')) {
    throw new TillerError('This store ignores `If-None-Match`, without which workers would overwrite each other.');
  }
}

export async function readRunRequest(runStore: RunStore): Promise<RunRequest | undefined> {
  const text = await runStore.read(REQUEST_NAME);
  const request: RunRequest | undefined = text ? JSON.parse(text) : undefined;
  if (request && request.version !== PROTOCOL_VERSION)
    throw new TillerError('Another version of Tiller started this run.');
  return request;
}
