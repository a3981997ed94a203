// An agent works in a draft from a process of its own, which on Linux sees the draft at the workspace's path. This is
// both ends of the channel between that child and the process that started it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { type BirpcReturn, createBirpc } from 'birpc';
import type { Settings } from '../config/settings.ts';
import { isWithin } from '../gate/paths.ts';
import type { Gate, Mode } from '../gate/types.ts';
import { withMounts } from '../shell/mounts.ts';
import { Output } from '../shell/output.ts';
import { type Protections, protections } from '../shell/probe.ts';
import { TillerError, UsageError } from '../system/errors.ts';
import { isFolder, itemAt } from './changes.ts';
import { mountsOf } from './layers.ts';
import { type Draft, type DraftStore, filesOf } from './store.ts';

const ERROR_CHARACTERS = 300;

/** What a child needs in order to open a gate in its draft. */
export interface DraftPlace {
  store: DraftStore;
  draft: Draft;
  cwd: string;
  mode: Mode;
  /** The parent's. A child reads none, since its agent may have written some in the draft. */
  settings: Settings;
  protections: Protections;
}

/** What every child can call in its parent. */
export interface ParentCalls<Task, Result> {
  task(): { place: DraftPlace; task: Task };
  saveSetting: Gate['saveSetting'];
  finish(result: Result): void;
}

export interface ChildRequest<Task> extends Pick<DraftPlace, 'store' | 'draft' | 'settings'> {
  /** One of Tiller's hidden commands. Only `draft-chat` is given the terminal. */
  command: 'draft-worker' | 'draft-chat';
  /** What the user chose, if anything. */
  mode: Mode | undefined;
  /** Of the user's own folder. */
  gate: Gate;
  task: Task;
  /** More that the child can call. */
  calls: object;
}

/** Where the draft's agent sees its files. */
export const rootOf = (store: DraftStore, draft: Draft): string =>
  draft.mounted ? store.workspace : filesOf(store, draft.id);

/** Where the agent starts: in the folder that the draft was made in, or above it, if the draft has moved or deleted that. */
export function cwdOf(store: DraftStore, draft: Draft): string {
  const exists = (path: string): boolean =>
    draft.layers.some((layer) => isWithin(layer, path)) || isFolder(itemAt(join(filesOf(store, draft.id), path)));
  let { cwd } = draft;
  while (cwd !== '.' && !exists(cwd)) cwd = dirname(cwd);
  return join(rootOf(store, draft), cwd);
}

/** `yes` does not take a draft out of the sandbox: it only answers the questions where there is none. */
export function modeInDraft(chosen: Mode | undefined, { sandbox }: Protections): Mode {
  if (chosen && chosen !== 'yes' && chosen !== 'contained') return chosen;
  if (sandbox) return 'contained';
  return chosen === 'yes' ? 'yes' : 'ask';
}

/** The parsed files are left out, which only a pipeline needs. */
const portable = ({ layers, ...rest }: Settings): Settings =>
  JSON.parse(JSON.stringify({ ...rest, layers: layers.map((layer) => ({ ...layer, file: undefined })) }));

/** Call it with the draft's lock. It throws if the child ends with no result, as it may when it is interrupted. */
export async function runChild<Task, Result>(request: ChildRequest<Task>, signal: AbortSignal): Promise<Result> {
  const { command, store, draft, gate, task } = request;
  const found = await protections(signal);
  const mode = modeInDraft(request.mode, found);
  signal.throwIfAborted();
  const cwd = cwdOf(store, draft);
  const launcher = draft.mounted ? withMounts(mountsOf(store, draft), cwd) : [];
  const [program = '', ...args] = [...launcher, process.execPath, __filename, command];
  const child = spawn(program, args, {
    cwd: draft.mounted ? '/' : cwd,
    env: { ...process.env, PWD: cwd },
    stdio: command === 'draft-chat' ? ['inherit', 'inherit', 'inherit', 'ipc'] : ['ignore', 'ignore', 'pipe', 'ipc'],
    serialization: 'advanced',
  });
  const errors = new Output();
  child.stderr?.on('data', (chunk) => errors.add(chunk));
  let result: Result | undefined;
  const calls: ParentCalls<Task, Result> = {
    ...request.calls,
    task: () => ({
      task,
      place: { store, draft, cwd, mode, settings: portable(request.settings), protections: found },
    }),
    saveSetting: gate.saveSetting,
    finish(given) {
      result = given;
    },
  };
  createBirpc(calls, {
    post: (message) => child.send(message, () => {}),
    on: (listener) => child.on('message', listener),
  });
  const stop = (): void => void child.kill('SIGTERM');
  signal.addEventListener('abort', stop);
  const [status, name] = await once(child, 'close').finally(() => signal.removeEventListener('abort', stop));
  if (result) return result;
  const why = errors.text(ERROR_CHARACTERS, gate.secrets.mask).trim();
  throw new TillerError(`The process of draft #${draft.id} ended (${name ?? status}). ${why}`.trim());
}

/** In a child: its parent, without which it stops. */
export function connectParent<Calls extends object>(): BirpcReturn<Calls> {
  if (!process.send) throw new UsageError('Only Tiller itself starts this command.');
  process.on('disconnect', () => process.kill(process.pid, 'SIGTERM'));
  return createBirpc<Calls>(
    {},
    {
      post: (message) => process.send?.(message, undefined, undefined, () => {}),
      on: (listener) => process.on('message', listener),
      timeout: -1,
    },
  );
}
