import { type Finish, ModelError, type Usage } from '../model/types.ts';
import { streamReply } from './reply.ts';
import { usedTokens } from './size.ts';
import type { Agent, AgentEvent } from './types.ts';

/** The share of the window at which the history is compacted. */
const NEARLY_FULL = 0.8;

async function* shorten(
  agent: Agent,
  window: number,
  usage: Usage,
  signal: AbortSignal,
): AsyncGenerator<AgentEvent, boolean> {
  yield { type: 'request' };
  const { compact } = await import('./compact.ts');
  const shorter = await compact(agent, window, usage, signal);
  if (shorter) yield { type: 'notice', message: "The conversation was compacted to fit the model's window." };
  return shorter;
}

/** Gets a reply, compacting first if the window is nearly full, and once more if the server finds that it is. */
export async function* replyWithinWindow(
  agent: Agent,
  usage: Usage,
  signal: AbortSignal,
): AsyncGenerator<AgentEvent, Finish> {
  const { contextTokens } = agent.model;
  const window = contextTokens && contextTokens - Math.min(agent.maxTokens ?? 0, contextTokens / 2);
  if (window && usedTokens(agent) > window * NEARLY_FULL) yield* shorten(agent, window, usage, signal);
  try {
    return yield* streamReply(agent, signal);
  } catch (error) {
    if (!(error instanceof ModelError) || error.kind !== 'overflow') throw error;
    agent.measured = undefined;
    if (
      !(yield* shorten(
        agent,
        Math.min(agent.model.contextTokens ?? Number.POSITIVE_INFINITY, usedTokens(agent)),
        usage,
        signal,
      ))
    )
      throw error;
    return yield* streamReply(agent, signal);
  }
}
