import { addUsage, callsOf, type Usage, type UserMessage } from '../model/types.ts';
import { runCall } from './calls.ts';
import { streamReply } from './reply.ts';
import type { Agent, AgentEvent, EndReason } from './types.ts';

/** How many steps in a row may make the same calls and get the same results. */
const MAX_REPEATS = 3;

async function* steps(agent: Agent, usage: Usage, signal: AbortSignal): AsyncGenerator<AgentEvent, EndReason> {
  const recent: string[] = [];
  for (let step = 0; step < agent.maxSteps; step++) {
    const reply = yield* streamReply(agent, signal);
    addUsage(usage, reply.usage);
    const calls = callsOf(reply.parts);
    if (calls.length && reply.reason === 'length') {
      yield { type: 'notice', message: 'A tool call was cut off by the output limit, and was not run.' };
    }
    if (!calls.length || reply.reason !== 'stop') return reply.reason;

    let trace = '';
    for (const call of calls) {
      const result = yield* runCall(agent, call, signal);
      trace += call.name + call.args + result.content;
      signal.throwIfAborted();
    }
    // The window is wide enough to catch two calls that take turns.
    if (recent.push(trace) > 2 * MAX_REPEATS - 1) recent.shift();
    if (recent.filter((earlier) => earlier === trace).length >= MAX_REPEATS) return 'repeating';
  }
  return 'step_limit';
}

/** One turn: the user's message, then replies and tool calls until the model has its answer. */
export async function* runTurn(
  agent: Agent,
  input: Omit<UserMessage, 'role'>,
  signal: AbortSignal,
): AsyncGenerator<AgentEvent> {
  const usage: Usage = { input: 0, output: 0 };
  try {
    agent.conversation.add({ role: 'user', ...input });
    yield { type: 'end', reason: yield* steps(agent, usage, signal), usage };
  } catch (error) {
    yield signal.aborted
      ? { type: 'end', reason: 'interrupted', usage }
      : { type: 'end', reason: 'error', usage, error };
  }
}
