// Each attempt runs in a process of its own, which on Linux sees its draft at the workspace's path.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { SettingsRequest } from '../config/settings.ts';
import type { Gate, Mode } from '../gate/types.ts';
import type { Usage } from '../model/types.ts';
import { withMounts } from '../shell/mounts.ts';
import type { Protections } from '../shell/probe.ts';
import { errorMessage } from '../system/errors.ts';
import { type AttemptResult, INTERRUPTED } from './attempt.ts';
import { mountsOf } from './layers.ts';
import { type Draft, type DraftStore, filesOf } from './store.ts';

/** The first message to a worker. */
export interface WorkerTask {
  store: DraftStore;
  draft: Draft;
  message: string;
  mode: Mode;
  settings: Pick<SettingsRequest, 'flags' | 'config' | 'trust'>;
  protections: Protections;
}

/** What a worker can call in the process that started it. */
export interface Supervisor {
  progress(text: string): void;
  notice(message: string): void;
  spend(usage: Usage): void;
  /** Why the budget allows no further request, if it does not. */
  budgetRefusal(): string | undefined;
  /** Waits until the worker alone may use the terminal. Its end gives the terminal back too. */
  takeTerminal(): Promise<void>;
  releaseTerminal(): void;
  saveSetting: Gate['saveSetting'];
  /** The user pressed Ctrl+C at the worker's question. */
  interrupt(): void;
}

export type WorkerMessage =
  { type: 'call'; id: number; name: keyof Supervisor; args: unknown[] } | { type: 'result'; result: AttemptResult };
export type SupervisorMessage =
  { type: 'task'; task: WorkerTask } | { type: 'return'; id: number; value?: unknown; error?: string };

/** Where the draft's agent sees its files. */
export const rootOf = (store: DraftStore, draft: Draft): string =>
  draft.mounted ? store.workspace : filesOf(store, draft.id);

export async function runWorker(task: WorkerTask, supervisor: Supervisor, signal: AbortSignal): Promise<AttemptResult> {
  const { store, draft } = task;
  if (signal.aborted) return INTERRUPTED;
  const cwd = join(rootOf(store, draft), draft.cwd);
  const launcher = draft.mounted ? withMounts(mountsOf(store, draft), cwd) : [];
  const [program = '', ...args] = [...launcher, process.execPath, __filename, 'draft-worker'];
  const child = spawn(program, args, {
    cwd: draft.mounted ? '/' : cwd,
    env: { ...process.env, PWD: cwd },
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    serialization: 'advanced',
  });
  const send = (message: SupervisorMessage): void => void child.send(message, () => {});
  let result: AttemptResult | undefined;
  child.on('message', async (message: WorkerMessage) => {
    if (message.type === 'result') {
      result = message.result;
      return;
    }
    const { id, name, args: values } = message;
    try {
      send({ type: 'return', id, value: await Reflect.apply(supervisor[name], supervisor, values) });
    } catch (error) {
      send({ type: 'return', id, error: errorMessage(error) });
    }
  });
  const stop = (): void => void child.kill('SIGTERM');
  signal.addEventListener('abort', stop);
  try {
    if (child.pid) send({ type: 'task', task });
    const [status, name] = await once(child, 'close');
    return (
      result ??
      (signal.aborted ? INTERRUPTED : { verdict: 'stopped', message: `Its process ended (${name ?? status}).` })
    );
  } catch (error) {
    return { verdict: 'stopped', message: `Its process did not start: ${errorMessage(error)}` };
  } finally {
    signal.removeEventListener('abort', stop);
    supervisor.releaseTerminal();
  }
}
