import { parseArguments, toolResult } from '../model/history.ts';
import type { Model, ToolCall } from '../model/types.ts';
import { runTool, type ToolResult } from '../tools/tool.ts';
import type { Agent, AgentEvent, CallContext, Turn } from './types.ts';

const RESULT_CHARACTERS = { small: 6_000, capable: 30_000 };
/** Live output that the screen has not taken yet. Past this the oldest is dropped, so that a flood costs no memory. */
const MAX_PENDING_CHUNKS = 64;
const MAX_PARALLEL_CALLS = 8;

/** No one result may take more than about a quarter of the window. */
export function resultLimit(model: Model): number {
  const window = model.contextTokens ?? Number.POSITIVE_INFINITY;
  return model.small
    ? Math.min(RESULT_CHARACTERS.small, Math.floor(window / 2))
    : Math.min(RESULT_CHARACTERS.capable, window);
}

function wasShown({ conversation }: Agent, text: string): boolean {
  const wanted = text.replace(/^\ufeff|\r/g, '').trim();
  const holdsIt = (content: string): boolean => `\n${content.replaceAll('\r', '').trim()}\n`.includes(`\n${wanted}\n`);
  return conversation.messages.some((message) => message.role !== 'assistant' && holdsIt(message.content));
}

/** The events of running calls, which wait here until the loop passes them on. */
class LiveEvents {
  private readonly pending: AgentEvent[] = [];
  private wake = (): void => {};

  add(event: AgentEvent): void {
    const isFull = this.pending.push(event) > MAX_PENDING_CHUNKS;
    const oldest = isFull ? this.pending.findIndex(({ type }) => type === 'tool_output') : -1;
    if (oldest >= 0) this.pending.splice(oldest, 1);
    this.wake();
  }

  /** Passes the events on until `work` has settled. */
  async *until<T>(work: Promise<T>): AsyncGenerator<AgentEvent, T> {
    let settled = false;
    const settle = (): void => {
      settled = true;
      this.wake();
    };
    work.then(settle, settle);
    while (!settled || this.pending.length) {
      const event = this.pending.shift();
      if (event) yield event;
      else await new Promise<void>((resolve) => (this.wake = resolve));
    }
    return work;
  }
}

function startCall(agent: Agent, call: ToolCall, turn: Turn, live: LiveEvents): Promise<ToolResult> {
  const context: CallContext = {
    agent,
    turn,
    call,
    emit: (event) => live.add(event),
    gate: agent.gate,
    seen: agent.seen,
    wasShown: (text) => wasShown(agent, text),
    signal: turn.signal,
    limit: resultLimit(agent.model),
    timeoutSeconds: agent.commandTimeoutSeconds,
    onOutput: (chunk) => live.add({ type: 'tool_output', call, chunk }),
  };
  const result = runTool(agent.offered, call, context);
  // An interrupt rejects every call, and only the first is awaited.
  result.catch(() => {});
  return result;
}

/**
 * Runs calls at once, with their live output as events, and records their results in order. Hooks may write and ask, so
 * they run one at a time, and never beside a call.
 */
async function* runInParallel(agent: Agent, calls: ToolCall[], turn: Turn): AsyncGenerator<AgentEvent, ToolResult[]> {
  for (const call of calls) yield { type: 'tool_call', call };
  const hooks = agent.hooks.length ? await import('./hooks.ts') : undefined;
  const cleared: { call: ToolCall; blocked?: ToolResult; notes: string[] }[] = [];
  for (const call of calls)
    cleared.push({ call, notes: [], ...(hooks && (yield* hooks.beforeTool(agent, turn, call))) });
  turn.signal.throwIfAborted();
  const live = new LiveEvents();
  const runs = cleared.map(({ call, blocked, notes }) => ({
    call,
    notes,
    running: blocked ? Promise.resolve(blocked) : startCall(agent, call, turn, live),
  }));
  if (hooks) yield* live.until(Promise.allSettled(runs.map(({ running }) => running)));

  const results: ToolResult[] = [];
  for (const { call, notes, running } of runs) {
    const own = yield* live.until(running);
    if (hooks) notes.push(...(yield* hooks.afterTool(agent, turn, call, own)));
    const result = { ...own, content: [own.content, ...notes].join('\n') };
    const { content, failed, images, job, usage } = result;
    agent.conversation.add({ ...toolResult(call, content, failed), images, job, usage });
    results.push(result);
    yield { type: 'tool_result', call, result };
  }
  return results;
}

/** Calls of one group may run together. Sub-agents have their own, so that no other call asks while they do. */
async function groupOf(
  { offered, gate }: Agent,
  call: ToolCall | undefined,
): Promise<'reads' | 'delegates' | undefined> {
  const args = call && parseArguments(call);
  const tool = args && offered.find(({ name }) => name === call.name);
  if (!tool) return undefined;
  if (tool.delegates) return 'delegates';
  return (await tool.onlyReads?.(args, gate)) ? 'reads' : undefined;
}

/** Runs one step's calls: consecutive ones of a group run in parallel, and all others one at a time, in order. */
export async function* runCalls(agent: Agent, calls: ToolCall[], turn: Turn): AsyncGenerator<AgentEvent, ToolResult[]> {
  const results: ToolResult[] = [];
  while (results.length < calls.length) {
    const rest = calls.slice(results.length);
    const group = rest.length > 1 && (await groupOf(agent, rest[0]));
    let size = 1;
    while (group && size < MAX_PARALLEL_CALLS && (await groupOf(agent, rest[size])) === group) size++;
    results.push(...(yield* runInParallel(agent, rest.slice(0, size), turn)));
    turn.signal.throwIfAborted();
    if (turn.failure) throw turn.failure;
  }
  return results;
}
