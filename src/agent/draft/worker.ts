// The process of one attempt. `drafts/workers.ts` starts it, and answers its calls.
import { once } from 'node:events';
import { join, relative } from 'node:path';
import { buildAgent, openRuntime } from '../../agent/build.ts';
import { connectModel, createGate, workspaceSettings } from '../../agent/workspace.ts';
import type { Settings } from '../../config/settings.ts';
import { type AttemptEvent, type AttemptResult, INTERRUPTED, runAttempt } from '../../drafts/attempt.ts';
import { draftFolder } from '../../drafts/store.ts';
import {
  rootOf,
  type Supervisor,
  type SupervisorMessage,
  type WorkerMessage,
  type WorkerTask,
} from '../../drafts/workers.ts';
import type { Approver, Gate } from '../../gate/types.ts';
import type { Model } from '../../model/types.ts';
import { openSession } from '../../session/session.ts';
import { inheritProtections } from '../../shell/probe.ts';
import { EXIT, errorMessage, TillerError, UsageError } from '../../system/errors.ts';
import type { Host } from '../../system/host.ts';
import { terminalApprover } from '../../terminal/approver.ts';
import { canAsk } from '../../terminal/host.ts';
import { closeKeyboard } from '../../terminal/keyboard.ts';
import { callSummary } from '../../terminal/plain.ts';
import { say } from '../../terminal/status.ts';
import { colors } from '../../terminal/style.ts';
import { storeOf } from '../../undo/store.ts';
import type { Invocation } from '../context.ts';

type Call = <Name extends keyof Supervisor>(
  name: Name,
  ...args: Parameters<Supervisor[Name]>
) => Promise<Awaited<ReturnType<Supervisor[Name]>>>;

const send = (message: WorkerMessage): Promise<unknown> =>
  new Promise((resolve) => process.send?.(message, undefined, undefined, resolve));

function connectSupervisor(): Call {
  const waiting = new Map<number, (reply: { value?: unknown; error?: string }) => void>();
  let lastId = 0;
  process.on('message', (message: SupervisorMessage) => {
    if (message.type !== 'return') return;
    waiting.get(message.id)?.(message);
    waiting.delete(message.id);
  });
  return (name, ...args) =>
    new Promise((resolve, reject) => {
      waiting.set(++lastId, ({ value, error }) => (error ? reject(new TillerError(error)) : resolve(value as never)));
      void send({ type: 'call', id: lastId, name, args });
    });
}

/** The usual questions, but one draft at a time. */
function takingTurns(call: Call, id: number, cwd: string): Approver {
  const { show, ask } = terminalApprover(cwd, false);
  // At a question, Ctrl+C is a key that only this process sees.
  const interrupt = (): void => void call('interrupt');
  const askInTurn: Approver['ask'] = async (proposal, signal) => {
    await call('takeTerminal');
    process.once('SIGINT', interrupt);
    try {
      signal.throwIfAborted();
      say(colors.bold(`  Draft #${id} asks:`));
      // The question itself says what undo covers.
      show(proposal.kind === 'command' ? { ...proposal, coverage: undefined } : proposal, true);
      return (await ask?.(proposal, signal)) ?? { choice: 'no' };
    } finally {
      process.off('SIGINT', interrupt);
      closeKeyboard();
      await call('releaseTerminal');
    }
  };
  return { show() {}, ask: ask && askInTurn };
}

function budgeted(model: Model, call: Call): Model {
  const { id, small, canEdit, contextTokens } = model;
  const stream: Model['stream'] = async function* (request, signal) {
    const refusal = await call('budgetRefusal');
    if (refusal) throw new TillerError(refusal);
    for await (const event of model.stream(request, signal)) {
      if (event.type === 'finish') await call('spend', event.usage ?? { input: 0, output: 0, cost: Number.NaN });
      yield event;
    }
  };
  return { id, small, canEdit, contextTokens, stream };
}

function report(call: Call, event: AttemptEvent): void {
  if (event.type === 'request') void call('progress', 'Thinking');
  if (event.type === 'check') void call('progress', 'Running the check');
  if (event.type === 'tool_call') void call('progress', callSummary(event.call));
  if (event.type === 'notice') void call('notice', event.message);
}

/** Where the draft has a path of its own, hooks must run there. Configured tools would work on the user's folder. */
function relocated(settings: Settings, workspace: string, root: string): Settings {
  if (root === workspace) return settings;
  const hooks = settings.hooks.map((hook) =>
    hook.folder ? { ...hook, folder: join(root, relative(workspace, hook.folder)) } : hook,
  );
  return { ...settings, hooks, tools: {} };
}

async function attempt(task: WorkerTask, call: Call, signal: AbortSignal): Promise<AttemptResult> {
  const { store, draft, message, mode } = task;
  inheritProtections(task.protections);
  const root = rootOf(store, draft);
  const cwd = join(root, draft.cwd);
  const loaded = await workspaceSettings({ ...task.settings, cwd: join(store.workspace, draft.cwd) });
  const settings = relocated(loaded, store.workspace, root);
  // Applying is the step that can be undone. The undo store belongs to the user's own folder.
  const usual = createGate(settings, { cwd, mode, approver: takingTurns(call, draft.id, cwd), noUndo: true });
  const gate: Gate = {
    ...usual,
    inDraft: true,
    undo: storeOf(root, usual.undo.limits),
    saveSetting: (...args) => call('saveSetting', ...args),
  };
  const host: Host = { notice: (text) => void call('notice', text), confirm: async () => false, progress() {} };
  const runtime = openRuntime(settings, gate, () => host);
  const conversation = openSession({ cwd, folder: draftFolder(store, draft.id) }, 'conversation');
  try {
    const model = budgeted(await connectModel(settings, host, signal, { model: draft.model }), call);
    const agent = buildAgent(runtime, { model, conversation, canDiscard: true });
    return await runAttempt({ agent, message, check: draft.check, signal, onEvent: (event) => report(call, event) });
  } finally {
    conversation.close();
    await runtime.close();
  }
}

export default async function worker({ signal }: Invocation): Promise<number> {
  if (!process.send) throw new UsageError('This command is started by `tiller draft`.');
  process.on('disconnect', () => process.kill(process.pid, 'SIGTERM'));
  const first = once(process, 'message', { signal });
  const call = connectSupervisor();
  const [{ task }] = (await first) as [{ task: WorkerTask }];
  const result = await attempt(task, call, signal).catch(
    (error): AttemptResult => (signal.aborted ? INTERRUPTED : { verdict: 'stopped', message: errorMessage(error) }),
  );
  await send({ type: 'result', result });
  // As it exits, Node resets the terminal's mode, which would break another worker's question.
  if (canAsk()) await call('takeTerminal');
  return EXIT.done;
}
