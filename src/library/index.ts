// What the package exports. `../api.ts` has the types, and says what each member does.
import { type AgentRuntime, buildAgent, findTool, openRuntime } from '../agent/build.ts';
import { publicEvent, publicReview } from '../agent/public.ts';
import type { Agent, AgentEvent, Conversation } from '../agent/types.ts';
import { connectModel, createGate, settingsNotices, workspaceSettings } from '../agent/workspace.ts';
import type * as api from '../api.ts';
import type { Message } from '../model/types.ts';
import { openSession, type Session } from '../session/session.ts';
import { sessionStore } from '../session/store.ts';
import { commandEnvironment } from '../shell/environment.ts';
import { UsageError } from '../system/errors.ts';
import { callerApprover, callerHooks, callerHost, checkOptions, realFolder } from './options.ts';
import { type RunningTurn, startTurn } from './turn.ts';

function inMemory(): Conversation {
  return {
    messages: [],
    add(message: Message) {
      this.messages.push(message);
    },
  };
}

async function stopJobs(ids: number[]): Promise<void> {
  if (!ids.length) return;
  const { findJob, stopJob } = await import('../shell/jobs.ts');
  await Promise.all(ids.flatMap((id) => findJob(id) ?? []).map(stopJob));
}

/** The agent as its caller sees it. It does one thing at a time, and remembers what it must undo or stop. */
function publicAgent(
  runtime: AgentRuntime,
  agent: Agent,
  session?: Session,
  onNotice?: (message: string) => void,
): api.TillerAgent {
  const { gate } = runtime;
  const changes = new Set<number>();
  const jobs: number[] = [];
  let turn: RunningTurn | undefined;
  let undoing: Promise<unknown> | undefined;
  let closing: Promise<void> | undefined;

  function requireIdle(): void {
    if (closing) throw new UsageError('The agent is closed.');
    if (turn || undoing) throw new UsageError(`The agent is busy: ${turn ? 'a turn' : 'an undo'} is still running.`);
  }
  function observe(event: AgentEvent): void {
    if (event.type === 'tool_result' && event.result.job) jobs.push(event.result.job);
    if (event.type === 'notice') onNotice?.(event.message);
    if (event.type !== 'end') return;
    if (gate.changeSet?.id) changes.add(gate.changeSet.id);
    turn = undefined;
  }
  async function close(): Promise<void> {
    await Promise.allSettled([turn?.stop(), undoing]);
    session?.close();
    await runtime.close();
    await stopJobs(jobs);
  }
  return {
    session: session?.name,
    async *run(message, { signal } = {}) {
      requireIdle();
      if (typeof message !== 'string' || !message.trim())
        throw new UsageError('The message must be a string that is not empty.');
      gate.changeSet = { label: message };
      const own = startTurn(agent, gate.secrets.mask(message), signal, observe);
      turn = own;
      try {
        for (let event = await own.next(); event; event = await own.next()) {
          const shown = publicEvent(event);
          if (shown) yield shown;
        }
      } finally {
        await own.stop();
      }
    },
    async undo() {
      requireIdle();
      const result = import('./undo.ts').then(({ undoLatest }) => undoLatest(agent, changes));
      undoing = result;
      return result.finally(() => {
        undoing = undefined;
      });
    },
    close: () => (closing ??= close()),
  };
}

export const createAgent: typeof api.createAgent = async (options = {}) => {
  checkOptions(options);
  const { mode = 'ask', session: name, onNotice } = options;
  const cwd = realFolder(options.cwd);
  const settings = await workspaceSettings({ cwd, flags: { model: options.model } });
  for (const message of settingsNotices(cwd, settings)) onNotice?.(message);
  settings.hooks.push(...(await callerHooks(options)));
  const hostFor = callerHost(options, cwd);
  const runtime = openRuntime(
    settings,
    createGate(settings, { cwd, mode, approver: callerApprover(options) }),
    hostFor,
  );
  const tools = options.tools && [...new Set(options.tools)];
  // A wrong name is refused before a model is downloaded.
  for (const tool of tools ?? []) findTool(runtime, tool);
  const { signal } = new AbortController();
  const model = await connectModel(settings, hostFor(mode === 'yes', signal), signal);
  const agent = buildAgent(runtime, { model, conversation: inMemory(), tools, canDiscard: false });
  // The session is locked last, so that no failure above leaves it held.
  const session = name
    ? openSession(sessionStore(settings.global.sessions_dir, cwd), name, { notice: onNotice })
    : undefined;
  return publicAgent(runtime, session ? { ...agent, conversation: session } : agent, session, onNotice);
};

export const review: typeof api.review = async (command, options = {}) => {
  if (typeof command !== 'string') throw new UsageError('The command must be a string.');
  checkOptions(options);
  const cwd = realFolder(options.cwd);
  const [{ keys, rules }, { assess }] = await Promise.all([
    workspaceSettings({ cwd, flags: {} }),
    import('../gate/assess.ts'),
  ]);
  return publicReview(assess(command, cwd, commandEnvironment(keys), rules));
};
